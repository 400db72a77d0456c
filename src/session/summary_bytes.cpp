#include "session/summary_bytes.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/error.h"
#include "base/version.h"
#include "session/health_messages.h"
#include "session/registry.h"
#include "session/table_bytes.h"

namespace kinetrace {
namespace {

// Raise it with any change to the members below, or to what their values mean.
constexpr int64_t kSummaryFormat = 7;

struct SentTrace {
  TraceResults results;
  std::vector<SentProblem> health;
  std::vector<std::string> strings;
  std::vector<std::string> tables;  // Of the question's tables, those that a trace fills.
};

struct SentFile {
  std::vector<SentTrace> traces;
  LeftOut left_out;
};

}  // namespace

template <>
struct Members<SentFile> {
  static auto of(auto& v) { return std::tie(v.traces, v.left_out); }
};

template <>
struct Members<SentTrace> {
  static auto of(auto& v) { return std::tie(v.results, v.health, v.strings, v.tables); }
};

template <>
struct Members<TraceResults> {
  static auto of(auto& v) {
    return std::tie(v.input.file, v.input.rank, v.input.span_count, v.input.part, v.input.is_copy,
                    v.input.is_a_rank, v.input.format, v.input.is_flight_recording,
                    v.no_collectives, v.steps, v.devices, v.ops, v.host_ops, v.ops_by_step,
                    v.kernels_by_step, v.host_by_step, v.replayable, v.budget, v.advice, v.changes,
                    v.digest, v.utilization, v.last_state, v.shares);
  }
};

template <>
struct Members<StepResult> {
  static auto of(auto& v) {
    return std::tie(v.number, v.start, v.duration, v.elapsed, v.busy, v.device_time, v.kernel_count,
                    v.is_complete, v.is_in_averages, v.is_usable, v.source, v.phase, v.batch_size,
                    v.tokens, v.padded_tokens, v.kv_tokens, v.replayed_time);
  }
};

template <>
struct Members<Utilization> {
  static auto of(auto& v) {
    return std::tie(v.phase, v.mfu, v.hfu, v.bandwidth, v.modelled, v.mean_step, v.floor, v.note,
                    v.floor_has_cache);
  }
};

template <>
struct Members<StepGroup> {
  static auto of(auto& v) { return std::tie(v.phase, v.most_tokens, v.replays); }
};

template <>
struct Members<StepTotal> {
  static auto of(auto& v) { return std::tie(v.step, v.name, v.count, v.time); }
};

template <>
struct Members<DeviceResult> {
  static auto of(auto& v) {
    return std::tie(v.device, v.identity.index, v.identity.name, v.identity.memory_bytes, v.backend,
                    v.spec, v.kernel_count, v.device_time, v.busy, v.busy_in_steps);
  }
};

template <>
struct Members<BusyTime> {
  static auto of(auto& v) {
    return std::tie(v.compute, v.communication, v.copies, v.all_but_copies, v.busy, v.total);
  }
};

template <>
struct Members<OpTotal> {
  static auto of(auto& v) {
    return std::tie(v.name, v.category, v.is_synthetic, v.calls, v.kernel_count, v.device_time,
                    v.time_in_steps);
  }
};

template <>
struct Members<StepShares> {
  static auto of(auto& v) {
    return std::tie(v.ops, v.annotations, v.collectives, v.time_before_steps, v.time_after_steps);
  }
};

template <>
struct Members<StepShares::Share> {
  static auto of(auto& v) { return std::tie(v.name, v.category, v.is_without_op, v.calls, v.time); }
};

template <>
struct Members<StepShares::Annotation> {
  static auto of(auto& v) { return std::tie(v.name, v.calls, v.cpu_time, v.gpu_time); }
};

template <>
struct Members<StepShares::Collectives> {
  static auto of(auto& v) { return std::tie(v.kind, v.calls, v.device_time, v.time_in_steps); }
};

template <>
struct Members<HostOpTotal> {
  static auto of(auto& v) {
    return std::tie(v.name, v.calls, v.spans, v.total, v.self, v.category);
  }
};

template <>
struct Members<Replayable> {
  static auto of(auto& v) {
    return std::tie(v.graph, v.measured, v.step_kinds, v.judged, v.is_phase_asked_for);
  }
};

template <>
struct Members<StepGraph> {
  static auto of(auto& v) {
    return std::tie(v.measured, v.first_edge, v.edge_source, v.collectives, v.steps);
  }
};

template <>
struct Members<StepGraph::Collective> {
  static auto of(auto& v) { return std::tie(v.span, v.start, v.end); }
};

template <>
struct Members<StepGraph::StepBounds> {
  static auto of(auto& v) { return std::tie(v.number, v.counts, v.start, v.end); }
};

template <>
struct Members<Lags> {
  static auto of(auto& v) { return std::tie(v.times, v.least_step_time); }
};

template <>
struct Members<TraceBudget> {
  static auto of(auto& v) {
    return std::tie(v.causes, v.collectives, v.unusual_steps, v.kernel_count, v.replayed_kernels,
                    v.has_cpu_events, v.queued_before, v.unjudged_step_time, v.expert_times);
  }
};

template <>
struct Members<TraceBudget::CauseTime> {
  static auto of(auto& v) { return std::tie(v.cause, v.typical, v.unusual, v.largest); }
};

template <>
struct Members<TraceBudget::ExposedCollective> {
  static auto of(auto& v) { return std::tie(v.span, v.typical, v.unusual); }
};

template <>
struct Members<TraceBudget::UnusualStep> {
  static auto of(auto& v) { return std::tie(v.step, v.cause, v.difference, v.largest); }
};

template <>
struct Members<TraceAdvice> {
  static auto of(auto& v) { return std::tie(v.findings, v.variants, v.checks_not_run); }
};

template <>
struct Members<TraceAdvice::Variant> {
  static auto of(auto& v) { return std::tie(v.fixes, v.estimate, v.lags); }
};

template <>
struct Members<Finding> {
  static auto of(auto& v) {
    return std::tie(v.code, v.title, v.evidence, v.advice, v.events, v.source, v.cause_time,
                    v.is_hidden);
  }
};

template <>
struct Members<ChangedLags> {
  static auto of(auto& v) { return std::tie(v.of, v.change, v.lags); }
};

template <>
struct Members<RankDigest> {
  static auto of(auto& v) {
    return std::tie(v.rank, v.windows, v.calls, v.segments, v.contributions, v.activity);
  }
};

template <>
struct Members<LastState> {
  static auto of(auto& v) {
    return std::tie(v.is_open, v.end, v.last_progress, v.first_step, v.open_step, v.open_step_start,
                    v.step_times, v.op, v.annotation, v.frame, v.function, v.last_op, v.groups,
                    v.calls);
  }
};

template <>
struct Members<ProcessGroup> {
  static auto of(auto& v) { return std::tie(v.name, v.ranks); }
};

template <>
struct Members<IssuedCall> {
  static auto of(auto& v) {
    return std::tie(v.name, v.kind, v.start, v.end, v.thread, v.group, v.sequence, v.step,
                    v.position, v.elements, v.is_on_host, v.is_open, v.has_kernel);
  }
};

template <>
struct Members<Window> {
  static auto of(auto& v) {
    return std::tie(v.is_empty, v.first, v.last, v.world_size, v.process, v.host, v.is_cut, v.steps,
                    v.step_time, v.has_named_steps, v.last_segment);
  }
};

template <>
struct Members<CollectiveCall> {
  static auto of(auto& v) {
    return std::tie(v.start, v.end, v.span, v.overlap, v.step, v.sequence, v.bytes, v.group_size,
                    v.group, v.name, v.function, v.queue, v.path_before, v.kind, v.is_on_host,
                    v.runs_as_send_receive, v.has_own_share_as_bytes, v.parallelism,
                    v.place_in_group, v.is_batch);
  }
};

template <>
struct Members<PathSegment> {
  static auto of(auto& v) {
    return std::tie(v.from, v.window, v.node, v.from_node, v.previous_segment, v.previous_call,
                    v.first_contribution, v.contribution_count);
  }
};

template <>
struct Members<PathContribution> {
  static auto of(auto& v) { return std::tie(v.name, v.bound_by, v.time); }
};

namespace {

bool have_same_columns(const TableSchema& ours, const TableSchema& theirs) {
  const auto name_and_type = [](const ColumnSpec& column) {
    return std::pair(column.name, column.type);
  };
  return ours.name == theirs.name &&
         std::ranges::equal(ours.columns, theirs.columns, {}, name_and_type, name_and_type);
}

TraceSummary received_trace(SentTrace sent, const TableList& definitions) {
  TraceSummary trace{std::move(sent.results), {}, {}};
  trace.results.input.health = received_health(sent.health);
  for (const std::string& text : sent.strings) trace.strings.intern(text);
  auto bytes = sent.tables.begin();
  for (const TableDefinition* definition : definitions) {
    Table& table = trace.tables.emplace_back(definition->schema);
    if (definition->fill == nullptr) continue;
    if (bytes == sent.tables.end()) throw BadMessage();
    const std::shared_ptr<const Table> theirs = table_from_bytes(*bytes++);
    if (!have_same_columns(table.schema(), theirs->schema())) throw BadMessage();
    for (size_t column = 0; column < table.columns().size(); ++column)
      table.cells_to_fill(column).append(theirs->columns()[column], 0, theirs->row_count());
  }
  return trace;
}

}  // namespace

Question question_for_workers() {
  TableList tables;
  for (const TableDefinition* table : all_tables())
    if (!table->schema.has_row_per_event || table->fill == nullptr) tables.push_back(table);
  return Question(tables, Needs::everything);
}

std::string summary_to_bytes(FileSummary summary) {
  const TableList definitions = question_for_workers().tables;
  SentFile file{{}, summary.left_out};
  for (TraceSummary& trace : summary.traces) {
    SentTrace& sent = file.traces.emplace_back();
    sent.health = sent_problems(trace.results.input.health);
    sent.results = std::move(trace.results);
    for (const std::string_view text : trace.strings.strings()) sent.strings.emplace_back(text);
    for (size_t index = 0; index < definitions.size(); ++index)
      if (definitions[index]->fill != nullptr)
        sent.tables.push_back(table_to_bytes(trace.tables[index]));
  }
  return seal(kSummaryFormat, encode_message(file));
}

FileSummary summary_from_bytes(std::string_view bytes) try {
  const Envelope envelope = unseal(bytes);
  if (envelope.format != kSummaryFormat || envelope.kinetrace_version != version())
    throw Error(
        "a worker",
        fmt::format("it runs kinetrace {} with summary format {}, and this process {} with {}",
                    envelope.kinetrace_version, envelope.format, version(), kSummaryFormat),
        "Install the same version on all machines");
  auto file = decode_message<SentFile>(envelope.body);
  FileSummary summary{{}, file.left_out};
  const TableList definitions = question_for_workers().tables;
  for (SentTrace& trace : file.traces)
    summary.traces.push_back(received_trace(std::move(trace), definitions));
  return summary;
} catch (const BadMessage&) {
  throw Error("a worker", "its summary is damaged, or from another build of kinetrace",
              "Install the same version on all machines");
}

}  // namespace kinetrace
