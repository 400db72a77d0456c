#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "base/statistics.h"
#include "link/attribution.h"
#include "link/work_outside_steps.h"

namespace kinetrace {

enum class GroupBy : uint8_t { category, name, name_and_inputs };

struct OwnerGroup {
  const Owner* first;
  std::string_view category;  // The one with the most time, if its owners differ.
  TimeStats times{};
  int64_t kernel_count = 0;
  Nanos time_outside_steps = 0;  // Only where it is asked for.

  Nanos time_in_steps() const { return times.total - time_outside_steps; }
};

// Most time first. An op and a synthetic owner of the same name are never in one group.
std::vector<OwnerGroup> group_owners(const Attribution& attribution, GroupBy group_by,
                                     const WorkOutsideSteps* outside_steps = nullptr);

}  // namespace kinetrace
