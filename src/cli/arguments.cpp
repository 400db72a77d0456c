#include "cli/arguments.h"

#include <absl/strings/str_split.h>
#include <fmt/format.h>

#include <CLI/CLI.hpp>
#include <cmath>
#include <utility>

#include "base/error.h"
#include "base/text.h"
#include "base/version.h"
#include "cli/command_support.h"
#include "cli/completion.h"
#include "platform/system.h"
#include "report/terminal/terminal_text.h"

namespace kinetrace {
namespace {

constexpr const char* kFooter = R"(Examples:
  kinetrace report trace.json.gz              where the time went, what to fix
  kinetrace report trace.json.gz -o a.html    and a page to send around
  kinetrace report job/                       which rank holds the others up
  kinetrace table ops_summary trace.json.gz --format json

Exit status: 0 done; 1 unusable input or unwritable output; 2 bad usage;
3 --strict met a warning, or --fail-above was passed.)";

void add_common_flags(CLI::App& command, Arguments& arguments) {
  command
      .add_option("--threads", arguments.threads, "Use at most N threads (default: one per core)")
      ->check(CLI::Range(1, 1 << 20).description(""))
      ->type_name("N");
  command.add_flag("--strict", arguments.strict, "Exit with 3 if there is a warning");
  command.add_flag("-q,--quiet", arguments.quiet, "No progress or warnings; with -o, no summary");
}

void add_step_options(CLI::App& command, Request& request) {
  command.add_option("--steps", request.steps, "Only the steps from A up to but not including B")
      ->type_name("A:B");
  command
      .add_option("--step-annotation", request.step_annotation,
                  "The annotation around each step, if not ProfilerStep")
      ->type_name("NAME");
}

void add_rules_option(CLI::App& command, Request& request) {
  command
      .add_option("--rules", request.rules,
                  "Your own rules for categories and communication kernels, as JSON")
      ->type_name("FILE");
}

void add_analysis_options(CLI::App& command, Arguments& arguments) {
  add_step_options(command, arguments.request);
  command.add_flag("--no-collectives", arguments.request.no_collectives,
                   "Leave communication out of the op tables");
  command
      .add_option("--capture", arguments.request.capture,
                  "A trace of the CUDA graph capture, to tell the ops of replayed kernels")
      ->type_name("TRACE");
  command
      .add_option("--device-spec", arguments.request.device_spec,
                  "The GPU for the roofline, such as H100, or a JSON file of its peaks")
      ->type_name("NAME|FILE");
  command
      .add_option("--model", arguments.request.model,
                  "A Hugging Face config.json, for the shapes that a serving trace lacks")
      ->type_name("CONFIG");
  command
      .add_option("--parallel", arguments.request.parallel,
                  "How that model is split, such as tp=8,pp=2,ep=16")
      ->type_name("SIZES");
  command
      .add_option("--phase", arguments.request.phase,
                  "The serving steps to analyze: prefill, decode or mixed")
      ->type_name("PHASE");
  add_rules_option(command, arguments.request);
  add_common_flags(command, arguments);
}

void add_traces(CLI::App& command, Arguments& arguments) {
  command
      .add_option("TRACE", arguments.traces,
                  "A file of PyTorch, Nsight Systems, rocprofv3, rpd, XLA, Perfetto or Ascend "
                  "(plain, gzip or zstd), a folder of them, an index, or -")
      ->required()
      ->type_name("");
}

void add_trace_options(CLI::App& command, Arguments& arguments) {
  add_traces(command, arguments);
  command
      .add_option("--what-if", arguments.request.what_if,
                  "Predict the step time if NAME took FACTOR times as long. NAME is an op, kernel, "
                  "category, Python function, or host for all CPU time")
      ->allow_extra_args(false)
      ->type_name("NAME=FACTOR");
  add_analysis_options(command, arguments);
}

void add_view_options(CLI::App& command, Arguments& arguments) {
  command.add_option("--port", arguments.port, "The port on 127.0.0.1 (default: a free one)")
      ->check(CLI::Range(0, 65535).description(""))
      ->type_name("N");
  command.add_flag("--no-browser", arguments.no_browser, "Only print the URL");
  add_trace_options(command, arguments);
}

void add_one_output(CLI::App& command, Arguments& arguments, const char* description) {
  command.add_option("-o,--output", arguments.outputs, description)
      ->required()
      ->expected(1)
      ->allow_extra_args(false)
      ->type_name("OUT");
}

void add_link_options(CLI::App& command, Arguments& arguments) {
  command.add_option("ET", arguments.execution_trace, "The file of an ExecutionTraceObserver")
      ->required()
      ->type_name("");
  command.add_option("TRACE", arguments.traces, "The timeline or recording of the same run")
      ->required()
      ->expected(1)
      ->allow_extra_args(false)
      ->type_name("");
  add_one_output(command, arguments, "The Chakra file: NAME.et or NAME.et.gz");
  add_common_flags(command, arguments);
}

void add_export_options(CLI::App& command, Arguments& arguments) {
  add_traces(command, arguments);
  add_one_output(command, arguments, "NAME.json, NAME.json.gz, or NAME.pftrace for a large trace");
  command.add_flag("--critical-path", arguments.marks_path,
                   "Add a row that shows the critical path");
  add_step_options(command, arguments.request);
  add_rules_option(command, arguments.request);
  add_common_flags(command, arguments);
}

void add_index_options(CLI::App& command, Arguments& arguments) {
  add_traces(command, arguments);
  add_one_output(command, arguments, "The index: NAME.ktindex");
  add_common_flags(command, arguments);
}

void add_replay_options(CLI::App& command, Arguments& arguments) {
  add_traces(command, arguments);
  command.add_option("--op", arguments.replay_op, "The id in `events` of an op, or of its kernel")
      ->check([](const std::string& text) {
        return std::ranges::all_of(text, is_digit)
                   ? ""
                   : "it takes an id, which `kinetrace table events TRACE --where \"name = "
                     "'aten::mm'\"` shows";
      })
      ->required()
      ->type_name("ID");
  command.add_option("--rank", arguments.replay_rank, "In a job, the rank that the id is from")
      ->type_name("N");
  add_one_output(command, arguments, "The script: NAME.py");
  add_common_flags(command, arguments);
}

void add_tracelens_options(CLI::App& command, Arguments& arguments) {
  tracelens::Flags& flags = arguments.tracelens;
  command.add_option("--profile_json_path", arguments.traces, "The trace")
      ->required()
      ->expected(1)
      ->allow_extra_args(false)
      ->type_name("TRACE");
  command.add_option("--output_csvs_dir", arguments.csv_folder, "Write a CSV file per sheet")
      ->type_name("FOLDER");
  command
      .add_option("--output_xlsx_path", arguments.workbook,
                  "With neither output: TRACE_perf_report.xlsx")
      ->type_name("FILE");
  command.add_flag("--include_unlinked_kernels", flags.include_unlinked_kernels,
                   "Count kernels that have no launch call");
  command
      .add_option("--micro_idle_thresh_us", flags.micro_idle_thresh_us,
                  "Split idle time at gaps of this length")
      ->check(CLI::Range(0.0, 1e15).description(""))
      ->type_name("US");
  command.add_flag("--enable_kernel_summary", flags.enable_kernel_summary, "Add kernel_summary");
  command.add_flag("--short_kernel_study", flags.short_kernel_study,
                   "Add the sheets of short kernels");
  command.add_flag("--disable_coll_analysis", flags.disable_coll_analysis,
                   "Leave coll_analysis out");
  command
      .add_option("--device-spec,--gpu_arch_json_path", arguments.request.device_spec,
                  "Add roofline columns for this GPU, such as H100, or for a JSON file of peaks")
      ->type_name("NAME|FILE");
}

void add_format_option(CLI::App& command, std::string& format,
                       const std::vector<std::string>& formats) {
  command.add_option("--format", format, "The default is text")
      ->check(CLI::IsMember(formats))
      ->type_name("");
}

void add_selection_options(CLI::App& command, TableSelection& selection) {
  command.add_option("--where", selection.where, "Only the rows that meet this condition in SQL")
      ->type_name("CONDITION");
  command.add_option("--sort", selection.sort, "Columns between commas; NAME:desc for descending")
      ->type_name("COLUMNS");
  command.add_option("--columns", selection.columns, "Only these columns, between commas")
      ->type_name("COLUMNS");
  command.add_option("--limit", selection.limit, "Only the first N rows")
      ->check(CLI::Range(int64_t{0}, INT64_MAX).description(""))
      ->type_name("N");
}

void add_sql_options(CLI::App& command, Arguments& arguments) {
  command.add_option("QUERY", arguments.sql, "One SELECT, in SQLite's dialect")
      ->required()
      ->type_name("");
  add_format_option(command, arguments.format, {"text", "csv", "json"});
  add_trace_options(command, arguments);
}

void add_diff_options(CLI::App& command, Arguments& arguments) {
  command.add_option("BASE", arguments.base, "The trace or folder from before")
      ->required()
      ->type_name("");
  command.add_option("NEW", arguments.traces, "The one from after")
      ->required()
      ->expected(1)
      ->allow_extra_args(false)
      ->type_name("");
  add_format_option(command, arguments.format, {"text", "csv", "json", "markdown"});
  command.add_option("-o,--output", arguments.outputs, "A page or the tables, as for report")
      ->allow_extra_args(false)
      ->type_name("OUT");
  command
      .add_option("--fail-above", arguments.fail_above,
                  "Exit with 3 if a step has become this much slower")
      ->check(CLI::Range(-100.0, 1e9).description(""))
      ->type_name("PERCENT");
  add_analysis_options(command, arguments);
}

// The Python package's entry point serves it, and never comes here.
void add_mcp_command(CLI::App& app) {
  app.add_subcommand("mcp", "Serve coding agents over stdio (needs the Python package)")
      ->callback([] {
        throw UsageError(
            "'mcp' needs Python, which this program does not have. Run `pip install "
            "'kinetrace[mcp]'`, and then the `kinetrace mcp` that it installs.");
      });
}

void add_completion_command(CLI::App& app, Arguments& arguments) {
  CLI::App* command = app.add_subcommand("completion", "Print a script for tab completion");
  const CLI::Option* shell = command->add_option("SHELL", "The shell that will load it")
                                 ->required()
                                 ->check(CLI::IsMember({"bash", "zsh"}))
                                 ->type_name("");
  command->callback([&app, &arguments, shell] {
    arguments.text = completion_script(app, shell->results().front());
  });
}

std::vector<std::string> flags_of(const CLI::App& command) {
  std::vector<std::string> flags;
  for (const CLI::Option* option : command.get_options()) {
    for (const std::string& name : option->get_lnames()) flags.push_back("--" + name);
    for (const std::string& name : option->get_snames()) flags.push_back("-" + name);
  }
  return flags;
}

[[noreturn]] void refuse_flag(const CLI::App& app, const CLI::App& command,
                              const std::string& flag) {
  if (command.get_name() == "tracelens")
    throw UsageError(
        fmt::format("'tracelens' does not take '{}'.{} --help lists what it takes, and "
                    "docs/from-tracelens.md what replaces the rest.",
                    flag, suggestion(flag, flags_of(command))));
  std::string hint = suggestion(flag, flags_of(command));
  for (const CLI::App* other : app.get_subcommands({})) {
    if (std::ranges::count(flags_of(*other), flag) == 0) continue;
    hint = &command == &app ? " A command's flags go after it."
                            : fmt::format(" It belongs to '{}'.", other->get_name());
    break;
  }
  throw UsageError(fmt::format("'{}' has no flag '{}'.{}", command.get_name(), flag,
                               hint.empty() ? " --help lists the flags." : hint));
}

// CLI11 begins each description in one column, and never wraps it.
std::string wrapped_help(const std::string& help) {
  constexpr size_t kDescriptionColumn = 30;
  const size_t width = std::max<size_t>(terminal_of(Stream::out).width.value_or(kDefaultWidth),
                                        2 * kDescriptionColumn);
  std::string out;
  for (const std::string& line : std::vector<std::string>(absl::StrSplit(help, '\n'))) {
    if (display_width(line) <= width) {
      out += line + '\n';
      continue;
    }
    const size_t lead = line.starts_with(' ') ? kDescriptionColumn : 0;
    add_wrapped(out, line.substr(0, lead), line.substr(lead), width);
  }
  out.pop_back();
  return out;
}

bool looks_like_file(const std::string& word) {
  return word.find_first_of("./") != std::string::npos;
}

const CLI::App* command_named(const CLI::App& app, const std::string& word) {
  std::vector<std::string> names;
  for (const CLI::App* candidate : app.get_subcommands({})) {
    if (candidate->get_name() == word) return candidate;
    names.push_back(candidate->get_name());
  }
  const std::string hint =
      looks_like_file(word) ? " Did you mean 'report " + word + "'?" : suggestion(word, names);
  throw UsageError(fmt::format("unknown command '{}'.{}", word,
                               hint.empty() ? " --help lists the commands." : hint));
}

// CLI11 would report these too, but without the name that was probably meant.
void check_names(const CLI::App& app, std::span<const std::string> words) {
  const CLI::App* command = &app;
  bool is_value = false;
  for (const std::string& word : words) {
    if (word == "--") return;
    // These values may begin with a minus.
    if (std::exchange(is_value, word == "--sort" || word == "--where")) continue;
    if (word.starts_with("-- ") && command != &app) continue;  // A query's opening comment.
    if (word.size() > 1 && word[0] == '-' && !is_digit(word[1])) {
      const std::vector<std::string> flags = flags_of(*command);
      const std::string flag = word.substr(0, word.find('='));
      if (std::ranges::count(flags, word[1] == '-' ? flag : word.substr(0, 2)) > 0) continue;
      refuse_flag(app, *command, flag);
    }
    if (command == &app) command = command_named(app, word);
  }
  if (words.size() > 1 && words[0] == "table" && words[1][0] != '-' && looks_like_file(words[1]))
    throw UsageError("the table's name comes first, as in `kinetrace table ops_summary " +
                     words[1] + "`.");
}

}  // namespace

