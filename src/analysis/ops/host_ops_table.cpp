#include "analysis/distributed/job.h"
#include "analysis/table_definition.h"

namespace kinetrace {
namespace {

constexpr ColumnSpec kHostOpsColumns[] = {
    kRankColumn,
    {"name", ColumnType::text, "The op or annotation."},
    {"count", ColumnType::quantity,
     "How often it was called. As in PyTorch's `key_averages()`, an event that is the only child "
     "of one with the same name is part of that call."},
    {"total_ns", ColumnType::quantity, "The CPU time of its calls, children included."},
    {"self_ns", ColumnType::quantity,
     "Its CPU time outside any child op, annotation, API call or wait."},
    {"span_count", ColumnType::quantity,
     "How many rows of `events` have this name and a usable time."},
};

void fill_host_ops(const Job& job, Table& table) {
  for (const TraceResults& trace : job.traces)
    for (const HostOpTotal& op : trace.host_ops)
      table.add_row(trace.input.rank, PooledText{&job.strings, op.name}, op.calls, op.total,
                    op.self, op.spans);
}

}  // namespace

extern const TableDefinition kHostOpsTable{
    {"host_ops", "CPU time: a row per name of op or annotation, most self time first.",
     kHostOpsColumns},
    nullptr,
    fill_host_ops,
    Needs::host_op_totals};

}  // namespace kinetrace
