#include "analysis/ops/efficiency.h"
#include "analysis/table_definition.h"

namespace kinetrace {
namespace {

constexpr ColumnSpec kUnifiedPerfColumns[] = {
    kRankColumn,
    {"uid", ColumnType::integer,
     "The op's `id` in `events`. A row without an op, or of a graph replay, has a number of its "
     "own, above every `id`."},
    kOwnerNameColumn,
    kCategoryColumn,
    kSyntheticColumn,
    kDeviceTimeColumn,
    kFlopsColumn,
    kBytesColumn,
    kTflopsColumn,
    kTbColumn,
    kRooflineColumn,
    kBoundColumn,
    kHeadroomColumn,
    kUnitColumn,
    kRooflineNoteColumn,
    kKernelCountColumn,
    {"start_ns", ColumnType::integer, "When its first kernel began."},
    kInputDimsColumn,
    kInputTypesColumn,
    {"module", ColumnType::text, "The `nn.Module` in which it ran, as `modules` names it."},
    {"is_recompute", ColumnType::boolean,
     "True where activation checkpointing ran the forward pass again."},
};

void fill_unified_perf(const Analysis& analysis, Table& table) {
  const Trace& trace = analysis.trace();
  const Attribution& owners = analysis.unified_owners();
  for (const Owner& owner : owners.owners) {
    const OpInputs& inputs = owners.inputs[owner.inputs];
    const Efficiency of(analysis, owner, 1, owner.device_time);
    const KernelPlace where = place_of_kernel(analysis, owner.first_kernel);
    table.add_row(trace.rank, uid_of(owner, trace), PooledText{&owners.names, owner.name},
                  owner.category, owner.is_synthetic(), owner.device_time, of.flops, of.bytes,
                  of.tflops_per_s, of.tb_per_s, of.percent, of.bound, of.headroom, of.unit, of.note,
                  owner.kernel_count,
                  trace.spans.start[analysis.linked().kernels[owner.first_kernel].span],
                  json_or_null(inputs.dims), json_or_null(inputs.types), where.module_name(),
                  where.place.pass == TrainingPass::recompute);
  }
}

}  // namespace

extern const TableDefinition kUnifiedPerfTable{
    {"unified_perf",
     "The roofline of each call. An op whose FLOPs can be counted has all the kernels below it; "
     "any other op has those that it launched itself; and a kernel without an op has a row of its "
     "own.",
     kUnifiedPerfColumns, /*has_row_per_event=*/true},
    fill_unified_perf};

}  // namespace kinetrace
