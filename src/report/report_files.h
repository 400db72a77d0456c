#pragma once

#include <span>
#include <string>

#include "session/report.h"
#include "trace/table_stream.h"

namespace kinetrace {

// An output ending in .html, .json or .xlsx is one file; any other is a folder of <table>.csv.

// Refuses an output that cannot work or would replace an input, before any time is spent.
void check_outputs(std::span<const std::string> outputs, std::span<const std::string> inputs,
                   std::span<const TableSchema* const> tables);

// Writes everything under temporary names, and only then puts it in place. A page shows `report`;
// any other output has `tables`.
void write_outputs(std::span<const std::string> outputs, const Report& report,
                   std::span<const TableStream> tables,
                   const std::function<void()>& before_put_in_place);

// Whether `output` names a folder of CSV files.
bool is_folder_output(const std::string& output);
bool is_page_output(const std::string& output);
bool is_workbook_output(const std::string& output);

}  // namespace kinetrace
