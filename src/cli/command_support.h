#pragma once

#include <functional>
#include <string>
#include <vector>
#include "cli/arguments.h"
#include "output/text_sink.h"
#include "session/session.h"
#include "trace/table_stream.h"

namespace kinetrace {

constexpr int kDone = 0;
constexpr int kUnusable = 1;
constexpr int kBadUsage = 2;
constexpr int kStrictFailed = 3;
constexpr size_t kDefaultWidth = 80;

// On standard error.
void say(const std::string& message);

// On standard output.
void print(const std::string& text);
void print_with(const std::function<void(TextSink&)>& write);
void print_table(const Table& table, const Arguments& arguments);

// Puts a question to the files, with the options, the threads and the progress bar that the user
// asked for. `passes` is how often a job's files are read for it.
Report ask(const Arguments& arguments, const std::vector<std::string>& files,
           const std::function<Report(const Session&)>& question, size_t passes = 1,
           Session::Keep of_job = Session::Keep::nothing);

// For a single question, after which nothing needs the traces.
Report ask_once(const Arguments& arguments, const std::vector<std::string>& files,
                const TableList& tables, Needs also = Needs::nothing);

// Says the warnings unless the user has seen them or wants quiet, and gives the exit status.
int conclude(const Arguments& arguments, const Report& report, bool has_shown_summary);

// As write_outputs(). Ctrl-C leaves none of the files, or waits until all are in place.
void write_all_or_none(std::span<const std::string> outputs, const Report& report,
                       std::span<const TableStream> tables);

}  // namespace kinetrace
