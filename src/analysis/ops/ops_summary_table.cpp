#include "analysis/distributed/job.h"
#include "analysis/table_definition.h"

namespace kinetrace {
namespace {

constexpr ColumnSpec kOpsSummaryColumns[] = {
    kRankColumn,    kOwnerNameColumn, kCategoryColumn,    kCallCountColumn, kDeviceTimeColumn,
    kPercentColumn, kSyntheticColumn, kKernelCountColumn, kInStepsColumn,   kPercentOfStepsColumn,
};

void fill_ops_summary(const Job& job, Table& table) {
  for (const TraceResults& trace : job.traces) {
    Nanos total = 0;
    Nanos in_steps = 0;
    for (const OpTotal& op : trace.ops) {
      total += op.device_time;
      in_steps += op.time_in_steps;
    }
    for (const OpTotal& op : trace.ops)
      table.add_row(trace.input.rank, PooledText{&job.strings, op.name}, job.strings[op.category],
                    op.calls, op.device_time, percent_of(op.device_time, total), op.is_synthetic,
                    op.kernel_count, op.time_in_steps, percent_of(op.time_in_steps, in_steps));
  }
}

}  // namespace

extern const TableDefinition kOpsSummaryTable{
    {"ops_summary",
     "GPU time by op: a row per op name, and per kernel name for kernels without an op.",
     kOpsSummaryColumns},
    nullptr,
    fill_ops_summary,
    Needs::op_totals};

}  // namespace kinetrace
