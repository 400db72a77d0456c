#include <absl/container/flat_hash_map.h>

#include <algorithm>
#include <map>
#include <set>

#include "analysis/memory/memory_use.h"
#include "analysis/table_definition.h"
#include "base/statistics.h"
#include "graph/run_graph.h"

namespace kinetrace {
namespace {

constexpr ColumnSpec kMemoryDevice{"device", ColumnType::text,
                                   "The device that the memory is on: `cpu`, or a GPU's index."};

constexpr ColumnSpec kPeakColumns[] = {
    kRankColumn,
    kMemoryDevice,
    {"peak_bytes", ColumnType::quantity,
     "The peak of allocated memory (`Total Allocated`); null in old traces, which lack that "
     "value."},
    {"peak_op", ColumnType::text, "The op that was running at the peak."},
    {"peak_module", ColumnType::text,
     "The module that was running at the peak, as named in `modules`."},
    {"reserved_bytes", ColumnType::quantity,
     "The most memory that the caching allocator reserved."},
    {"growth_bytes", ColumnType::quantity,
     "How far the peak is above the allocated memory at the start of the trace."},
    {"peak_time_ns", ColumnType::integer, "When the peak was reached."},
};

std::optional<std::string_view> name_or_null(const Trace& trace, EventId op) {
  return op != kNoEvent ? std::optional(trace.name_of(op)) : std::nullopt;
}

// Each table makes its own MemoryUse, which is quick to make and too large to keep.
void fill_peaks(const Analysis& analysis, Table& table) {
  const Trace& trace = analysis.trace();
  for (const MemoryUse::Device& device : MemoryUse(analysis).devices) {
    const MemoryUse::Change& peak = device.changes[device.peak];
    const EventId op = analysis.shared<OpFinder>().op_at(peak.instant);
    int64_t reserved = 0;
    for (const MemoryUse::Change& change : device.changes)
      reserved = std::max(
          reserved, static_cast<int64_t>(
                        trace.instants.ids.get(change.instant, IdArg::total_reserved).value_or(0)));
    table.add_row(trace.rank, device.name,
                  device.has_totals ? std::optional(peak.total) : std::nullopt,
                  name_or_null(trace, op), module_at(analysis, peak.instant, op),
                  reserved > 0 ? std::optional(reserved) : std::nullopt,
                  peak.total - (device.changes[0].total - device.changes[0].bytes),
                  trace.instants.start[peak.instant]);
  }
}

constexpr ColumnSpec kLiveColumns[] = {
    kRankColumn,
    kMemoryDevice,
    {"op", ColumnType::text,
     "The op that allocated the memory; null outside ops. A name in brackets stands for the memory "
     "that was allocated before the recording."},
    {"module", ColumnType::text, "The module that allocated the memory, as named in `modules`."},
    {"count", ColumnType::quantity, "The number of allocations that were live at the peak."},
    {"bytes", ColumnType::quantity,
     "The bytes that were still allocated at the peak. A device's rows add up to "
     "`memory.peak_bytes`."},
    {"percent", ColumnType::real, "`bytes` as a share of `memory.peak_bytes`."},
};

void fill_live(const Analysis& analysis, Table& table) {
  const Trace& trace = analysis.trace();
  for (const MemoryUse::Device& device : MemoryUse(analysis).devices) {
    if (!device.has_totals) continue;
    absl::flat_hash_map<uint64_t, const MemoryUse::Change*> live;
    for (const MemoryUse::Change& change : std::span(device.changes).first(device.peak + 1))
      if (const auto address = trace.instants.ids.get(change.instant, IdArg::address))
        live[*address] = change.bytes > 0 ? &change : nullptr;
    using Key = std::pair<std::optional<std::string_view>, std::optional<std::string_view>>;
    std::map<Key, TimeStats> sums;
    const int64_t peak = device.changes[device.peak].total;
    int64_t rest = peak;
    for (const auto& [address, change] : live) {
      if (change == nullptr) continue;
      const EventId op = analysis.shared<OpFinder>().op_at(change->instant);
      sums[{name_or_null(trace, op), module_at(analysis, change->instant, op)}].add(change->bytes);
      rest -= change->bytes;
    }
    if (rest != 0) sums[{"[from before the recording]", std::nullopt}].total = rest;
    std::vector<std::pair<Key, TimeStats>> rows(sums.begin(), sums.end());
    std::ranges::stable_sort(rows, std::greater<>(),
                             [](const auto& row) { return row.second.total; });
    for (const auto& [key, sum] : rows)
      table.add_row(trace.rank, device.name, key.first, key.second,
                    sum.count > 0 ? std::optional(sum.count) : std::nullopt, sum.total,
                    percent_of(sum.total, peak));
  }
}

constexpr ColumnSpec kOverTimeColumns[] = {
    kRankColumn,
    kMemoryDevice,
    {"offset_ns", ColumnType::quantity, "The time since the beginning of the trace."},
    {"bytes", ColumnType::quantity,
     "The allocated memory (`Total Allocated`); in old traces, the growth since the start."},
};

// Of each run of changes, the highest and the lowest, so that the curve keeps its peaks.
void fill_over_time(const Analysis& analysis, Table& table) {
  constexpr size_t kMostRuns = 500;
  const Trace& trace = analysis.trace();
  const Nanos origin = analysis.shared<RunGraph>().time[RunGraph::kOrigin];
  for (const MemoryUse::Device& device : MemoryUse(analysis).devices) {
    const size_t length = (device.changes.size() + kMostRuns - 1) / kMostRuns;
    for (size_t first = 0; first < device.changes.size(); first += length) {
      const auto run =
          std::span(device.changes).subspan(first, std::min(length, device.changes.size() - first));
      const auto [lowest, highest] =
          std::ranges::minmax_element(run, {}, &MemoryUse::Change::total);
      for (const auto change : std::set{lowest, highest})
        table.add_row(trace.rank, device.name, trace.instants.start[change->instant] - origin,
                      change->total);
    }
  }
}

}  // namespace

extern const TableDefinition kMemoryOverTimeTable{
    {"memory_over_time", "Allocated memory over time, in at most a thousand points per device.",
     kOverTimeColumns,
     /*has_row_per_event=*/true, "It needs `profile_memory=True`."},
    fill_over_time};

extern const TableDefinition kMemoryTable{
    {"memory", "A row per device: the peak of its allocated memory.", kPeakColumns,
     /*has_row_per_event=*/false, "It needs `profile_memory=True`."},
    fill_peaks};

extern const TableDefinition kMemoryAtPeakTable{
    {"memory_at_peak",
     "What was allocated when memory use peaked: a row per device, op and module.", kLiveColumns},
    fill_live};

}  // namespace kinetrace
