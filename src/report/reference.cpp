#include "report/reference.h"

#include <fmt/core.h>

#include <algorithm>

#include "report/terminal/terminal_text.h"
#include "trace/problems.h"

namespace kinetrace {
namespace {

constexpr ColumnSpec kReferenceColumns[] = {
    {"table", ColumnType::text, "The table's name."},
    {"column", ColumnType::text, "The column's name."},
    {"type", ColumnType::text, "The column's type."},
    {"definition", ColumnType::prose, "What the column holds."},
    {"table_description", ColumnType::prose, "What the table holds."}};
constexpr TableSchema kReferenceSchema{"tables", "A row per column.", kReferenceColumns};

std::string description_of(const TableSchema& schema) {
  return fmt::format("{}{}", schema.description_and_requirement(),
                     schema.has_row_per_event ? " A report has it only with `--all-tables`." : "");
}

std::string without_backticks(std::string text) {
  std::erase(text, '`');
  return text;
}

std::string health_codes_markdown() {
  std::string out = "\n| Code | Severity | Counts | Effect |\n|---|---|---|---|\n";
  for (const Problem* problem : problems::kAllProblems)
    out += fmt::format("| `{}` | {} | … {} | {}. |\n", problem->code,
                       severity_name(problem->severity), problem->plural, problem->effect);
  return out;
}

// In columns, to be read from top to bottom.
std::string list_of_names(std::span<const TableSchema* const> schemas, size_t width) {
  size_t column_width = 0;
  for (const TableSchema* schema : schemas)
    column_width = std::max(column_width, schema->name.size() + 2);
  const size_t columns = std::max<size_t>(1, width / column_width);
  const size_t lines = (schemas.size() + columns - 1) / columns;
  std::string out;
  for (size_t line = 0; line < lines; ++line) {
    for (size_t at = line; at < schemas.size(); at += lines)
      out += pad_right(schemas[at]->name, column_width);
    out.erase(out.find_last_not_of(' ') + 1).append(1, '\n');
  }
  add_wrapped(out, "", "Their columns follow. `kinetrace tables NAME` shows those of one table.",
              width);
  return out;
}

}  // namespace

std::string reference_text(std::span<const TableSchema* const> schemas, size_t width) {
  constexpr size_t kNarrowestDefinition = 20;
  std::string out = schemas.size() > 1 ? list_of_names(schemas, width) : "";
  for (const TableSchema* schema : schemas) {
    out += fmt::format("{}{}\n", out.empty() ? "" : "\n", schema->name);
    add_wrapped(out, "  ", without_backticks(description_of(*schema)),
                std::max(width, kNarrowestDefinition));
    size_t name_width = 0;
    for (const ColumnSpec& column : schema->columns)
      name_width = std::max(name_width, column.name.size());
    for (const ColumnSpec& column : schema->columns) {
      const std::string lead =
          fmt::format("    {:{}}  {:7}  ", column.name, name_width, type_name(column.type));
      add_wrapped(out, lead, without_backticks(std::string(column.definition)),
                  std::max(width, lead.size() + kNarrowestDefinition));
    }
  }
  return out;
}

Table reference_table(std::span<const TableSchema* const> schemas) {
  Table table(kReferenceSchema);
  for (const TableSchema* schema : schemas) {
    const std::string description = schema->description_and_requirement();
    for (const ColumnSpec& column : schema->columns)
      table.add_row(schema->name, column.name, type_name(column.type), column.definition,
                    std::string_view(description));
  }
  return table;
}

std::string reference_markdown(std::span<const TableSchema* const> schemas) {
  std::string out =
      "# Tables\n\n"
      "<!-- Written by `./dev docs` from the schemas in src/analysis. -->\n\n"
      "Times are integer nanoseconds. Unknown is null, never 0. A `json` column is a list or "
      "object in\n"
      "JSON output, and JSON text elsewhere. For a job, each table holds the rows of all ranks.\n"
      "[attribution.md](attribution.md) says which op a kernel counts under.\n\n";
  for (const TableSchema* schema : schemas)
    out += fmt::format("[{0}](#{0}){1}\n", schema->name, schema == schemas.back() ? "" : " ·");
  for (const TableSchema* schema : schemas) {
    out += fmt::format("\n## {}\n\n{}\n\n| Column | Type | Definition |\n|---|---|---|\n",
                       schema->name, description_of(*schema));
    for (const ColumnSpec& column : schema->columns)
      out += fmt::format("| `{}` | {} | {} |\n", column.name, type_name(column.type),
                         column.definition);
    if (schema->name == "health") out += health_codes_markdown();
  }
  return out;
}

}  // namespace kinetrace
