#include "export/index/write_index.h"

#include <filesystem>

#include "base/text.h"
#include "output/output_guard.h"
#include "output/whole_file.h"
#include "platform/unfinished_files.h"
#include "session/index/index_part.h"
#include "session/job_files.h"
#include "session/report_builder.h"
#include "session/summary_bytes.h"

namespace kinetrace {
namespace {

namespace fs = std::filesystem;

// The name of a trace in the index that is none of `files`.
std::optional<std::string> trace_only_in(const IndexPath& index,
                                         const std::vector<std::string>& files) try {
  for (MappedPart& part : map_parts(index))
    for (const Trace& trace : IndexPart(index.file, std::move(part)).traces())
      if (std::ranges::none_of(files, [&](const fs::path& file) {
            return contains(trace.source, file.filename().string());
          }))
        return trace.source;
  return std::nullopt;
} catch (const Error&) {
  return std::nullopt;  // Nothing can be had from a damaged one.
}

}  // namespace

std::vector<std::string> files_to_index(const std::vector<std::string>& traces,
                                        const std::string& output) {
  std::vector<std::string> files = list_job_files(traces);
  const std::optional<IndexPath> earlier = IndexPath::of(output);
  if (!earlier) check_replaceable(output, files);
  if (output.empty() || output == "-" || ends_with_any(output, {".gz", ".zst", "/"}))
    throw UsageError(
        "an index must be one uncompressed file, so that it can be memory-mapped. Name it like -o "
        "run.ktindex.");
  std::error_code ignored;
  if (!earlier && fs::exists(output, ignored) && !fs::is_empty(output, ignored))
    throw Error(output, "is not an index, and the output would replace it",
                "Choose another name for the output, or remove the file first");
  check_has_folder(output);
  const size_t times_among_inputs = std::erase_if(files, [&](const std::string& file) {
    const std::optional<IndexPath> index = IndexPath::of(file);
    return index && is_same_file(index->file, output);
  });
  if (files.empty())
    throw Error(output, "is the input, and the output would replace it",
                "Choose another name for the output");
  // It lies in the job's folder, where it may have taken the place of some traces.
  if (const auto lost =
          earlier && times_among_inputs > 0 ? trace_only_in(*earlier, files) : std::nullopt)
    throw Error(
        output,
        "holds " + *lost + ", which is not among the inputs, and the output would replace it",
        "Choose another name for the output, or remove the file first");
  return files;
}

Report write_index(const Session& session, const std::string& output) {
  const InterruptCleanup cleanup;
  WholeFile index(output);
  uint64_t size = 0;
  const auto write = [&](std::string_view bytes) {
    index.write(bytes);
    size += bytes.size();
  };
  write(index_head());
  std::vector<IndexEntry> entries;
  ReportBuilder builder(Question(TableList{}));
  session.for_each_file([&](size_t position, const AnalyzedFile& file) {
    return [&, position, file,
            summary = summary_to_bytes(summarize(file, question_for_workers(), /*is_job=*/true))] {
      const uint64_t offset = size;
      entries.emplace_back(IndexPart::write(file, summary, write)).offset = offset;
      builder.add(position, summary_from_bytes(summary));
    };
  });
  Report report = std::move(builder).finish();
  write(index_directory(entries, size));
  index.put_in_place();
  return report;
}

}  // namespace kinetrace
