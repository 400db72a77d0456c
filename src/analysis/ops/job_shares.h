#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "analysis/distributed/job.h"

namespace kinetrace {

// Where the time went, summed over all ranks: the GPU time of the steps, or without any kernel the
// CPU's self time. The job must have Needs::op_totals, Needs::host_op_totals and Needs::devices.
struct JobShares {
  struct Row {
    std::string_view name;
    bool is_without_op = false;
    std::string_view category{};  // Of an op: the one with the most of its time.
    int64_t calls = 0;
    Nanos time = 0;
    Nanos cpu_time = 0;  // Children included. Only of annotations, and of ops on the CPU.
  };

  explicit JobShares(const Job& job);

  bool is_of_gpu = false;
  std::vector<Row> categories, ops, annotations;  // Most time first.
  Nanos total = 0;                                // Of the categories.
  Nanos time_before_steps = 0;
  Nanos time_after_steps = 0;  // Or between two.

  Nanos time_outside_steps() const { return time_before_steps + time_after_steps; }
};

// Their calls and time together, as a row without a name.
JobShares::Row sum_of(std::span<const JobShares::Row> rows);

}  // namespace kinetrace
