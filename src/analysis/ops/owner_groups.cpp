#include "analysis/ops/owner_groups.h"

#include <absl/container/flat_hash_map.h>

#include <algorithm>
#include <map>
#include <tuple>

namespace kinetrace {
namespace {

using GroupKey = std::tuple<std::string_view, StringId, bool, uint32_t, const Cost*>;

GroupKey key_of(const Owner& owner, GroupBy group_by) {
  if (group_by == GroupBy::category) return {owner.category, StringId{}, false, 0, nullptr};
  if (group_by == GroupBy::name) return {"", owner.name, owner.is_synthetic(), 0, nullptr};
  return {"", owner.name, owner.is_synthetic(), owner.inputs,
          owner.has_cost_of_step ? owner.cost : nullptr};
}

}  // namespace

std::vector<OwnerGroup> group_owners(const Attribution& attribution, GroupBy group_by,
                                     const WorkOutsideSteps* outside_steps) {
  std::vector<OwnerGroup> groups;
  std::vector<std::map<std::string_view, Nanos>> category_times;
  absl::flat_hash_map<GroupKey, size_t> group_ids;
  for (const Owner& owner : attribution.owners) {
    const auto [entry, is_new] = group_ids.try_emplace(key_of(owner, group_by), groups.size());
    if (is_new) {
      groups.push_back({&owner, owner.category});
      category_times.emplace_back();
    }
    groups[entry->second].times.add(owner.device_time);
    groups[entry->second].kernel_count += owner.kernel_count;
    category_times[entry->second][owner.category] += owner.device_time;
  }
  if (outside_steps != nullptr)
    for (const auto [kernel, is_before_steps, duration] : outside_steps->kernels)
      if (attribution.owner_of_kernel[kernel] != Attribution::kLeftOut)
        groups[group_ids.at(key_of(attribution.owner_of(kernel), group_by))].time_outside_steps +=
            duration;
  for (size_t group = 0; group < groups.size(); ++group)
    groups[group].category =
        std::ranges::max_element(category_times[group], {}, [](const auto& entry) {
          return entry.second;
        })->first;
  // Ties stay in the order in which their first kernels began.
  std::ranges::stable_sort(groups, std::greater<>(),
                           [](const OwnerGroup& group) { return group.times.total; });
  return groups;
}

}  // namespace kinetrace
