#include <fmt/core.h>

#include <numeric>

#include "analysis/table_definition.h"
#include "analysis/time/idle_gaps.h"
#include "graph/critical_path.h"
#include "link/kernels_by_device.h"
#include "link/step_times.h"

namespace kinetrace {
namespace {

constexpr ColumnSpec kActivityColumns[] = {
    kRankColumn,
    {"lane", ColumnType::text,
     "The track of the overview: `steps`, `host`, `gloo`, `device N` or `critical path`."},
    {"offset_ns", ColumnType::quantity,
     "When the interval begins, counted from the beginning of the trace."},
    {"duration_ns", ColumnType::quantity,
     "The interval's length. Short events are merged, so that a lane has a few thousand intervals "
     "at most."},
    {"kind", ColumnType::text,
     "The kind of activity, with the values of `critical_path.bound_by`. The CPU also has `python` "
     "and `waiting`; an idle GPU has `idle_` followed by `idle.cause`."},
    {"name", ColumnType::text,
     "The op, CPU code or culprit of an idle gap that took the most of `time_ns`."},
    {"time_ns", ColumnType::quantity,
     "The time that this kind of activity takes within the interval."},
};

constexpr std::string_view kIdleKinds[] = {"idle_host", "idle_sync", "idle_launch_latency",
                                           "idle_dependency", "idle_unknown"};

// Merges what it is given, in order of time or against it, into intervals of a least length.
class Lane {
 public:
  struct Scale {
    int64_t rank;
    Nanos origin, least;
  };

  Lane(std::string name, Scale scale, Table& table)
      : name_(std::move(name)), scale_(scale), table_(table) {}

  void add(std::string_view kind, std::string_view name, Nanos from, Nanos to) {
    if (to <= from) return;
    // What is long enough by itself keeps its own bounds.
    if (parts_.empty() || to - from >= scale_.least ||
        std::max(to, to_) - std::min(from, from_) > 2 * scale_.least)
      finish();
    from_ = std::min(from_, from);
    to_ = std::max(to_, to);
    // Equal names nearly always lie at one address.
    const auto known = std::ranges::find_if(parts_, [&](const Part& part) {
      return part.name.data() == name.data() && part.kind == kind;
    });
    if (known != parts_.end())
      known->time += to - from;
    else
      parts_.push_back({kind, name, to - from});
    if (to_ - from_ >= scale_.least || parts_.size() > kMostParts) finish();
  }

  void finish() {
    std::ranges::sort(
        parts_, {}, [](const Part& part) { return std::tuple(part.kind, -part.time, part.name); });
    for (size_t first = 0, next = 0; first < parts_.size(); first = next) {
      const Part& longest = parts_[first];
      Nanos time = 0;
      for (; next < parts_.size() && parts_[next].kind == longest.kind; ++next)
        time += parts_[next].time;
      table_.add_row(scale_.rank, name_, from_ - scale_.origin, to_ - from_, longest.kind,
                     longest.name.empty() ? std::nullopt : std::optional(longest.name), time);
    }
    parts_.clear();
    from_ = INT64_MAX;
    to_ = INT64_MIN;
  }

 private:
  static constexpr size_t kMostParts = 500;

  struct Part {
    std::string_view kind, name;
    Nanos time;
  };

