#include "analysis/ops/owner_groups.h"
#include "analysis/table_definition.h"

namespace kinetrace {
namespace {

constexpr ColumnSpec kOpsUniqueArgsColumns[] = {
    kRankColumn,         kOwnerNameColumn,      kInputDimsColumn,
    kInputTypesColumn,   kCallCountColumn,      kDeviceTimeColumn,
    kPercentColumn,      kMeanColumn,           kMinColumn,
    kMaxColumn,          kCategoryColumn,       kSyntheticColumn,
    kInputStridesColumn, kConcreteInputsColumn,
};

void fill_ops_unique_args(const Analysis& analysis, Table& table) {
  const Attribution& owners = analysis.op_owners();
  for (const OwnerGroup& group : group_owners(owners, GroupBy::name_and_inputs)) {
    const OpInputs& inputs = owners.inputs[group.first->inputs];
    const TimeStats& times = group.times;
    table.add_row(analysis.trace().rank, owners.names[group.first->name], json_or_null(inputs.dims),
                  json_or_null(inputs.types), times.count, times.total,
                  percent_of(times.total, owners.device_time), times.mean(), times.least,
                  times.most, group.category, group.first->is_synthetic(),
                  json_or_null(inputs.strides), json_or_null(inputs.values));
  }
}

}  // namespace

extern const TableDefinition kOpsUniqueArgsTable{
    {"ops_unique_args",
     "GPU time by op and inputs: a row per name, shapes, types, strides and scalar values.",
     kOpsUniqueArgsColumns},
    fill_ops_unique_args};

}  // namespace kinetrace
