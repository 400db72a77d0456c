#include <fmt/core.h>

#include <cmath>

#include "analysis/findings/fixes_in_use.h"
#include "analysis/findings/rule_support.h"
#include "analysis/time/copy_size.h"
#include "analysis/time/idle_gaps.h"
#include "base/text.h"

namespace kinetrace {
namespace {

constexpr double kLeastCodeShareWithGpu = 0.10;
constexpr double kLeastCodeShareWithoutGpu = 0.20;
constexpr Estimates kLeftOfLongCode{0.25, 0, 0};
constexpr Estimates kLeftOfAllocatorCalls{0.25, 0, 0};

// With workers, the training process still takes each batch over through shared memory, whose pages
// it pays for when it first reads them.
constexpr double kHandoverNanos = 1e6;
constexpr double kFirstReadBytesPerNano = 3;
constexpr Estimates kHandovers{1.5, 1, 0};
constexpr Estimates kWorkers{3, 4, 8};
// Against the pace that the present workers allow.
constexpr Estimates kPaceOfMoreWorkers{0.75, 0.5, 0.25};
// Workers compete with the training process for cores and caches.
constexpr Estimates kHostTimeBesideWorkers{1.1, 1, 1};

// Those that will be the first to read a worker's batch. Pinning reads it on a thread of its own.
void slow_down_copies(const TypicalSteps& typical, double handovers, Scenario& scenario) {
  for (uint32_t index = 0; index < typical.kernels.size(); ++index) {
    const KernelMeaning& copy = typical.analysis.meaning_of(index);
    if (!copy.comes_from_host || !copy.uses_pageable_memory) continue;
    const auto bytes =
        static_cast<double>(bytes_of_copy(typical.trace, typical.kernels[index]).value_or(0));
    const auto time = static_cast<double>(std::max<Nanos>(typical.duration_of(index), 1));
    scenario.scale_kernel(index, 1 + handovers * bytes / kFirstReadBytesPerNano / time);
  }
}

int64_t count_batches(const TypicalSteps& typical) {
  int64_t batches = 0;
  typical.host_causes.for_each_notable([&](const HostCauses::Stretch& one) {
    if (one.cause == Cause::data_loading && typical.holds_time(one.from) &&
        one.from == typical.trace.spans.start[one.span])
      ++batches;
  });
  return typical.steps.has_named_steps() ? std::min(batches, typical.kinds.typical_count) : batches;
}

// Without GPU events, the wait is all that shows of the GPU's work.
std::optional<Proposal> waits_for_unrecorded_gpu(const TypicalSteps& typical) {
  const TimeByName& waits = typical.causes[Cause::sync];
  if (typical.share_of(waits.total) < kLeastNextShare) return std::nullopt;
  return Proposal{
      {std::string(findings::kBlockingSync),
       "The CPU waits for a GPU whose kernels are not in this trace",
       fmt::format("The CPU spends {} in {}. It waits there for GPU work that was not recorded, so "
                   "the trace does not show what removing the sync would save.",
                   typical.per_step_with_share(waits.total), typical.largest_of(waits)),
       "Record again with the GPU among the activities, such as ProfilerActivity.CUDA. "
       "Keep .item(), .cpu() and print out of the step.",
       examples_of(waits)}};
}

std::string describe_warm_up_steps(const TypicalSteps& typical, std::string& advice,
                                   std::vector<EventId>& events) {
  std::vector<int64_t> numbers;
  Nanos longest = 0;
  for (size_t step = 0; step < typical.steps.steps.size(); ++step) {
    if (typical.kinds.of_step[step] != StepKind::warm_up) continue;
    numbers.push_back(typical.steps.steps[step].number.value_or(0));
    longest = std::max(longest, typical.steps.intervals[step].length());
    if (numbers.size() == 1 && typical.steps.steps[step].span != kNoEvent)
      events.push_back(typical.steps.steps[step].span);
  }
  if (numbers.empty()) return "";
  advice += fmt::format(" Or skip the warm-up with --steps {}:", numbers.back() + 1);
  return fmt::format("{} {}, while later steps take {}.",
                     numbers.size() == 1
                         ? fmt::format("Step {} takes", numbers[0])
                         : fmt::format("Steps {} to {} take up to", numbers[0], numbers.back()),
                     readable_time(longest), readable_time(typical.step_time()));
}

}  // namespace

std::optional<Proposal> long_host_code(const TypicalSteps& typical) {
  const bool has_gpu = !typical.kernels.empty();
  TimeByName code = typical.causes[Cause::host_code];
  if (has_gpu) code.merge(typical.causes[Cause::cpu_ops]);
  TimeByName all = typical.host_time_of(Cause::host_code);
  all.merge(typical.host_time_of(Cause::cpu_ops));
  const double least_share = has_gpu ? kLeastCodeShareWithGpu : kLeastCodeShareWithoutGpu;
  if (typical.share_of(all.total) < least_share) return std::nullopt;
  const bool is_hidden = typical.share_of(code.total) < least_share;
  const TimeByName& quoted = is_hidden ? all : code;
  Finding finding{
      std::string(findings::kHostCode),
      has_gpu ? "The GPU waits while the CPU runs slow code between launches"
              : "Much of the run is spent outside PyTorch ops",
      fmt::format("That code takes {}, led by {}.", typical.per_step_with_share(quoted.total),
                  typical.largest_of(quoted)),
      std::string(
          has_gpu ? "Move that code to the GPU, to another thread, or to after the next launches."
                  : "Move that code to another process, vectorize it, or run it less often.") +
          (typical.analysis.shared<FixesInUse>().has_stacks
               ? ""
               : " Record with with_stack=True to see its functions."),
      examples_of(quoted)};
  finding.is_hidden = is_hidden;
  if (has_gpu && !is_hidden && 10 * all.total > 11 * code.total)
    finding.evidence +=
        fmt::format(" It takes another {} while the GPU is busy, which delays later launches.",
                    typical.per_step(all.total - code.total));
  return Proposal{std::move(finding), all.total, [&typical](Scenario& scenario, Estimate estimate) {
                    for (const Cause cause : {Cause::host_code, Cause::cpu_ops})
                      typical.scale_host_time_of(cause, kLeftOfLongCode[estimate], scenario);
                  }};
}

std::optional<Proposal> waiting_for_data(const TypicalSteps& typical) {
  const TimeByName loading = typical.host_time_of(Cause::data_loading);
  if (!typical.is_worth_trying(loading.total)) return std::nullopt;
  const std::string_view name = loading.largest()[0].name;
  const OpMeaning loader = meaning_of_op(name);
  const auto total = static_cast<double>(loading.total);
  const double handover_share =
      kHandoverNanos * static_cast<double>(count_batches(typical)) / total;
  const auto loading_in_a_step = static_cast<double>(typical.in_a_step(loading.total));
  const auto apply = [&typical, has_workers = loader.loads_in_workers, handover_share,
                      loading_in_a_step](Scenario& scenario, Estimate estimate) {
    // A loader that is about as quick as a handover can still cache its batches.
    const double most_left = has_workers || estimate == Estimate::low ? 1 : 0.5;
    scenario.scale_host(kHostTimeBesideWorkers[estimate]);
    if (!has_workers) slow_down_copies(typical, kHandovers[estimate], scenario);
    typical.scale_host_time_of(
        Cause::data_loading, std::min(most_left, kHandovers[estimate] * handover_share), scenario);
    scenario.set_least_step_time(std::llround(
        has_workers ? static_cast<double>(typical.step_time()) * kPaceOfMoreWorkers[estimate]
                    : loading_in_a_step / kWorkers[estimate]));
  };
  return Proposal{
      {std::string(findings::kDataLoading), "The run waits for its data loader",
       fmt::format("Loading takes {}, in {}.", typical.per_step_with_share(loading.total),
                   quotable(name)),
       loader.loads_without_workers ? "Batches are loaded in the training process. Give the "
                                      "DataLoader num_workers=4 and persistent_workers=True."
       : loader.loads_in_workers
           ? "The loader's workers do not keep up. Double num_workers if cores are free, or make "
             "each sample cheaper: decode and augment beforehand, or on the GPU."
           : "Prefetch in worker processes, as DataLoader(num_workers=4) does, or make each sample "
             "cheaper: decode and augment beforehand, or on the GPU.",
       examples_of(loading)},
      loading.total,
      apply};
}

namespace {

std::string advice_on_syncs(const TypicalSteps& typical) {
  for (uint32_t kernel = 0; kernel < typical.kernels.size(); ++kernel)
    if (typical.analysis.meaning_of(kernel).family == KernelFamily::kv_cache_write)
      return "These kernels come from a serving engine, which must wait for each step's tokens. "
             "Let it schedule the next step meanwhile: pass --async-scheduling to vLLM, or remove "
             "--disable-overlap-schedule from SGLang.";
  return "Keep values on the GPU: avoid synchronize(), .item(), .cpu(), print and `if tensor` in "
         "the step, or use them only every 100 steps. Copy with non_blocking=True. "
         "torch.cuda.set_sync_debug_mode(\"warn\") shows each line that syncs.";
}

}  // namespace

std::optional<Proposal> blocking_syncs(const TypicalSteps& typical) {
  if (typical.kernels.empty()) return waits_for_unrecorded_gpu(typical);
  // An engine's waits are not its user's to remove; overlapping its scheduler does that.
  if (typical.engine != Engine::unknown) return std::nullopt;
  const std::vector<RunGraph::Wait>& waits = typical.analysis.shared<RunGraph>().waits;
  Nanos last_launch = INT64_MIN;
  for (const Kernel& kernel : typical.kernels)
    if (kernel.launch != kNoEvent)
      last_launch = std::max(last_launch, typical.trace.spans.start[kernel.launch]);
  std::vector<size_t> dropped;
  TimeByName blocked;
  for (size_t index = 0; index < waits.size(); ++index) {
    const RunGraph::Wait& wait = waits[index];
    // A bare synchronize() after the last launch only ends the recording.
    if (wait.kind == RunGraph::Wait::Kind::full_queue ||
        typical.analysis.meanings().call(wait.call).goes_to_allocator() ||
        (wait.from > last_launch && typical.kinds.typical_count == 1 &&
         op_that_waits(typical.analysis.linked(), wait.call) == wait.call))
      continue;
    dropped.push_back(index);
    const EventId op = op_that_waits(typical.analysis.linked(), wait.call);
    if (typical.holds_time(wait.from) && wait.to > wait.from)
      blocked.add(typical.trace.name_of(op), wait.to - wait.from, op);
  }
  // Running ahead hides the CPU's own work, but does not make a loader's workers any faster.
  const TimeByName& loading = typical.causes[Cause::data_loading];
  const bool waits_for_workers =
      loading.count > 0 && meaning_of_op(loading.largest()[0].name).loads_in_workers;
  const Nanos idle = std::max<Nanos>(0, typical.gpu_idle - (waits_for_workers ? loading.total : 0));
  return Proposal{{std::string(findings::kBlockingSync),
                   "The CPU syncs with the GPU, which then runs out of work",
                   fmt::format("The CPU makes {}, in {}. Without them it could launch ahead, and "
                               "fill the {} in which the GPU is idle.",
                               typical.per_step(blocked.count, "blocking call", "blocking calls"),
                               typical.largest_of(blocked), typical.per_step(idle)),
                   advice_on_syncs(typical), examples_of(blocked)},
                  std::min(blocked.total, idle),
                  [dropped](Scenario& scenario, Estimate) {
                    for (const size_t wait : dropped) scenario.drop_wait(wait);
                  }};
}

std::optional<Proposal> allocator_calls(const TypicalSteps& typical) {
  const TimeByName calls = typical.host_time_of(Cause::allocator);
  const auto apply = [&typical](Scenario& scenario, Estimate estimate) {
    typical.scale_host_time_of(Cause::allocator, kLeftOfAllocatorCalls[estimate], scenario);
    const std::vector<RunGraph::Wait>& waits = typical.analysis.shared<RunGraph>().waits;
    for (size_t index = 0; index < waits.size(); ++index)
      if (typical.analysis.meanings().call(waits[index].call).goes_to_allocator())
        scenario.drop_wait(index);
  };
  return Proposal{
      {std::string(findings::kAllocator),
       "Memory is allocated and freed through the driver inside steps",
       fmt::format("The run makes {}: {}.",
                   typical.per_step(calls.count, "such call", "such calls"),
                   typical.largest_of(calls)),
       typical.analysis.shared<FixesInUse>().has_expandable_segments
           ? "Remove any empty_cache(). Expandable segments are on already, so if memory is nearly "
             "full, use less; if sizes vary, run the largest batch first or pad to fixed sizes."
           : "Remove any empty_cache(). If memory is nearly full or sizes vary, set "
             "PYTORCH_CUDA_ALLOC_CONF=expandable_segments:True, or pad to fixed sizes.",
       examples_of(calls)},
      calls.total,
      apply};
}

// Only what lies in typical steps has a saving.
std::optional<Proposal> warm_up(const TypicalSteps& typical) {
  TimeByName calls;
  typical.host_causes.for_each_notable([&](const HostCauses::Stretch& one) {
    if (one.cause == Cause::warm_up)
      calls.add(typical.trace.name_of(one.span), one.to - one.from, one.span);
  });
  Finding finding{std::string(findings::kWarmUp),
                  "The trace includes warm-up, which a long run pays for only once", "",
                  "Run a few steps before recording, as schedule(skip_first=..., warmup=...) does.",
                  examples_of(calls)};
  finding.evidence = describe_warm_up_steps(typical, finding.advice, finding.events);
  if (typical.is_worth_trying(calls.total))
    finding.evidence += fmt::format(
        "{}Calls that usually take microseconds are slow, as when they load or compile code: {}.",
        finding.evidence.empty() ? "" : " ", calls.largest_text(1));
  if (finding.evidence.empty()) return std::nullopt;
  const Nanos in_typical_steps = typical.host_time_of(Cause::warm_up).total;
  if (!typical.is_worth_trying(in_typical_steps)) return Proposal{std::move(finding)};
  return Proposal{std::move(finding), in_typical_steps, [&typical](Scenario& scenario, Estimate) {
                    typical.scale_host_time_of(Cause::warm_up, 0, scenario);
                  }};
}

}  // namespace kinetrace
