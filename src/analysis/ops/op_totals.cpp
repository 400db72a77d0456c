#include "analysis/ops/op_totals.h"

#include <algorithm>
#include <tuple>

#include "analysis/ops/owner_groups.h"
#include "semantics/categories.h"
#include "semantics/cpu_categories.h"

namespace kinetrace {
namespace {

struct OpenSpan {
  EventId id;
  Nanos covered_until;  // Children can cross each other, and overhang their parent.
  Nanos covered = 0;
  uint32_t children = 0;
  EventId last_child = kNoEvent;
};

bool is_listed(Role role) { return role == Role::op || role == Role::annotation; }

std::optional<std::string_view> category_on_cpu(const LinkedTrace& linked, EventId span) {
  const OpMeaning& op = linked.meanings.op(span);
  if (op.is_host_collective) return categories::kCommunication;
  if (linked.trace.spans.role[span] != Role::op || op.is_profiler_step) return std::nullopt;
  if (op.category) return op.category;
  const std::string_view name = linked.trace.name_of(span);
  if (const auto category = category_of_cpu_op(name)) return category;
  // Of the ops whose FLOPs can be counted, the lists above leave those that work element by
  // element.
  return op.is_aten && model_of(name) != nullptr ? categories::kElementwise : categories::kOther;
}

// By name id.
std::vector<HostOpTotal> sum_host_ops(const LinkedTrace& linked, StringPool& strings) {
  const Trace& trace = linked.trace;
  const CallTree& calls = linked.calls;
  const Events& spans = trace.spans;
  std::vector<HostOpTotal> ops(trace.names.size());
  std::vector<OpenSpan> open;
  const auto close_innermost = [&] {
    const OpenSpan span = open.back();
    open.pop_back();
    if (!is_listed(spans.role[span.id])) return;
    HostOpTotal& op = ops[index_of(spans.name[span.id])];
    op.name = spans.name[span.id];
    if (op.spans++ == 0 && linked.kernels.empty())
      if (const auto category = category_on_cpu(linked, span.id))
        op.category = strings.intern(*category);
    op.self += spans.duration[span.id] - span.covered;
    op.total += spans.duration[span.id];
    const bool wraps_namesake = span.children == 1 && spans.name[span.last_child] == op.name &&
                                is_listed(spans.role[span.last_child]);
    if (wraps_namesake)
      op.total -= spans.duration[span.last_child];
    else
      ++op.calls;
  };
  for (const EventId id : calls.preorder) {
    while (!open.empty() && open.back().id != calls.parent[id]) close_innermost();
    if (!open.empty()) {
      OpenSpan& parent = open.back();
      const Nanos from = std::max(spans.start[id], parent.covered_until);
      parent.covered_until =
          std::max(parent.covered_until, std::min(spans.end(id), spans.end(parent.id)));
      parent.covered += std::max<Nanos>(0, parent.covered_until - from);
      ++parent.children;
      parent.last_child = id;
    }
    open.push_back({id, spans.start[id]});
  }
  while (!open.empty()) close_innermost();
  return ops;
}

}  // namespace

std::vector<OpTotal> op_totals(const Analysis& analysis, StringPool& strings) {
  const Attribution& owners = analysis.op_owners();
  std::vector<OpTotal> totals;
  for (const OwnerGroup& group :
       group_owners(owners, GroupBy::name, &analysis.shared<WorkOutsideSteps>()))
    totals.push_back({strings.intern(owners.names[group.first->name]),
                      strings.intern(group.category), group.first->is_synthetic(),
                      group.times.count, group.kernel_count, group.times.total,
                      group.time_in_steps()});
  return totals;
}

std::vector<HostOpTotal> host_op_totals(const Analysis& analysis, StringPool& strings) {
  const Trace& trace = analysis.trace();
  std::vector<HostOpTotal> ops = sum_host_ops(analysis.linked(), strings);
  std::erase_if(ops, [](const HostOpTotal& op) { return op.spans == 0; });
  ops.shrink_to_fit();
  std::ranges::sort(
      ops, {}, [&](const HostOpTotal& op) { return std::tuple(-op.self, trace.names[op.name]); });
  for (HostOpTotal& op : ops) op.name = strings.intern(trace.names[op.name]);
  return ops;
}

}  // namespace kinetrace
