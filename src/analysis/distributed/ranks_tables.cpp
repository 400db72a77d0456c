#include <absl/container/flat_hash_map.h>

#include "analysis/distributed/job.h"
#include "analysis/table_definition.h"
#include "base/decimal.h"
#include "base/statistics.h"

namespace kinetrace {
namespace {

constexpr ColumnSpec kRanksColumns[] = {
    kRankColumn,
    {"is_straggler", ColumnType::boolean,
     "True if the rank consistently reaches collectives later than its peers."},
    {"wait_caused_ns", ColumnType::quantity,
     "The time that other ranks waited in the collectives that this rank reached last. Null if "
     "none of its collectives was matched on another rank."},
    {"wait_ns", ColumnType::quantity,
     "The time that this rank waited in collectives for the last rank to arrive. Null if none of "
     "its collectives was matched on another rank."},
    {"lateness_ns", ColumnType::quantity,
     "The time by which the rank reached collectives after its median peer, minus the time by "
     "which it was earlier. Null if none of its collectives was matched on another rank."},
    {"times_last", ColumnType::quantity,
     "The number of collectives that the rank reached last. Null if none of its collectives was "
     "matched on another rank."},
    {"collectives", ColumnType::quantity, "The number of the rank's collective calls."},
    {"unmatched", ColumnType::quantity,
     "The number of the rank's collective calls that were found on no other rank."},
    {"communication_ns", ColumnType::quantity,
     "The summed durations of the rank's collective calls."},
    {"overlap_percent", ColumnType::real,
     "The share of the rank's communication kernel time that overlaps compute on the same GPU."},
    {"step_ns", ColumnType::quantity,
     "The rank's mean step time; null without steps, and if its trace is cut off."},
    {"clock_offset_ns", ColumnType::quantity,
     "How far the rank's clock is ahead of the lowest-numbered rank's; null if no collective "
     "connects the two."},
    {"clock_uncertainty_ns", ColumnType::quantity,
     "Twice the standard error of `clock_offset_ns`; null if the offset comes from a single "
     "collective."},
    {"host", ColumnType::text, "The machine's name, if the trace has it.", /*is_private=*/true},
    {"clock_drift_ppm", ColumnType::real,
     "The microseconds that the rank's clock gains per second; null unless the collectives show a "
     "drift."},
    {"late_start_ns", ColumnType::quantity,
     "How long after the first rank this rank began to record; null if no collective connects "
     "their clocks."},
};

void fill_ranks(const Job& job, Table& table) {
  for (size_t index = 0; index < job.ranks.size(); ++index) {
    const RankDigest& rank = job.ranks[index];
    const RankWaits& waits = job.waits[index];
    const RankClock& clock = job.matching.clocks[index];
    Nanos communication = 0;
    Nanos on_device = 0;
    Nanos overlap = 0;
    for (const CollectiveCall& call : rank.calls) {
      communication += call.duration();
      on_device += call.overlap ? call.duration() : 0;
      overlap += call.overlap.value_or(0);
    }
    const auto only_if = [](bool holds, int64_t value) {
      return holds ? std::optional(value) : std::nullopt;
    };
    const bool has_met = waits.matched > 0;
    const Window& window = rank.windows[0];
    table.add_row(
        rank.rank, waits.is_straggler, only_if(has_met, waits.caused),
        only_if(has_met, waits.waited), only_if(has_met, waits.lateness),
        only_if(has_met, waits.times_last), rank.calls.size(),
        std::ssize(rank.calls) - waits.matched, communication, percent_of(overlap, on_device),
        only_if(window.has_named_steps && !rank.is_cut(), rank.mean_step_time()),
        only_if(clock.is_known, clock.offset), clock.is_known ? clock.uncertainty : std::nullopt,
        window.host ? std::optional(job.strings[*window.host]) : std::nullopt,
        clock.drift ? std::optional(*clock.drift * 1e6) : std::nullopt,
        only_if(has_met && clock.is_known, waits.late_start));
  }
}

constexpr ColumnSpec kByStepColumns[] = {
    kRankColumn,
    {"step", ColumnType::integer,
     "The step's number, as in `steps`. Only steps that count in averages are listed."},
    {"elapsed_ns", ColumnType::quantity, "The rank's step time."},
    {"wait_caused_ns", ColumnType::quantity,
     "The time that other ranks waited in this step's collectives that this rank reached last. "
     "Null if none of its collectives in this step was matched on another rank."},
    {"wait_ns", ColumnType::quantity,
     "The time that this rank waited in this step's collectives for the last rank to arrive. Null "
     "if none of them was matched on another rank."},
};

void fill_by_step(const Job& job, Table& table) {
  if (job.ranks.size() < 2) return;
  struct Waits {
    Nanos caused = 0, own = 0;
  };
  absl::flat_hash_map<std::pair<int64_t, std::optional<int64_t>>, Waits> waits;
  const auto of = [&](const Matching::Member& member) -> Waits& {
    return waits[{job.ranks[member.rank].rank, job.call_of(member).step}];
  };
  for (const Matching::Collective& collective : job.matching.collectives) {
    if (!collective.is_matched()) continue;
    for (const Matching::Member& member : collective.members) {
      const Nanos wait = collective.wait_of(member.start, member.end);
      of(member).own += wait;
      Nanos& caused = of(collective.last()).caused;
      caused = std::min(caused + wait, kLatestTime);
    }
  }
  for (const TraceResults& trace : job.traces) {
    for (const StepResult& step : trace.steps) {
      if (!step.is_numbered_and_in_averages()) continue;
      const auto found = waits.find({trace.input.rank, step.number});
      const bool has_met = found != waits.end();
      table.add_row(trace.input.rank, step.number, step.elapsed,
                    has_met ? std::optional(found->second.caused) : std::nullopt,
                    has_met ? std::optional(found->second.own) : std::nullopt);
    }
  }
}

}  // namespace

extern const TableDefinition kRanksByStepTable{
    {"ranks_by_step",
     "A row per rank and step: how long it waited for other ranks, and they for it.",
     kByStepColumns, /*has_row_per_event=*/false, "It needs the traces of two ranks or more."},
    nullptr,
    fill_by_step,
    Needs::steps};
extern const TableDefinition kRanksTable{
    {"ranks", "A row per rank: stragglers, waiting time in collectives, and clock offsets.",
     kRanksColumns},
    nullptr,
    fill_ranks};

}  // namespace kinetrace