  std::string name_;
  Scale scale_;
  Table& table_;
  std::vector<Part> parts_;
  Nanos from_ = INT64_MAX;
  Nanos to_ = INT64_MIN;
};

void add_steps(const Analysis& analysis, Lane lane) {
  for (const Step& step : analysis.steps())
    lane.add("step", step.is_inferred() ? "inferred step" : analysis.trace().name_of(step.span),
             step.start, step.end);
  lane.finish();
}

// The main thread; but while that waits for the backward pass, the thread that runs it.
void add_host(const Analysis& analysis, Lane lane) {
  const auto& graph = analysis.shared<RunGraph>();
  const auto& host = analysis.shared<HostCode>();
  std::map<std::pair<ThreadId, Nanos>, Nanos> waits;  // From the end to the start.
  for (const RunGraph::Wait& wait : graph.waits)
    waits[{analysis.trace().spans.thread[wait.call], wait.to}] = wait.from;
  const auto waits_in = [&](ThreadId thread, Nanos time) {
    const auto wait = waits.upper_bound({thread, time});
    return wait != waits.end() && wait->first.first == thread && wait->second <= time;
  };
  Nanos until = graph.time[RunGraph::kOrigin];
  const auto add_until = [&](ThreadId thread, Nanos to) {
    host.for_each(thread, until, to, [&](EventId span, Nanos start, Nanos end) {
      const bool is_python = span == kNoEvent || analysis.trace().spans.role[span] == Role::frame;
      const BoundBy bound = host.bound_of(span);
      const bool is_waiting =
          (!is_python || bound == BoundBy::host) && waits_in(thread, std::midpoint(start, end));
      lane.add(is_waiting                            ? "waiting"
               : is_python && bound == BoundBy::host ? "python"
                                                     : name_of(bound),
               host.name_of(span), start, end);
    });
    until = std::max(until, to);
  };
  for (const RunGraph::BackwardPass& pass : graph.backward_passes) {
    add_until(graph.main_thread, pass.start);
    add_until(pass.thread, pass.end);
  }
  add_until(graph.main_thread, graph.host_end);
  lane.finish();
}

void add_host_collectives(const Analysis& analysis, Lane lane) {
  const auto& graph = analysis.shared<RunGraph>();
  Nanos until = INT64_MIN;
  for (const auto& [span, start, end] : graph.host_collectives) {
    lane.add("communication", analysis.trace().name_of(span), std::max(graph.time[start], until),
             graph.time[end]);
    until = graph.time[end];
  }
  lane.finish();
}

// Where streams overlap, compute comes first, as in `gpu_timeline`.
void add_device(const Analysis& analysis, const DeviceKernels& device, Lane lane) {
  const Events& spans = analysis.trace().spans;
  const std::vector<Kernel>& kernels = analysis.linked().kernels;
  const Attribution& owners = analysis.owners_of_all_kernels();
  const std::vector<IdleGaps::Gap>& gaps = analysis.shared<IdleGaps>().gaps;
  auto gap = std::ranges::find(gaps, device.device, &IdleGaps::Gap::device);
  std::array<std::pair<Nanos, uint32_t>, 3> running;  // By class: the kernel that ends last.
  running.fill({INT64_MIN, 0});
  Nanos until = spans.start[kernels[device.kernels[0]].span];
  const auto add_until = [&](Nanos time) {
    for (size_t kind = 0; kind < running.size(); ++kind) {
      const auto [end, index] = running[kind];
      if (std::min(end, time) <= until) continue;
      lane.add(class_name(static_cast<KernelClass>(kind)), owners.name_of_owner(index), until,
               std::min(end, time));
      until = std::min(end, time);
    }
    until = time;
  };
  for (const uint32_t index : device.kernels) {
    add_until(spans.start[kernels[index].span]);
    if (gap != gaps.end() && gap->next_kernel == index) {
      lane.add(kIdleKinds[static_cast<size_t>(gap->cause)], gap->culprit, gap->from, gap->to);
      ++gap;
    }
    auto& latest = running[static_cast<size_t>(analysis.class_of(index))];
    latest = std::max(latest, {spans.end(kernels[index].span), index});
  }
  add_until(INT64_MAX);
  lane.finish();
}

void fill_activity(const Analysis& analysis, Table& table) {
  const std::vector<Nanos>& times = analysis.shared<RunGraph>().time;
  if (times.size() == 1) return;
  const Nanos origin = times[RunGraph::kOrigin];
  const std::vector<DeviceKernels> devices = kernels_by_device(analysis.linked());
  const Nanos per_lane =
      std::max<Nanos>(analysis.options().activity_intervals / (std::ssize(devices) + 2), 1);
  const Lane::Scale scale{analysis.trace().rank, origin,
                          (std::ranges::max(times) - origin) / per_lane + 1};
  add_steps(analysis, {"steps", scale, table});
  if (!analysis.linked().calls.preorder.empty()) add_host(analysis, {"host", scale, table});
  add_host_collectives(analysis, {"gloo", scale, table});
  for (const DeviceKernels& device : devices)
    add_device(analysis, device,
               {device.device ? fmt::format("device {}", *device.device) : "device", scale, table});
  Lane path("critical path", scale, table);
  walk_critical_path(analysis, [&](const PathInterval& interval) {
    path.add(name_of(interval.bound_by), interval.name, interval.from, interval.to);
  });
  path.finish();
}

}  // namespace

extern const TableDefinition kActivityTable{
    {"activity",
     "The overview timeline of the HTML report: a row per interval of time and kind of activity.",
     kActivityColumns, /*has_row_per_event=*/true},
    fill_activity};

}  // namespace kinetrace
