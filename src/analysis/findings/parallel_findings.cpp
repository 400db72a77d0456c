#include "analysis/findings/parallel_findings.h"

#include <fmt/core.h>

#include <cmath>
#include <map>

#include "analysis/distributed/pipeline.h"
#include "analysis/findings/rule_support.h"
#include "base/text.h"

namespace kinetrace {
namespace {

constexpr double kLeastBubbleShare = 0.10;
// Layers move whole, so the stages never come out quite even.
constexpr Estimates kGainOfBalancing{0.5, 1, 1.25};
// Twice the microbatches halve the bubble, but what each one costs by itself can eat that up.
constexpr Estimates kGainOfMoreMicrobatches{0, 0.5, 0.75};
constexpr Estimates kGainOfEvenExperts{0.25, 0.5, 1};

JobFinding with_saving(Finding finding, std::optional<int64_t> rank, double base,
                       const Estimates& gain, Nanos step) {
  const auto saving = [&](double share) {
    return std::min<Nanos>(std::llround(base * share), finding.cause_time.value_or(0));
  };
  const Saving range{saving(gain.low), saving(gain.expected), saving(gain.high),
                     percent_of(saving(gain.expected), step).value_or(0)};
  return {std::move(finding), rank, rank, range};
}

// With m microbatches the slowest stage sets the pace for m - 1 of them, and one passes through
// all.
JobFinding slow_stage(const Job& job, const PipelineStages& pipeline, Nanos step) {
  const PipelineStages::Member& slowest = *pipeline.slowest;
  const int64_t rank = job.traces[slowest.trace].input.rank;
  TimeStats work;
  double microbatches = slowest.exchanges;
  for (const PipelineStages::Member& member : pipeline.members) {
    work.add(member.work);
    microbatches = std::max(1.0, std::min(microbatches, member.exchanges / 2));
  }
  Finding finding{
      std::string(findings::kSlowStage),
      slowest.stage ? fmt::format("Pipeline stage {}, on rank {}, is slower than the others",
                                  *slowest.stage, rank)
                    : fmt::format("The pipeline stage on rank {} is slower than the others", rank),
      fmt::format("It works for {} per step, against {} for the other stages, which wait for it.",
                  readable_time(slowest.work), readable_time(pipeline.work_of_others)),
      "Move layers from this stage to the others. The first and the last stage also have the "
      "embedding and the loss, which Megatron's --decoder-first-pipeline-num-layers and "
      "--decoder-last-pipeline-num-layers allow for. If this stage has no more work than the "
      "others, check its GPU's clocks."};
  finding.cause_time = slowest.work - pipeline.work_of_others;
  return with_saving(
      std::move(finding), rank,
      static_cast<double>(slowest.work - work.mean()) * (microbatches - 1) / microbatches,
      kGainOfBalancing, step);
}

// What even the busiest stage waits is the schedule's doing.
std::optional<JobFinding> bubbles(const Job& job, const PipelineStages& pipeline, Nanos step) {
  const PipelineStages::Member& least =
      *std::ranges::min_element(pipeline.members, {}, &PipelineStages::Member::bubble);
  const double percent = percent_of(least.bubble, least.step).value_or(0);
  if (percent < 100 * kLeastBubbleShare) return std::nullopt;
  const int64_t rank = job.traces[least.trace].input.rank;
  const std::string wait =
      fmt::format("{} per step ({:.0f}% of the time)", readable_time(least.bubble), percent);
  Finding finding{
      std::string(findings::kPipelineBubble), "The pipeline's stages wait for each other",
      "Even the stage that waits least waits for " + wait + ".",
      "Split the batch into twice as many microbatches, or interleave the stages, as Megatron's "
      "--num-layers-per-virtual-pipeline-stage and PyTorch's ScheduleInterleaved1F1B do."};
  if (pipeline.members.size() == 1) {
    finding.evidence =
        "This stage waits for " + wait +
        ". One rank's trace cannot tell a pipeline bubble from waiting for a slower stage.";
    finding.advice =
        "Pass a trace of each stage, in one folder. If none is slower, use more microbatches.";
    return JobFinding{std::move(finding), rank, rank};
  }
  finding.cause_time = least.bubble;
  JobFinding found = with_saving(std::move(finding), rank, static_cast<double>(least.bubble),
                                 kGainOfMoreMicrobatches, step);
  found.rank.reset();
  return found;
}

// In each layer, all ranks wait for the one whose experts got the most tokens.
std::optional<JobFinding> uneven_experts(const Job& job, Nanos step) {
  std::map<std::pair<std::optional<StringId>, size_t>, std::vector<const RankDigest*>> groups;
  const auto times_of = [&](const RankDigest* rank) -> const std::vector<Nanos>& {
    return job.traces[rank->windows[0].trace].budget.expert_times;
  };
  for (const RankDigest& rank : job.ranks) {
    const auto call =
        std::ranges::find(rank.calls, Parallelism::expert, &CollectiveCall::parallelism);
    if (call != rank.calls.end() && !times_of(&rank).empty())
      groups[{call->group ? std::optional(call->queue) : std::nullopt, times_of(&rank).size()}]
          .push_back(&rank);
  }
  std::optional<JobFinding> worst;
  Nanos worst_excess = 0;
  for (const auto& [key, ranks] : groups) {
    Nanos of_busiest = 0;
    Nanos of_mean = 0;
    std::map<int64_t, Nanos> excess_by_rank;
    for (size_t layer = 0; layer < key.second; ++layer) {
      TimeStats times;
      for (const RankDigest* rank : ranks) times.add(times_of(rank)[layer]);
      of_busiest += times.most;
      of_mean += times.mean();
      excess_by_rank[std::ranges::max(ranks, {}, [&](auto* one) {
                       return times_of(one)[layer];
                     })->rank] += times.most - times.mean();
    }
    const int64_t steps = std::max<int64_t>(ranks[0]->windows[0].steps, 1);
    const Nanos excess = (of_busiest - of_mean) / steps;
    if (excess <= worst_excess || 10 * of_busiest < 11 * of_mean) continue;
    worst_excess = excess;
    const auto [rank, own] =
        *std::ranges::max_element(excess_by_rank, {}, [](auto& one) { return one.second; });
    Finding finding{
        "uneven_experts", "Some ranks' experts get more tokens than the others",
        fmt::format("The experts on each layer's busiest rank take {} per step, against a mean of "
                    "{} over the ranks. Rank {} accounts for {:.0f}% of the difference.",
                    readable_time(of_busiest / steps), readable_time(of_mean / steps), rank,
                    percent_of(own, of_busiest - of_mean).value_or(0)),
        "In training, raise the load-balancing loss or cap each expert's tokens, as Megatron's "
        "--moe-aux-loss-coeff and --moe-expert-capacity-factor do. In vLLM and SGLang, pass "
        "--enable-eplb."};
    finding.cause_time = excess;
    worst = with_saving(std::move(finding), rank, static_cast<double>(excess), kGainOfEvenExperts,
                        step);
    if (2 * own <= of_busiest - of_mean) worst->rank.reset();
  }
  return worst;
}

}  // namespace

std::vector<JobFinding> parallel_findings(const Job& job, Nanos step) {
  std::vector<JobFinding> found;
  const auto add = [&](std::optional<JobFinding> one) {
    if (one && (!one->saving || one->saving->percent >= 100 * kLeastSavingShare))
      found.push_back(std::move(*one));
  };
  const auto& pipeline = job.shared<PipelineStages>();
  if (pipeline.slowest != nullptr) add(slow_stage(job, pipeline, step));
  if (!pipeline.members.empty()) add(bubbles(job, pipeline, step));
  add(uneven_experts(job, step));
  return found;
}

}  // namespace kinetrace
