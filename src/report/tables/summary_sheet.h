#pragma once

#include <span>
#include <string>
#include <variant>
#include <vector>

#include "session/report.h"
#include "trace/table_stream.h"

// The content of a workbook's first sheet, which is all that most of its readers will read.
namespace kinetrace {

struct SummaryLine {
  enum class Kind : uint8_t {
    title,
    header,    // Of a section, and of its columns.
    lead,      // A sentence in bold.
    sentence,  // It takes the width of all columns.
    figures,
    sheet,  // A sheet's name, which links to it, and a sentence.
  };
  struct Milliseconds {
    double value;
  };
  struct Fraction {
    double value;
  };
  using Cell = std::variant<std::monostate, std::string, int64_t, Milliseconds, Fraction>;

  Kind kind;
  std::vector<Cell> cells;  // At most kSummaryColumns.
};

constexpr size_t kSummaryColumns = 5;

// The report is of a job with kSummaryNeeds, or of a comparison. `tables` are those of the
// workbook.
std::vector<SummaryLine> summary_lines(const Report& report, std::span<const TableStream> tables);

}  // namespace kinetrace
