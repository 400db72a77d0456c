#include "support/read_everything.h"

#include <simdjson.h>

#include <numeric>
#include <stdexcept>

#include "base/error.h"
#include "base/text.h"
#include "base/threads.h"
#include "export/chakra/chakra_file.h"
#include "platform/system.h"
#include "record/recording_chunk.h"
#include "report/report_plan.h"
#include "report/tables/json.h"
#include "report/terminal/summary.h"
#include "session/registry.h"
#include "session/session.h"
#include "support/temp_file.h"

namespace kinetrace::test {
namespace {

Nanos sum_of(const Cells& cells) {
  return std::accumulate(cells.words().begin(), cells.words().end(), Nanos{0});
}

void check_totals(const Report& report) {
  const Nanos total = sum_of(report.table("device_events")["duration_ns"]);
  for (const char* name : {"ops_summary", "ops_summary_by_category", "ops_unique_args",
                           "unified_perf", "unified_perf_summary", "kernel_summary", "devices"})
    if (sum_of(report.table(name)["device_time_ns"]) != total)
      throw std::logic_error(std::string(name) + " does not add up");
}

// simdjson is the judge, except of numbers too large for it, which args may hold.
void check_json(const std::string& text) {
  simdjson::dom::parser parser;
  const simdjson::error_code error = parser.parse(text).error();
  if (error != simdjson::SUCCESS && error != simdjson::NUMBER_ERROR)
    throw std::logic_error(std::string("the report is not JSON: ") +
                           simdjson::error_message(error));
}

// Changed bytes would else never get past a recording's checksums.
std::string with_sound_checksums(std::string_view bytes) {
  using namespace recording;
  std::string sound;
  while (bytes.starts_with(kMagic) && bytes.size() >= kChunkHeadBytes) {
    const auto kind = static_cast<ChunkKind>(static_cast<uint8_t>(bytes[kMagic.size() + 2]));
    bytes.remove_prefix(kChunkHeadBytes);
    const std::string_view payload = bytes.substr(0, bytes.find(kMagic.substr(0, 3)));
    append_chunk(sound, kind, payload);
    bytes.remove_prefix(payload.size());
  }
  return sound.append(bytes);
}

// The input as an execution trace, with itself as the timeline where it is one.
void check_link(const std::string& path) try {
  // Compressed input could unpack to far more than a test should hold.
  if (head_of(path, 1).find_first_of("{\x89") != 0) return;
  const ExecutionTrace et = read_execution_trace(path);
  const Analysis timeline(head_of(path, 1) == "{" ? Trace() : read_trace(path), {});
  const NodeJoin join = timeline.trace().spans.size() > 0
                            ? join_nodes(et, timeline.linked())
                            : NodeJoin{std::vector(et.nodes.size(), kNoEvent)};
  TextSink unread([](std::string_view) {});
  write_chakra(build_chakra_graph(et, timeline, join), et, timeline.trace(), unread);
} catch (const Error&) {
  return;
}

}  // namespace

std::string report_of_everything(const std::string& path, const ReadOptions& options,
                                 size_t threads) {
  Report report;
  try {
    run_with_threads(threads, [&] {
      report = Session({path}, {.load = {options}}).report(Question(all_tables()).tables);
    });
  } catch (const Error&) {
    return "";
  }
  check_totals(report);
  report.inputs[0].file.clear();
  std::string text;
  TextSink sink([&](std::string_view piece) { text += piece; });
  write_json(report, streams_of(report.tables), sink);
  sink.flush();
  check_json(text);
  return text + summary_text(*report.job, 80, true);
}

void check_any_input(std::string_view bytes) {
  const TempFile file(with_sound_checksums(bytes));
  check_link(file.path());
  // Compressed input could unpack to far more than a test should hold.
  constexpr ReadLimits kLimits{
      .value_bytes = size_t{1} << 20, .events = 20'000, .unpacked_bytes = 1 << 20};
  const std::string whole = report_of_everything(file.path(), {.limits = kLimits});
  const size_t chunk_bytes = 16 + bytes.size() % 211;
  if (report_of_everything(file.path(), {.chunk_bytes = chunk_bytes, .limits = kLimits}) != whole)
    throw std::logic_error("the result depends on the chunk size");
}

}  // namespace kinetrace::test
