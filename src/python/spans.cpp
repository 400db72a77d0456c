#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include "analysis/ops/averages.h"
#include "analysis/table_definition.h"
#include "link/device_identity.h"
#include "link/kernels_by_device.h"
#include "link/span_relations.h"
#include "python/bindings.h"

namespace nb = nanobind;

namespace kinetrace {
namespace {

// The spans of one rank. What takes a pass over all of them is done when first needed, under the
// GIL.
class Spans {
 public:
  explicit Spans(std::shared_ptr<const Analysis> analysis) : analysis_(std::move(analysis)) {}

  const Trace& trace() const { return analysis_->trace(); }
  const Events& events() const { return trace().spans; }

  const SpanRelations& relations() {
    if (!relations_) relations_.emplace(analysis_->linked());
    return *relations_;
  }

  Nanos first_start() {
    if (first_start_ != kNoTime) return first_start_;
    first_start_ = std::numeric_limits<Nanos>::max();
    for (EventId span = 0; span < events().size(); ++span)
      if (events().is_timed(span)) first_start_ = std::min(first_start_, events().start[span]);
    return first_start_;
  }

  std::optional<std::string_view> backend() {
    if (!devices_)
      devices_.emplace(analysis_->linked(), kernels_by_device(analysis_->linked()).size());
    return devices_->backend();
  }

  // The ids of all but the span over the whole recording, as 32-bit numbers.
  nb::bytes ids_by_start() const {
    std::vector<EventId> ids;
    for (EventId span = 0; span < events().size(); ++span)
      if (!trace().categories[events().category[span]].is_whole_recording) ids.push_back(span);
    std::ranges::stable_sort(ids, {}, [&](EventId span) { return events().start[span]; });
    return nb::bytes(ids.data(), ids.size() * sizeof(EventId));
  }

  std::vector<std::string_view> stack(EventId span) {
    if (!stacks_) stacks_ = std::make_unique<PythonStacks>(analysis_->linked());
    return stacks_->names_from(stacks_->innermost_frame(span), SIZE_MAX);
  }

  // Bytes allocated less bytes freed, with its descendants: on the CPU, and on devices.
  std::pair<int64_t, int64_t> memory(EventId span) {
    if (memory_.empty()) sum_memory();
    return memory_[span];
  }

  bool is_counted_with_parent(EventId span) {
    return counts_with_parent(*analysis_, relations(), span);
  }

  // Whether averages() counts it as a call.
  bool is_call(EventId span) {
    if (is_in_call_tree_.empty()) {
      is_in_call_tree_.resize(events().size());
      for (const EventId one : analysis_->linked().calls.preorder) is_in_call_tree_[one] = true;
    }
    return is_in_call_tree_[span] ? !is_counted_with_parent(span) : counts_on_device(trace(), span);
  }

  nb::list averages(bool by_input_shapes, size_t stack_depth) const {
    const auto pair_of = [](Totals totals) { return nb::make_tuple(totals.all, totals.self); };
    nb::list rows;
    for (const Average& row : key_averages(*analysis_, {by_input_shapes, stack_depth}))
      rows.append(nb::make_tuple(row.name, row.is_on_device, row.is_annotation, row.input_dims,
                                 row.stack, row.count, row.flops, pair_of(row.host_time),
                                 pair_of(row.device_time), pair_of(row.host_memory),
                                 pair_of(row.device_memory)));
    return rows;
  }

 private:
  void sum_memory() {
    memory_.resize(events().size());
    for (const SpanAllocation& one : allocations_in_spans(analysis_->linked()))
      if (one.span != kNoEvent)
        (one.is_on_host ? memory_[one.span].first : memory_[one.span].second) += one.bytes;
    // A backward walk finishes every child before its parent.
    const CallTree& calls = analysis_->linked().calls;
    for (auto span = calls.preorder.rbegin(); span != calls.preorder.rend(); ++span) {
      if (calls.parent[*span] == kNoEvent) continue;
      memory_[calls.parent[*span]].first += memory_[*span].first;
      memory_[calls.parent[*span]].second += memory_[*span].second;
    }
  }

