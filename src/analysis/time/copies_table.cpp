#include <algorithm>
#include <map>

#include "analysis/table_definition.h"
#include "analysis/time/copy_size.h"
#include "base/statistics.h"

namespace kinetrace {
namespace {

constexpr ColumnSpec kCopiesColumns[] = {
    kRankColumn,
    {"kind", ColumnType::text,
     "The copy's name, which gives its direction and the kinds of memory."},
    {"count", ColumnType::quantity, "The number of copies."},
    kDeviceTimeColumn,
    {"bytes", ColumnType::quantity,
     "The total size of the copies whose size was recorded; null if none was."},
    {"gb_per_s", ColumnType::real,
     "The bandwidth of the copies whose size was recorded: `bytes` divided by their time, in "
     "decimal GB/s."},
};

struct Copies {
  TimeStats all, sized;
  int64_t bytes = 0;
};

void fill_copies(const Analysis& analysis, Table& table) {
  const Trace& trace = analysis.trace();
  const std::vector<Kernel>& kernels = analysis.linked().kernels;
  std::map<std::string_view, Copies> by_kind;
  for (size_t index = 0; index < kernels.size(); ++index) {
    if (analysis.class_of(index) != KernelClass::memcpy) continue;
    Copies& copies = by_kind[trace.name_of(kernels[index].span)];
    const Nanos time = trace.spans.duration[kernels[index].span];
    copies.all.add(time);
    if (const std::optional<int64_t> bytes = bytes_of_copy(trace, kernels[index])) {
      copies.sized.add(time);
      copies.bytes = std::min(copies.bytes + *bytes, kLatestTime);
    }
  }
  std::vector<std::pair<std::string_view, Copies>> rows(by_kind.begin(), by_kind.end());
  std::ranges::stable_sort(rows, std::greater<>(),
                           [](const auto& row) { return row.second.all.total; });
  for (const auto& [kind, copies] : rows) {
    const double rate = static_cast<double>(copies.bytes) /
                        static_cast<double>(std::max<Nanos>(1, copies.sized.total));
    table.add_row(trace.rank, kind, copies.all.count, copies.all.total,
                  copies.sized.count > 0 ? std::optional(copies.bytes) : std::nullopt,
                  copies.sized.total > 0 ? std::optional(rate) : std::nullopt);
  }
}

}  // namespace

extern const TableDefinition kCopiesTable{
    {"copies", "Memory copies and their bandwidth, by kind.", kCopiesColumns}, fill_copies};

}  // namespace kinetrace
