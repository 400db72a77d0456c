#include <fmt/core.h>

#include <algorithm>

#include "analysis/ops/job_shares.h"
#include "base/text.h"
#include "report/terminal/names_apart.h"
#include "report/terminal/summary_parts.h"
#include "report/terminal/terminal_text.h"

namespace kinetrace {

void add_category_sentence(const Job& job, Screen& screen) {
  constexpr double kLeastShownShare = 0.03;
  const auto& shares = job.shared<JobShares>();
  if (shares.total == 0) return;
  std::vector<LabelledShare> parts;
  parts.reserve(shares.categories.size());
  for (const JobShares::Row& row : shares.categories)
    parts.push_back({printable(row.name), fraction_of(row.time, shares.total)});
  screen.add_paragraph(
      {shares.is_of_gpu ? "GPU time by category: " : "CPU time by category: ", Style::dim},
      split_text(parts, kLeastShownShare));
}

void add_category_bars(const Job& job, size_t most_rows, Screen& screen) {
  const auto& shares = job.shared<JobShares>();
  if (shares.total == 0) return;
  screen.add_paragraph(
      {shares.is_of_gpu ? "GPU time by category" : "CPU time by category", Style::bold},
      fmt::format(": {}{}{}", readable_time(shares.total),
                  shares.time_outside_steps() > 0 ? " in the steps" : "",
                  job.ranks.size() > 1 ? ", summed over the ranks" : ""));
  const std::span<const JobShares::Row> all = shares.categories;
  const size_t shown = shown_count(all.size(), most_rows);
  std::vector<std::string> labels;
  for (const JobShares::Row& row : all.first(shown)) labels.push_back(printable(row.name));
  if (shown < all.size()) labels.push_back(fmt::format("{} more", all.size() - shown));
  labels = clip_apart(labels, screen.width() / 3);
  size_t label_width = 14;  // As beside the GPU's bars, so that all begin in one column.
  for (const std::string& label : labels) label_width = std::max(label_width, display_width(label));
  for (size_t at = 0; at < labels.size(); ++at) {
    const Nanos time = at < shown ? all[at].time : sum_of(all.subspan(shown)).time;
    add_bar_line(pad_right(labels[at], label_width), time, shares.total,
                 at < shown ? Style::cyan : Style::dim, screen);
  }
}

void add_work_outside_steps(const Job& job, Screen& screen) {
  const auto& shares = job.shared<JobShares>();
  for (const auto& [label, time] :
       {std::pair("Before the first step: ", shares.time_before_steps),
        std::pair("Between and after the steps: ", shares.time_after_steps)})
    if (time > 0)
      screen.add_paragraph(
          {label, Style::dim},
          fmt::format("{} ({} of all GPU time), left out of the shares.", readable_time(time),
                      share_text(time, shares.total + shares.time_outside_steps())));
}

}  // namespace kinetrace
