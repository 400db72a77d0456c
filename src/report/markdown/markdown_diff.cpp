#include <fmt/core.h>

#include "base/text.h"
#include "report/markdown/markdown_report.h"
#include "report/markdown/markdown_text.h"
#include "report/terminal/names_apart.h"

namespace kinetrace::markdown {
namespace {

constexpr size_t kMostChanges = 8;
constexpr size_t kWidestChangedName = 80;

std::string difference_cell(Nanos time) {
  return (time > 0 ? "+" : time < 0 ? "-" : "") + readable_time(std::abs(time));
}

std::string change_row(const std::string& label, const Change& change) {
  std::string cell = difference_cell(change.difference());
  if (const std::optional<double> percent = change.percent())
    cell += fmt::format(" ({:+.1f}%)", *percent);
  if (change.is_noise() && change.difference() != 0) cell += ", within the noise";
  return row({label, readable_time(change.base), readable_time(change.changed), cell});
}

std::string change_header(std::string_view first) {
  return row({first, "Base", "New", "Change"}) + "|---|--:|--:|--:|\n";
}

std::string totals_section(const Comparison& comparison) {
  std::string out =
      change_header("") +
      change_row(comparison.base_steps ? "**Step time**" : "**Run time**", comparison.time);
  if (comparison.has_kernels) out += change_row("GPU time", comparison.device_time);
  for (const GroupChange& one : comparison.phases)
    if (one.group != comparison.like.group) out += change_row(prose(one.group.text()), one);
  out += comparison.base_steps
             ? fmt::format("\nMeans of {} in the base and {} in the new run.",
                           counted(*comparison.base_steps, "step", "steps"),
                           comparison.new_steps.value_or(0))
             : "\nWhole traces are compared, as they do not both have complete steps.";
  if (const std::optional<StepGroup>& group = comparison.like.group)
    out += " These are the " + prose(group->text()) + ".";
  if (comparison.difference_in_gpus)
    out += "\n\n**Careful:** " + prose(*comparison.difference_in_gpus);
  if (comparison.difference_in_load)
    out += "\n\n**Careful:** Their loads differ: " + prose(*comparison.difference_in_load) + ".";
  return out + "\n\n";
}

std::string finding_changes_section(const Comparison& comparison) {
  using Status = FindingChange::Status;
  std::string out;
  for (const FindingChange& one : comparison.findings) {
    if (one.status == Status::stays) continue;
    const std::string_view label = one.status == Status::added  ? "New"
                                   : one.status == Status::gone ? "Gone"
                                                                : "Smaller";
    out += fmt::format("- **{}:** {}.\n", one.was_hidden ? "No longer hidden" : label,
                       prose(one.title));
  }
  return out.empty() ? out : "### Findings\n\n" + out + "\n";
}

// `changes` has the largest first; `label_of` is asked for the rows that are shown.
template <class Changes, class LabelOf>
std::string changes_section(std::string_view heading, std::string_view first_column,
                            const Changes& changes, LabelOf label_of) {
  std::string out;
  size_t count = 0;
  Nanos rest = 0;
  for (; count < changes.size() && changes[count].difference() != 0; ++count) {
    if (count < kMostChanges)
      out += change_row(label_of(count), changes[count]);
    else
      rest += changes[count].difference();
  }
  if (count > kMostChanges)
    out += row({fmt::format("{} more", count - kMostChanges), "", "", difference_cell(rest)});
  return count == 0 ? ""
                    : fmt::format("### {}\n\n{}{}\n", heading, change_header(first_column), out);
}

std::string named_changes_section(std::string_view heading, std::string_view first_column,
                                  const std::vector<NamedChange>& changes) {
  std::vector<std::string_view> names;
  for (size_t at = 0; at < std::min(changes.size(), kMostChanges); ++at)
    names.push_back(changes[at].name);
  const std::vector<std::string> short_name = clip_apart(readable_names(names), kWidestChangedName);
  return changes_section(heading, first_column, changes, [&](size_t at) {
    const NamedChange& change = changes[at];
    std::string label = code(short_name[at]);
    if (change.status != NamedChange::Status::changed)
      label += fmt::format(" ({})", change.status_name());
    else if (std::abs(change.from_calls) > std::abs(change.from_speed()))
      label += fmt::format(" ({:.4g} → {:.4g} calls)", change.base_calls, change.new_calls);
    return label;
  });
}

}  // namespace

std::string diff(const Comparison& comparison, const Job& base, const Job& changed) {
  std::string out = "## What changed\n\n" + totals_section(comparison);
  out += finding_changes_section(comparison);
  out += changes_section("By cause", "Cause", comparison.causes, [&](size_t at) {
    return std::string(words_of(comparison.causes[at].cause).label);
  });
  out += named_changes_section("GPU time", comparison.matches_by_kernel ? "Kernel" : "Op",
                               comparison.ops);
  out += named_changes_section("CPU time, waits included", "Op", comparison.host);
  out += health_section("Health of the base", base);
  out += health_section("Health of the new run", changed);
  out.pop_back();
  return out;
}

}  // namespace kinetrace::markdown
