#include "analysis/table_definition.h"
#include "link/kernels_by_device.h"
#include "link/step_times.h"

namespace kinetrace {
namespace {

constexpr ColumnSpec kDeviceEventsColumns[] = {
    kRankColumn,
    {"id", ColumnType::integer, "The event's `id` in `events`."},
    {"name", ColumnType::text, "The full name of the kernel, copy or memset."},
    kDeviceColumn,
    {"stream", ColumnType::integer,
     "The stream: `args.stream`, else the `tid` (on XPU, the SYCL queue). Null on MTIA without "
     "that arg."},
    {"start_ns", ColumnType::integer, "The start time, including the file's base time."},
    {"duration_ns", ColumnType::quantity, "The duration, as recorded."},
    kClassColumn,
    {"link", ColumnType::text,
     "How the event was attributed: `op` (launched inside an op), `external_id` (by its `External "
     "id`), `launch` (launched outside any op), `graph` (replayed by a graph) or `none`."},
    {"owner_name", ColumnType::text,
     "The name of the row of `ops_summary` that includes this event."},
    {"owner_id", ColumnType::integer,
     "The `id` of the op that the event is attributed to; null if there is none."},
    {"launch_id", ColumnType::integer,
     "The `id` of the API call that launched the event, if that call was recorded."},
    {"step", ColumnType::integer, "The step that launched the event; null if none did."},
};

void fill_device_events(const Analysis& analysis, Table& table) {
  const Trace& trace = analysis.trace();
  const Attribution& all = analysis.owners_of_all_kernels();
  const Attribution& kept = analysis.op_owners();
  const StepTimes& steps = analysis.shared<ListedSteps>().times;
  for (size_t index = 0; index < analysis.linked().kernels.size(); ++index) {
    const Kernel& kernel = analysis.linked().kernels[index];
    const bool is_left_out = kept.owner_of_kernel[index] == Attribution::kLeftOut;
    const Attribution& owners = is_left_out ? all : kept;
    const Owner& owner = owners.owner_of(index);
    table.add_row(trace.rank, kernel.span, PooledText{&trace.names, trace.spans.name[kernel.span]},
                  device_number(trace.thread_of(kernel.span).pid), stream_of(trace, kernel.span),
                  trace.spans.start[kernel.span], trace.spans.duration[kernel.span],
                  class_name(analysis.class_of(index)), link_name(kernel.link),
                  owners.names[owner.name], id_or_null(kernel.op), id_or_null(kernel.launch),
                  steps.number_of(steps.step_of_kernel[index]));
  }
}

}  // namespace

extern const TableDefinition kDeviceEventsTable{
    {"device_events", "A row per kernel, copy and memset that has a usable time, in order of time.",
     kDeviceEventsColumns, /*has_row_per_event=*/true},
    fill_device_events};

}  // namespace kinetrace
