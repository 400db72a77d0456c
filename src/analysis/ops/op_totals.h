#pragma once

#include <optional>
#include <vector>

#include "link/analysis.h"

namespace kinetrace {

// A row of `ops_summary`.
struct OpTotal {
  StringId name{};
  StringId category{};
  bool is_synthetic = false;
  int64_t calls = 0;
  int64_t kernel_count = 0;
  Nanos device_time = 0;
  Nanos time_in_steps = 0;
};

// Most device time first.
std::vector<OpTotal> op_totals(const Analysis& analysis, StringPool& strings);

// A row of `host_ops`.
struct HostOpTotal {
  StringId name{};
  // Only in a trace without kernels. An annotation has none: its own time lies between its ops.
  std::optional<StringId> category{};
  int64_t calls = 0;
  int64_t spans = 0;
  Nanos total = 0;
  Nanos self = 0;
};

// Most self time first.
std::vector<HostOpTotal> host_op_totals(const Analysis& analysis, StringPool& strings);

}  // namespace kinetrace
