#pragma once

#include <cstdint>
#include <vector>

#include "base/intervals.h"
#include "link/analysis.h"

namespace kinetrace {

// The kernels that no step launched. Most are from before the first step, because the GPU was still
// working off its queue when the profiler started. Totals include them; shares of the steps do not.
// There are none in a trace without steps, or whose steps have no kernels.
struct WorkOutsideSteps {
  struct OutsideKernel {
    uint32_t kernel;  // Its position in LinkedTrace::kernels.
    bool is_before_steps;
    Nanos duration;
  };

  explicit WorkOutsideSteps(const Analysis& analysis);

  bool holds(size_t kernel) const { return !is_held_.empty() && is_held_[kernel]; }
  // Of the kernels that `owners` counts, the time of all but these.
  Nanos time_in_steps(const Attribution& owners) const;

  std::vector<OutsideKernel> kernels;
  // From when the GPU is done with any earlier work until the last step ends.
  Interval period_of_steps{INT64_MIN, INT64_MAX};

 private:
  std::vector<bool> is_held_;  // By kernel.
};

}  // namespace kinetrace
