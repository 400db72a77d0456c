#include "analysis/ops/module_totals.h"

#include <map>

#include "link/work_outside_steps.h"

namespace kinetrace {
namespace {

using Node = ModuleTotals::Node;

// The trees of a trace and of its graphs' capture as one. Node 0 is above the roots.
class MergedTree {
 public:
  void add(const ModuleTree& tree) {
    const auto [entry, is_new] = node_ids_.try_emplace(&tree);
    if (!is_new) return;
    for (const ModuleTree::Module& module : tree.modules()) {
      const size_t parent = module.parent == kNoModule ? 0 : entry->second[module.parent];
      const size_t id = by_path_.try_emplace({parent, module.name}, nodes.size()).first->second;
      if (id == nodes.size()) {
        nodes.push_back({module.name, parent});
        nodes[parent].children.push_back(id);
      }
      nodes[id].calls += module.calls;
      entry->second.push_back(id);
    }
  }

  Node& node_at(const KernelPlace& where) {
    add(*where.tree);
    return nodes[where.place.module == kNoModule ? 0 : node_ids_[where.tree][where.place.module]];
  }

  std::vector<Node> nodes{Node()};

 private:
  std::map<const ModuleTree*, std::vector<size_t>> node_ids_;
  std::map<std::pair<size_t, std::string_view>, size_t> by_path_;
};

// Each op's time outside the ops that it calls, since those can be in a module of their own, as
// under activation checkpointing.
void add_cpu_time(const Analysis& analysis, MergedTree& tree) {
  struct OpenOp {
    EventId op;
    ModuleTree::Place place;
    Nanos counted_until, end;
  };
  const Events& spans = analysis.trace().spans;
  const ModuleTree& modules = analysis.module_tree();
  const auto count_until = [&](OpenOp& open, Nanos time) {
    const Nanos length = std::max<Nanos>(0, time - open.counted_until);
    open.counted_until += length;
    ModuleTotals::Times& own = tree.node_at({&modules, open.place}).own;
    own.cpu += length;
    if (open.place.pass != TrainingPass::forward) own.cpu_backward += length;
  };
  std::vector<OpenOp> open;
  const auto close_innermost = [&] {
    count_until(open.back(), open.back().end);
    const Nanos end = open.back().counted_until;
    open.pop_back();
    if (!open.empty()) open.back().counted_until = end;
  };
  for (const EventId span : analysis.linked().calls.preorder) {
    if (spans.role[span] != Role::op) continue;
    while (!open.empty() && (spans.thread[open.back().op] != spans.thread[span] ||
                             open.back().end <= spans.start[span]))
      close_innermost();
    OpenOp inner{span, modules.place_of(span), spans.start[span], spans.end(span)};
    if (!open.empty()) {
      count_until(open.back(), spans.start[span]);
      inner.counted_until = open.back().counted_until;
      inner.end = std::min(inner.end, open.back().end);
    }
    open.push_back(inner);
  }
  while (!open.empty()) close_innermost();
}

}  // namespace

void ModuleTotals::Times::add(const Times& other) {
  for (size_t pass = 0; pass < by_pass.size(); ++pass) by_pass.at(pass) += other.by_pass.at(pass);
  in_steps += other.in_steps;
  cpu += other.cpu;
  cpu_backward += other.cpu_backward;
}

ModuleTotals::ModuleTotals(const Analysis& analysis) {
  if (analysis.module_tree().modules().empty() &&
      analysis.capture().module_tree().modules().empty())
    return;
  MergedTree tree;
  tree.add(analysis.module_tree());
  const Attribution& owners = analysis.op_owners();
  const auto& outside_steps = analysis.shared<WorkOutsideSteps>();
  for (size_t index = 0; index < owners.owner_of_kernel.size(); ++index) {
    if (owners.owner_of_kernel[index] == Attribution::kLeftOut) continue;
    const KernelPlace where = place_of_kernel(analysis, index);
    const Nanos time = analysis.trace().spans.duration[analysis.linked().kernels[index].span];
    Times& own = tree.node_at(where).own;
    own.by_pass.at(static_cast<size_t>(where.place.pass)) += time;
    if (!outside_steps.holds(index)) own.in_steps += time;
  }
  add_cpu_time(analysis, tree);
  nodes = std::move(tree.nodes);
  for (size_t id = nodes.size(); id-- > 0;) {
    nodes[id].total.add(nodes[id].own);
    if (nodes[id].parent != 0) nodes[nodes[id].parent].total.add(nodes[id].total);
  }
}

}  // namespace kinetrace
