#include "import/read_trace.h"

#include <algorithm>
#include <utility>

#include <fmt/core.h>
#include "base/threads.h"
#include "import/ascend/ascend_trace.h"
#include "import/database_formats.h"
#include "import/file_kind.h"
#include "import/file_names.h"
#include "import/kineto/kineto_importer.h"
#include "import/kineto/merged_job.h"
#include "import/kineto/rank_texts.h"
#include "import/ktrace/ktrace_importer.h"
#include "import/nsys/nsys_report.h"
#include "import/perfetto/perfetto_importer.h"
#include "import/rocm/rocprof_json.h"
#include "import/xplane/xplane_importer.h"
#include "trace/problems.h"
#include "trace/trace_builder.h"

namespace kinetrace {
namespace {

// An index holds finished traces, so file_loading.cpp maps it before it comes to importing.
void refuse_index(ImportSource source,
                  TraceSink& /*sink*/) {  // NOLINT(performance-unnecessary-value-param)
  throw Error(source.label,
              "it is an index, which cannot be memory-mapped if it is compressed or piped",
              "Give the path of the uncompressed file");
}

// The first that recognizes a file reads it. JSON has no magic bytes, so it takes what is left.
constexpr Format kFormats[] = {
    {"index", begins_like_an_index, refuse_index},
    {"ktrace", is_ktrace, import_ktrace},
    {"sqlite", is_database, import_database},
    {"nsys-rep", is_nsys_report, import_nsys_report},
    {"rocprofv3", is_rocprof_json, import_rocprof_json},
    {"xplane", is_xplane, import_xplane},
    {"perfetto", begins_like_protobuf, import_perfetto},
    {"json", [](std::string_view) { return true; }, import_kineto_json},
};

const Format& format_of(std::string_view head) {
  return *std::ranges::find_if(kFormats, [&](const Format& one) { return one.recognizes(head); });
}

class OpenTrace {
 public:
  OpenTrace(const std::string& path, const ReadOptions& options)
      : path_(path),
        options_(options),
        file_(path, options.first_byte),
        threads_((thread_count() + options.files_at_once - 1) / options.files_at_once),
        bytes_(
            std::make_unique<PeekedSource>(open_text_source(file_, {threads_}), kKindTestBytes)) {}

  std::string_view head() const { return bytes_->head(); }

  void import(TraceSink& sink) {
    const Format& format = format_of(head());
    format.import(source_with(std::move(bytes_)), sink);
  }

  // Needs RankTexts::recognizes(head()).
  void import_each_rank(const std::function<void(Trace)>& take) {
    RankTexts texts(*bytes_, head(), options_.limits.value_bytes);
    while (std::unique_ptr<TextSource> text = texts.next()) {
      TraceBuilder builder(file_.label());
      import_kineto_json(source_with(std::move(text)), builder);
      take(std::move(std::move(builder).finish(translate_ascend_trace)[0]));
    }
  }

 private:
  ImportSource source_with(std::unique_ptr<TextSource> bytes) {
    const bool is_plain_file = path_ != kStandardInput && file_.size() &&
                               !begins_compressed(head_of(path_, kJsonTestBytes));
    const auto report_progress = [this] {
      if (options_.on_progress)
        options_.on_progress(
            {file_.bytes_read(), file_.size(), std::exchange(is_first_chunk_, false)});
    };
    return {is_plain_file ? std::optional(path_) : std::nullopt,
            file_.label(),
            std::move(bytes),
            options_.limits,
            options_.chunk_bytes,
            std::min({2 * thread_count(), 4 * threads_, options_.most_parsers}),
            report_progress,
            options_.place_in_job};
  }

  const std::string& path_;
  const ReadOptions& options_;
  InputFile file_;
  size_t threads_;
  std::unique_ptr<PeekedSource> bytes_;
  bool is_first_chunk_ = true;
};

std::vector<Trace> traces_in(OpenTrace& file, const std::string& path) {
  TraceBuilder builder(input_label(path));
  file.import(builder);
  std::vector<Trace> traces = std::move(builder).finish(translate_ascend_trace);
  if (Trace& only = traces[0]; traces.size() == 1) {
    if (!only.run.rank) only.run.rank = rank_in_file_name(only.source);
    only.rank = only.run.rank.value_or(0);
    return traces;
  }
  std::stable_sort(traces.begin(), traces.end(), [](const Trace& a, const Trace& b) {
    return std::pair(a.run.rank.value_or(INT64_MAX), b.spans.size()) <
           std::pair(b.run.rank.value_or(INT64_MAX), a.spans.size());
  });
  for (Trace& trace : traces)
    trace.source += trace.run.rank          ? fmt::format(" (rank {})", trace.rank)
                    : trace.threads.empty() ? ""
                                            : " (process " + trace.threads[0].pid.text + ")";
  return traces;
}

}  // namespace

std::string_view format_name_of(std::string_view head) {
  return format_of(head.substr(0, kKindTestBytes)).name;
}

void import_trace(const std::string& path, TraceSink& sink, const ReadOptions& options) {
  OpenTrace(path, options).import(sink);
}

std::vector<Trace> read_traces(const std::string& path, const ReadOptions& options) {
  OpenTrace file(path, options);
  return traces_in(file, path);
}

void read_ranks(const std::string& path, const ReadOptions& options, const TakeRank& take) {
  const auto take_all_in = [&](Trace whole, bool has_others) {
    std::vector<Trace> ranks = split_merged_job(std::move(whole));
    for (Trace& rank : ranks) take(std::move(rank), has_others || ranks.size() > 1);
  };
  OpenTrace file(path, options);
  if (RankTexts::recognizes(file.head()))
    return file.import_each_rank([&](Trace rank) { take_all_in(std::move(rank), true); });
  std::vector<Trace> traces = traces_in(file, path);
  for (Trace& whole : traces) take_all_in(std::move(whole), traces.size() > 1);
}

Trace read_trace(const std::string& path, const ReadOptions& options) {
  std::vector<Trace> traces = read_traces(path, options);
  traces[0].health.add(problems::kOtherRanksLeftOut, {std::ssize(traces) - 1});
  return std::move(traces[0]);
}

}  // namespace kinetrace
