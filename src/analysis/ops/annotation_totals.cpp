#include "analysis/ops/annotation_totals.h"

#include <algorithm>
#include <map>

#include "link/work_outside_steps.h"

namespace kinetrace {
namespace {

// Kernels by the time of their launch, with running totals.
class Launches {
 public:
  struct Sums {
    Nanos launch = 0;
    int64_t count = 0;
    Nanos time = 0;
    Nanos time_in_steps = 0;
  };

  void add(Nanos launch, Nanos duration, bool is_in_steps) {
    entries_.push_back({launch, 1, duration, is_in_steps ? duration : 0});
  }

  void finish() {
    std::ranges::sort(entries_, {}, &Sums::launch);
    for (size_t at = 1; at < entries_.size(); ++at) {
      entries_[at].count += entries_[at - 1].count;
      entries_[at].time += entries_[at - 1].time;
      entries_[at].time_in_steps += entries_[at - 1].time_in_steps;
    }
  }

  void add_to(AnnotationTotals::Total& total, Nanos from, Nanos to) const {
    const Sums earlier = before(from);
    const Sums later = before(to);
    total.kernel_count += later.count - earlier.count;
    total.device_time += later.time - earlier.time;
    total.time_in_steps += later.time_in_steps - earlier.time_in_steps;
  }

 private:
  Sums before(Nanos time) const {
    const auto end = std::ranges::lower_bound(entries_, time, {}, &Sums::launch);
    return end == entries_.begin() ? Sums() : *(end - 1);
  }

  std::vector<Sums> entries_;
};

struct LaunchesByThread {
  explicit LaunchesByThread(const Analysis& analysis) {
    const Events& spans = analysis.trace().spans;
    const Attribution& owners = analysis.op_owners();
    const auto& outside_steps = analysis.shared<WorkOutsideSteps>();
    const std::vector<Kernel>& kernels = analysis.linked().kernels;
    const auto add = [&](size_t index, Launches& to) {
      to.add(spans.start[kernels[index].origin()], spans.duration[kernels[index].span],
             !outside_steps.holds(index));
    };
    std::map<ThreadId, Nanos> forward_time;
    std::vector<size_t> in_backward_pass;
    for (size_t index = 0; index < owners.owner_of_kernel.size(); ++index) {
      const Kernel& kernel = kernels[index];
      const EventId origin = kernel.origin();
      if (origin == kNoEvent || owners.owner_of_kernel[index] == Attribution::kLeftOut) continue;
      const ThreadId thread = spans.thread[origin];
      add(index, all[thread]);
      if (analysis.module_tree().place_of(origin).pass != TrainingPass::forward)
        in_backward_pass.push_back(index);
      else
        forward_time[thread] += spans.duration[kernel.span];
    }
    const auto most =
        std::ranges::max_element(forward_time, {}, [](const auto& entry) { return entry.second; });
    if (most != forward_time.end()) caller_of_backward = most->first;
    for (const size_t index : in_backward_pass)
      if (spans.thread[kernels[index].origin()] != caller_of_backward)
        add(index, backward_of_others);
    backward_of_others.finish();
    for (auto& [thread, launches] : all) launches.finish();
  }

  std::map<ThreadId, Launches> all;
  Launches backward_of_others;               // Of all threads but the following.
  ThreadId caller_of_backward = UINT32_MAX;  // The thread that launches most in the forward pass.
};

bool is_users_annotation(const Analysis& analysis, EventId span) {
  const OpMeaning& op = analysis.meanings().op(span);
  const std::string& step_annotation = analysis.options().step_annotation;
  return analysis.trace().spans.role[span] == Role::annotation && !op.is_annotation_of_library &&
         op.marks_step_of == Engine::unknown &&
         (step_annotation.empty() ||
          !parse_step_name(analysis.trace().name_of(span), step_annotation));
}

}  // namespace

AnnotationTotals::AnnotationTotals(const Analysis& analysis) {
  const Trace& trace = analysis.trace();
  const Events& spans = trace.spans;
  std::vector<EventId> annotations;
  for (const EventId span : analysis.linked().calls.preorder)
    if (spans.role[span] == Role::annotation) annotations.push_back(span);
  if (annotations.empty()) return;

  const LaunchesByThread launches(analysis);
  std::map<std::string_view, Total> by_name;
  std::map<std::pair<std::string_view, ThreadId>, Nanos> open_until;
  for (const EventId span : annotations) {
    const std::string_view name =
        analysis.meanings().op(span).is_profiler_step ? kProfilerStep : trace.name_of(span);
    const ThreadId thread = spans.thread[span];
    Total& total = by_name[name];
    if (total.calls == 0) total = {name, is_users_annotation(analysis, span)};
    Nanos& until = open_until.try_emplace({name, thread}, kNoTime).first->second;
    if (spans.end(span) <= until) continue;
    const Nanos from = std::max(spans.start[span], std::exchange(until, spans.end(span)));
    ++total.calls;
    total.cpu_time += until - from;
    if (const auto own = launches.all.find(thread); own != launches.all.end())
      own->second.add_to(total, from, until);
    if (thread == launches.caller_of_backward)
      launches.backward_of_others.add_to(total, from, until);
  }
  for (const auto& [name, total] : by_name) totals.push_back(total);
  std::ranges::stable_sort(totals, std::greater<>(), [](const Total& one) {
    return std::pair(one.device_time, one.cpu_time);
  });
}

bool has_users_annotations(const Analysis& analysis) {
  const Events& spans = analysis.trace().spans;
  for (EventId span = 0; span < spans.size(); ++span)
    if (spans.role[span] == Role::annotation && is_users_annotation(analysis, span)) return true;
  return false;
}

}  // namespace kinetrace
