#include "cli/tracelens_command.h"

#include <fmt/core.h>

#include "analysis/events/diagnose.h"
#include "base/error.h"
#include "base/text.h"
#include "cli/command_support.h"
#include "import/read_trace.h"
#include "platform/folders.h"
#include "platform/system.h"
#include "report/report_files.h"
#include "trace/problems.h"

namespace kinetrace {
namespace {

std::vector<std::string> outputs_of(const Arguments& arguments) {
  std::vector<std::string> outputs;
  if (!arguments.csv_folder.empty()) outputs.push_back(arguments.csv_folder + "/");
  if (!arguments.workbook.empty()) {
    if (!to_lower(arguments.workbook).ends_with(".xlsx"))
      throw UsageError("--output_xlsx_path needs a name that ends in .xlsx.");
    outputs.push_back(arguments.workbook);
  }
  const std::string& trace = arguments.traces[0];
  const size_t ending = trace.rfind(".json");
  const bool is_in_name =
      ending != std::string::npos && trace.find_first_of("/\\", ending) == std::string::npos;
  if (outputs.empty())
    outputs.push_back((is_in_name ? trace.substr(0, ending) : trace) + "_perf_report.xlsx");
  return outputs;
}

}  // namespace

std::vector<std::string> write_tracelens_report(const Arguments& arguments) {
  const std::vector<std::string> outputs = outputs_of(arguments);
  std::vector<std::string> inputs = arguments.request.files();
  inputs.push_back(arguments.traces[0]);
  check_outputs(outputs, inputs, {});
  SessionOptions options = options_for(arguments.request);
  options.analysis.no_collectives = true;
  const Analysis analysis(load_trace(arguments.traces[0], options.load), options.analysis);
  if (analysis.linked().kernels.empty())
    throw Error(input_label(arguments.traces[0]), "holds no kernels, which these sheets are about",
                "`kinetrace report` shows the time on the CPU");

  tracelens::Sheets sheets;
  const Occurrences unlinked = tracelens::project(analysis, arguments.tracelens, sheets);
  const std::vector<TableStream>& tables = sheets.tables();
  std::vector<const TableSchema*> schemas;
  schemas.reserve(tables.size());
  for (const TableStream& table : tables) schemas.push_back(table.schema);
  check_outputs(outputs, inputs, schemas);
  write_all_or_none(outputs, Report(), tables);

  std::vector<std::string> messages;
  for (const HealthEntry& entry : health_of(analysis).sorted()) {
    if (entry.problem == &problems::kCollectivesLeftOut)
      messages.push_back(
          fmt::format("note: as in TraceLens, the op sheets leave out {} ({}).",
                      counted(entry.found.count, "communication kernel", "communication kernels"),
                      readable_time(entry.found.device_time.value_or(0))));
    else if (entry.problem->severity == Severity::warning && entry.problem != &problems::kNoLaunch)
      messages.push_back("warning: " + entry.message());
  }
  if (unlinked.count > 0)
    messages.push_back(fmt::format(
        "warning: as in TraceLens, the timeline and the op sheets leave out {} with no launch call "
        "({}). --include_unlinked_kernels keeps them.",
        counted(unlinked.count, "event", "events"),
        readable_time(unlinked.device_time.value_or(0))));
  std::error_code ignored;
  for (const std::filesystem::path& file : paths_in(arguments.csv_folder, ignored))
    if (file.extension() == ".csv" &&
        std::ranges::count(schemas, file.stem().string(), &TableSchema::name) == 0)
      messages.push_back("note: " + file.string() + " is not from this report.");
  for (const std::string& output : outputs)
    messages.push_back(fmt::format("wrote {} sheets to {}", tables.size(), output));
  return messages;
}

}  // namespace kinetrace
