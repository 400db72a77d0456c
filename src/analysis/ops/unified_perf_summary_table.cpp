#include "analysis/ops/efficiency.h"
#include "analysis/ops/owner_groups.h"
#include "analysis/table_definition.h"

namespace kinetrace {
namespace {

constexpr ColumnSpec kUnifiedPerfSummaryColumns[] = {
    kRankColumn,           kOwnerNameColumn, kCategoryColumn,   kCallCountColumn,
    kDeviceTimeColumn,     kPercentColumn,   kMeanColumn,       kFlopsColumn,
    kBytesColumn,          kTflopsColumn,    kTbColumn,         kRooflineColumn,
    kBoundColumn,          kHeadroomColumn,  kUnitColumn,       kRooflineNoteColumn,
    kSyntheticColumn,      kInputDimsColumn, kInputTypesColumn, kInputStridesColumn,
    kConcreteInputsColumn,
};

void fill_unified_perf_summary(const Analysis& analysis, Table& table) {
  const Attribution& owners = analysis.unified_owners();
  for (const OwnerGroup& group : group_owners(owners, GroupBy::name_and_inputs)) {
    const OpInputs& inputs = owners.inputs[group.first->inputs];
    const Efficiency of(analysis, *group.first, group.times.count, group.times.total);
    table.add_row(
        analysis.trace().rank, owners.names[group.first->name], group.category, group.times.count,
        group.times.total, percent_of(group.times.total, owners.device_time), group.times.mean(),
        of.flops, of.bytes, of.tflops_per_s, of.tb_per_s, of.percent, of.bound, of.headroom,
        of.unit, of.note, group.first->is_synthetic(), json_or_null(inputs.dims),
        json_or_null(inputs.types), json_or_null(inputs.strides), json_or_null(inputs.values));
  }
}

}  // namespace

extern const TableDefinition kUnifiedPerfSummaryTable{
    {"unified_perf_summary",
     "The roofline of each op: the rows of `unified_perf`, summed by name and inputs.",
     kUnifiedPerfSummaryColumns},
    fill_unified_perf_summary};

}  // namespace kinetrace
