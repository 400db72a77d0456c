#include "analysis/ops/annotation_totals.h"
#include "analysis/table_definition.h"
#include "base/statistics.h"
#include "link/work_outside_steps.h"

namespace kinetrace {
namespace {

constexpr ColumnSpec kAnnotationsColumns[] = {
    kRankColumn,
    {"name", ColumnType::text,
     "The name given to `record_function`. All steps are summed as `ProfilerStep`."},
    {"count", ColumnType::quantity,
     "How often the annotation was entered. One inside another of the same name does not count "
     "again."},
    {"host_ns", ColumnType::quantity, "How long the annotation was open on the CPU."},
    {"device_time_ns", ColumnType::quantity,
     "The GPU time of the kernels that were launched while the annotation was open, by its thread "
     "or by the backward pass. Annotations nest, so this column does not add up."},
    {"percent", ColumnType::real,
     "`device_time_ns` as a share of the rank's total in `ops_summary`."},
    kKernelCountColumn,
    kInStepsColumn,
    kPercentOfStepsColumn,
    {"is_users", ColumnType::boolean,
     "False for the annotations that PyTorch or a serving engine adds, and for those of steps."},
};

void fill_annotations(const Analysis& analysis, Table& table) {
  const Attribution& owners = analysis.op_owners();
  const Nanos in_steps = analysis.shared<WorkOutsideSteps>().time_in_steps(owners);
  for (const AnnotationTotals::Total& one : analysis.shared<AnnotationTotals>().totals)
    table.add_row(analysis.trace().rank, one.name, one.calls, one.cpu_time,
                  analysis.if_gpu_recorded(one.device_time),
                  percent_of(one.device_time, owners.device_time), one.kernel_count,
                  analysis.if_gpu_recorded(one.time_in_steps),
                  percent_of(one.time_in_steps, in_steps), one.is_users);
}

}  // namespace

extern const TableDefinition kAnnotationsTable{
    {"annotations", "CPU and GPU time by `record_function` or NVTX range: a row per name.",
     kAnnotationsColumns},
    fill_annotations};

}  // namespace kinetrace
