#include "cli/query_commands.h"

#include <fmt/core.h>

#include <filesystem>

#include "base/error.h"
#include "base/text.h"
#include "cli/command_support.h"
#include "query/query.h"
#include "session/job_files.h"
#include "session/registry.h"

namespace kinetrace {
namespace {

Report compute_tables(const Arguments& arguments, const TableList& tables) {
  return ask_once(arguments, list_job_files(arguments.traces), tables);
}

void explain_empty_tables(const Arguments& arguments, const Report& report) {
  for (const Table& table : report.tables) {
    const TableSchema& schema = table.schema();
    if (table.row_count() > 0 || schema.requirement.empty() || arguments.quiet) continue;
    say(fmt::format("note: the table {}is empty. {}",
                    schema.name == arguments.table ? "" : fmt::format("`{}` ", schema.name),
                    schema.requirement));
  }
}

int print_result(const Arguments& arguments, const Query& query) {
  const Report report = compute_tables(arguments, query.tables());
  std::vector<const Table*> contents;
  contents.reserve(report.tables.size());
  for (const Table& table : report.tables) contents.push_back(&table);
  print_table(*query.run(contents).table, arguments);
  explain_empty_tables(arguments, report);
  return conclude(arguments, report, /*has_shown_summary=*/false);
}

void refuse_swapped_arguments(const Arguments& arguments) {
  const auto is_file = [](const std::string& word) {
    std::error_code ignored;
    return word == "-" || std::filesystem::exists(word, ignored);
  };
  const auto is_query = [&](const std::string& word) {
    return contains(to_lower(word), "select ") && !is_file(word);
  };
  if (is_query(arguments.sql)) return;
  if (is_file(arguments.sql) || std::ranges::any_of(arguments.traces, is_query))
    throw UsageError(fmt::format(
        "the query comes first, as in `kinetrace sql \"select * from ops_summary\" {}`.",
        arguments.sql));
}

}  // namespace

int run_table(const Arguments& arguments) {
  const TableDefinition& table = table_named(arguments.table);
  if (!arguments.selection.is_whole())
    return print_result(arguments, Query(arguments.selection.sql_for(table.schema)));
  const Report report = compute_tables(arguments, {&table});
  print_table(report.tables[0], arguments);
  explain_empty_tables(arguments, report);
  return conclude(arguments, report, /*has_shown_summary=*/arguments.table == "health");
}

int run_sql(const Arguments& arguments) {
  refuse_swapped_arguments(arguments);
  return print_result(arguments, Query(arguments.sql));
}

}  // namespace kinetrace
