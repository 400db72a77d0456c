#pragma once

#include <string>
#include <vector>

#include "session/session.h"
#include "trace/table_stream.h"

// What `kinetrace report`, `kinetrace diff` and their Python twins compute for their outputs.
namespace kinetrace {

struct ReportPlan {
  // Without `table_names`, all but those with a row per event, unless `all_tables` adds them.
  // Throws UsageError.
  ReportPlan(const std::vector<std::string>& outputs, const std::vector<std::string>& table_names,
             bool all_tables);

  std::vector<const TableSchema*> written_schemas() const;
  std::vector<TableStream> written_tables(const Report& report) const;

  bool has_page = false;
  TableList written;   // To a workbook, a JSON file or a folder.
  TableList computed;  // A page needs its own too, whatever was chosen.
};

std::vector<TableStream> streams_of(const std::vector<Table>& tables);

// One side of a comparison, with the part of its timeline that a page shows under `label`.
Report side_for_diff_page(const Session& session, std::string_view label);
// The comparison of two reports whose jobs have kDiffNeeds, with the timelines of both.
Report compare_reports(const Report& base, const Report& changed);

}  // namespace kinetrace
