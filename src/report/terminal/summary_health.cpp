#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "report/terminal/summary_parts.h"
#include "report/terminal/terminal_text.h"
#include "trace/problems.h"

namespace kinetrace {
namespace {

constexpr size_t kMostFullWarnings = 2;

// "On rank 2, ", in a job where few have the problem.
std::string ranks_with(const Job& job, const Problem& problem) {
  constexpr int kMostNamed = 3;
  std::string named;
  int count = 0;
  for (const TraceResults& trace : job.traces)
    if (trace.input.health.count(problem) > 0 && ++count <= kMostNamed)
      named += fmt::format("{}, ", trace.input.rank);
  if (job.traces.size() == 1 || count == 0 || count > kMostNamed) return "";
  return (count == 1 ? "On rank " : "On ranks ") + named.replace(named.size() - 2, 1, ":");
}

}  // namespace

std::vector<HealthEntry> health_of_all_ranks(const Job& job) {
  Health merged;
  for (const TraceResults& trace : job.traces) merged.merge(trace.input.health);
  for (const Health& health : job.problems()) merged.merge(health);
  return merged.sorted();
}

void add_health(const Job& job, bool explains, Screen& screen) {
  const std::vector<HealthEntry> entries = health_of_all_ranks(job);
  const auto warnings = static_cast<size_t>(
      std::ranges::count(entries, Severity::warning,
                         [](const HealthEntry& entry) { return entry.problem->severity; }));
  explains &= warnings <= kMostFullWarnings;
  std::string notes;
  for (const HealthEntry& entry : entries) {
    if (entry.problem->severity == Severity::warning)
      screen.add_paragraph({"Warning: ", Style::yellow},
                           ranks_with(job, *entry.problem) +
                               printable(explains ? entry.message() : entry.headline() + "."));
    else
      notes.append(notes.empty() ? "" : "; ")
          .append(counted(entry.found.count, entry.problem->singular, entry.problem->plural))
          .append((entry.problem == &problems::kMatchedReplay && job.traces.size() == 1) ||
                          entry.problem == &problems::kModelApplied
                      ? " (" + entry.found.detail + ")"
                      : "");
  }
  if (!notes.empty()) screen.add_paragraph({"Note: ", Style::dim}, notes + ".");
  if (!notes.empty() || (warnings > 0 && !explains))
    screen.add_paragraph(
        {"`kinetrace table health` says what that affects and what to do.", Style::dim}, "");
}

}  // namespace kinetrace
