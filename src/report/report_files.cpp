#include "report/report_files.h"

#include <filesystem>
#include <list>

#include "base/error.h"
#include "base/text.h"
#include "base/threads.h"
#include "output/output_guard.h"
#include "platform/staging_folder.h"
#include "platform/system.h"
#include "report/html/page.h"
#include "report/tables/csv.h"
#include "report/tables/json.h"
#include "report/tables/workbook.h"

namespace kinetrace {
namespace {

namespace fs = std::filesystem;

std::string csv_name(const TableSchema& table) { return std::string(table.name) + ".csv"; }

// The output's own folder if it exists, or else the nearest above it that does.
fs::path existing_folder_for(const std::string& output) {
  const fs::path target = resolved_output(output);
  fs::path folder = is_folder_output(output) ? target : target.parent_path();
  std::error_code ignored;
  while (!fs::exists(folder, ignored) && folder.has_relative_path()) folder = folder.parent_path();
  return folder;
}

// The files of one output, until all outputs are written.
class StagedOutput {
 public:
  explicit StagedOutput(const std::string& output)
      : label_(output),
        target_(resolved_output(output)),
        staging_(existing_folder_for(output), output) {}

  void write(const Report& report, std::span<const TableStream> tables) {
    if (is_workbook_output(label_)) {
      const bool has_summary = report.job || report.comparison;
      write_workbook(has_summary ? summary_lines(report, tables) : std::vector<SummaryLine>(),
                     tables, stage(target_), label_);
      return;
    }
    if (!is_folder_output(label_)) {
      write_file(stage(target_), [&](TextSink& sink) {
        is_page_output(label_) ? write_page(report, sink) : write_json(report, tables, sink);
      });
      return;
    }
    std::vector<fs::path> staged;
    staged.reserve(tables.size());
    for (const TableStream& table : tables)
      staged.push_back(stage(target_ / csv_name(*table.schema)));
    for_each_in_parallel(staged.size(), [&](size_t at) {
      write_file(staged[at], [&](TextSink& sink) { write_csv(tables[at], sink); });
    });
  }

  // A folder that does not exist yet appears in one step, with all its files.
  void put_in_place() const {
    for (fs::path path : files_) {
      std::error_code code;
      if (!fs::exists(staging_.path_of(path), code)) continue;
      while (!fs::exists(path.parent_path(), code) && path.has_relative_path())
        path = path.parent_path();
      fs::rename(staging_.path_of(path), path, code);
      if (code) throw_write_error(label_, code);
    }
  }

 private:
  fs::path stage(const fs::path& path) { return staging_.prepare(files_.emplace_back(path)); }

  template <class Write>
  void write_file(const fs::path& staged, Write write) const {
    OutputFile file(staged, label_);
    TextSink sink([&](std::string_view text) { file.write(text); });
    write(sink);
    sink.flush();
    file.close();
  }

  std::string label_;
  fs::path target_;
  StagingFolder staging_;
  std::vector<fs::path> files_;
};

}  // namespace

bool is_folder_output(const std::string& output) {
  return !ends_with_any(to_lower(output), {".html", ".json", ".xlsx"});
}

bool is_page_output(const std::string& output) { return to_lower(output).ends_with(".html"); }

bool is_workbook_output(const std::string& output) { return to_lower(output).ends_with(".xlsx"); }

void check_outputs(std::span<const std::string> outputs, std::span<const std::string> inputs,
                   std::span<const TableSchema* const> tables) {
  for (const std::string& output : outputs) {
    const std::string lower = to_lower(output);
    if (output.empty() || output == "-")
      throw UsageError("-o needs a file or folder. For standard output, use `kinetrace table`.");
    if (lower.ends_with(".xls") || lower.ends_with(".htm"))
      throw UsageError(output + ": that would be a folder. Name a .xlsx or .html file.");
    std::error_code ignored;
    if (!is_folder_output(output)) {
      check_replaceable(output, inputs);
      check_has_folder(output);
      continue;
    }
    if (fs::exists(output, ignored) && !fs::is_directory(output, ignored))
      throw Error(output,
                  "is a file, but a name that ends in none of .html, .json and .xlsx means a "
                  "folder of CSV files",
                  "Choose another name for -o");
    for (const TableSchema* table : tables)
      check_replaceable(fs::path(output) / csv_name(*table), inputs);
  }
}

void write_outputs(std::span<const std::string> outputs, const Report& report,
                   std::span<const TableStream> tables,
                   const std::function<void()>& before_put_in_place) {
  std::list<StagedOutput> staged;
  for (const std::string& output : outputs) staged.emplace_back(output).write(report, tables);
  before_put_in_place();
  for (const StagedOutput& output : staged) output.put_in_place();
}

}  // namespace kinetrace
