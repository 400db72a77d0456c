#include <map>

#include "analysis/distributed/pipeline.h"
#include "analysis/table_definition.h"
#include "base/statistics.h"

namespace kinetrace {
namespace {

constexpr ColumnSpec kParallelismColumns[] = {
    kRankColumn,
    {"parallelism", ColumnType::text,
     "The kind of parallelism: `data`, `tensor`, `pipeline`, `expert` or `context`; null if the "
     "trace does not show it."},
    {"group", ColumnType::text, "The process group's name, if the trace has it."},
    {"group_size", ColumnType::quantity,
     "The number of ranks in the process group, if the trace says."},
    {"count", ColumnType::real, "The number of collective calls per step."},
    {"time_ns", ColumnType::quantity, "The summed durations of the collective calls, per step."},
    {"exposed_ns", ColumnType::quantity,
     "The time per step in which these collectives run and no compute does, including waiting for "
     "other ranks. Where two collectives overlap, the time counts for the earlier one."},
    {"exposed_percent", ColumnType::real, "`exposed_ns` as a share of the step time."},
};

constexpr ColumnSpec kPipelineColumns[] = {
    kRankColumn,
    {"stage", ColumnType::integer,
     "The rank's pipeline stage, counted from 0; null if the trace does not show it."},
    {"step_ns", ColumnType::quantity, "The rank's step time, as in `budget`."},
    {"work_ns", ColumnType::quantity,
     "The part of `step_ns` in which the rank does not wait for another rank."},
    {"bubble_ns", ColumnType::quantity,
     "The pipeline bubble: the part of `step_ns` in which the rank only sends to or receives from "
     "another stage, or waits to do so."},
    {"bubble_percent", ColumnType::real, "`bubble_ns` as a share of `step_ns`."},
    {"is_slowest", ColumnType::boolean,
     "True for the rank with the highest `work_ns`, if that is 10% more than the other stages "
     "have. Null without another stage's trace."},
};

struct GroupSums {
  std::optional<int32_t> size;
  TimeStats calls;
  Nanos exposed = 0;
};

void add_groups(const Job& job, const RankDigest& rank, uint32_t window, Table& table) {
  const TraceResults& trace = job.traces[rank.windows[window].trace];
  const StepGraph& graph = trace.replayable.graph;
  const std::vector<Interval> intervals = graph.steps_at(graph.measured, {});
  TimeStats steps;
  std::map<std::optional<int64_t>, bool> is_typical;
  for (size_t at = 0; at < intervals.size(); ++at) {
    if (trace.replayable.step_kinds[at] != StepKind::typical) continue;
    steps.add(intervals[at].length());
    is_typical[graph.steps[at].number] = true;
  }
  std::map<std::pair<Parallelism, std::optional<std::string_view>>, GroupSums> groups;
  for (const CollectiveCall& call : rank.calls) {
    if (call.window != window || !(is_typical[call.step] || is_typical[std::nullopt])) continue;
    GroupSums& sums = groups[{call.parallelism,
                              call.group ? std::optional(job.strings[*call.group]) : std::nullopt}];
    sums.size = std::max(sums.size, call.group_size);
    sums.calls.add(call.duration());
    const auto& all = trace.budget.collectives;
    const auto found =
        std::ranges::lower_bound(all, call.span, {}, &TraceBudget::ExposedCollective::span);
    if (found != all.end() && found->span == call.span) sums.exposed += found->typical;
  }
  for (const auto& [key, sums] : groups)
    table.add_row(rank.rank, parallelism_name(key.first), key.second, sums.size,
                  static_cast<double>(sums.calls.count) / static_cast<double>(steps.count),
                  sums.calls.total / steps.count, sums.exposed / steps.count,
                  percent_of(sums.exposed, steps.total));
}

void fill_parallelism(const Job& job, Table& table) {
  for (const RankDigest& rank : job.ranks)
    for (uint32_t window = 0; window < rank.windows.size(); ++window)
      add_groups(job, rank, window, table);
}

void fill_pipeline(const Job& job, Table& table) {
  const auto& pipeline = job.shared<PipelineStages>();
  for (const PipelineStages::Member& one : pipeline.members)
    table.add_row(
        job.traces[one.trace].input.rank, one.stage, one.step, one.work, one.bubble,
        percent_of(one.bubble, one.step),
        pipeline.members.size() > 1 ? std::optional(&one == pipeline.slowest) : std::nullopt);
}

}  // namespace

extern const TableDefinition kParallelismTable{
    {"parallelism", "Communication in a typical step, by kind of parallelism and process group.",
     kParallelismColumns},
    nullptr,
    fill_parallelism,
    Needs::findings};

extern const TableDefinition kPipelineTable{
    {"pipeline", "A row per rank of a pipeline: its working time and its bubble.",
     kPipelineColumns},
    nullptr,
    fill_pipeline,
    Needs::findings};

}  // namespace kinetrace
