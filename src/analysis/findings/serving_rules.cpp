#include <fmt/core.h>

#include <algorithm>

#include "analysis/findings/rule_support.h"
#include "analysis/ops/efficiency.h"
#include "analysis/serving/padding.h"
#include "base/statistics.h"
#include "base/text.h"

namespace kinetrace {
namespace {

// Of the scheduler's time, where it has to get shorter because nothing more can hide it.
constexpr Estimates kLeftOfScheduling{0.75, 0.5, 0.25};
// Of the part of it that could run beside the GPU's work.
constexpr Estimates kHiddenByOverlap{0.6, 0.9, 1};

// With fewer rows a GEMM takes the time of reading its weights, and padding is free.
constexpr double kRowsBoundByMath = 300;
constexpr Nanos kShortestKernel = 5 * kMicrosecond;
constexpr Estimates kGainOfTighterSizes{0, 0.75, 1};

constexpr Nanos kLongEnoughToStream = 10 * kMicrosecond;
constexpr double kFarBelowFloorPercent = 35;
constexpr Estimates kReachablePercentOfFloor{0, 50, 70};

// Whether most steps begin on the CPU while the GPU still runs the one before.
bool overlaps_scheduling(const TypicalSteps& typical) {
  int64_t balance = 0;
  for (uint32_t step = 1; step < typical.steps.steps.size(); ++step)
    if (typical.kinds.is_typical(step) && typical.steps.steps[step].marker != kNoEvent)
      balance += typical.trace.spans.start[typical.steps.steps[step].marker] <
                         typical.steps.intervals[step - 1].end
                     ? 1
                     : -1;
  return balance > 0;
}

// The GPU's time after a step's last launch, which the next step's scheduling could use.
Nanos time_after_last_launches(const TypicalSteps& typical) {
  Nanos total = 0;
  for (uint32_t step = 0; step < typical.steps.steps.size(); ++step)
    if (typical.kinds.is_typical(step))
      total +=
          std::max<Nanos>(0, typical.steps.intervals[step].end - typical.steps.steps[step].end);
  return total;
}

// For the kernel that takes longest.
std::string advice_on_gemm(Engine engine, const KernelMeaning& gemm) {
  std::string advice = "Try another quantization scheme or GEMM back end of the engine.";
  if (gemm.family == KernelFamily::moe_gemm)
    advice = engine == Engine::vllm
                 ? "Try other kernels for the experts, with --moe-backend, or on ROCm with "
                   "VLLM_ROCM_USE_AITER=1."
                 : "Try other kernels for the experts, with --moe-runner-backend.";
  else if (gemm.is_of_blas)
    advice =
        "Let PyTorch try other kernels for these shapes, with PYTORCH_TUNABLEOP_ENABLED=1, which "
        "gains most on ROCm.";
  if (!gemm.weight_bits && !gemm.unpacks_weights &&
      (gemm.math_type == Precision::bf16 || gemm.math_type == Precision::fp16))
    advice += " Or halve the bytes that are read, with --quantization fp8.";
  return advice + " The trace does not show which option is fastest.";
}

}  // namespace

// The engine waits for each step's tokens, and only then plans the next.
std::optional<Proposal> scheduler_between_steps(const TypicalSteps& typical) {
  const TimeByName& idle = typical.causes[Cause::scheduler];
  if (typical.engine == Engine::unknown || typical.kernels.empty() ||
      !typical.is_worth_trying(idle.total))
    return std::nullopt;
  const std::vector<RunGraph::Wait>& waits = typical.analysis.shared<RunGraph>().waits;
  Nanos blocked = 0;
  for (const RunGraph::Wait& wait : waits)
    if (typical.holds_time(wait.from)) blocked += wait.to - wait.from;
  const Nanos scheduling = typical.host_time_of(Cause::scheduler).total;
  const Nanos hideable = std::min(idle.total, std::max(blocked, time_after_last_launches(typical)));
  const bool can_overlap = !overlaps_scheduling(typical) && 2 * hideable >= idle.total;
  const bool is_vllm = typical.engine == Engine::vllm;
  Finding finding{
      std::string(findings::kScheduler), "The GPU waits for the scheduler between steps",
      fmt::format("Between steps the GPU is idle for {}. Top contributors: {}.",
                  typical.per_step_with_share(idle.total), typical.largest_of(idle)),
      can_overlap
          ? fmt::format("Schedule each step while the previous one runs: {}.",
                        is_vllm ? "pass --async-scheduling" : "remove --disable-overlap-schedule")
          : "The GPU's work is too short to hide the scheduler. Give the engine dedicated CPU "
            "cores, stream tokens less often with --stream-interval, or allow a larger batch "
            "with " +
                std::string(is_vllm ? "--max-num-seqs." : "--max-running-requests."),
      examples_of(idle)};
  // The CPU's time between steps can hold its wait for the GPU, which no fix shortens.
  const double shortened = static_cast<double>(can_overlap ? hideable : idle.total) /
                           static_cast<double>(std::max<Nanos>(
                               scheduling - std::min(blocked, scheduling - idle.total), 1));
  return Proposal{std::move(finding), idle.total,
                  [&typical, can_overlap, shortened](Scenario& scenario, Estimate estimate) {
                    const double gain =
                        can_overlap ? kHiddenByOverlap[estimate] : 1 - kLeftOfScheduling[estimate];
                    typical.scale_host_time_of(Cause::scheduler,
                                               std::max(0.0, 1 - shortened * gain), scenario);
                  }};
}

std::optional<Proposal> padded_batches(const TypicalSteps& typical) {
  if (typical.engine == Engine::unknown || !typical.steps.has_named_steps()) return std::nullopt;
  const auto& padded = typical.analysis.shared<Padding>().padded_tokens;
  std::vector<std::pair<uint32_t, double>> wasted_shares;
  TimeByName waste;
  std::pair<int64_t, int64_t> worst{1, 1};  // Tokens, and what they are padded to.
  for (uint32_t kernel = 0; kernel < typical.kernels.size(); ++kernel) {
    if (!typical.holds_kernel(kernel) || typical.kernels[kernel].link != Link::graph) continue;
    const uint32_t step = typical.steps.step_of_kernel[kernel];
    const int64_t tokens = typical.steps.steps[step].tokens().value_or(0);
    const int64_t rows = padded[step].value_or(tokens);
    const KernelFamily family = typical.analysis.meaning_of(kernel).family;
    const Nanos time = typical.duration_of(kernel);
    if (rows <= tokens || is_attention(family) || time <= kShortestKernel) continue;
    const double grows_with_rows =
        family == KernelFamily::gemm || family == KernelFamily::moe_gemm
            ? std::min(1.0, static_cast<double>(rows) / kRowsBoundByMath)
            : 1 - static_cast<double>(kShortestKernel) / static_cast<double>(time);
    const double share =
        grows_with_rows * static_cast<double>(rows - tokens) / static_cast<double>(rows);
    wasted_shares.emplace_back(kernel, share);
    waste.add("padding", static_cast<Nanos>(share * static_cast<double>(time)),
              typical.kernels[kernel].span);
    if (rows - tokens > worst.second - worst.first) worst = {tokens, rows};
  }
  if (waste.total == 0) return std::nullopt;
  return Proposal{
      {"padded_batch", "Batches are padded up to the size of a captured graph",
       fmt::format("A step of {} tokens is padded to {}. The padding takes about {}.", worst.first,
                   worst.second, typical.per_step_with_share(waste.total)),
       fmt::format(
           "Capture graphs for sizes closer to the actual ones (see the table `steps`), with {}.",
           typical.engine == Engine::vllm
               ? "--cudagraph-capture-sizes"
               : "--cuda-graph-bs (in newer versions --cuda-graph-bs-decode)"),
       examples_of(waste)},
      waste.total,
      [wasted_shares](Scenario& scenario, Estimate estimate) {
        for (const auto& [kernel, share] : wasted_shares)
          scenario.scale_kernel(kernel, 1 - share * kGainOfTighterSizes[estimate]);
      }};
}

// Random routing reads more experts than real routing does, so theirs are at least this far below.
std::optional<Proposal> slow_decode_gemms(const TypicalSteps& typical) {
  if (typical.steps.judged.phase != Phase::decode) return std::nullopt;
  const Attribution& owners = typical.analysis.unified_owners();
  std::vector<std::pair<uint32_t, double>> percents;
  TimeByName slow;
  double at_floor = 0;
  for (uint32_t kernel = 0; kernel < typical.kernels.size(); ++kernel) {
    const KernelMeaning& gemm = typical.analysis.meaning_of(kernel);
    if ((gemm.family != KernelFamily::gemm && gemm.family != KernelFamily::moe_gemm) ||
        !typical.holds_kernel(kernel) || typical.duration_of(kernel) < kLongEnoughToStream ||
        owners.owner_of(kernel).cost == nullptr)
      continue;
    const Owner& owner = owners.owner_of(kernel);
    const Efficiency of(typical.analysis, owner, 1, owner.device_time);
    if (!of.roofline || of.roofline->is_compute_bound ||
        of.percent.value_or(100) >= kFarBelowFloorPercent)
      continue;
    percents.emplace_back(kernel, of.percent.value_or(0));
    typical.add_kernel(kernel, owners.name_of_owner(kernel), slow);
    at_floor += static_cast<double>(typical.duration_of(kernel)) * percents.back().second / 100;
  }
  if (slow.total == 0) return std::nullopt;
  return Proposal{
      {"slow_decode_gemm", "Some decode GEMMs run far below the GPU's memory bandwidth",
       fmt::format("They take {}, where the memory bandwidth would allow {}. Top contributors: {}.",
                   typical.per_step_with_share(slow.total),
                   typical.per_step(static_cast<Nanos>(at_floor)), typical.largest_of(slow)),
       advice_on_gemm(typical.engine,
                      typical.analysis.meanings().kernel(slow.largest()[0].example)),
       examples_of(slow)},
      slow.total,
      [percents](Scenario& scenario, Estimate estimate) {
        for (const auto& [kernel, percent] : percents)
          if (percent < kReachablePercentOfFloor[estimate])
            scenario.scale_kernel(kernel, percent / kReachablePercentOfFloor[estimate]);
      }};
}

}  // namespace kinetrace
