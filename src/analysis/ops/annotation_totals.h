#pragma once

#include <string_view>
#include <vector>

#include "link/analysis.h"

namespace kinetrace {

// The time of `record_function` and NVTX ranges, by name.
struct AnnotationTotals {
  struct Total {
    std::string_view name;
    bool is_users = false;
    int64_t calls = 0;
    int64_t kernel_count = 0;
    Nanos cpu_time = 0;
    Nanos device_time = 0;
    Nanos time_in_steps = 0;
  };

  explicit AnnotationTotals(const Analysis& analysis);

  std::vector<Total> totals;  // Most GPU time first, then most CPU time.
};

// Whether the program has any of its own, unlike those of PyTorch and those that mark the steps.
bool has_users_annotations(const Analysis& analysis);

}  // namespace kinetrace
