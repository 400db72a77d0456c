#include "graph/critical_path.h"

#include "analysis/distributed/job_path.h"
#include "analysis/table_definition.h"

namespace kinetrace {
namespace {

constexpr ColumnSpec kCriticalPathColumns[] = {
    kRankColumn,
    {"name", ColumnType::text,
     "The kernel's row in `ops_summary`, or the CPU code. A name in brackets stands for other "
     "time, such as launch latency."},
    {"bound_by", ColumnType::text,
     "The kind of time: `compute`, `communication`, `memcpy`, `host`, `data_loading`, "
     "`launch_latency`, `profiler` or `unknown`."},
    {"time_ns", ColumnType::quantity,
     "The contributor's time on the critical path. The rows add up to the time from the first op, "
     "API call or kernel to the last."},
    {"percent", ColumnType::real, "`time_ns` as a share of the whole critical path."},
};

void fill_critical_path(const Analysis& analysis, Table& table) {
  PathTotals totals;
  walk_critical_path(analysis, [&](const PathInterval& interval) {
    totals.add(analysis.trace().rank, interval.name, interval.bound_by,
               interval.to - interval.from);
  });
  totals.add_rows_to(table);
}

// Ranks that never meet keep their own paths.
void replace_with_path_of_job(const Job& job, Table& table) {
  if (!job.has_matches()) return;
  const auto& path = job.shared<JobPath>();
  PathTotals totals;
  for (const auto [rank, segment] : path.segments) {
    const RankDigest& digest = job.ranks[rank];
    for (const PathContribution& contribution : digest.contributions_of(segment))
      totals.add(digest.rank, job.strings[contribution.name], contribution.bound_by,
                 contribution.time);
  }
  for (const JobPath::InCollective& interval : path.collectives) {
    const RankDigest& digest = job.ranks[interval.rank];
    totals.add(digest.rank, job.strings[digest.calls[interval.call].name], BoundBy::communication,
               interval.to - interval.from);
  }
  for (const auto [rank, time] : path.unrecorded)
    totals.add(job.ranks[rank].rank, "[before this rank began recording]", BoundBy::unknown, time);
  table = Table(table.schema());
  totals.add_rows_to(table);
}

}  // namespace

extern const TableDefinition kCriticalPathTable{
    {"critical_path",
     "The chain of dependent ops, kernels and waits that sets the run's length: a row per "
     "contributor.",
     kCriticalPathColumns},
    fill_critical_path,
    replace_with_path_of_job,
    Needs::paths};

}  // namespace kinetrace
