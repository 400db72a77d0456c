#include "cli/run.h"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>

#include "analysis/diff/diff_tables.h"
#include "base/error.h"
#include "base/text.h"
#include "base/threads.h"
#include "cli/arguments.h"
#include "cli/command_support.h"
#include "cli/query_commands.h"
#include "cli/replay_command.h"
#include "cli/tracelens_command.h"
#include "cli/view_command.h"
#include "export/chakra/chakra_link.h"
#include "export/index/write_index.h"
#include "export/perfetto/timeline_export.h"
#include "platform/command_line.h"
#include "platform/huge_pages.h"
#include "platform/system.h"
#include "platform/unfinished_files.h"
#include "report/html/page_report.h"
#include "report/markdown/markdown_report.h"
#include "report/reference.h"
#include "report/report_files.h"
#include "report/report_plan.h"
#include "report/terminal/diff_text.h"
#include "report/terminal/summary.h"
#include "report/terminal/terminal_text.h"
#include "session/job_files.h"
#include "session/registry.h"
#include "session/session.h"

namespace kinetrace {
namespace {

// They are the user's files, so they stay; but they may describe another trace.
void mention_older_tables(const std::string& folder, const TableList& written) {
  for (const TableDefinition* table : all_tables()) {
    const auto file = std::filesystem::path(folder) / (std::string(table->schema.name) + ".csv");
    std::error_code ignored;
    if (std::ranges::count(written, table) == 0 && std::filesystem::exists(file, ignored))
      say("note: " + file.string() + " is from an earlier report" +
          (table->schema.has_row_per_event ? "; --all-tables would replace it." : "."));
  }
}

void say_what_was_written(const std::string& output, std::span<const TableStream> tables) {
  const int64_t count =
      std::ssize(tables) - (is_workbook_output(output)
                                ? std::ranges::count(tables, size_t{0}, &TableStream::row_count)
                                : 0);
  say(is_page_output(output)
          ? "wrote " + output
          : fmt::format("wrote {}{} to {}{}", is_workbook_output(output) ? "a summary and " : "",
                        counted(count, "table", "tables"),
                        is_folder_output(output) ? "the folder " : "", output));
}

int run_report(const Arguments& arguments) {
  const ReportPlan plan(arguments.outputs, arguments.table_names, arguments.all_tables);
  const std::vector<std::string> files = list_job_files(arguments.traces);
  std::vector<std::string> inputs = arguments.request.files();
  inputs.insert(inputs.end(), files.begin(), files.end());
  check_outputs(arguments.outputs, inputs, plan.written_schemas());
  const auto for_page = [&](const Session& session) {
    return make_page_report(session, plan.computed);
  };
  const Report report = plan.has_page ? ask(arguments, files, for_page)
                                      : ask_once(arguments, files, plan.computed, kSummaryNeeds);
  const std::vector<TableStream> tables = plan.written_tables(report);
  run_with_threads(arguments.threads,
                   [&] { write_all_or_none(arguments.outputs, report, tables); });

  const bool shows_summary = arguments.outputs.empty() || !arguments.quiet;
  const Terminal terminal = terminal_of(Stream::out);
  if (shows_summary && arguments.format == "markdown")
    print(markdown::summary(*report.job));
  else if (shows_summary)
    print(summary_text(*report.job, terminal.width.value_or(kDefaultWidth), terminal.has_color,
                       terminal.height.value_or(0)));
  for (const std::string& output : arguments.outputs) {
    if (arguments.quiet) break;
    say_what_was_written(output, tables);
    if (to_lower(output).ends_with(".md"))
      say("note: for Markdown, use --format markdown > " + output);
    if (is_folder_output(output)) mention_older_tables(output, plan.written);
  }
  for (const TableStream& table : tables)
    if (table.row_count == 0 && !arguments.table_names.empty() && !arguments.quiet)
      say(fmt::format("note: the table `{}` has no rows. {}", table.schema->name,
                      table.schema->requirement));
  return conclude(arguments, report, shows_summary);
}

int run_diff(const Arguments& arguments) {
  const std::vector<std::string> base = list_job_files({arguments.base});
  const std::vector<std::string> changed = list_job_files(arguments.traces);
  std::vector<std::string> inputs = arguments.request.files();
  for (const auto* files : {&base, &changed})
    inputs.insert(inputs.end(), files->begin(), files->end());
  check_outputs(arguments.outputs, inputs, kDiffSchemas);
  const auto side_of = [&](const std::vector<std::string>& files, std::string_view label) {
    if (std::ranges::none_of(arguments.outputs, is_page_output))
      return ask_once(arguments, files, {}, kDiffNeeds);
    return ask(arguments, files,
               [&](const Session& session) { return side_for_diff_page(session, label); });
  };
  const Report before = side_of(base, "Base");
  const Report after = side_of(changed, "New");
  const Report report = compare_reports(before, after);
  const Comparison& comparison = *report.comparison;
  run_with_threads(arguments.threads, [&] {
    write_all_or_none(arguments.outputs, report, streams_of(report.tables));
  });

  const Terminal terminal = terminal_of(Stream::out);
  if (arguments.format == "markdown")
    print(markdown::diff(comparison, *before.job, *after.job));
  else if (arguments.format != "text")
    print_table(report.table("diff"), arguments);
  else if (arguments.outputs.empty() || !arguments.quiet)
    print(diff_text(comparison, terminal.width.value_or(kDefaultWidth), terminal.has_color,
                    terminal.height.value_or(0)));
  const int status = conclude(arguments, report, /*has_shown_summary=*/false);
  if (!arguments.fail_above) return status;
  const std::optional<double> change = comparison.worst_change_percent();
  if (comparison.difference_in_load)
    throw Error(arguments.traces[0],
                *comparison.difference_in_load + ", so --fail-above cannot compare them",
                "Record both under the same load");
  if (comparison.base_has_steps != comparison.new_has_steps)
    throw Error(comparison.base_has_steps ? arguments.traces[0] : arguments.base,
                "has no complete step, unlike the other, so --fail-above cannot compare them",
                "Record both in the same way");
  if (!change)
    throw Error(comparison.time.base == 0 ? arguments.base : arguments.traces[0],
                "holds nothing that took time, so --fail-above cannot compare them",
                "Record it again");
  if (*change <= *arguments.fail_above) return status;
  say(fmt::format("the time has changed by {:+.2f}%, which is above {}%.", *change,
                  *arguments.fail_above));
  return kStrictFailed;
}

int run_export(const Arguments& arguments) {
  const std::vector<std::string> files = list_job_files(arguments.traces);
  const std::string& output = arguments.outputs[0];
  const auto write = [&](const Session& session) {
    return export_timeline(session, output, arguments.marks_path);
  };
  const Report report = ask(arguments, files, write, /*passes=*/2);
  const int status = conclude(arguments, report, /*has_shown_summary=*/false);
  if (!arguments.quiet)
    say(fmt::format("wrote {} to {}. Open it at ui.perfetto.dev.",
                    counted(std::ssize(report.inputs), "trace", "traces"), output));
  return status;
}

int run_index(const Arguments& arguments) {
  const std::string& output = arguments.outputs[0];
  const Report report = ask(arguments, files_to_index(arguments.traces, output),
                            [&](const Session& session) { return write_index(session, output); });
  const int status = conclude(arguments, report, /*has_shown_summary=*/false);
  if (!arguments.quiet)
    say(fmt::format("wrote an index of {} to {}. Every command takes it in place of a trace.",
                    counted(std::ssize(report.inputs), "trace", "traces"), output));
  return status;
}

int run_tables(const Arguments& arguments) {
  std::vector<const TableSchema*> schemas;
  for (const TableDefinition* table : all_tables()) schemas.push_back(&table->schema);
  schemas.insert(schemas.end(), std::begin(kDiffSchemas), std::end(kDiffSchemas));
  if (!arguments.table.empty()) {
    std::erase_if(schemas,
                  [&](const TableSchema* schema) { return schema->name != arguments.table; });
    if (schemas.empty()) table_named(arguments.table);  // It throws, with the nearest name.
  }
  if (arguments.format == "markdown")
    print(reference_markdown(schemas));
  else if (arguments.format == "text")
    print(reference_text(schemas, terminal_of(Stream::out).width.value_or(kDefaultWidth)));
  else
    print_table(reference_table(schemas), arguments);
  return kDone;
}

int run_link(const Arguments& arguments) {
  LinkResult result;
  run_with_threads(arguments.threads, [&] {
    result = link_to_chakra(arguments.execution_trace, arguments.traces[0], arguments.outputs[0]);
  });
  for (const std::string& line : result.summary)
    if (!arguments.quiet) print(printable(line) + "\n");
  for (const std::string& warning : result.warnings)
    if (arguments.strict || !arguments.quiet) say("warning: " + warning);
  return arguments.strict && !result.warnings.empty() ? kStrictFailed : kDone;
}

int run(const Arguments& arguments) {
  switch (arguments.command) {
    case Arguments::Command::report: return run_report(arguments);
    case Arguments::Command::table: return run_table(arguments);
    case Arguments::Command::sql: return run_sql(arguments);
    case Arguments::Command::view: return run_view(arguments);
    case Arguments::Command::tables: return run_tables(arguments);
    case Arguments::Command::diff: return run_diff(arguments);
    case Arguments::Command::merge: return run_export(arguments);
    case Arguments::Command::index: return run_index(arguments);
    case Arguments::Command::link: return run_link(arguments);
    case Arguments::Command::replay: return run_replay(arguments);
    case Arguments::Command::tracelens:
      run_with_threads(arguments.threads, [&] {
        for (const std::string& message : write_tracelens_report(arguments)) say(message);
      });
      return kDone;
    case Arguments::Command::print: break;
  }
  print(arguments.text);
  return kDone;
}

}  // namespace

int run_command_line(std::span<const std::string> words) {
  prepare_console();
  return_large_blocks_at_once();
  ignore_write_signals();
  const InterruptCleanup cleanup;  // Reading can make temporary files too.
  try {
    return run(parse_arguments(words));
  } catch (const UsageError& error) {
    say(error.what());
    return kBadUsage;
  } catch (const std::bad_alloc&) {
    say("out of memory. Ask for fewer tables, or record fewer steps.");
    return kUnusable;
  } catch (const std::exception& error) {
    say(error.what());
    return kUnusable;
  }
}

}  // namespace kinetrace
