#include <algorithm>
#include <map>
#include <tuple>

#include "analysis/table_definition.h"
#include "base/statistics.h"

namespace kinetrace {
namespace {

constexpr ColumnSpec kKernelSummaryColumns[] = {
    kRankColumn,
    {"name", ColumnType::text, "The full name of the kernel, copy or memset."},
    kClassColumn,
    {"count", ColumnType::quantity, "How often it ran."},
    kDeviceTimeColumn,
    kPercentColumn,
    kMeanColumn,
    kMinColumn,
    kMaxColumn,
    kFamilyColumn,
    {"dtype", ColumnType::text, "The type in which a GEMM multiplies, if its name says."},
};

void fill_kernel_summary(const Analysis& analysis, Table& table) {
  const Trace& trace = analysis.trace();
  const std::vector<Kernel>& kernels = analysis.linked().kernels;
  using Key = std::pair<StringId, KernelClass>;
  std::map<Key, TimeStats> by_name;
  std::map<Key, const KernelMeaning*> meanings;
  Nanos total = 0;
  for (size_t index = 0; index < kernels.size(); ++index) {
    const KernelClass kernel_class = analysis.class_of(index);
    if (analysis.options().no_collectives && kernel_class == KernelClass::communication) continue;
    const EventId span = kernels[index].span;
    const Key key{trace.spans.name[span], kernel_class};
    TimeStats& times = by_name[key];
    if (times.count == 0) meanings[key] = &analysis.meaning_of(index);
    times.add(trace.spans.duration[span]);
    total += trace.spans.duration[span];
  }
  std::vector<std::pair<Key, TimeStats>> rows(by_name.begin(), by_name.end());
  std::ranges::sort(rows, {}, [&](const auto& row) {
    return std::tuple(-row.second.total, trace.names[row.first.first], row.first.second);
  });
  for (const auto& [key, times] : rows)
    table.add_row(trace.rank, trace.names[key.first], class_name(key.second), times.count,
                  times.total, percent_of(times.total, total), times.mean(), times.least,
                  times.most, family_name(meanings[key]->family),
                  precision_name(meanings[key]->math_type));
}

}  // namespace

extern const TableDefinition kKernelSummaryTable{
    {"kernel_summary", "GPU time by name of kernel, copy or memset.", kKernelSummaryColumns},
    fill_kernel_summary};

}  // namespace kinetrace
