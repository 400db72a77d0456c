#pragma once

#include <filesystem>
#include <span>
#include <string>

#include "report/tables/summary_sheet.h"

namespace kinetrace {

// The summary if there is one, a sheet per table that has rows, and one of their definitions.
// Messages call the file `label`. Temporary files go beside `path`.
void write_workbook(const std::vector<SummaryLine>& summary, std::span<const TableStream> tables,
                    const std::filesystem::path& path, const std::string& label);

}  // namespace kinetrace
