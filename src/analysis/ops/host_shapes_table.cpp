#include <algorithm>
#include <map>
#include "analysis/table_definition.h"
#include "cost/op_inputs.h"

namespace kinetrace {
namespace {

constexpr ColumnSpec kHostShapesColumns[] = {
    kRankColumn,
    {"name", ColumnType::text, "The op's name."},
    {"input_dims", ColumnType::json, "The shape of each input."},
    kInputTypesColumn,
    {"count", ColumnType::quantity, "How often the op was called with these inputs."},
    {"total_ns", ColumnType::quantity, "The CPU time of these calls, children included."},
    {"mean_ns", ColumnType::quantity, "`total_ns` per call."},
};

void fill_host_shapes(const Analysis& analysis, Table& table) {
  if (!analysis.linked().kernels.empty()) return;
  struct Calls {
    int64_t count = 0;
    Nanos time = 0;
  };
  const Trace& trace = analysis.trace();
  std::map<std::pair<StringId, StringId>, Calls> by_args;
  for (const EventId span : analysis.linked().calls.preorder) {
    if (trace.spans.role[span] != Role::op) continue;
    Calls& calls = by_args[{trace.spans.name[span], trace.spans.args[span]}];
    calls = {calls.count + 1, calls.time + trace.spans.duration[span]};
  }
  std::map<std::tuple<std::string_view, ArgValue, ArgValue>, Calls> by_shapes;
  for (const auto& [key, calls] : by_args) {
    const OpInputs inputs = inputs_in(ArgValue(trace.arg_sets[key.second]));
    if (!inputs.dims) continue;
    Calls& sum = by_shapes[{trace.names[key.first], inputs.dims, inputs.types}];
    sum = {sum.count + calls.count, sum.time + calls.time};
  }
  std::vector<std::pair<std::tuple<std::string_view, ArgValue, ArgValue>, Calls>> rows(
      by_shapes.begin(), by_shapes.end());
  std::ranges::stable_sort(rows, std::greater<>(), [](const auto& row) { return row.second.time; });
  for (const auto& [key, calls] : rows)
    table.add_row(trace.rank, std::get<0>(key), json_or_null(std::get<1>(key)),
                  json_or_null(std::get<2>(key)), calls.count, calls.time,
                  calls.time / calls.count);
}

}  // namespace

extern const TableDefinition kHostShapesTable{
    {"host_shapes", "CPU time by op and input shapes, the most first.", kHostShapesColumns,
     /*has_row_per_event=*/false,
     "It needs `record_shapes=True` and a trace without kernels; with them, see "
     "`ops_unique_args`."},
    fill_host_shapes};

}  // namespace kinetrace
