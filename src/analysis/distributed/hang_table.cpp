#include "analysis/distributed/hang_text.h"
#include "analysis/table_definition.h"

namespace kinetrace {
namespace {

constexpr ColumnSpec kHangColumns[] = {
    kRankColumn,
    {"state", ColumnType::text,
     "The rank's state: `waiting` (in a collective), `stalled` (elsewhere), `running`, "
     "`ended_early` or `missing`."},
    {"never_arrived", ColumnType::boolean,
     "True if other ranks wait for this rank while it waits for none; null if it has no "
     "recording."},
    {"collective", ColumnType::text, "The collective that the rank waits in."},
    {"waits_for", ColumnType::text,
     "The ranks that have not reached the collective that this rank waits in, such as `1, 4 to 7`; "
     "null if they are unknown."},
    {"quiet_ns", ColumnType::quantity,
     "The time from the rank's last op or kernel to the end of its recording."},
    {"place", ColumnType::prose, "What the rank's CPU is doing, as a sentence."},
    {"group", ColumnType::text,
     "The process group of the collective that the rank waits in; null if it is unknown."},
    {"sequence", ColumnType::integer,
     "The sequence number (`Seq`) of the collective that the rank waits in."},
    {"step", ColumnType::integer, "The step that the rank is in."},
    {"op", ColumnType::text, "The innermost op that is still running."},
    {"annotation", ColumnType::text,
     "The innermost annotation that is still open, other than the step."},
    {"frame", ColumnType::text,
     "The innermost Python frame of the user's code; needs `with_stack=True`."},
    {"ends_early_ns", ColumnType::quantity,
     "How much earlier this rank's recording ends than the job's last recording."},
};

void fill_hang(const Job& job, Table& table) {
  constexpr std::string_view kStates[] = {"waiting", "stalled", "running", "ended_early",
                                          "missing"};
  const auto& hang = job.shared<Hang>();
  const LastState no_state;
  for (const RankAtEnd& one : hang.ranks) {
    const LastState& last = one.last != nullptr ? *one.last : no_state;
    const bool has_call = one.call != nullptr && !one.is_call_a_guess;
    table.add_row(
        one.rank, kStates[static_cast<size_t>(one.state)],
        one.end ? std::optional(one.never_arrived) : std::nullopt,
        has_call ? std::optional(one.call->name) : std::nullopt,
        has_call && one.waits_for ? std::optional(rank_ranges(*one.waits_for)) : std::nullopt,
        one.quiet, "It " + whereabouts_of(hang, one) + ".",
        has_call && one.group != nullptr ? std::optional(one.group->name) : std::nullopt,
        has_call ? one.call->sequence : std::nullopt, last.open_step, last.op, last.annotation,
        last.frame, one.end ? std::optional(hang.latest_end - *one.end) : std::nullopt);
  }
}

}  // namespace

extern const TableDefinition kHangTable{
    {"hang",
     "Where each rank is when its recording ends, and which ranks it waits for. It has rows only "
     "if a recording ends in the middle of a step or op, as a flight recorder's does.",
     kHangColumns},
    nullptr,
    fill_hang};

}  // namespace kinetrace
