#include <algorithm>
#include <map>
#include <set>

#include "export/tracelens/calls.h"
#include "export/tracelens/projection.h"
#include "export/tracelens/python_text.h"

namespace kinetrace::tracelens {
namespace {

// For each call, the union of all kernels below its op, communication too.
std::vector<double> subtree_times(const Calls& calls, const std::vector<bool>& is_counted) {
  const LinkedTrace& linked = calls.analysis().linked();
  std::map<EventId, std::vector<uint32_t>> below;
  for (const Call& call : calls.all())
    if (!call.owner->is_synthetic() && !call.owner->is_captured) below.try_emplace(call.owner->op);
  std::vector<EventId> launcher_above(linked.trace.spans.size(), kNoEvent);
  for (const EventId span : linked.calls.preorder)
    if (const EventId parent = linked.calls.parent[span]; parent != kNoEvent)
      launcher_above[span] = below.contains(parent) ? parent : launcher_above[parent];
  for (uint32_t index = 0; index < linked.kernels.size(); ++index)
    for (EventId op = linked.kernels[index].op; op != kNoEvent && is_counted[index];
         op = launcher_above[op])
      below[op].push_back(index);
  std::vector<double> times;
  times.reserve(calls.all().size());
  for (const Call& call : calls.all())
    times.push_back(call.owner->is_synthetic() || call.owner->is_captured
                        ? call.time
                        : union_of(linked, below[call.owner->op]));
  return times;
}

struct Totals {
  Sample direct, subtree;
  std::set<std::string> categories;
};

// What the rows of the three sheets are made from.
struct OpCalls {
  OpCalls(const Analysis& analysis, const std::vector<bool>& is_counted)
      : calls(analysis, /*is_unified=*/false, is_counted),
        subtree(subtree_times(calls, is_counted)) {}

  Totals totals_of(const CallGroup& group) const {
    Totals totals;
    for (const Call* call : group) {
      totals.direct.add(call->time);
      totals.subtree.add(subtree[static_cast<size_t>(call - calls.all().data())]);
      totals.categories.insert(python_string(call->category));
    }
    return totals;
  }

  std::vector<CallGroup> grouped_by(std::string Call::*key) const {
    std::map<std::string_view, CallGroup> by_key;
    for (const Call& call : calls.all()) by_key[call.*key].push_back(&call);
    std::vector<CallGroup> groups;
    groups.reserve(by_key.size());
    for (auto& [text, group] : by_key) groups.push_back(std::move(group));
    return groups;
  }

  Calls calls;
  std::vector<double> subtree;
};

Row category_row(const OpCalls& ops, const CallGroup& group) {
  const Totals totals = ops.totals_of(group);
  Row row;
  row.add("op category", group[0]->category)
      .add("Count", totals.direct.count())
      .add("total_direct_kernel_time_ms", totals.direct.sum() / 1e3);
  return row;
}

Row summary_row(const OpCalls& ops, const CallGroup& group) {
  const Totals totals = ops.totals_of(group);
  Row row;
  row.add("name", group[0]->name)
      .add("total_direct_kernel_time_sum", totals.direct.sum())
      .add("total_subtree_kernel_time_sum", totals.subtree.sum())
      .add("total_direct_kernel_time_ms", totals.direct.sum() / 1e3)
      .add("total_subtree_kernel_time_ms", totals.subtree.sum() / 1e3)
      .add("Count", totals.direct.count())
      .add("Categories", python_list({totals.categories.begin(), totals.categories.end()}));
  return row;
}

Row unique_args_row(const OpCalls& ops, const CallGroup& group) {
  const Totals totals = ops.totals_of(group);
  Row row = ops.calls.key_of(*group[0]);
  row.add("operation_count", totals.direct.count());
  for (const std::string_view statistic : {"mean", "median", "std", "min", "max", "sum"})
    row.add("total_direct_kernel_time_", totals.direct, {statistic})
        .add("total_subtree_kernel_time_", totals.subtree, {statistic});
  ops.calls.add_kernel_details(row.add("ex_UID", group[0]->uid), group, "kernel_details_summary");
  return row;
}

}  // namespace

void add_op_sheets(const Analysis& analysis, const std::vector<bool>& is_counted, Sheets& sheets) {
  const auto ops = std::make_shared<const OpCalls>(analysis, is_counted);
  const auto add = [&](std::string name, std::vector<CallGroup> groups, auto row_of) {
    sheets.add(
        sheet_of_groups(std::move(name), std::move(groups), Percentages::added,
                        [ops, row_of](const CallGroup& group) { return row_of(*ops, group); }));
  };
  add("ops_summary_by_category", ops->grouped_by(&Call::category), category_row);
  add("ops_summary", ops->grouped_by(&Call::name), summary_row);
  add("ops_unique_args", ops->calls.by_key(), unique_args_row);
}

}  // namespace kinetrace::tracelens
