#include "analysis/ops/owner_groups.h"
#include "analysis/table_definition.h"

namespace kinetrace {
namespace {

constexpr ColumnSpec kOpsSummaryByCategoryColumns[] = {
    kRankColumn,
    {"category", ColumnType::text,
     "The kind of op, such as `GEMM`: told from the op's name, else from its longest kernel's."},
    kCallCountColumn,
    kDeviceTimeColumn,
    kPercentColumn,
    kKernelCountColumn,
    kInStepsColumn,
    kPercentOfStepsColumn,
};

void fill_ops_summary_by_category(const Analysis& analysis, Table& table) {
  const Attribution& owners = analysis.op_owners();
  const auto& outside_steps = analysis.shared<WorkOutsideSteps>();
  const Nanos in_steps = outside_steps.time_in_steps(owners);
  for (const OwnerGroup& group : group_owners(owners, GroupBy::category, &outside_steps))
    table.add_row(analysis.trace().rank, group.category, group.times.count, group.times.total,
                  percent_of(group.times.total, owners.device_time), group.kernel_count,
                  group.time_in_steps(), percent_of(group.time_in_steps(), in_steps));
}

}  // namespace

extern const TableDefinition kOpsSummaryByCategoryTable{
    {"ops_summary_by_category", "GPU time by kind of op: a row per category.",
     kOpsSummaryByCategoryColumns},
    fill_ops_summary_by_category};

}  // namespace kinetrace
