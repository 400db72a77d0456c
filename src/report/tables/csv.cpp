#include "report/tables/csv.h"

#include "base/text.h"
#include "report/tables/cell_text.h"
#include "report/terminal/terminal_text.h"

namespace kinetrace {
namespace {

// Spreadsheets skip leading blanks before they look for a formula.
bool would_run_as_formula(std::string_view text) {
  const size_t first = text.find_first_not_of(' ');
  return first != std::string_view::npos && contains("=+-@\t\r\n", text.substr(first, 1));
}

std::string csv_field(std::string_view text) {
  // Where the list separator is a semicolon, a bare one would start a new cell.
  const bool is_quoted = text.empty() || text.find_first_of(",;\"\t\r\n") != std::string_view::npos;
  std::string field = is_quoted ? "\"" : "";
  if (would_run_as_formula(text)) field += '\'';
  for (const char c : text) field.append(c == '"' ? 2 : 1, c);
  return is_quoted ? field + '"' : field;
}

void write_header(const TableSchema& schema, TextSink& sink) {
  for (const ColumnSpec& column : schema.columns)
    sink.text().append(csv_field(column.name)).append(1, ',');
  sink.text().back() = '\n';
}

void write_rows(const Table& table, TextSink& sink, bool is_for_terminal) {
  std::string& out = sink.text();
  std::vector<std::vector<std::string>> fields;  // By column and code: each text is quoted once.
  for (const Cells& cells : table.columns()) {
    fields.emplace_back();
    for (const std::string_view text : cells.dictionary().strings())
      fields.back().push_back(is_for_terminal ? csv_field(printable(text)) : csv_field(text));
  }
  for (size_t row = 0; row < table.row_count(); ++row) {
    for (size_t column = 0; column < fields.size(); ++column) {
      const Cells& cells = table.columns()[column];
      if (column > 0) out += ',';
      if (cells.is_null(row)) continue;
      if (is_textual(cells.type()))
        out += fields[column][index_of(cells.codes()[row])];
      else
        append_exact(out, cells, row);
    }
    out += '\n';
    sink.end_piece();
  }
}

}  // namespace

void write_csv(const Table& table, TextSink& sink, bool is_for_terminal) {
  write_header(table.schema(), sink);
  write_rows(table, sink, is_for_terminal);
}

void write_csv(const TableStream& table, TextSink& sink) {
  write_header(*table.schema, sink);
  table.read([&](const Table& rows) { write_rows(rows, sink, /*is_for_terminal=*/false); });
}

}  // namespace kinetrace
