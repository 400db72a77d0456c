#include "analysis/ops/module_totals.h"

#include <map>

#include "link/work_before_steps.h"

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

// Of the outermost ops, so that none counts twice.
void add_cpu_time(const Analysis& analysis, MergedTree& tree) {
  const Events& spans = analysis.trace().spans;
  EventId outer = kNoEvent;
  for (const EventId span : analysis.linked().calls.preorder) {
    if (spans.role[span] != Role::op ||
        (outer != kNoEvent && spans.thread[span] == spans.thread[outer] &&
         spans.start[span] < spans.end(outer)))
      continue;
    outer = span;
    const KernelPlace where{&analysis.module_tree(), analysis.module_tree().place_of(span)};
    Node& node = tree.node_at(where);
    node.own.cpu += spans.duration[span];
    if (where.place.pass != TrainingPass::forward) node.own.cpu_backward += spans.duration[span];
  }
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
  const auto& before_steps = analysis.shared<WorkBeforeSteps>();
  for (size_t index = 0; index < owners.owner_of_kernel.size(); ++index) {
    if (owners.owner_of_kernel[index] == Attribution::kLeftOut) continue;
    const KernelPlace where = place_of_kernel(analysis, index);
    const Nanos time = analysis.trace().spans.duration[analysis.linked().kernels[index].span];
    Times& own = tree.node_at(where).own;
    own.by_pass.at(static_cast<size_t>(where.place.pass)) += time;
    if (!before_steps.holds(index)) own.in_steps += time;
  }
  add_cpu_time(analysis, tree);
  nodes = std::move(tree.nodes);
  for (size_t id = nodes.size(); id-- > 0;) {
    nodes[id].total.add(nodes[id].own);
    if (nodes[id].parent != 0) nodes[nodes[id].parent].total.add(nodes[id].total);
  }
}

}  // namespace kinetrace
