#include "report/report_plan.h"

#include <absl/strings/ascii.h>

#include <algorithm>

#include "base/error.h"
#include "report/report_files.h"
#include "report/timeline/excerpts.h"
#include "session/registry.h"

namespace kinetrace {
namespace {

void add_once(const TableDefinition* table, TableList& tables) {
  if (std::ranges::count(tables, table) == 0) tables.push_back(table);
}

}  // namespace

ReportPlan::ReportPlan(const std::vector<std::string>& outputs,
                       const std::vector<std::string>& table_names, bool all_tables)
    : has_page(std::ranges::any_of(outputs, is_page_output)) {
  if (!table_names.empty() && std::ranges::all_of(outputs, is_page_output))
    throw UsageError(
        "tables can be chosen for a workbook, a JSON file or a folder, so name such an output, as "
        "in report.xlsx.");
  if (!table_names.empty() && all_tables)
    throw UsageError("either choose some tables or ask for all of them, not both.");
  if (outputs.empty()) return;
  TableList usual;
  for (const TableDefinition* table : kinetrace::all_tables())
    if (all_tables || !table->schema.has_row_per_event) usual.push_back(table);
  for (const std::string& name : table_names)
    add_once(&table_named(std::string(absl::StripAsciiWhitespace(name))), written);
  if (written.empty()) written = usual;
  if (has_page) computed = usual;
  for (const TableDefinition* table : written) add_once(table, computed);
}

std::vector<const TableSchema*> ReportPlan::written_schemas() const {
  std::vector<const TableSchema*> schemas;
  for (const TableDefinition* table : written) schemas.push_back(&table->schema);
  return schemas;
}

std::vector<TableStream> ReportPlan::written_tables(const Report& report) const {
  std::vector<TableStream> streams;
  for (const TableDefinition* table : written)
    streams.push_back(as_stream(report.table(table->schema.name)));
  return streams;
}

std::vector<TableStream> streams_of(const std::vector<Table>& tables) {
  std::vector<TableStream> streams;
  streams.reserve(tables.size());
  for (const Table& table : tables) streams.push_back(as_stream(table));
  return streams;
}

Report side_for_diff_page(const Session& session, std::string_view label) {
  Report side = session.report({}, kDiffNeeds);
  if (session.has_traces()) side.timeline_excerpts = excerpt_for_diff(session, *side.job, label);
  return side;
}

Report compare_reports(const Report& base, const Report& changed) {
  Report report = compare(*base.job, *changed.job);
  for (const Report* side : {&base, &changed})
    std::ranges::copy(side->timeline_excerpts, std::back_inserter(report.timeline_excerpts));
  return report;
}

}  // namespace kinetrace
