#include "link/work_before_steps.h"

#include <algorithm>

#include "link/kernels_by_device.h"
#include "link/step_times.h"

namespace kinetrace {

WorkBeforeSteps::WorkBeforeSteps(const Analysis& analysis) {
  const auto& times = analysis.shared<StepTimes>();
  const std::vector<uint32_t>& step_of = times.step_of_kernel;
  if (!times.has_named_steps() || std::ranges::count(step_of, kNoStep) == std::ssize(step_of))
    return;
  const LinkedTrace& linked = analysis.linked();
  const Events& spans = linked.trace.spans;
  first_step_start_ = times.intervals[0].start;
  std::vector<bool> stream_has_begun_steps(linked.trace.threads.size());
  for (uint32_t index = 0; index < linked.kernels.size(); ++index) {
    const Kernel& kernel = linked.kernels[index];
    const ThreadId stream = spans.thread[kernel.span];
    if (step_of[index] != kNoStep) {
      stream_has_begun_steps[stream] = true;
      continue;
    }
    // A launch that was lost in the middle of the trace is no earlier work.
    const EventId launch = kernel.origin();
    if (launch != kNoEvent && spans.is_timed(launch)
            ? spans.start[launch] < times.steps[0].start
            : !stream_has_begun_steps[stream] && spans.start[kernel.span] <= first_step_start_)
      kernels.push_back({index, spans.duration[kernel.span]});
  }
  if (kernels.empty()) return;
  for (const DeviceKernels& device : kernels_by_device(linked))
    if (std::ranges::any_of(device.kernels, [&](uint32_t kernel) { return holds(kernel); }))
      devices_.push_back(device.device);
}

bool WorkBeforeSteps::holds(size_t kernel) const {
  return !kernels.empty() && kernel <= kernels.back().kernel &&
         std::ranges::binary_search(kernels, kernel, {},
                                    [](const EarlyKernel& one) { return size_t{one.kernel}; });
}

Nanos WorkBeforeSteps::time_in_steps(const Attribution& owners) const {
  Nanos time = owners.device_time;
  for (const EarlyKernel& early : kernels)
    if (owners.owner_of_kernel[early.kernel] != Attribution::kLeftOut) time -= early.duration;
  return time;
}

std::optional<Nanos> WorkBeforeSteps::start_of_steps_on(std::optional<int64_t> device) const {
  return std::ranges::count(devices_, device) > 0 ? std::optional(first_step_start_) : std::nullopt;
}

}  // namespace kinetrace
