#include "analysis/findings/graph_obstacles.h"

#include <absl/container/flat_hash_map.h>
#include <absl/hash/hash.h>

#include <map>
#include <set>

#include "analysis/time/idle_gaps.h"

namespace kinetrace {
namespace {

// Whether most steps differ from each other in what `describe` says of their launched kernels.
template <class Describe>
bool steps_differ_in(const TypicalSteps& typical, Describe describe) {
  std::map<uint32_t, size_t> signatures;  // A sum, as streams can swap their kernels' order.
  for (uint32_t kernel = 0; kernel < typical.kernels.size(); ++kernel)
    if (typical.holds_kernel(kernel) && typical.analysis.class_of(kernel) == KernelClass::compute)
      signatures[typical.steps.step_of_kernel[kernel]] += absl::HashOf(describe(kernel));
  std::set<size_t> distinct;
  for (const auto& [step, signature] : signatures) distinct.insert(signature);
  // A few kinds of step, each of which comes back, can have a graph each.
  return distinct.size() > 1 &&
         2 * distinct.size() > signatures.size() + (signatures.size() > 2 ? 1 : 0);
}

void append_sizes(ArgValue dims, std::vector<int64_t>& sizes) {
  if (const std::optional<int64_t> size = dims.integer()) return sizes.push_back(*size);
  for (const ArgValue inner : dims.elements()) append_sizes(inner, sizes);
}

// As a cache of keys and values does: an op gets sizes that are one more, and then again, and the
// smaller ones never come back.
std::optional<std::string_view> op_with_growing_shapes(const Attribution& owners) {
  constexpr int kLeastGrowths = 2;
  constexpr size_t kMostSizes = 64;
  struct Shapes {
    int growths = 0;
    const Owner* last_use = nullptr;
  };
  absl::flat_hash_map<std::pair<StringId, uint32_t>, const Owner*> last_uses;
  for (const Owner& owner : owners.owners) last_uses[{owner.name, owner.inputs}] = &owner;
  std::map<std::pair<StringId, std::vector<int64_t>>, Shapes> seen;
  for (const Owner& owner : owners.owners) {
    const auto last_use = last_uses.extract({owner.name, owner.inputs});
    if (!last_use) continue;
    std::vector<int64_t> sizes;
    append_sizes(owners.inputs[owner.inputs].dims, sizes);
    if (sizes.size() > kMostSizes) continue;
    Shapes& own = seen[{owner.name, sizes}];
    own.last_use = last_use.mapped();
    for (const int64_t size : std::set(sizes.begin(), sizes.end())) {
      if (size <= 2) continue;
      std::vector<int64_t> smaller = sizes;
      std::ranges::replace(smaller, size, size - 1);
      if (const auto earlier = seen.find({owner.name, smaller});
          earlier != seen.end() && earlier->second.last_use < &owner)
        own.growths = std::max(own.growths, earlier->second.growths + 1);
    }
    if (own.growths >= kLeastGrowths) return owners.names[owner.name];
  }
  return std::nullopt;
}

// One that has a tenth of its step's kernels on either side. Without steps, a bare call may just
// end an iteration.
std::optional<std::string_view> sync_inside_step(const TypicalSteps& typical) {
  const LinkedTrace& linked = typical.analysis.linked();
  std::vector<std::vector<Nanos>> launch_times(typical.steps.steps.size());
  for (uint32_t kernel = 0; kernel < typical.kernels.size(); ++kernel)
    if (const EventId launch = typical.kernels[kernel].launch;
        typical.holds_kernel(kernel) && launch != kNoEvent &&
        typical.analysis.class_of(kernel) == KernelClass::compute)
      launch_times[typical.steps.step_of_kernel[kernel]].push_back(
          typical.trace.spans.start[launch]);
  for (std::vector<Nanos>& times : launch_times) std::ranges::sort(times);
  const bool has_steps = typical.steps.has_named_steps();
  for (const RunGraph::Wait& wait : typical.analysis.shared<RunGraph>().waits) {
    const CallMeaning& call = linked.meanings.call(wait.call);
    if (wait.kind == RunGraph::Wait::Kind::full_queue || call.is_async ||
        call.goes_to_allocator() || !typical.holds_time(wait.from))
      continue;
    const EventId op = op_that_waits(linked, wait.call);
    const std::vector<Nanos>& times =
        launch_times[has_steps ? step_at(typical.steps.steps, wait.from) : 0];
    const auto before = std::ranges::lower_bound(times, wait.from) - times.begin();
    if ((has_steps || op != wait.call) &&
        10 * std::min(before, std::ssize(times) - before) > std::ssize(times))
      return typical.trace.name_of(op);
  }
  return std::nullopt;
}

}  // namespace

std::optional<GraphObstacle> find_graph_obstacle(const TypicalSteps& typical) {
  const Attribution& owners = typical.analysis.owners_of_all_kernels();
  if (const auto op = op_with_growing_shapes(owners))
    return GraphObstacle{"the shapes of " + quotable(*op) + " grow from call to call",
                         "give the tensors fixed sizes, as a static KV cache does"};
  if (steps_differ_in(typical, [&](uint32_t kernel) {
        return typical.trace.spans.name[typical.kernels[kernel].span];
      }))
    return GraphObstacle{"the steps run different kernels", "pad the inputs to a few fixed sizes"};
  if (steps_differ_in(typical, [&](uint32_t kernel) {
        return owners.inputs[owners.owner_of(kernel).inputs].dims.packed();
      }))
    return GraphObstacle{"the shapes differ from step to step",
                         "pad the inputs to a few fixed sizes"};
  if (const auto op = sync_inside_step(typical))
    return GraphObstacle{quotable(*op) + " syncs with the GPU between launches",
                         "remove that sync"};
  return std::nullopt;
}

}  // namespace kinetrace
