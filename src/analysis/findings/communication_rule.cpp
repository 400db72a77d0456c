#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "analysis/findings/fixes_in_use.h"
#include "analysis/findings/rule_support.h"
#include "graph/ranks/parallel_roles.h"

namespace kinetrace {
namespace {

// Of gradients that are reduced in buckets, the last has no compute left to hide behind.
constexpr Estimates kLastBucketShare{0.25, 0.125, 0};
constexpr double kBackwardShareOfCompute = 2.0 / 3;
constexpr double kLeastOverlapShare = 0.2;
// With half the bytes, or half as often.
constexpr Estimates kLeftOfSmallerMessages{0.75, 0.5, 0.25};
// A collective and the compute beside it slow each other down.
constexpr Estimates kHiddenByPrefetching{0.5, 0.85, 1};
// Up to here an all-reduce takes its latency, whatever its size.
constexpr int64_t kMostTokensOfSmallBatch = 256;

Nanos computing_time(const TypicalSteps& typical) {
  Nanos total = typical.kernels.empty() ? typical.causes[Cause::cpu_ops].total : 0;
  for (const Cause cause : kAllCauses)
    total += is_compute_kernel(cause) ? typical.causes[cause].total : 0;
  return total;
}

// The communication kernels but a pipeline's, whose waiting has findings of its own.
class Collectives {
 public:
  explicit Collectives(const TypicalSteps& typical) {
    const auto& roles = typical.analysis.shared<ParallelRoles>();
    for (const auto& one : typical.analysis.shared<StepCauses>().budget.collectives) {
      const ParallelRoles::Role role = roles.of(one.span);
      if (role.parallelism == Parallelism::pipeline) continue;
      exposed[one.span] = one.typical;
      by_parallelism[role.parallelism] += one.typical;
    }
    for (uint32_t index = 0; index < typical.kernels.size(); ++index)
      if (typical.analysis.class_of(index) == KernelClass::communication &&
          roles.of(typical.kernels[index].span).parallelism != Parallelism::pipeline)
        kernels.push_back(index);
  }

  Parallelism most_exposed() const {
    if (by_parallelism.empty()) return Parallelism::unknown;
    return std::ranges::max_element(by_parallelism, {}, [](auto& one) { return one.second; })
        ->first;
  }

