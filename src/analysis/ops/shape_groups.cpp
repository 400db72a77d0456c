#include "analysis/ops/shape_groups.h"

#include <absl/container/flat_hash_map.h>

#include <algorithm>
#include <map>

#include "analysis/ops/efficiency.h"
#include "base/statistics.h"
#include "link/serving_costs.h"
#include "link/work_outside_steps.h"
#include "semantics/categories.h"

namespace kinetrace {
namespace {

// Calls with the same cost and kernel, which is enough to have one efficiency.
struct AlikeCalls {
  Owner like;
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
  ShapeGrouper(const Analysis& analysis, const KindOfShapes& kind)
      : analysis_(analysis),
        owners_(analysis.unified_owners()),
        outside_steps_(analysis.shared<WorkOutsideSteps>()),
        kind_(kind) {}

  std::vector<ShapeGroup> run() && {
    for (uint32_t kernel = 0; kernel < owners_.owner_of_kernel.size(); ++kernel) {
      if (owners_.owner_of_kernel[kernel] == Attribution::kLeftOut) continue;
      const Owner& owner = owners_.owner_of(kernel);
      if (owner.cost != nullptr && !owner.has_cost_of_step)
        add_part_of_call(owner, kernel);
      else if (does_math(kernel) || (kernel == owner.longest_kernel && has_category(owner)))
        add_kernel_as_call(owner, kernel);
    }
    add_efficiency();
    add_kernel_names();
    add_modules();
    const Nanos in_steps = outside_steps_.time_in_steps(owners_);
    for (ShapeGroup& group : groups_)
      group.percent_of_steps = percent_of(group.time_in_steps, in_steps);
    std::ranges::stable_sort(groups_, std::greater<>(), [](const ShapeGroup& group) {
      return std::pair(group.time_in_steps, group.time);
    });
    return std::move(groups_);
  }

 private:
  static constexpr size_t kInNoGroup = SIZE_MAX;
  using KernelTime = std::pair<bool, Nanos>;  // A kernel that does the math goes before any helper.

  EventId span_of(uint32_t kernel) const { return analysis_.linked().kernels[kernel].span; }
  StringId name_of(uint32_t kernel) const { return analysis_.trace().spans.name[span_of(kernel)]; }

  // Writing the KV cache has the category of attention, but multiplies nothing.
  bool writes_cache(uint32_t kernel) const {
    return analysis_.meaning_of(kernel).family == KernelFamily::kv_cache_write;
  }
  bool does_math(uint32_t kernel) const {
    return kind_.has_category(analysis_.meaning_of(kernel).category) && !writes_cache(kernel);
  }
  bool has_category(const Owner& owner) const {
    return kind_.has_category(owner.category) && !writes_cache(owner.longest_kernel);
  }

  void add_part_of_call(const Owner& owner, uint32_t kernel) {
    if (!owner.cost->uses_matrix_units) return;
    const auto [entry, is_new] = alike_ids_.try_emplace({owner.cost, 0}, alike_.size());
    if (is_new) {
      std::optional<std::vector<int64_t>> sizes = kind_.sizes_of(owner, owner.longest_kernel);
      if (!sizes && has_category(owner)) sizes = {-1, owner.inputs};
      alike_.push_back(
          {owner, sizes ? group_for(owner, owner.longest_kernel, std::move(*sizes), owner.cost)
                        : kInNoGroup});
    }
    count(alike_[entry->second], kernel, kernel == owner.first_kernel);
  }

  void add_kernel_as_call(const Owner& owner, uint32_t kernel) {
    // Another table has the kernels of an op of its own category, such as a convolution's GEMM.
    if (!owner.is_synthetic() && multiplies_matrices(owner.category) &&
        !kind_.has_category(owner.category))
      return;
    Owner alone = owner;
    alone.longest_kernel = kernel;
    alone.cost = cost_from_step(kernel);
    std::vector<int64_t> sizes = kind_.sizes_of(alone, kernel).value_or(std::vector<int64_t>());
    sizes.insert(sizes.end(), {-2, index_of(name_of(kernel))});
    const size_t group = group_for(owner, kernel, std::move(sizes), alone.cost);
    const auto [entry, is_new] = alike_ids_.try_emplace({alone.cost, group + 1}, alike_.size());
    if (is_new) alike_.push_back({alone, group});
    count(alike_[entry->second], kernel, /*is_new_call=*/true);
  }

