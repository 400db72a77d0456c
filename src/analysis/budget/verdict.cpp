#include "analysis/budget/verdict.h"

#include <fmt/core.h>

#include "analysis/budget/job_budget.h"
#include "analysis/distributed/job_steps.h"
#include "base/text.h"

namespace kinetrace {
namespace {

constexpr double kShareWorthNaming = 0.10;

std::string sentence_for(const Budget& budget, std::string_view whole) {
  Nanos computing = 0;
  const Budget::Part* kernels = nullptr;
  const Budget::Part* other = nullptr;
  for (const Budget::Part& part : budget.parts) {
    const Budget::Part*& largest = is_compute_kernel(part.cause) ? kernels : other;
    if (largest == nullptr) largest = &part;
    if (is_compute_kernel(part.cause)) computing += part.time;
  }
  const auto percent = [&](Nanos time) {
    return fmt::format("{:.0f}%", 100 * budget.share_of(time));
  };
  if (other != nullptr && other->time > computing) {
    if (other->cause == Cause::unexplained || other->cause == Cause::unrecorded_gpu_work)
      return fmt::format("The trace does not show the {}'s bottleneck: {} is {}.", whole,
                         percent(other->time), words_of(other->cause).label);
    return fmt::format("The {} is bound by {} ({}){}.", whole, words_of(other->cause).label,
                       percent(other->time),
                       kernels != nullptr ? "; the GPU computes for " + percent(computing) : "");
  }
  const std::string bound =
      fmt::format("The {} is bound by GPU compute ({})", whole, percent(computing));
  // Where the CPU cannot keep ahead, faster kernels may gain nothing.
  if (other != nullptr && budget.share_of(other->time) >= kShareWorthNaming &&
      other->cause == Cause::launches)
    return fmt::format("The GPU computes for {} of the {}, and waits for launches for {}.",
                       percent(computing), whole, percent(other->time));
  if (other != nullptr && budget.share_of(other->time) >= kShareWorthNaming)
    return fmt::format("{}, and loses {} to {}.", bound, percent(other->time),
                       words_of(other->cause).label);
  return kernels == nullptr ? bound + "."
                            : fmt::format("{}, led by {}.", bound, words_of(kernels->cause).label);
}

// A rank that only waited for it is not where it went wrong.
Outlier describe_outlier(const Job& job, const JobSteps::JobStep& step) {
  const TraceBudget::UnusualStep* reason = nullptr;
  int64_t rank = 0;
  const auto weight = [](const TraceBudget::UnusualStep& one) {
    return std::pair(one.cause != Cause::communication, std::abs(one.difference));
  };
  for (const JobSteps::Member& member : step.members) {
    const auto& unusual = job.traces[member.trace].budget.unusual_steps;
    const auto found =
        std::ranges::lower_bound(unusual, member.step, {}, &TraceBudget::UnusualStep::step);
    if (found == unusual.end() || found->step != member.step ||
        (reason != nullptr && weight(*found) <= weight(*reason)))
      continue;
    reason = &*found;
    rank = job.traces[member.trace].input.rank;
  }
  const bool is_warm_up = step.kind == StepKind::warm_up;
  std::string text = fmt::format("Step {} {} {}", step.number.value_or(0),
                                 is_warm_up ? "is a warm-up step of" : "is an outlier of",
                                 readable_time(step.measured));
  if (reason != nullptr)
    text += fmt::format(
        ", with {} {} in {}{}{}", readable_time(std::abs(reason->difference)),
        reason->difference > 0 ? "more" : "less", words_of(reason->cause).label,
        reason->largest.empty() || reason->difference < 0 ? "" : " (" + reason->largest + ")",
        job.ranks.size() > 1 ? fmt::format(" on rank {}", rank) : "");
  return {is_warm_up, step.measured, reason != nullptr ? reason->cause : Cause::unexplained,
          text + "."};
}

}  // namespace

Verdict::Verdict(const Job& job) {
  const auto& steps = job.shared<JobSteps>();
  const std::optional<Phase> phase = steps.judged.phase;
  const Budget& budget = job.shared<JobBudget>().of_job;
  if (budget.parts.empty()) {
    sentence = "The trace has no op, API call or kernel to analyze.";
    return;
  }
  largest_cause = budget.parts[0].cause;
  sentence = sentence_for(budget, phase ? fmt::format("{} step", phase_name(*phase))
                                  : steps.are_numbered() ? "step"
                                                         : "run");
  if (const Nanos marked = job.traces[0].budget.unjudged_step_time; 10 * budget.step < marked) {
    unjudged_time = marked;
    sentence = "The trace does not show the step's bottleneck.";
  }
  for (const JobSteps::JobStep& step : steps.steps)
    if (step.kind != StepKind::typical) outliers.push_back(describe_outlier(job, step));
  std::ranges::stable_sort(outliers, std::greater<>(), &Outlier::time);
}

}  // namespace kinetrace
