#include <fmt/core.h>

#include <algorithm>

#include "analysis/findings/rule_support.h"
#include "analysis/time/copy_size.h"

namespace kinetrace {
namespace {

// From pinned memory, over PCIe 3, 4 and 5.
constexpr Estimates kPinnedGbPerS{12, 24, 48};
constexpr Estimates kLeftOfCopyOfUnknownSize{1, 0.5, 0.25};
constexpr int64_t kLargeCopyBytes = 64 << 10;

}  // namespace

std::optional<Proposal> pageable_copies(const TypicalSteps& typical) {
  const Trace& trace = typical.trace;
  std::vector<uint32_t> slow;
  TimeByName copies;
  Nanos in_calls = 0;
  for (uint32_t index = 0; index < typical.kernels.size(); ++index) {
    const Kernel& copy = typical.kernels[index];
    if (copy.kernel_class != KernelClass::memcpy ||
        !typical.analysis.meaning_of(index).uses_pageable_memory ||
        bytes_of_copy(trace, copy).value_or(kLargeCopyBytes) < kLargeCopyBytes)
      continue;
    slow.push_back(index);
    typical.add_kernel(index, trace.name_of(copy.span), copies);
    if (typical.holds_kernel(index) && copy.launch != kNoEvent && trace.spans.is_timed(copy.launch))
      in_calls += trace.spans.duration[copy.launch];
  }
  const auto apply = [&typical, &trace, slow](Scenario& scenario, Estimate estimate) {
    std::vector<bool> is_call(trace.spans.size());
    for (const uint32_t index : slow) {
      const Kernel& copy = typical.kernels[index];
      const std::optional<int64_t> bytes = bytes_of_copy(trace, copy);
      const double time = std::max(1.0, static_cast<double>(typical.duration_of(index)));
      scenario.scale_kernel(
          index, bytes ? std::min(1.0, static_cast<double>(*bytes) / kPinnedGbPerS[estimate] / time)
                       : kLeftOfCopyOfUnknownSize[estimate]);
      if (copy.launch == kNoEvent || !trace.spans.is_timed(copy.launch)) continue;
      scenario.scale_span(copy.launch, 0);
      is_call[copy.launch] = true;
    }
    const std::vector<RunGraph::Wait>& waits = typical.analysis.shared<RunGraph>().waits;
    for (size_t index = 0; index < waits.size(); ++index)
      if (is_call[waits[index].call]) scenario.drop_wait(index);
  };
  return Proposal{{"pageable_copy", "Copies use pageable memory, which is slow and blocks the CPU",
                   fmt::format("The run makes {}: {}.",
                               typical.per_step(copies.count, "large copy", "large copies"),
                               typical.largest_of(copies)),
                   "Use pinned CPU tensors, as DataLoader(pin_memory=True) does, and copy with "
                   "non_blocking=True.",
                   examples_of(copies)},
                  std::max(copies.total, std::min(in_calls, copies.total + typical.gpu_idle)),
                  apply};
}

}  // namespace kinetrace
