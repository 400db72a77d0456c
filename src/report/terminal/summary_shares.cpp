#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "base/text.h"
#include "report/terminal/names_apart.h"
#include "report/terminal/summary_parts.h"
#include "report/terminal/terminal_text.h"

namespace kinetrace {

double fraction_of(Nanos part, Nanos whole) {
  return whole == 0 ? 0 : static_cast<double>(part) / static_cast<double>(whole);
}

std::string share_text(Nanos part, Nanos whole) {
  if (whole == 0) return "-";
  const double percent = 100 * fraction_of(part, whole);
  return part > 0 && percent < 0.05 ? "<0.1%" : fmt::format("{:.1f}%", percent);
}

ShareHeadings share_headings(const Job& job) {
  const bool is_of_gpu = job.shared<JobShares>().is_of_gpu;
  const std::string time = is_of_gpu ? "GPU time" : "CPU time";
  const std::string scope = job.ranks.size() > 1 ? ", summed over the ranks" : "";
  return {.categories = time + " by category" + scope,
          .annotations = time + " by annotation" + scope,
          .ops = (is_of_gpu ? "Top ops by GPU time" : "Top ops by CPU self time") + scope};
}

std::vector<std::string> names_of(std::span<const JobShares::Row> rows) {
  std::vector<std::string_view> names;
  for (const JobShares::Row& row : rows) names.push_back(row.name);
  return readable_names(names);
}

size_t shown_count(size_t count, size_t most_rows) {
  return count <= most_rows ? count : most_rows - 1;
}

void add_bar_line(const std::string& label, Nanos time, Nanos whole, Style style, Screen& screen) {
  const std::string lead = "  " + label + " ";
  const std::string numbers =
      pad_left(readable_time(time), 9) + pad_left(share_text(time, whole), 7);
  const size_t room = screen.width() - std::min(screen.width(), display_width(lead + numbers));
  screen.add_line({{lead}, {bar(fraction_of(time, whole), room), style}, {numbers}});
}

// In whole percents that add up to 100: those with the largest remainders are rounded up.
std::string split_text(std::span<const LabelledShare> parts, double least_shown) {
  struct Shown {
    std::string_view label;
    double percent;
  };
  std::vector<Shown> shown;
  bool is_in_rest = false;
  for (const LabelledShare& part : parts) {
    if (!is_in_rest) {
      is_in_rest = part.fraction < least_shown && &part != &parts.back();
      shown.push_back({is_in_rest ? "the rest" : std::string_view(part.label), 0});
    }
    shown.back().percent += 100 * part.fraction;
  }
  std::vector<Shown*> by_remainder;
  double missing = 100;
  for (Shown& part : shown) {
    by_remainder.push_back(&part);
    missing -= std::floor(part.percent);
  }
  std::ranges::stable_sort(
      by_remainder, {}, [](const Shown* one) { return std::floor(one->percent) - one->percent; });
  for (Shown* part : by_remainder)
    part->percent = std::floor(part->percent) + (missing-- >= 1 ? 1 : 0);
  std::string text;
  for (const Shown& part : shown)
    if (part.percent > 0)
      text += fmt::format("{}{:.0f}% {}", text.empty() ? "" : ", ", part.percent, part.label);
  return text + ".";
}

}  // namespace kinetrace
