#include "analysis/table_definition.h"
#include "link/forward_ops.h"
#include "link/step_times.h"

namespace kinetrace {
namespace {

constexpr ColumnSpec kEventsColumns[] = {
    kRankColumn,
    {"id", ColumnType::integer,
     "The event's position among the file's duration events, counted from 0."},
    {"name", ColumnType::text, "The event's name, as recorded."},
    {"category", ColumnType::text,
     "The event's `cat`, spelled as current PyTorch spells it. An unknown category is kept as "
     "recorded."},
    {"pid", ColumnType::integer,
     "The process, or for a GPU event the device. Null if the file gives text instead of a "
     "number."},
    {"tid", ColumnType::integer,
     "The thread, or for a GPU event the stream. Null if the file gives text instead of a number."},
    {"start_ns", ColumnType::integer,
     "The start time, including the file's base time. Null if the event has no time."},
    {"duration_ns", ColumnType::quantity,
     "The duration. Null if the event has no time, or a duration that cannot be right."},
    {"parent_id", ColumnType::integer,
     "The `id` of the CPU event that encloses this one on its thread. Python frames nest only in "
     "Python frames."},
    {"correlation", ColumnType::id,
     "The correlation id, which links an API call to the kernels that it launched."},
    {"flow_id", ColumnType::id,
     "The id of the flow that starts or ends at this event; 0 if none does."},
    {"flow_type", ColumnType::integer,
     "The kind of flow. 0: none. 1: forward op to backward op. 2: launch call to kernel."},
    {"flow_start", ColumnType::boolean, "True if the flow starts at this event."},
    {"forward_id", ColumnType::integer, "For a backward op, the `id` of its forward op."},
    {"external_id", ColumnType::id, "The event's `External id`, as recorded."},
    {"side", ColumnType::text,
     "`host` for a CPU event, `device` for a GPU event; null for bookkeeping and unknown "
     "categories."},
    {"process", ColumnType::text, "The process's name, else the `pid` if that is text."},
    {"thread", ColumnType::text, "The thread's name, else the `tid` if that is text."},
    {"step", ColumnType::integer,
     "The step in which the event begins; for a kernel, the step that launched it."},
};

// Short texts that a million rows repeat, pooled so that no row has to hash them.
class Labels {
 public:
  std::optional<PooledText> add(std::optional<std::string_view> text) {
    if (!text || text->empty()) return std::nullopt;
    return PooledText{&pool_, pool_.intern(*text)};
  }

  std::optional<PooledText> add(const std::optional<std::string>& name, const PidOrTid& label) {
    if (name) return add(*name);
    return label.number ? std::nullopt : add(label.text);
  }

 private:
  StringPool pool_;
};

std::vector<uint32_t> steps_of_spans(const Analysis& analysis) {
  const Events& spans = analysis.trace().spans;
  const StepTimes& times = analysis.shared<ListedSteps>().times;
  std::vector<uint32_t> steps(spans.size(), kNoStep);
  for (EventId id = 0; id < spans.size(); ++id)
    if (spans.is_timed(id) && side_of(spans.role[id]) == "host")
      steps[id] = step_at(times.steps, spans.start[id]);
  for (size_t kernel = 0; kernel < times.step_of_kernel.size(); ++kernel)
    steps[analysis.linked().kernels[kernel].span] = times.step_of_kernel[kernel];
  return steps;
}

void fill_events(const Analysis& analysis, Table& table) {
  const Trace& trace = analysis.trace();
  const Events& spans = trace.spans;
  const CallTree frames = nest_python_frames(trace);
  const std::vector<EventId> forward = find_forward_ops(analysis.linked());

  const StepTimes& times = analysis.shared<ListedSteps>().times;
  const std::vector<uint32_t> steps = steps_of_spans(analysis);

  Labels labels;
  std::vector<std::optional<PooledText>> categories;
  std::vector<std::optional<PooledText>> processes;
  std::vector<std::optional<PooledText>> threads;
  std::vector<std::optional<PooledText>> sides;
  for (const Category& category : trace.categories) categories.push_back(labels.add(category.name));
  for (const Thread& thread : trace.threads) {
    processes.push_back(labels.add(thread.process_name, thread.pid));
    threads.push_back(labels.add(thread.name, thread.tid));
  }
  for (int role = 0; role <= static_cast<int>(Role::other); ++role)
    sides.push_back(labels.add(side_of(static_cast<Role>(role))));

  for (EventId id = 0; id < spans.size(); ++id) {
    const ThreadId thread = spans.thread[id];
    const CallTree& tree = spans.role[id] == Role::frame ? frames : analysis.linked().calls;
    table.add_row(trace.rank, id, PooledText{&trace.names, spans.name[id]},
                  categories[spans.category[id]], trace.threads[thread].pid.number,
                  trace.threads[thread].tid.number, spans.known_start(id), spans.known_duration(id),
                  id_or_null(tree.parent[id]), spans.ids.get(id, IdArg::correlation),
                  trace.flows.id[id], static_cast<int>(trace.flows.type[id]),
                  trace.flows.is_start[id], id_or_null(forward[id]),
                  spans.ids.get(id, IdArg::external_id), sides[static_cast<size_t>(spans.role[id])],
                  processes[thread], threads[thread], times.number_of(steps[id]));
  }
}

}  // namespace

extern const TableDefinition kEventsTable{
    {"events",
     "A row per duration event (op, annotation, API call, kernel and so on), in file order.",
     kEventsColumns,
     /*has_row_per_event=*/true},
    fill_events};

}  // namespace kinetrace
