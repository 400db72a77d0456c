#include "analysis/findings/budget_findings.h"

#include <fmt/core.h>

#include "analysis/budget/job_budget.h"
#include "analysis/budget/verdict.h"
#include "analysis/distributed/job_steps.h"
#include "analysis/findings/lone_rank_findings.h"
#include "base/text.h"

namespace kinetrace {
namespace {

constexpr double kLeastUnexplainedShare = 0.10;
constexpr double kLeastIdleShare = 0.30;
constexpr double kLeastCopyShare = 0.80;
constexpr double kLeastOutlierShare = 0.10;  // Of all the steps together.

std::string time_and_share(const Budget& budget, Nanos time) {
  return fmt::format("{} ({:.0f}% of the time)", readable_time(time), 100 * budget.share_of(time));
}

Finding behind_unrecorded_work(const std::string& for_how_long) {
  return {std::string(findings::kUnexplained),
          "The GPU seems idle, but its kernels are queued behind work that was not recorded",
          "Kernels had been launched, and did not start for " + for_how_long +
              ". The trace does not show what they waited for: kernels from before the recording, "
              "another process, or an event on another stream.",
          "Record more steps, and call torch.cuda.synchronize() before the profiler starts. Check "
          "with nvidia-smi or amd-smi that nothing else uses the GPU."};
}

std::optional<Finding> unexplained_time(const Job& job, const JobBudget& all) {
  const Budget& budget = all.of_job;
  if (const std::optional<Nanos> marked = job.shared<Verdict>().unjudged_time)
    return Finding{
        std::string(findings::kUnexplained), "The trace has almost none of the work of its steps",
        fmt::format("The steps take {}, but the recorded ops and kernels cover only {}. The table "
                    "`host_ops` lists the annotations.",
                    readable_time(*marked), readable_time(budget.step)),
        "Start the profiler on the thread that runs the model, with the GPU among its activities."};
  const Nanos queued = budget.time_of(Cause::unrecorded_gpu_work);
  const Nanos unknown = budget.time_of(Cause::unexplained);
  if (budget.share_of(queued + unknown) <= kLeastUnexplainedShare) return std::nullopt;
  if (queued > unknown) return behind_unrecorded_work(time_and_share(budget, queued));
  return Finding{
      std::string(findings::kUnexplained), "Part of the time cannot be explained from this trace",
      fmt::format("For {} no kernel runs, and {}.", time_and_share(budget, unknown),
                  all.has_cpu_events
                      ? "the launches or threads that would explain it are not in the trace"
                      : "the trace has no CPU events to explain it"),
      "Record with both ProfilerActivity.CPU and the GPU's activity, and start the "
      "profiler on the thread that runs the model."};
}

std::string_view advice_on_idle_for(Cause cause) {
  switch (cause) {
    case Cause::profiler:
      return "Reduce the profiler's overhead: turn off with_stack and record_shapes, and record "
             "more steps.";
    case Cause::kernel_gaps:
      return "Run fewer and longer kernels: fuse them with torch.compile, or use a larger batch.";
    case Cause::sync:
      return "Give the GPU more work between two syncs, for example with a larger batch.";
    default:
      return "The table `idle` names the code that runs in each gap. Record several steps of the "
             "steady state, with a profiler schedule.";
  }
}

// Where the GPU is mostly idle, and no single fix would change that.
std::optional<Finding> idle_without_fix(const Job& job, const JobBudget& all) {
  const Budget& budget = all.of_job;
  Nanos idle = 0;
  std::vector<std::string> largest;
  std::optional<Cause> first;
  for (const Budget::Part& part : budget.parts) {
    if (!leaves_gpu_idle(part.cause)) continue;
    idle += part.time;
    if (!first || budget.share_of(part.time) >= 0.05)
      largest.push_back(fmt::format("{} ({:.0f}%{})", words_of(part.cause).label,
                                    100 * budget.share_of(part.time),
                                    part.largest.empty() ? "" : ", led by " + part.largest));
    first = first.value_or(part.cause);
  }
  if (all.has_kernels && first && budget.share_of(idle) > kLeastIdleShare)
    return Finding{"idle_gpu", "The GPU is often idle, and no single fix would change that",
                   fmt::format("It is idle for {}, because of {}.", time_and_share(budget, idle),
                               listed(largest)),
                   std::string(advice_on_idle_for(*first))};

  Nanos idle_in_trace = 0;
  Nanos whole = 0;
  for (const TraceResults& trace : job.traces) {
    for (const DeviceResult& device : trace.devices) {
      idle_in_trace += device.busy.idle();
      whole += device.busy.total;
    }
  }
  if (whole == 0 || percent_of(idle_in_trace, whole) <= 100 * kLeastIdleShare) return std::nullopt;
  Nanos queued = 0;
  for (const TraceResults& trace : job.traces) queued += trace.budget.queued_before;
  if (2 * queued > idle_in_trace)
    return behind_unrecorded_work(readable_time(queued / std::ssize(job.traces)) +
                                  ", which is left out of the first step");
  const std::vector<Outlier>& outliers = job.shared<Verdict>().outliers;
  return Finding{
      "idle_gpu", "A GPU is idle for much of the trace, but that does not limit the step time",
      fmt::format("From its first kernel to its last, the GPU is {:.0f}% idle. That time lies "
                  "outside the typical steps, or on a GPU that waits while another one works.",
                  percent_of(idle_in_trace, whole).value_or(0)) +
          (outliers.empty() ? "" : " " + outliers[0].text),
      "The tables `idle` and `steps` show where the GPU is idle. Record several steps of the "
      "steady state, with a profiler schedule."};
}

// How much of it a fix removes depends on why the data moves, which no trace says.
std::optional<Finding> bound_by_copies(const Budget& budget) {
  const auto copies = std::ranges::find(budget.parts, Cause::copies, &Budget::Part::cause);
  // A run that does nothing but copy means to.
  const bool computes = std::ranges::any_of(budget.parts, is_compute_kernel, &Budget::Part::cause);
  if (!computes || copies == budget.parts.end() || budget.share_of(copies->time) <= kLeastCopyShare)
    return std::nullopt;
  return Finding{
      "exposed_copies", "The GPU spends most of its time on memory copies",
      fmt::format("For {} nothing but copies run{}.", time_and_share(budget, copies->time),
                  copies->largest.empty() ? "" : ", led by " + copies->largest),
      "Keep that data on the GPU if it fits; offloading weights to the CPU causes this pattern. "
      "Otherwise do more work per copy, for example with a larger batch. The table `copies` lists "
      "the sizes."};
}

bool explains_idle_time(const JobFinding& one) {
  constexpr std::string_view kCodes[] = {
      findings::kHostBound,    findings::kHostCode,     findings::kDataLoading,
      findings::kBlockingSync, findings::kAllocator,    findings::kWarmUp,
      findings::kStraggler,    findings::kGraphCapture, findings::kUnexplained,
      findings::kOutlierStep,  findings::kScheduler};
  return !one.saving_when_next && std::ranges::count(kCodes, one.finding.code) > 0;
}

std::optional<Finding> costly_outlier(const Job& job) {
  Nanos total = 0;
  for (const JobSteps::JobStep& step : job.shared<JobSteps>().steps) total += step.measured;
  for (const Outlier& outlier : job.shared<Verdict>().outliers)
    if (!outlier.is_warm_up && outlier.cause != Cause::profiler &&
        outlier.cause != Cause::warm_up && !is_compute_kernel(outlier.cause) &&
        percent_of(outlier.time - job.shared<JobSteps>().usual, total) >= 100 * kLeastOutlierShare)
      return Finding{std::string(findings::kOutlierStep), "One step takes far longer than the rest",
                     outlier.text,
                     "Record more steps to see how often this happens. If it is rare, it adds "
                     "little to a long run."};
  return std::nullopt;
}

std::optional<JobFinding> late_start(const Job& job, const JobBudget& all) {
  const bool matters = std::ranges::any_of(all.of_traces, [](const Budget& one) {
    return one.share_of(one.time_of(Cause::late_start)) >= kLeastUnexplainedShare;
  });
  if (!matters) return std::nullopt;
  const auto latest = std::ranges::max_element(job.waits, {}, &RankWaits::late_start);
  const int64_t rank = job.ranks[static_cast<size_t>(latest - job.waits.begin())].rank;
  return JobFinding{
      {"late_start",
       fmt::format("Rank {} began to record late, which does not mean that it is slow", rank),
       fmt::format("Its trace begins {} after the first rank's, and the others wait for it in "
                   "their first collectives. No saving includes that wait.",
                   readable_time(latest->late_start)),
       "Record several steps, or put a barrier right after the profiler starts."},
      rank,
      rank};
}

}  // namespace

void add_budget_findings(const Job& job, std::vector<JobFinding>& found) {
  if (job.shared<JobSteps>().steps.empty()) return;
  const auto& budget = job.shared<JobBudget>();
  const std::optional<int64_t> rank =
      job.ranks.size() == 1 ? std::optional(job.ranks[0].rank) : std::nullopt;
  const auto add = [&](std::optional<Finding> finding) {
    if (finding) found.push_back({std::move(*finding), rank, rank});
  };
  add(unexplained_time(job, budget));
  if (std::ranges::none_of(
          found, [](const JobFinding& one) { return one.finding.code == "pageable_copy"; }))
    add(bound_by_copies(budget.of_job));
  judge_communication_of_lone_rank(job, found);
  add(costly_outlier(job));
  if (std::ranges::none_of(found, explains_idle_time)) add(idle_without_fix(job, budget));
  if (std::optional<JobFinding> late = late_start(job, budget)) found.push_back(std::move(*late));
}

}  // namespace kinetrace
