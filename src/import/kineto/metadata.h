#pragma once

#include <string_view>

#include "trace/trace_sink.h"

namespace kinetrace {

// The first key of a file that `kinetrace export` wrote.
constexpr std::string_view kExportKey = "kinetraceExport";

inline bool begins_like_exported_json(std::string_view head) {
  return head.starts_with("{\"") && head.substr(2).starts_with(kExportKey);
}

// The top-level key under which a recording, and its export, say what they lack.
constexpr std::string_view kLossesKey = "kinetrace";

// The top-level key that says which other profiler a trace comes from.
constexpr std::string_view kSourceKey = "kinetraceSource";

// The top-level keys that say what `run` does, so that an export says it too.
Metadata metadata_of(const RunInfo& run);

// The top-level key with the pthread id of each thread, by the operating system's id.
constexpr std::string_view kPthreadIdsKey = "pthread_ids";

// What the value of kLossesKey says.
Health read_losses(std::string_view json, bool is_flight_recording = false);

// What the top-level keys say about the run. Losses, and a base time that is no time, go to
// `health`.
RunInfo read_run_info(const Metadata& metadata, Health& health);

// Ends an import: gives the sink the keys, what they say, and the problems.
void finish_import(const Metadata& metadata, Health health, TraceSink& sink);

}  // namespace kinetrace
