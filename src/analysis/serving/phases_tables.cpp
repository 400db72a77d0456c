#include "analysis/distributed/job.h"
#include "analysis/serving/phases.h"
#include "analysis/table_definition.h"

namespace kinetrace {
namespace {

constexpr ColumnSpec kPhasesColumns[] = {
    kRankColumn,
    kPhaseColumn,
    {"steps", ColumnType::quantity, "The number of complete steps in the phase, of all sizes."},
    {"median_step_ns", ColumnType::quantity, "The median step time (`steps.elapsed_ns`)."},
    {"p99_step_ns", ColumnType::quantity,
     "The 99th percentile of the step time; with fewer than 100 steps, the longest."},
    {"tokens_per_s", ColumnType::real,
     "The tokens of the phase's steps divided by their time. Ranks that split a model all count "
     "the same tokens."},
    {"time_per_output_token_ns", ColumnType::quantity,
     "The time that a decoding request waits for its next token, which is the mean step time. Null "
     "in prefill. With speculative decoding a step can produce several tokens."},
    {"gpu_busy_percent", ColumnType::real, "The share of the steps' time in which a kernel runs."},
    {"graph_percent", ColumnType::real,
     "The share of the steps' GPU time that is replayed from graphs."},
    {"median_batch_size", ColumnType::quantity, "The median number of requests per step."},
    {"median_tokens", ColumnType::quantity, "The median number of tokens per step."},
    {"time_ns", ColumnType::quantity, "The total time of the phase's steps."},
};

constexpr ColumnSpec kEfficiencyColumns[] = {
    kRankColumn,
    kPhaseColumn,
    {"mfu_percent", ColumnType::real,
     "Model FLOPs utilization: the time that the GEMMs, convolutions and attention would take at "
     "the dense peak for their dtype, as a share of the steps' time. Recomputation is left out. "
     "Null if the FLOP count or the peak is unknown for most of their time."},
    {"bandwidth_percent", ColumnType::real,
     "The estimated bytes moved per second of step time, as a share of the peak memory bandwidth. "
     "Null if the bytes are unknown for most of the compute time."},
    {"modelled_percent", ColumnType::real,
     "The share of the compute kernels' time for which FLOP and byte counts are known."},
    {"hfu_percent", ColumnType::real,
     "Hardware FLOPs utilization: `mfu_percent` with recomputation included."},
    {"mean_step_ns", ColumnType::quantity,
     "The mean time of the phase's complete steps, without warm-up steps."},
    {"floor_ns", ColumnType::quantity,
     "In decode, the lower bound on the step time: how long it takes to read the weights and the "
     "KV cache once at full bandwidth."},
    {"note", ColumnType::text, "Why a figure of this row is null or too low."},
};

void fill_phases(const Job& job, Table& table) {
  for (const TraceResults& trace : job.traces)
    for (const PhaseSummary& one : summarize_phases(trace.steps))
      table.add_row(trace.input.rank, phase_name(one.phase), one.steps, one.median, one.p99,
                    one.tokens_per_s, one.time_per_output_token, one.busy_percent,
                    one.graph_percent, one.batch_size, one.tokens, one.total);
}

void fill_efficiency(const Job& job, Table& table) {
  for (const TraceResults& trace : job.traces)
    for (const Utilization& one : trace.utilization)
      table.add_row(trace.input.rank, phase_name(one.phase), one.mfu, one.bandwidth, one.modelled,
                    one.hfu, one.mean_step, one.floor, one.note);
}

}  // namespace

extern const TableDefinition kPhasesTable{
    {"phases",
     "Step times and throughput by serving phase. Outside serving, one row covers all steps.",
     kPhasesColumns},
    nullptr,
    fill_phases,
    Needs::steps};

extern const TableDefinition kEfficiencyTable{
    {"efficiency", "How much of the GPU's peak compute and memory bandwidth each phase uses.",
     kEfficiencyColumns},
    nullptr,
    fill_efficiency,
    Needs::op_totals};

}  // namespace kinetrace
