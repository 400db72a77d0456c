#include "export/chakra/node_join.h"

#include <absl/container/flat_hash_map.h>
#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "base/error.h"
#include "export/chakra/align.h"

namespace kinetrace {
namespace {

bool can_be_node(const Events& spans, EventId span) {
  return spans.role[span] == Role::op || spans.role[span] == Role::annotation;
}

// The nodes or spans of one thread, in order of their beginnings.
struct Sequence {
  void add(size_t item, uint32_t name) {
    items.push_back(item);
    names.push_back(name);
    ++counts[name];
  }

  std::vector<size_t> items;
  std::vector<uint32_t> names;  // As the timeline numbers them.
  absl::flat_hash_map<uint32_t, size_t> counts;
  bool is_paired = false;
};

size_t shared_names(const Sequence& one, const Sequence& other) {
  if (one.counts.size() > other.counts.size()) return shared_names(other, one);
  size_t shared = 0;
  for (const auto& [name, count] : one.counts)
    if (const auto found = other.counts.find(name); found != other.counts.end())
      shared += std::min(count, found->second);
  return shared;
}

void join_by_names(const ExecutionTrace& et, const LinkedTrace& timeline, NodeJoin& join) {
  const Events& spans = timeline.trace.spans;
  std::map<int64_t, Sequence> node_threads;
  for (size_t at = 0; at < et.nodes.size(); ++at)
    if (const auto name = timeline.trace.names.find(et.texts[et.nodes[at].name]))
      node_threads[et.nodes[at].thread].add(at, index_of(*name));
  std::map<ThreadId, Sequence> span_threads;
  for (const EventId span : timeline.calls.preorder)
    if (can_be_node(spans, span))
      span_threads[spans.thread[span]].add(span, index_of(spans.name[span]));

  // The files number their threads differently, so the most alike are paired first.
  std::vector<std::tuple<size_t, Sequence*, Sequence*>> candidates;
  for (auto& [logical, nodes] : node_threads)
    for (auto& [thread, ops] : span_threads)
      if (const size_t shared = shared_names(nodes, ops))
        candidates.emplace_back(shared, &nodes, &ops);
  std::ranges::stable_sort(candidates, std::greater(),
                           [](const auto& pair) { return std::get<0>(pair); });
  for (const auto& [shared, nodes, ops] : candidates) {
    if (nodes->is_paired || ops->is_paired) continue;
    nodes->is_paired = ops->is_paired = true;
    for (const auto& [node, op] : align(nodes->names, ops->names)) {
      join.span_of_node[nodes->items[node]] = static_cast<EventId>(ops->items[op]);
      ++join.matched;
    }
  }
}

Error mismatch(const ExecutionTrace& et, const Trace& trace, const std::string& cause) {
  return {et.source, fmt::format("not from the same run as {}: {}", trace.source, cause),
          "Record both at once, with profile(execution_trace_observer=...), and link rank by rank"};
}

}  // namespace

NodeJoin join_nodes(const ExecutionTrace& et, const LinkedTrace& timeline) {
  const Trace& trace = timeline.trace;
  absl::flat_hash_map<int64_t, EventId> by_id;
  for (const EventId span : timeline.calls.preorder) {
    const uint64_t id = trace.spans.ids.get(span, IdArg::record_function_id).value_or(0);
    if (id != 0 && can_be_node(trace.spans, span)) by_id.emplace(static_cast<int64_t>(id), span);
  }
  NodeJoin join{std::vector(et.nodes.size(), kNoEvent), 0, !by_id.empty()};
  if (!join.is_by_id) join_by_names(et, timeline, join);

  int64_t other_names = 0;  // A few are usual: PyTorch's export garbles odd ones.
  for (size_t at = 0; at < et.nodes.size(); ++at) {
    const auto found = by_id.extract(et.nodes[at].record_function_id);
    if (!found) continue;
    join.span_of_node[at] = found.mapped();
    ++join.matched;
    const std::string_view name = et.texts[et.nodes[at].name];
    other_names += name != trace.name_of(found.mapped()) && meaning_of_op(name).is_aten ? 1 : 0;
  }
  if (other_names * 10 > join.matched)
    throw mismatch(et, trace, "the same record function ids belong to different ops");
  // Any two runs share a few names. One file may cover many more steps than the other.
  const auto ops = std::ranges::count_if(
      timeline.calls.preorder, [&](EventId span) { return can_be_node(trace.spans, span); });
  if (!join.is_by_id && join.matched * 2 < std::min(ops, std::ssize(et.nodes)))
    throw mismatch(et, trace, fmt::format("only {} names match", join.matched));
  if (join.matched == 0 && !et.nodes.empty())
    throw mismatch(et, trace, "no node is in that timeline");
  return join;
}

}  // namespace kinetrace
