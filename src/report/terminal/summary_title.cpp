#include <fmt/core.h>

#include <filesystem>

#include "analysis/distributed/hang.h"
#include "analysis/distributed/job_steps.h"
#include "base/text.h"
#include "report/terminal/summary_parts.h"
#include "report/terminal/terminal_text.h"
#include "trace/problems.h"

namespace kinetrace {
namespace {

std::string job_title(const Job& job) {
  const auto ranks = std::ssize(job.ranks);
  const std::string traces = counted(std::ssize(job.traces), "trace", "traces");
  const std::string of_ranks = counted(ranks, "rank", "ranks");
  return ranks == std::ssize(job.traces) ? of_ranks : traces + " of " + of_ranks;
}

std::string steps_text(const Job& job) {
  const auto& steps = job.shared<JobSteps>();
  if (!steps.are_numbered() || job.shared<Hang>().is_suspected()) return "";
  const TraceResults& first = job.traces[0];
  const std::string kind = steps.judged.phase ? std::string(phase_name(*steps.judged.phase)) + " "
                           : first.input.health.count(problems::kInferredStep) > 0 ? "inferred "
                                                                                   : "";
  const std::string least = readable_time(steps.typical.least);
  const std::string most = readable_time(steps.typical.most);
  return fmt::format(" · {} of {}{}",
                     counted(steps.distinct_numbers, kind + "step", kind + "steps"),
                     readable_time(steps.usual), steps.is_uneven ? " on average" : "") +
         (least == most ? "" : fmt::format(" ({} to {})", least, most));
}

}  // namespace

void add_title(const Job& job, Screen& screen) {
  int64_t spans = 0;
  for (const TraceResults& trace : job.traces) spans += trace.input.span_count;
  const TraceInput& first = job.traces.front().input;
  const bool is_job = job.traces.size() > 1;
  const std::string title =
      is_job ? job_title(job) : printable(std::filesystem::path(first.file).filename().string());
  const std::string rank = is_job || first.rank == 0 ? "" : fmt::format(" · rank {}", first.rank);
  const std::string steps = steps_text(job);
  std::string facts = rank + " · " + counted(spans, "event", "events") + steps;
  if (!steps.empty() && display_width(title + facts) > screen.width()) facts = rank + steps;
  screen.add_paragraph(
      {clip(title, std::max(screen.width() / 2,
                            screen.width() - std::min(screen.width(), display_width(facts)))),
       Style::bold},
      facts);
}

}  // namespace kinetrace