  std::vector<uint32_t> kernels;
  std::map<EventId, Nanos> exposed;
  std::map<Parallelism, Nanos> by_parallelism;
};

// An all-gather of weights could have run beside the compute since its group's link was last busy.
std::optional<Proposal> late_all_gathers(const TypicalSteps& typical, const Collectives& all) {
  const auto& roles = typical.analysis.shared<ParallelRoles>();
  const Events& spans = typical.trace.spans;
  std::vector<std::pair<uint32_t, double>> hideable_shares;
  TimeByName late;
  uint32_t step = kNoStep;
  Nanos previous_end = 0;
  Nanos compute_since = 0;
  for (uint32_t index = 0; index < typical.kernels.size(); ++index) {
    const EventId span = typical.kernels[index].span;
    if (typical.analysis.class_of(index) == KernelClass::compute) {
      compute_since +=
          std::max<Nanos>(0, spans.end(span) - std::max(spans.start[span], previous_end));
      continue;
    }
    const ParallelRoles::Role role = roles.of(span);
    if (role.parallelism != Parallelism::data) continue;
    if (role.kind != CollectiveKind::all_gather) {
      previous_end = std::max(previous_end, spans.end(span));
      compute_since = 0;
      continue;
    }
    // The first of a step needs the optimizer's result.
    const bool is_first = step != typical.steps.step_of_kernel[index];
    step = typical.steps.step_of_kernel[index];
    const auto exposed = all.exposed.find(span);
    const Nanos hideable =
        is_first || exposed == all.exposed.end() ? 0 : std::min(exposed->second, compute_since);
    previous_end = std::max(previous_end, spans.end(span));
    compute_since = 0;
    if (hideable == 0) continue;
    late.add("all-gather", hideable, span);
    hideable_shares.emplace_back(
        index, static_cast<double>(hideable) / static_cast<double>(spans.duration[span]));
  }
  if (!typical.is_worth_trying(late.total) ||
      2 * late.total < typical.causes[Cause::communication].total)
    return std::nullopt;
  return Proposal{
      {"late_all_gather", "FSDP's all-gathers start too late to overlap compute",
       fmt::format("The GPU waits for {}. They could have overlapped the previous layer for {}.",
                   typical.per_step(late.count, "all-gather", "all-gathers"),
                   typical.per_step_with_share(late.total)),
       "Prefetch the next layer's weights: with fully_shard, call set_modules_to_forward_prefetch "
       "and set_modules_to_backward_prefetch; with FullyShardedDataParallel, pass "
       "forward_prefetch=True and BackwardPrefetch.BACKWARD_PRE. Remove any sync between the "
       "layers.",
       examples_of(late)},
      late.total,
      [hideable_shares](Scenario& scenario, Estimate estimate) {
        for (const auto& [kernel, share] : hideable_shares)
          scenario.scale_kernel(kernel, 1 - share * kHiddenByPrefetching[estimate]);
      }};
}

void advise_for_serving(const TypicalSteps& typical, const Collectives& all, Finding& finding) {
  const bool is_vllm = typical.engine == Engine::vllm;
  if (all.most_exposed() == Parallelism::expert) {
    finding.advice =
        fmt::format("Overlap the exchange of tokens between experts with a second batch, with {}.",
                    is_vllm ? "--enable-dbo" : "--enable-two-batch-overlap");
    return;
  }
  if (all.most_exposed() != Parallelism::tensor) return;
  const bool is_small =
      typical.steps.judged.most_tokens.value_or(INT64_MAX) <= kMostTokensOfSmallBatch;
  if (is_small)
    finding.title = "At this small batch, each layer waits for the latency of its all-reduces";
  finding.advice = fmt::format(
      "If the model fits on fewer GPUs, halve {} and double {}. The gain is then in throughput: "
      "each step computes for longer, but twice as many run at once.",
      is_vllm ? "--tensor-parallel-size" : "--tp-size",
      is_vllm ? "--data-parallel-size" : "--dp-size");
  const auto uses_own_kernel = [&](uint32_t kernel) {
    return !typical.analysis.meaning_of(kernel).is_nccl;
  };
  if (is_small && std::ranges::none_of(all.kernels, uses_own_kernel))
    finding.advice +=
        " The all-reduces run on NCCL; within one node, remove --disable-custom-all-reduce.";
}

std::string_view advice_for_training(Parallelism parallelism, bool can_overlap) {
  switch (parallelism) {
    case Parallelism::tensor:
      return "Most of it comes from tensor parallelism. Keep that group within one node and as "
             "small as memory allows, or overlap its collectives with the GEMMs, as Megatron's "
             "--sequence-parallel with --tp-comm-overlap does.";
    case Parallelism::expert:
      return "Most of it is the exchange of tokens between experts. Keep their group within one "
             "node, or use DeepEP, as Megatron's --moe-token-dispatcher-type flex does.";
    case Parallelism::context:
      return "Most of it comes from context parallelism. Use a smaller group, or keep it within "
             "one node.";
    default:
      return can_overlap
                 ? "Start the collectives during the backward pass, as DistributedDataParallel and "
                   "FSDP's prefetching do, or pass async_op=True and wait later."
                 : "Part of it is overlapped already. To shorten the rest, send less: reduce in "
                   "bf16, or accumulate gradients under no_sync().";
  }
}

}  // namespace

std::optional<Proposal> exposed_communication(const TypicalSteps& typical) {
  const TimeByName& exposed = typical.causes[Cause::communication];
  const Collectives collectives(typical);
  TimeByName all = typical.host_time_of(Cause::communication);
  const bool is_on_host = all.total > exposed.total / 2;
  for (const uint32_t index : collectives.kernels)
    typical.add_kernel(index, typical.analysis.owners_of_all_kernels().name_of_owner(index), all);
  if (!typical.is_worth_trying(all.total)) return std::nullopt;
  if (std::optional<Proposal> late = late_all_gathers(typical, collectives)) return late;

  const auto total = static_cast<double>(all.total);
  const bool is_overlapped =
      static_cast<double>(all.total - exposed.total) >= kLeastOverlapShare * total;
  const bool trains = typical.analysis.shared<FixesInUse>().has_backward_pass;
  const Parallelism parallelism = collectives.most_exposed();
  const bool can_overlap = trains && !is_overlapped && parallelism <= Parallelism::data;
  const double beyond_backward =
      1 - kBackwardShareOfCompute * static_cast<double>(computing_time(typical)) / total;
  Finding finding{
      std::string(findings::kExposedCommunication),
      is_on_host ? "The run waits for collectives on the CPU"
                 : "Communication is not overlapped with compute",
      fmt::format("Collectives run for {}, and {} of that is not overlapped with compute.",
                  typical.per_step(all.total), typical.per_step(exposed.total)),
      std::string(trains ? advice_for_training(parallelism, can_overlap)
                         : "Send less data, or send less often: merge small collectives, use a "
                           "smaller dtype, or split the model over fewer GPUs."),
      examples_of(exposed.count > 0 ? exposed : all)};
  if (typical.engine != Engine::unknown && !is_on_host)
    advise_for_serving(typical, collectives, finding);
  else if (is_on_host && !typical.kernels.empty())
    finding.advice += " For tensors on a GPU, use NCCL instead of gloo.";
  finding.is_hidden = !typical.is_worth_trying(exposed.total);
  const Nanos cause_total = finding.is_hidden ? all.total : exposed.total;
  return Proposal{std::move(finding), cause_total,
                  [&typical, kernels = collectives.kernels, can_overlap, beyond_backward](
                      Scenario& scenario, Estimate estimate) {
                    const double factor =
                        can_overlap ? std::max(kLastBucketShare[estimate], beyond_backward)
                                    : kLeftOfSmallerMessages[estimate];
                    typical.scale_host_time_of(Cause::communication, factor, scenario);
                    for (const uint32_t index : kernels) scenario.scale_kernel(index, factor);
                  }};
}

}  // namespace kinetrace
