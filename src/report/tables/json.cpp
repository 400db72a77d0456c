#include "report/tables/json.h"

#include <fmt/core.h>

#include "base/json.h"
#include "base/version.h"
#include "report/tables/cell_text.h"
#include "session/job_files.h"

namespace kinetrace {
namespace {

void append_cell(std::string& out, const Cells& cells, size_t row) {
  if (cells.is_null(row))
    out += "null";
  else if (cells.type() == ColumnType::json)
    out += cells.text(row);
  else if (is_textual(cells.type()))
    append_json_string(out, cells.text(row));
  else
    append_exact(out, cells, row);
}

void write_rows(const TableStream& table, TextSink& sink) {
  std::string& out = sink.text();
  std::vector<std::string> keys;
  for (const ColumnSpec& column : table.schema->columns) {
    std::string key = keys.empty() ? "{" : ", ";
    append_json_string(key, column.name);
    keys.push_back(key + ": ");
  }
  out += '[';
  std::string_view separator = "\n";
  table.read([&](const Table& rows) {
    for (size_t row = 0; row < rows.row_count(); ++row) {
      out += std::exchange(separator, ",\n");
      for (size_t column = 0; column < keys.size(); ++column)
        append_cell(out.append(keys[column]), rows.columns()[column], row);
      out += '}';
      sink.end_piece();
    }
  });
  out += table.row_count == 0 ? "]" : "\n]";
}

}  // namespace

void write_json(const Table& table, TextSink& sink) {
  write_rows(as_stream(table), sink);
  sink.text() += '\n';
}

void write_json(const Report& report, std::span<const TableStream> tables, TextSink& sink) {
  std::string& out = sink.text();
  out += fmt::format("{}\"{}\",\n\"inputs\": [", kReportOpening, version());
  for (const TraceInput& input : report.inputs) {
    out += &input == report.inputs.data() ? "{\"file\": " : ", {\"file\": ";
    append_json_string(out, input.file);
    out += fmt::format(", \"rank\": {}}}", input.rank);
  }
  out += fmt::format("],\n\"options\": {{\"no_collectives\": {}}},\n\"tables\": {{",
                     report.no_collectives);
  for (const TableStream& table : tables) {
    out += fmt::format("{}\n\"{}\": ", &table == tables.data() ? "" : ",", table.schema->name);
    write_rows(table, sink);
  }
  out += "\n}\n}\n";
}

}  // namespace kinetrace
