#include "analysis/events/device_results.h"

#include "link/kernels_by_device.h"
#include "link/work_outside_steps.h"

namespace kinetrace {

std::vector<DeviceResult> device_results(const Analysis& analysis) {
  const LinkedTrace& linked = analysis.linked();
  const std::vector<DeviceKernels> devices = kernels_by_device(linked);
  const DeviceDirectory directory(linked, devices.size());
  std::vector<DeviceResult> results;
  for (const DeviceKernels& device : devices) {
    DeviceResult& result = results.emplace_back();
    result.device = device.device;
    result.identity = directory.identify(device.device);
    result.backend = directory.backend();
    if (const DeviceSpec* spec = analysis.spec_for(device.kernels[0])) result.spec = spec->name;
    result.kernel_count = std::ssize(device.kernels);
    for (const uint32_t index : device.kernels)
      result.device_time += linked.trace.spans.duration[linked.kernels[index].span];
    result.busy = BusyTime(analysis, device.kernels);
    result.busy_in_steps =
        BusyTime(analysis, device.kernels, analysis.shared<WorkOutsideSteps>().period_of_steps);
  }
  return results;
}

}  // namespace kinetrace