Arguments parse_arguments(std::span<const std::string> words) {
  Arguments arguments;
  CLI::App app("Tells where the time of a GPU run went, and what to fix first.", "kinetrace");
  app.allow_windows_style_options(false);  // Else a path that begins with / is a flag there.
  app.set_version_flag("--version", fmt::format("kinetrace {}", version()));
  app.require_subcommand(0, 1);
  const auto add_command = [&](Arguments::Command command, const char* name,
                               const char* description) {
    return app.add_subcommand(name, description)->callback([&arguments, command] {
      arguments.command = command;
    });
  };

  CLI::App* report = add_command(Arguments::Command::report, "report",
                                 "A one-screen summary, and the tables as files");
  report
      ->add_option("-o,--output", arguments.outputs,
                   "The full report: NAME.html, NAME.xlsx, NAME.json, or a folder of CSV")
      ->allow_extra_args(false)
      ->type_name("OUT");
  report
      ->add_option("--tables", arguments.table_names,
                   "Only these tables, between commas, in a workbook, JSON file or folder")
      ->delimiter(',')
      ->allow_extra_args(false)
      ->type_name("NAMES");
  report->add_flag("--all-tables", arguments.all_tables, "Include the tables with a row per event");
  add_format_option(*report, arguments.format, {"text", "markdown"});
  add_trace_options(*report, arguments);

  add_view_options(*add_command(Arguments::Command::view, "view",
                                "The report in a browser, with a timeline of every event"),
                   arguments);

  CLI::App* table = add_command(Arguments::Command::table, "table",
                                "One table, or a part of it, on standard output");
  table->add_option("NAME", arguments.table, "A table that `kinetrace tables` lists")
      ->required()
      ->type_name("");
  add_format_option(*table, arguments.format, {"text", "csv", "json"});
  add_selection_options(*table, arguments.selection);
  add_trace_options(*table, arguments);

  add_sql_options(*add_command(Arguments::Command::sql, "sql", "A query over all tables"),
                  arguments);

  CLI::App* tables =
      add_command(Arguments::Command::tables, "tables", "The tables, and what each column means");
  tables->add_option("NAME", arguments.table, "Only this table")->type_name("");
  add_format_option(*tables, arguments.format, {"text", "csv", "json", "markdown"});

  add_diff_options(*add_command(Arguments::Command::diff, "diff", "What changed between two runs"),
                   arguments);
  add_export_options(
      *add_command(Arguments::Command::merge, "export",
                   "One valid timeline for Perfetto: repaired, with ranks on one clock"),
      arguments);
  add_index_options(
      *add_command(Arguments::Command::index, "index",
                   "A file that every command opens at once, in place of a large trace"),
      arguments);
  add_link_options(*add_command(Arguments::Command::link, "link",
                                "Join an execution trace to its timeline, as Chakra protobuf"),
                   arguments);
  add_replay_options(*add_command(Arguments::Command::replay, "replay",
                                  "A PyTorch script that runs one op as recorded, and times it"),
                     arguments);
  add_tracelens_options(*add_command(Arguments::Command::tracelens, "tracelens",
                                     "TraceLens's report, with its flags, sheets and columns"),
                        arguments);
  add_mcp_command(app);
  add_completion_command(app, arguments);
  app.footer(kFooter);

  check_names(app, words);
  try {
    app.parse(std::vector<std::string>(words.rbegin(), words.rend()));
    if (std::isnan(arguments.fail_above.value_or(0)))
      throw UsageError("--fail-above needs a number, such as 5.");
    if (app.get_subcommands().empty())
      throw UsageError("a command is needed. Try `kinetrace report TRACE`, or --help.");
  } catch (const CLI::CallForVersion& request) {
    arguments.text = fmt::format("{}\n", request.what());
  } catch (const CLI::CallForHelp&) {
    arguments.text = wrapped_help(app.help());
  } catch (const CLI::ParseError& error) {
    throw UsageError(fmt::format("{}. See `kinetrace {} --help`.", error.what(), words.front()));
  }
  return arguments;
}

}  // namespace kinetrace
