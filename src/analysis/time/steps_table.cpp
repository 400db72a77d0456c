#include "analysis/distributed/job.h"
#include "analysis/table_definition.h"

namespace kinetrace {
namespace {

constexpr ColumnSpec kStepColumn{
    "step", ColumnType::integer,
    "The N of `ProfilerStep#N`, or a count from 0. Null where the whole trace counts as one step."};

constexpr ColumnSpec kStepsColumns[] = {
    kRankColumn,
    kStepColumn,
    {"duration_ns", ColumnType::quantity, "The duration of the step's annotation on the CPU."},
    {"elapsed_ns", ColumnType::quantity,
     "The step time: from when all earlier work is done, on CPU and GPU, until the step's own "
     "kernels are done."},
    {"busy_ns", ColumnType::quantity,
     "The part of `elapsed_ns` in which any GPU was busy. Null without kernels."},
    {"idle_ns", ColumnType::quantity, "`elapsed_ns` minus `busy_ns`. Null without kernels."},
    {"device_time_ns", ColumnType::quantity,
     "The summed durations of the kernels that the step launched."},
    kKernelCountColumn,
    {"complete", ColumnType::boolean,
     "False if the step has launches whose kernels are missing, or if GPU events were not "
     "collected for part of it."},
    {"in_averages", ColumnType::boolean,
     "Whether the step counts in averages. False if it is incomplete, has no op or API call, or "
     "the file is cut off in or before it; and if its phase or size differs from "
     "`verdict.judged_steps`."},
    {"start_ns", ColumnType::integer, "When the step's annotation begins."},
    kPhaseColumn,
    {"batch_size", ColumnType::quantity,
     "The number of requests in the step, if a serving engine's annotation says."},
    {"tokens", ColumnType::quantity,
     "The number of tokens that the step computes, without those already in the KV cache."},
    {"padded_tokens", ColumnType::quantity,
     "`tokens`, padded to the size of a captured graph; null unless the kernels' shapes or grids "
     "show it."},
    {"kv_tokens", ColumnType::quantity,
     "The step's tokens plus those in its requests' KV cache, if the serving engine's annotation "
     "says."},
    {"source", ColumnType::text,
     "How the step was found: by an `annotation`, `engine_marker` or `engine_frame`, or inferred "
     "from a `graph_replay` or the `repetition` of kernels."},
};

constexpr ColumnSpec kOpsColumns[] = {
    kRankColumn,
    {"step", ColumnType::integer,
     "The step's number, as in `steps`; also null for kernels that no step launched."},
    kOwnerNameColumn,
    kCallCountColumn,
    kDeviceTimeColumn,
};

constexpr ColumnSpec kHostColumns[] = {
    kRankColumn,
    kStepColumn,
    {"name", ColumnType::text, "The name of the CPU code, as in `critical_path`."},
    {"count", ColumnType::quantity, "How often the code was entered in the step."},
    {"time_ns", ColumnType::quantity,
     "The code's CPU time in the step, including waits, summed over the threads."},
};

void fill_steps(const Job& job, Table& table) {
  for (const TraceResults& trace : job.traces)
    for (const StepResult& step : trace.steps)
      table.add_row(trace.input.rank, step.number, step.duration, step.elapsed, step.busy,
                    step.busy ? std::optional(step.elapsed - *step.busy) : std::nullopt,
                    step.busy ? std::optional(step.device_time) : std::nullopt, step.kernel_count,
                    step.is_complete, step.is_in_averages, step.start, phase_name(step.phase),
                    step.batch_size, step.tokens, step.padded_tokens, step.kv_tokens,
                    step.source ? std::optional(source_name(*step.source)) : std::nullopt);
}

template <std::vector<StepTotal> TraceResults::*kTotals>
void fill_by_step(const Job& job, Table& table) {
  for (const TraceResults& trace : job.traces)
    for (const StepTotal& total : trace.*kTotals)
      table.add_row(trace.input.rank, total.step, PooledText{&job.strings, total.name}, total.count,
                    total.time);
}

}  // namespace

extern const TableDefinition kHostByStepTable{
    {"host_by_step", "What the CPU ran in each step.", kHostColumns, /*has_row_per_event=*/true},
    nullptr,
    fill_by_step<&TraceResults::host_by_step>,
    Needs::totals_by_step};

extern const TableDefinition kStepsTable{
    {"steps", "A row per step, or one for the whole trace if it has none.", kStepsColumns},
    nullptr,
    fill_steps,
    Needs::steps};

extern const TableDefinition kOpsByStepTable{
    {"ops_by_step", "The rows of `ops_summary`, by the step that launched their kernels.",
     kOpsColumns,
     /*has_row_per_event=*/true},
    nullptr,
    fill_by_step<&TraceResults::ops_by_step>,
    Needs::totals_by_step};

}  // namespace kinetrace
