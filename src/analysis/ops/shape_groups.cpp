#include "analysis/ops/shape_groups.h"

#include <absl/container/flat_hash_map.h>

#include <algorithm>
#include <map>

#include "analysis/ops/efficiency.h"
#include "base/statistics.h"
#include "link/work_before_steps.h"
#include "semantics/categories.h"

namespace kinetrace {
namespace {

// Calls with the same inputs and cost, which is enough to have one efficiency.
struct AlikeCalls {
  const Owner* first;
  size_t group;
  int64_t calls = 0;
  Nanos time = 0;
};

std::string module_classes(const ModuleTree& tree, uint32_t module) {
  const ModuleTree::Module& inner = tree.modules()[module];
  const std::string parent =
      inner.parent == kNoModule
          ? ""
          : std::string(class_of_module(tree.modules()[inner.parent].name)) + ".";
  return parent + std::string(class_of_module(inner.name));
}

class ShapeGrouper {
 public:
  ShapeGrouper(const Analysis& analysis, const SizesOf& sizes_of)
      : analysis_(analysis), owners_(analysis.unified_owners()), sizes_of_(sizes_of) {}

  std::vector<ShapeGroup> run() && {
    for (const Owner& owner : owners_.owners)
      if (multiplies_matrices(owner.category) ||
          (owner.cost != nullptr && owner.cost->uses_matrix_units))
        add(owner);
    add_efficiency();
    add_modules();
    const Nanos in_steps = analysis_.shared<WorkBeforeSteps>().time_in_steps(owners_);
    for (size_t group = 0; group < groups_.size(); ++group)
      groups_[group].percent_of_steps = percent_of(time_in_steps_[group], in_steps);
    std::ranges::stable_sort(groups_, std::greater<>(), &ShapeGroup::time);
    return std::move(groups_);
  }

 private:
  static constexpr size_t kInNoGroup = SIZE_MAX;

  EventId kernel_of(const Owner& owner) const {
    return analysis_.linked().kernels[owner.longest_kernel].span;
  }

  void add(const Owner& owner) {
    const StringId kernel = analysis_.trace().spans.name[kernel_of(owner)];
    // Two of a model's GEMMs can have the same cost, so there each call is asked for its sizes.
    const size_t group_of_step = owner.has_cost_of_step ? group_for(owner) : kInNoGroup;
    const auto [entry, is_new] = alike_ids_.try_emplace(
        {owner.name, owner.inputs, owner.cost, kernel, group_of_step}, alike_.size());
    if (is_new) alike_.push_back({&owner, group_for(owner)});
    AlikeCalls& alike = alike_[entry->second];
    if (alike.group == kInNoGroup) return;
    ++alike.calls;
    alike.time += owner.device_time;
    if (!analysis_.shared<WorkBeforeSteps>().holds(owner.first_kernel))
      time_in_steps_[alike.group] += owner.device_time;
    const KernelPlace where = place_of_kernel(analysis_, owner.first_kernel);
    if (where.place.module != kNoModule)
      module_times_[{alike.group, where.tree, where.place.module}] += owner.device_time;
  }

  size_t group_for(const Owner& owner) {
    std::optional<std::vector<int64_t>> key = sizes_of_(owner);
    if (!key) return kInNoGroup;
    key->insert(key->end(),
                {index_of(owner.name), index_of(analysis_.trace().spans.name[kernel_of(owner)]),
                 owner.cost != nullptr ? static_cast<int64_t>(owner.cost->precision) : -1});
    const auto [entry, is_new] = group_ids_.try_emplace(std::move(*key), groups_.size());
    if (!is_new) return entry->second;
    ShapeGroup& group = groups_.emplace_back(ShapeGroup{&owner});
    if (!owner.is_synthetic()) group.op = owners_.names[owner.name];
    group.kernel = analysis_.trace().name_of(kernel_of(owner));
    time_in_steps_.push_back(0);
    return entry->second;
  }

  // A group's rates are means, weighted by time. They are unknown if those of any call are.
  void add_efficiency() {
    const auto blend = [](std::optional<double>& mean, Nanos time_so_far,
                          std::optional<double> more, Nanos time) {
      if (time_so_far == 0) {
        mean = more;
      } else if (mean && more) {
        *mean +=
            (*more - *mean) * static_cast<double>(time) / static_cast<double>(time_so_far + time);
      } else {
        mean.reset();
      }
    };
    for (const AlikeCalls& alike : alike_) {
      if (alike.group == kInNoGroup) continue;
      ShapeGroup& group = groups_[alike.group];
      const Owner& owner = *alike.first;
      const Efficiency of(analysis_, owner, alike.calls, alike.time);
      blend(group.tflops_per_s, group.time, of.tflops_per_s, alike.time);
      blend(group.roofline_percent, group.time, of.percent, alike.time);
      if (group.calls == 0) {
        group.dtype = precision_name(of.roofline ? of.roofline->precision
                                     : owner.cost != nullptr
                                         ? owner.cost->precision
                                         : analysis_.meaning_of(owner.longest_kernel).math_type);
        group.bound = of.bound;
      }
      if (group.bound != of.bound) group.bound.reset();
      if (!group.note) group.note = of.note;
      if (!group.note && owner.cost == nullptr)
        group.note = "The trace has no op for it, and so no shapes";
      group.calls += alike.calls;
      group.time += alike.time;
    }
  }

  void add_modules() {
    std::map<std::pair<size_t, std::string>, Nanos> by_classes;
    for (const auto& [key, time] : module_times_)
      by_classes[{std::get<0>(key), module_classes(*std::get<1>(key), std::get<2>(key))}] += time;
    std::vector<Nanos> most(groups_.size(), -1);
    for (const auto& [key, time] : by_classes) {
      if (time <= most[key.first]) continue;
      most[key.first] = time;
      groups_[key.first].module = key.second;
    }
  }

  const Analysis& analysis_;
  const Attribution& owners_;
  const SizesOf& sizes_of_;
  std::vector<ShapeGroup> groups_;
  std::vector<Nanos> time_in_steps_;  // By group.
  std::vector<AlikeCalls> alike_;
  absl::flat_hash_map<std::vector<int64_t>, size_t> group_ids_;
  absl::flat_hash_map<std::tuple<StringId, uint32_t, const Cost*, StringId, size_t>, size_t>
      alike_ids_;
  absl::flat_hash_map<std::tuple<size_t, const ModuleTree*, uint32_t>, Nanos> module_times_;
};

}  // namespace

std::vector<ShapeGroup> group_by_shape(const Analysis& analysis, const SizesOf& sizes_of) {
  return ShapeGrouper(analysis, sizes_of).run();
}

OpCall call_of(const Analysis& analysis, const Owner& owner) {
  const Attribution& owners = analysis.unified_owners();
  return {owners.names[owner.name], owners.inputs[owner.inputs]};
}

}  // namespace kinetrace
