#include <fmt/format.h>
#include <fmt/ranges.h>

#include "analysis/budget/job_budget.h"
#include "analysis/budget/verdict.h"
#include "analysis/findings/job_findings.h"
#include "analysis/table_definition.h"

namespace kinetrace {
namespace {

std::optional<std::string> unless_empty(std::string text) {
  return text.empty() ? std::nullopt : std::optional(std::move(text));
}

constexpr ColumnSpec kBudgetColumns[] = {
    {"rank", ColumnType::integer,
     "The rank. Null in the rows of a whole job, which come before those of its ranks."},
    {"cause", ColumnType::text,
     "What the time is spent on, such as `matrix_kernels` (GEMM, attention and convolution) or "
     "`data_loading`; `docs/advice.md` lists them."},
    {"time_ns", ColumnType::quantity,
     "The cause's part of the step time. The causes add up to `verdict.step_ns`."},
    {"percent", ColumnType::real, "The cause's share of the typical steps' time."},
    {"largest", ColumnType::text,
     "The op or code that contributes the most time to the cause; null if none has a name."},
};

void fill_budget(const Job& job, Table& table) {
  const auto& all = job.shared<JobBudget>();
  const auto add_rows = [&](std::optional<int64_t> rank, const Budget& budget) {
    for (const Budget::Part& part : budget.parts)
      table.add_row(rank, words_of(part.cause).code, part.time, percent_of(part.time, budget.step),
                    unless_empty(part.largest));
  };
  if (job.traces.size() > 1) add_rows(std::nullopt, all.of_job);
  for (size_t trace = 0; trace < job.traces.size(); ++trace)
    add_rows(job.traces[trace].input.rank, all.of_traces[trace]);
}

constexpr ColumnSpec kVerdictColumns[] = {
    {"sentence", ColumnType::prose, "The bottleneck of the step, in one sentence."},
    {"step_ns", ColumnType::quantity,
     "The step time: the median of the typical steps (no warm-up, no outliers), or their mean if "
     "that is over 10% higher. Without steps, the length of the whole trace."},
    {"step_min_ns", ColumnType::quantity, "The time of the shortest typical step."},
    {"step_max_ns", ColumnType::quantity, "The time of the longest typical step."},
    {"step_without_profiler_ns", ColumnType::quantity,
     "An estimate of the step time without the profiler's overhead."},
    {"first_three_saving_ns", ColumnType::quantity,
     "The time per step that the top three findings with a saving (or two, if there are only two) "
     "save together; null with fewer."},
    {"first_three_saving_percent", ColumnType::real,
     "`first_three_saving_ns` as a share of `step_without_profiler_ns`."},
    {"outliers", ColumnType::prose,
     "The longest warm-up and outlier steps, each with its cause; null if all steps are typical."},
    {"checks_not_run", ColumnType::prose,
     "The checks that could not run, and why; null if all ran."},
    {"judged_steps", ColumnType::text,
     "In serving, the phase and size of the steps that `budget`, `findings` and `what_if` "
     "analyze."},
};

void fill_verdict(const Job& job, Table& table) {
  constexpr size_t kMostOutliers = 10;
  const auto& verdict = job.shared<Verdict>();
  const auto& steps = job.shared<JobSteps>();
  const auto& found = job.shared<JobFindings>();
  if (!verdict.largest_cause) return;
  std::string outliers;
  for (size_t at = 0; at < std::min(verdict.outliers.size(), kMostOutliers); ++at)
    outliers += (at > 0 ? " " : "") + verdict.outliers[at].text;
  table.add_row(verdict.sentence, steps.usual, steps.typical.least, steps.typical.most,
                found.step_without_profiler, found.combined_saving, found.combined_percent(),
                unless_empty(outliers),
                unless_empty(fmt::format("{}", fmt::join(found.checks_not_run, "; "))),
                steps.judged.phase ? std::optional(steps.judged.text()) : std::nullopt);
}

}  // namespace

extern const TableDefinition kBudgetTable{
    {"budget", "The step time, broken down into causes that add up to it, the largest first.",
     kBudgetColumns},
    nullptr,
    fill_budget,
    Needs::findings};

extern const TableDefinition kVerdictTable{
    {"verdict", "One row for the trace or job: the bottleneck of its step, and the step time.",
     kVerdictColumns},
    nullptr,
    fill_verdict,
    kFindingsNeeds};

}  // namespace kinetrace
