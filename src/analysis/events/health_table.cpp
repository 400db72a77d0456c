#include "analysis/events/health_rows.h"

namespace kinetrace {
namespace {

constexpr ColumnSpec kHealthColumns[] = {
    kRankColumn,
    {"code", ColumnType::text, "The kind of problem."},
    {"severity", ColumnType::text,
     "`warning`: some number may be wrong, and `--strict` fails. `note`: the trace is sound, but "
     "there is something that it cannot show."},
    {"count", ColumnType::quantity, "How often the problem occurs."},
    {"message", ColumnType::prose,
     "What happened, which numbers it affects and how to record better."},
    {"byte_offset", ColumnType::integer,
     "For a problem in the file itself, the offset in the decompressed text where it first "
     "occurs."},
    {"device_time_ns", ColumnType::quantity,
     "The GPU time that the problem affects, where that is known."},
};

void fill_health(const Job& job, Table& table) { add_health_rows(job, "", table); }

}  // namespace

void add_health_rows(const Job& job, const std::string& prefix, Table& table) {
  const auto add = [&](std::optional<int64_t> rank, const Health& health) {
    for (const HealthEntry& entry : health.sorted())
      table.add_row(rank, entry.problem->code, severity_name(entry.problem->severity),
                    entry.found.count, prefix + entry.message(), entry.found.byte_offset,
                    entry.found.device_time);
  };
  for (const TraceResults& trace : job.traces) add(trace.input.rank, trace.input.health);
  for (const Health& of_no_rank : job.problems()) add(std::nullopt, of_no_rank);
}

extern const TableDefinition kHealthTable{
    {"health",
     "How far the other tables can be trusted: a row per kind of problem, warnings first.",
     kHealthColumns},
    nullptr,
    fill_health};

}  // namespace kinetrace
