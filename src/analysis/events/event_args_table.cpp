#include "analysis/table_definition.h"

namespace kinetrace {
namespace {

constexpr ColumnSpec kEventArgsColumns[] = {
    kRankColumn,
    {"id", ColumnType::integer, "The event's `id` in `events`."},
    {"args", ColumnType::json, "The event's args, with every number exact."},
};

void fill_event_args(const Analysis& analysis, Table& table) {
  const Trace& trace = analysis.trace();
  for (EventId id = 0; id < trace.spans.size(); ++id)
    if (const std::string args = trace.args_json(id); args != "{}")
      table.add_row(trace.rank, id, args);
}

}  // namespace

extern const TableDefinition kEventArgsTable{
    {"event_args", "A row per event that has args.", kEventArgsColumns, /*has_row_per_event=*/true},
    fill_event_args};

}  // namespace kinetrace
