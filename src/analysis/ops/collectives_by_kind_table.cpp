#include "analysis/distributed/job.h"
#include "analysis/table_definition.h"

namespace kinetrace {
namespace {

constexpr ColumnSpec kCollectivesByKindColumns[] = {
    kRankColumn,
    {"name", ColumnType::text,
     "The kind, such as `all-reduce` or `all-gather`. Where the trace does not tell, the kernel's "
     "function."},
    {"count", ColumnType::quantity, "How many communication kernels of that kind ran."},
    kDeviceTimeColumn,
    kInStepsColumn,
    {"percent_of_steps", ColumnType::real,
     "`in_steps_ns` as a share of the rank's GPU time in the steps. Null with "
     "`--no-collectives`, which leaves these kernels out of that time."},
};

void fill_collectives_by_kind(const Job& job, Table& table) {
  for (const TraceResults& trace : job.traces) {
    Nanos in_steps = 0;
    for (const StepShares::Share& op : trace.shares.ops) in_steps += op.time;
    for (const StepShares::Collectives& kind : trace.shares.collectives)
      table.add_row(trace.input.rank, job.strings[kind.kind], kind.calls, kind.device_time,
                    kind.time_in_steps,
                    percent_of(kind.time_in_steps, trace.no_collectives ? 0 : in_steps));
  }
}

}  // namespace

extern const TableDefinition kCollectivesByKindTable{
    {"collectives_by_kind",
     "The GPU time of communication kernels, by kind of collective. It includes the time that they "
     "spend waiting for other ranks.",
     kCollectivesByKindColumns},
    nullptr,
    fill_collectives_by_kind,
    Needs::op_totals};

}  // namespace kinetrace
