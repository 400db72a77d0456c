#include <algorithm>
#include <map>

#include "analysis/table_definition.h"
#include "analysis/time/idle_gaps.h"
#include "base/statistics.h"
#include "link/kernels_by_device.h"
#include "link/work_outside_steps.h"

namespace kinetrace {
namespace {

constexpr ColumnSpec kIdleColumns[] = {
    kRankColumn,
    kDeviceColumn,
    {"cause", ColumnType::text,
     "Why the GPU was idle: `host` (the CPU had not launched the next kernel yet), `sync`, "
     "`launch_latency`, `dependency` (it waited for another stream) or `unknown`."},
    {"culprit", ColumnType::text,
     "The CPU code that ran longest in the gap, the op or call that synchronized, the launch "
     "call, or the kernel that was waited for. Null if the trace does not tell."},
    {"time_ns", ColumnType::quantity,
     "The idle time. It adds up to the GPU's `idle_time` in `gpu_timeline`."},
    {"percent", ColumnType::real, "`time_ns` as a share of the GPU's idle time."},
    {"count", ColumnType::quantity, "How many gaps between kernels this row sums."},
    {"max_ns", ColumnType::quantity, "The length of the longest gap."},
    {"in_steps_ns", ColumnType::quantity,
     "The part of `time_ns` during the steps: from when the GPU had finished any earlier work "
     "until "
     "the end of the last step."},
};

struct Gaps : TimeStats {
  Nanos in_steps = 0;
};

void fill_idle(const Analysis& analysis, Table& table) {
  using Key = std::tuple<std::optional<int64_t>, IdleCause, std::string_view>;
  std::map<Key, Gaps> sums;
  const Interval steps = analysis.shared<WorkOutsideSteps>().period_of_steps;
  std::map<std::optional<int64_t>, Nanos> totals;
  // Not shared, as there is a gap for most kernels, and they would stay in memory.
  for (const IdleGaps::Gap& gap : IdleGaps(analysis).gaps) {
    Gaps& sum = sums[{gap.device, gap.cause, gap.culprit}];
    sum.add(gap.to - gap.from);
    sum.in_steps +=
        std::clamp(gap.to, steps.start, steps.end) - std::clamp(gap.from, steps.start, steps.end);
    totals[gap.device] += gap.to - gap.from;
  }
  std::vector<std::pair<Key, Gaps>> rows(sums.begin(), sums.end());
  std::ranges::stable_sort(rows, {}, [](const auto& row) {
    return std::pair(std::get<0>(row.first), -row.second.total);
  });
  for (const auto& [key, gaps] : rows) {
    const auto& [device, cause, culprit] = key;
    table.add_row(analysis.trace().rank, device, kIdleCauseNames[static_cast<size_t>(cause)],
                  culprit.empty() ? std::nullopt : std::optional(culprit), gaps.total,
                  percent_of(gaps.total, totals[device]), gaps.count, gaps.most, gaps.in_steps);
  }
}

}  // namespace

extern const TableDefinition kIdleTable{
    {"idle", "Why each GPU was idle: a row per cause and the code behind it.", kIdleColumns},
    fill_idle};

}  // namespace kinetrace
