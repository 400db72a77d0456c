#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "link/analysis.h"

namespace kinetrace {

// The kernels that were launched before the first step, most often because the GPU was still
// working off its queue when the profiler started. Totals include them; shares of the steps do not.
// There are none in a trace without steps, or whose steps have no kernels.
struct WorkBeforeSteps {
  struct EarlyKernel {
    uint32_t kernel;  // Its position in LinkedTrace::kernels.
    Nanos duration;
  };

  explicit WorkBeforeSteps(const Analysis& analysis);

  bool holds(size_t kernel) const;
  // Of the kernels that `owners` counts, the time of all but these.
  Nanos time_in_steps(const Attribution& owners) const;
  // When the first step begins for a GPU that ran any of these kernels.
  std::optional<Nanos> start_of_steps_on(std::optional<int64_t> device) const;

  std::vector<EarlyKernel> kernels;  // In order.

 private:
  Nanos first_step_start_ = 0;
  std::vector<std::optional<int64_t>> devices_;
};

}  // namespace kinetrace
