#pragma once

#include <optional>
#include <string>
#include <vector>

#include "analysis/time/busy_time.h"
#include "link/device_identity.h"

namespace kinetrace {

// A device that ran kernels: its row of `devices`, and its rows of `gpu_timeline`.
struct DeviceResult {
  std::optional<int64_t> device;
  DeviceIdentity identity;
  std::optional<std::string> backend, spec;
  int64_t kernel_count = 0;
  Nanos device_time = 0;
  BusyTime busy;
  BusyTime busy_in_steps;  // Only from the start of the first step to the end of the last.
};

std::vector<DeviceResult> device_results(const Analysis& analysis);

}  // namespace kinetrace