  // From a serving step's annotation, or from --model.
  const Cost* cost_from_step(uint32_t kernel) {
    const auto& by_kernel = analysis_.shared<ServingCosts>().by_kernel;
    const auto found = by_kernel.find(kernel);
    if (found == by_kernel.end()) return nullptr;
    const ServingCosts::OfKernel& of = found->second;
    if (!is_plausible(of.flops) || !is_plausible(of.bytes)) return nullptr;
    return &step_costs_.try_emplace(of, of.as_cost()).first->second;
  }

  size_t group_for(const Owner& owner, uint32_t kernel, std::vector<int64_t> key,
                   const Cost* cost) {
    key.insert(key.end(), {index_of(owner.name),
                           cost != nullptr ? static_cast<int64_t>(cost->precision) : -1});
    const auto [entry, is_new] = group_ids_.try_emplace(std::move(key), groups_.size());
    if (is_new) groups_.push_back({&owner, kernel});
    if (!owner.is_synthetic()) groups_[entry->second].op = owners_.names[owner.name];
    return entry->second;
  }

  void count(AlikeCalls& alike, uint32_t kernel, bool is_new_call) {
    if (alike.group == kInNoGroup) return;
    const Nanos duration = analysis_.trace().spans.duration[span_of(kernel)];
    alike.calls += is_new_call ? 1 : 0;
    alike.time += duration;
    if (!outside_steps_.holds(kernel)) groups_[alike.group].time_in_steps += duration;
    KernelTime& of_name = kernel_times_[{alike.group, name_of(kernel)}];
    of_name = {does_math(kernel), of_name.second + duration};
    const KernelPlace where = place_of_kernel(analysis_, kernel);
    if (where.place.module != kNoModule)
      module_times_[{alike.group, where.tree, where.place.module}] += duration;
  }

  void add_kernel_names() {
    std::vector<KernelTime> most(groups_.size());
    for (const auto& [key, time] : kernel_times_) {
      ShapeGroup& group = groups_[key.first];
      const std::string_view kernel = analysis_.trace().names[key.second];
      if (++group.kernel_names > 1 &&
          std::pair(time, kernel) < std::pair(most[key.first], group.kernel))
        continue;
      most[key.first] = time;
      group.kernel = kernel;
    }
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
      const Owner& owner = alike.like;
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
        group.note = owner.is_synthetic() ? "The trace has no op for it, and so no shapes"
                                          : "There is no formula for this op";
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
  const WorkOutsideSteps& outside_steps_;
  const KindOfShapes& kind_;
  std::vector<ShapeGroup> groups_;
  std::vector<AlikeCalls> alike_;
  std::map<ServingCosts::OfKernel, Cost> step_costs_;
  absl::flat_hash_map<std::vector<int64_t>, size_t> group_ids_;
  // By cost, which stands for an op's inputs and kernel; for a kernel alone, also by its group.
  absl::flat_hash_map<std::pair<const Cost*, size_t>, size_t> alike_ids_;
  absl::flat_hash_map<std::pair<size_t, StringId>, KernelTime> kernel_times_;
  absl::flat_hash_map<std::tuple<size_t, const ModuleTree*, uint32_t>, Nanos> module_times_;
};

}  // namespace

std::vector<ShapeGroup> group_by_shape(const Analysis& analysis, const KindOfShapes& kind) {
  return ShapeGrouper(analysis, kind).run();
}

OpCall call_of(const Analysis& analysis, const Owner& owner) {
  const Attribution& owners = analysis.unified_owners();
  return {owners.names[owner.name], owners.inputs[owner.inputs]};
}

}  // namespace kinetrace
