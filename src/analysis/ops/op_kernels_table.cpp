#include <absl/container/flat_hash_map.h>

#include <algorithm>
#include <tuple>

#include "analysis/table_definition.h"
#include "base/statistics.h"

namespace kinetrace {
namespace {

constexpr ColumnSpec kOpKernelsColumns[] = {
    kRankColumn,
    kOwnerNameColumn,
    kSyntheticColumn,
    {"kernel", ColumnType::text, "The full name of the kernel, copy or memset."},
    {"count", ColumnType::quantity, "How often that op launched the kernel."},
    kDeviceTimeColumn,
    kMeanColumn,
};

void fill_op_kernels(const Analysis& analysis, Table& table) {
  const Trace& trace = analysis.trace();
  const Attribution& owners = analysis.op_owners();
  using Key = std::tuple<StringId, bool, StringId>;
  absl::flat_hash_map<Key, TimeStats> sums;
  for (size_t index = 0; index < owners.owner_of_kernel.size(); ++index) {
    if (owners.owner_of_kernel[index] == Attribution::kLeftOut) continue;
    const Owner& owner = owners.owner_of(index);
    const EventId span = analysis.linked().kernels[index].span;
    sums[{owner.name, owner.is_synthetic(), trace.spans.name[span]}].add(
        trace.spans.duration[span]);
  }
  std::vector<std::pair<Key, TimeStats>> rows(sums.begin(), sums.end());
  std::ranges::sort(rows, {}, [&](const auto& row) {
    const auto& [name, is_synthetic, kernel_name] = row.first;
    return std::tuple(-row.second.total, owners.names[name], is_synthetic,
                      trace.names[kernel_name]);
  });
  for (const auto& [key, times] : rows)
    table.add_row(trace.rank, owners.names[std::get<0>(key)], std::get<1>(key),
                  trace.names[std::get<2>(key)], times.count, times.total, times.mean());
}

}  // namespace

extern const TableDefinition kOpKernelsTable{
    {"op_kernels", "The rows of `ops_summary`, split by the kernels that each op launched.",
     kOpKernelsColumns},
    fill_op_kernels};

}  // namespace kinetrace
