
#include "analysis/distributed/job.h"
#include "analysis/table_definition.h"

namespace kinetrace {
namespace {

using Kind = CollectiveKind;

constexpr ColumnSpec kGroup{"group", ColumnType::text,
                            "The process group's name, if the trace has it."};
constexpr ColumnSpec kName{"name", ColumnType::text,
                           "PyTorch's name for the collective, else the name of its kernel."};
constexpr ColumnSpec kStep{"step", ColumnType::integer, "The step that launched the collective."};

constexpr ColumnSpec kCollectivesColumns[] = {
    kGroup,
    {"sequence", ColumnType::integer,
     "The collective's sequence number: PyTorch's `Seq`, else a count from 0 within its group."},
    kName,
    {"bytes", ColumnType::quantity,
     "The size of the whole message: the larger of input and output. For all-to-all, the mean "
     "input of a rank."},
    {"transfer_ns", ColumnType::quantity,
     "The transfer time: the duration of the shortest call among the ranks. Where ranks need not "
     "wait for each other, the time from the last start to the last end."},
    {"wait_ns", ColumnType::quantity,
     "The time that the ranks waited for the last one to arrive, summed over the ranks."},
    {"skew_ns", ColumnType::quantity, "The time from the first rank's arrival to the last rank's."},
    {"last_rank", ColumnType::integer, "The rank that arrived last."},
    {"algorithm_gb_per_s", ColumnType::real,
     "The algorithm bandwidth: `bytes` divided by `transfer_ns`, in decimal GB/s."},
    {"bus_gb_per_s", ColumnType::real,
     "The bus bandwidth: `algorithm_gb_per_s` times 2(n-1)/n for all-reduce, times (n-1)/n for the "
     "gathers, scatters and all-to-all, else times 1. n is `group_size`."},
    {"ranks", ColumnType::quantity, "The number of ranks on which the collective was found."},
    {"group_size", ColumnType::quantity,
     "The number of ranks in the process group; null if the trace does not say and not all ranks "
     "took part."},
    kStep,
    {"start_ns", ColumnType::integer, "When the last rank arrived, on the first rank's clock."},
    {"id", ColumnType::integer, "The collective's number, counted from 0 in order of time."},
};

std::optional<double> bus_factor(Kind kind, std::optional<int64_t> group_size) {
  if (kind == Kind::send || kind == Kind::receive || kind == Kind::broadcast ||
      kind == Kind::reduce)
    return 1;
  if (!group_size || kind == Kind::unknown || kind == Kind::barrier) return std::nullopt;
  const auto size = static_cast<double>(*group_size);
  return (kind == Kind::all_reduce ? 2 : 1) * (size - 1) / size;
}

std::optional<std::string_view> group_of(const Job& job, const CollectiveCall& call) {
  return call.group ? std::optional(job.strings[*call.group]) : std::nullopt;
}

std::optional<int64_t> group_size_of(const Job& job, const Matching::Collective& collective,
                                     const CollectiveCall& call) {
  if (call.is_pair()) return 2;
  if (call.group_size) return call.group_size;
  const std::optional<int64_t> world = job.ranks[collective.last().rank].windows[0].world_size;
  return world == std::ssize(collective.members) ? world : std::nullopt;
}

std::optional<int64_t> bytes_of(const Job& job, const Matching::Collective& collective,
                                const CollectiveCall& call, std::optional<int64_t> group_size) {
  double sum = 0;
  double most = 0;
  double sized = 0;
  for (const Matching::Member& member : collective.members) {
    const CollectiveCall& one = job.call_of(member);
    if (!one.bytes || (one.has_own_share_as_bytes && !group_size)) continue;
    const double bytes =
        static_cast<double>(*one.bytes) *
        static_cast<double>(one.has_own_share_as_bytes ? group_size.value_or(1) : 1);
    sum += bytes;
    most = std::max(most, bytes);
    ++sized;
  }
  if (sized == 0 || most > 1e18) return std::nullopt;
  return static_cast<int64_t>(call.kind == Kind::all_to_all ? sum / sized : most);
}

void add_collective(const Job& job, const Matching::Collective& collective, Table& table) {
  // A rank that began recording after the launch knows less.
  const CollectiveCall& call =
      job.call_of(std::ranges::max(collective.members, {}, [&](const auto& member) {
        const CollectiveCall& one = job.call_of(member);
        return std::tuple(one.name != one.function, one.step.has_value(), one.kind == Kind::send);
      }));
  Nanos shortest = INT64_MAX;
  Nanos last_end = INT64_MIN;
  Nanos wait = 0;
  for (const Matching::Member& member : collective.members) {
    shortest = std::min(shortest, member.end - member.start);
    last_end = std::max(last_end, member.end);
    wait += collective.wait_of(member.start, member.end);
  }
  const Matching::Member& last = collective.last();
  const Nanos transfer = call.waits_for_all() ? shortest : last_end - last.start;
  const std::optional<int64_t> group_size = group_size_of(job, collective, call);
  const std::optional<int64_t> bytes = bytes_of(job, collective, call, group_size);
  std::optional<double> rate;
  std::optional<double> bus_rate;
  if (bytes && *bytes > 0 && transfer > 0) {
    rate = static_cast<double>(*bytes) / static_cast<double>(transfer);
    if (const auto factor = bus_factor(call.kind, group_size)) bus_rate = *rate * *factor;
  }
  table.add_row(group_of(job, call), call.sequence.value_or(collective.position),
                job.strings[call.name], bytes, transfer, wait,
                last.start - collective.members[0].start, job.ranks[last.rank].rank, rate, bus_rate,
                collective.members.size(), group_size, call.step, last.start, table.row_count());
}

void fill_collectives(const Job& job, Table& table) {
  for (const Matching::Collective& collective : job.matching.collectives)
    if (collective.is_matched()) add_collective(job, collective, table);
}

constexpr ColumnSpec kCallColumns[] = {
    kRankColumn,
    {"collective_id", ColumnType::integer,
     "The collective's `id` in `collectives`; null if it was found on no other rank."},
    kGroup,
    kName,
    {"bytes", ColumnType::quantity, "The message size that this rank recorded."},
    kStep,
    {"start_ns", ColumnType::integer, "When the call starts, on this rank's clock."},
    {"duration_ns", ColumnType::quantity,
     "The duration of the collective's kernel, or of its CPU event if it runs on the CPU."},
    {"wait_ns", ColumnType::quantity,
     "The part of `duration_ns` spent waiting for the last rank to arrive."},
    {"overlap_ns", ColumnType::quantity,
     "The part of `duration_ns` that overlaps compute on the same GPU; null for a collective on "
     "the CPU."},
};

void fill_calls(const Job& job, Table& table) {
  std::vector<std::optional<int64_t>> ids;
  int64_t next = 0;
  for (const Matching::Collective& collective : job.matching.collectives)
    ids.push_back(collective.is_matched() ? std::optional(next++) : std::nullopt);
  for (size_t rank = 0; rank < job.ranks.size(); ++rank) {
    const RankClock& clock = job.matching.clocks[rank];
    for (size_t index = 0; index < job.ranks[rank].calls.size(); ++index) {
      const CollectiveCall& call = job.ranks[rank].calls[index];
      const uint32_t at = job.matching.collective_of[rank][index];
      const Nanos wait =
          job.matching.collectives[at].wait_of(clock.aligned(call.start), clock.aligned(call.end));
      table.add_row(job.ranks[rank].rank, ids[at], group_of(job, call), job.strings[call.name],
                    call.bytes, call.step, call.start, call.duration(),
                    ids[at] ? std::optional(wait) : std::nullopt, call.overlap);
    }
  }
}

}  // namespace

extern const TableDefinition kCollectivesTable{
    {"collectives", "A row per collective, matched across ranks.", kCollectivesColumns,
     /*has_row_per_event=*/false, "It needs the traces of two ranks or more."},
    nullptr,
    fill_collectives};
extern const TableDefinition kCollectiveCallsTable{
    {"collective_calls",
     "A row per rank and collective call, whether or not it was matched on other ranks.",
     kCallColumns,
     /*has_row_per_event=*/true},
    nullptr,
    fill_calls};

}  // namespace kinetrace