  std::shared_ptr<const Analysis> analysis_;
  std::optional<SpanRelations> relations_;
  std::optional<DeviceDirectory> devices_;
  std::unique_ptr<PythonStacks> stacks_;
  std::vector<std::pair<int64_t, int64_t>> memory_;
  std::vector<bool> is_in_call_tree_;
  Nanos first_start_ = kNoTime;
};

std::vector<EventId> to_list(std::span<const EventId> spans) {
  return {spans.begin(), spans.end()};
}

// Binds a method that takes the id of a span.
template <class Get>
void def_of_span(nb::class_<Spans>& type, const char* name, Get get) {
  type.def(
      name,
      [get](Spans& spans, EventId id) {
        if (id >= spans.events().size()) throw nb::index_error("no event has this id");
        return get(spans, id);
      },
      nb::arg("id"));
}

void bind_fields(nb::class_<Spans>& type) {
  def_of_span(type, "name", [](Spans& of, EventId id) { return of.trace().name_of(id); });
  def_of_span(type, "category", [](Spans& of, EventId id) -> std::string_view {
    return of.trace().categories[of.events().category[id]].name;
  });
  def_of_span(type, "side", [](Spans& of, EventId id) { return side_of(of.events().role[id]); });
  def_of_span(type, "device",
              [](Spans& of, EventId id) { return device_number(of.trace().thread_of(id).pid); });
  def_of_span(type, "tid",
              [](Spans& of, EventId id) { return of.trace().thread_of(id).tid.number; });
  def_of_span(type, "start", [](Spans& of, EventId id) { return of.events().known_start(id); });
  def_of_span(type, "duration",
              [](Spans& of, EventId id) { return of.events().known_duration(id); });
  def_of_span(type, "args", [](Spans& of, EventId id) { return of.trace().args_json(id); });
  def_of_span(type, "flow_id", [](Spans& of, EventId id) { return of.trace().flows.id[id]; });
  def_of_span(type, "flow_type",
              [](Spans& of, EventId id) { return static_cast<int>(of.trace().flows.type[id]); });
  def_of_span(type, "flow_start",
              [](Spans& of, EventId id) { return of.trace().flows.is_start[id]; });
}

void bind_relations(nb::class_<Spans>& type) {
  def_of_span(type, "parent",
              [](Spans& of, EventId id) { return id_or_null(of.relations().parent(id)); });
  def_of_span(type, "children",
              [](Spans& of, EventId id) { return to_list(of.relations().children(id)); });
  def_of_span(type, "work",
              [](Spans& of, EventId id) { return to_list(of.relations().kernels(id)); });
  def_of_span(type, "self_time", [](Spans& of, EventId id) {
    return of.events().is_timed(id) ? std::optional(of.relations().self_time(id)) : std::nullopt;
  });
  def_of_span(type, "stack", [](Spans& of, EventId id) { return of.stack(id); });
  def_of_span(type, "memory", [](Spans& of, EventId id) { return of.memory(id); });
  def_of_span(type, "is_call", [](Spans& of, EventId id) { return of.is_call(id); });
  def_of_span(type, "counts_with_parent",
              [](Spans& of, EventId id) { return of.is_counted_with_parent(id); });
  def_of_span(type, "own_device_time",
              [](Spans& of, EventId id) { return of.relations().own_device_time(id); });
  def_of_span(type, "total_device_time",
              [](Spans& of, EventId id) { return of.relations().total_device_time(id); });
}

}  // namespace

nb::object wrap_spans(std::shared_ptr<const Analysis> analysis) {
  return nb::cast(Spans(std::move(analysis)));
}

void bind_spans(nb::module_& module) {
  nb::class_<Spans> type(module, "Spans");
  type.def("__len__", [](const Spans& of) { return of.events().size(); })
      .def("rank", [](const Spans& of) { return of.trace().rank; })
      .def("first_start", &Spans::first_start)
      .def("ids_by_start", &Spans::ids_by_start)
      .def("averages", &Spans::averages, nb::arg("by_input_shapes"), nb::arg("stack_depth"))
      .def("backend", &Spans::backend);
  bind_fields(type);
  bind_relations(type);
}

}  // namespace kinetrace
