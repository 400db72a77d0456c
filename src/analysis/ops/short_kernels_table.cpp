#include <algorithm>
#include <map>

#include "analysis/table_definition.h"
#include "analysis/time/busy_time.h"
#include "base/statistics.h"

namespace kinetrace {
namespace {

constexpr ColumnSpec kShortKernelsColumns[] = {
    kRankColumn,
    {"name", ColumnType::text, "The full name of the kernel."},
    {"owner_name", ColumnType::text, "The op that launched it, as `ops_summary` names it."},
    {"count", ColumnType::quantity, "How often it ran for under 10 µs."},
    kDeviceTimeColumn,
    {"percent", ColumnType::real,
     "`device_time_ns` as a share of the rank's total in `ops_summary`."},
    kMeanColumn,
};

void fill_short_kernels(const Analysis& analysis, Table& table) {
  const Trace& trace = analysis.trace();
  const Attribution& owners = analysis.op_owners();
  using Key = std::pair<StringId, StringId>;
  std::map<Key, TimeStats> kernels;
  for (size_t index = 0; index < owners.owner_of_kernel.size(); ++index) {
    const EventId span = analysis.linked().kernels[index].span;
    const uint32_t owner = owners.owner_of_kernel[index];
    if (owner != Attribution::kLeftOut && is_short_kernel(trace, span))
      kernels[{trace.spans.name[span], owners.owners[owner].name}].add(trace.spans.duration[span]);
  }
  std::vector<std::pair<Key, TimeStats>> rows(kernels.begin(), kernels.end());
  std::ranges::sort(rows, {}, [&](const auto& row) {
    return std::tuple(-row.second.total, trace.names[row.first.first],
                      owners.names[row.first.second]);
  });
  for (const auto& [key, times] : rows)
    table.add_row(trace.rank, trace.names[key.first], owners.names[key.second], times.count,
                  times.total, percent_of(times.total, owners.device_time), times.mean());
}

}  // namespace

extern const TableDefinition kShortKernelsTable{
    {"short_kernels",
     "Kernels of under 10 µs, which cost about as much to launch as to run: a row per name and "
     "op.",
     kShortKernelsColumns},
    fill_short_kernels};

}  // namespace kinetrace
