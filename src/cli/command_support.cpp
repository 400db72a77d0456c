#include "cli/command_support.h"

#include <cstdio>
#include <set>
#include "analysis/distributed/job_predictions.h"
#include "base/threads.h"
#include "cli/progress_bar.h"
#include "platform/system.h"
#include "platform/unfinished_files.h"
#include "report/report_files.h"
#include "report/tables/csv.h"
#include "report/tables/json.h"
#include "report/terminal/screen.h"
#include "report/terminal/terminal_text.h"
#include "report/terminal/text_table.h"
#include "trace/problems.h"

namespace kinetrace {
namespace {

// Those of --what-if that no rank has anything for.
std::set<std::string> unmatched_changes(const Report& report) {
  if (!report.job) return {};
  std::set<std::string> unmatched;
  if (report.job->traces[0].changes.empty()) return unmatched;
  for (const Prediction& one : report.job->shared<JobPredictions>().of_job)
    if (one.of == ChangedLags::Of::one_change && !one.predicted) unmatched.insert(one.change);
  return unmatched;
}

}  // namespace

// Only a terminal gets it wrapped, so that in a log each message stays one line.
void say(const std::string& message) {
  const Terminal terminal = terminal_of(Stream::error);
  const std::string text = "kinetrace: " + printable(message);
  Screen screen(terminal.width.value_or(kDefaultWidth), /*has_color=*/false);
  if (terminal.is_interactive) screen.add_paragraph({}, text);
  std::fputs((terminal.is_interactive ? screen.text() : text + '\n').c_str(), stderr);
}

void write_all_or_none(std::span<const std::string> outputs, const Report& report,
                       std::span<const TableStream> tables) {
  const InterruptCleanup cleanup;
  write_outputs(outputs, report, tables, InterruptCleanup::hold_signals);
}

// A reader that leaves early has what it wanted, and the exit status still tells about the trace.
void print_with(const std::function<void(TextSink&)>& write) {
  try {
    OutputFile out;
    TextSink sink([&](std::string_view text) { out.write(text); });
    write(sink);
    sink.flush();
  } catch (const PipeClosed&) {
    return;
  }
}

void print(const std::string& text) {
  print_with([&](TextSink& sink) { sink.text() = text; });
}

void print_table(const Table& table, const Arguments& arguments) {
  const std::string& format = arguments.format;
  bool has_short_names = false;
  const Terminal terminal = terminal_of(Stream::out);
  print_with([&](TextSink& sink) {
    if (format == "json")
      write_json(table, sink);
    else if (format == "csv")
      write_csv(table, sink, terminal.is_interactive);
    else
      has_short_names = write_text(table, terminal.width, sink);
  });
  if (has_short_names && !arguments.quiet)
    say("note: kernel names are shortened; --format csv has them whole.");
}

Report ask(const Arguments& arguments, const std::vector<std::string>& files,
           const std::function<Report(const Session&)>& question, size_t passes,
           Session::Keep of_job) {
  const Terminal terminal = terminal_of(Stream::error);
  const bool is_job = files.size() > 1;
  ProgressBar progress(is_job ? passes * files.size() : 1, terminal.width.value_or(kDefaultWidth));
  Report report;
  run_with_threads(arguments.threads, [&] {
    SessionOptions options = options_for(arguments.request);
    if (terminal.is_interactive && !arguments.quiet)
      options.load.read.on_progress = [&](const ReadProgress& read) { progress.update(read); };
    report = question(Session(files, options, is_job ? of_job : Session::Keep::traces));
  });
  return report;
}

Report ask_once(const Arguments& arguments, const std::vector<std::string>& files,
                const TableList& tables, Needs also) {
  return ask(arguments, files, [&](const Session& session) {
    return Session(files, session.options(), Session::Keep::nothing).report(tables, also);
  });
}

int conclude(const Arguments& arguments, const Report& report, bool has_shown_summary) {
  const bool says_warnings = arguments.strict || !(arguments.quiet || has_shown_summary);
  bool has_warning = false;
  for (const auto& [prefix, entry] : report.health_notes()) {
    const bool is_warning = entry.problem->severity == Severity::warning;
    has_warning |= is_warning;
    if (is_warning && says_warnings) say("warning: " + prefix + entry.message());
    if (entry.problem == &problems::kCollectivesLeftOut && !arguments.quiet && !has_shown_summary)
      say("note: " + prefix + entry.headline() + ".");
  }
  for (const std::string& change : unmatched_changes(report)) {
    has_warning = true;
    if (arguments.strict || !arguments.quiet)
      say("warning: --what-if " + change +
          " names nothing in the trace. Name `host` for all CPU time, a Python function, or an op, "
          "category or kernel as the op tables spell it, such as GEMM or aten::mm. A rank must be "
          "one that the table `ranks` has.");
  }
  return arguments.strict && has_warning ? kStrictFailed : kDone;
}

}  // namespace kinetrace
