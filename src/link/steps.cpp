#include "link/steps.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/decimal.h"
#include "base/error.h"
#include "link/collection_gaps.h"
#include "link/engine_steps.h"
#include "link/inferred_steps.h"
#include "trace/event_copy.h"
#include "trace/problems.h"

namespace kinetrace {
namespace {

// PyTorch writes kernels last, and old versions lose their launches with them.
void mark_cut_off(const LinkedTrace& linked, std::vector<Step>& steps) {
  const Events& spans = linked.trace.spans;
  Nanos known_until = linked.kernels.empty() ? steps.back().start : kNoTime;
  for (const Kernel& kernel : linked.kernels)
    if (kernel.origin() != kNoEvent)
      known_until = std::max(known_until, spans.start[kernel.origin()]);
  for (Step& step : steps) step.is_cut_off = step.end > known_until;
}

// For each span, whether it is part of the time from `from` to `to`.
std::vector<bool> spans_within(const LinkedTrace& linked, Nanos from, Nanos to) {
  const Events& spans = linked.trace.spans;
  const auto is_within = [&](EventId span) {
    return spans.start[span] >= from && spans.start[span] < to;
  };
  std::vector<bool> kept(spans.size());
  for (EventId span = 0; span < spans.size(); ++span) {
    const bool surrounds = spans.role[span] == Role::frame && spans.is_timed(span) &&
                           spans.start[span] < from && spans.end(span) > from;
    kept[span] = is_within(span) || surrounds;
  }
  for (const Kernel& kernel : linked.kernels)
    kept[kernel.span] = is_within(kernel.origin() != kNoEvent ? kernel.origin() : kernel.span);
  return kept;
}

std::vector<Step> annotated_steps(const LinkedTrace& linked, std::string_view annotation) {
  const Trace& trace = linked.trace;
  const Events& spans = trace.spans;
  PerString<std::optional<StepName>> names;
  std::vector<Step> found;
  for (const EventId span : linked.calls.preorder) {
    if (spans.role[span] != Role::annotation &&
        (annotation.empty() || spans.role[span] != Role::op))
      continue;
    const std::optional<StepName> name = names.get(spans.name[span], [&] {
      return parse_step_name(trace.name_of(span), annotation.empty() ? kProfilerStep : annotation);
    });
    if (name) found.push_back({name->number, span, spans.start[span], spans.end(span)});
  }
  std::ranges::stable_sort(found, {}, &Step::start);
  std::vector<Step> steps;
  for (Step& step : found) {
    // In whole microseconds, neighbours can overlap by one.
    if (!steps.empty() && step.start + kMicrosecond < steps.back().end) continue;
    if (!steps.empty()) steps.back().end = std::min(steps.back().end, step.start);
    steps.push_back(step);
  }
  return steps;
}

bool has_backward_pass(const LinkedTrace& linked) {
  return std::ranges::any_of(linked.calls.preorder,
                             [&](EventId span) { return linked.meanings.op(span).is_backward; });
}

// A step that holds exactly one of an engine's has its batch, and with `takes_bounds` its times.
void take_engine_steps(const Events& spans, const std::vector<Step>& of_engine, bool takes_bounds,
                       std::vector<Step>& steps) {
  std::vector<std::vector<const Step*>> held(steps.size());
  for (const Step& inner : of_engine)
    if (const uint32_t at = step_at(steps, spans.start[inner.span]); at != kNoStep)
      held[at].push_back(&inner);
  for (size_t at = 0; at < steps.size(); ++at) {
    Step& step = steps[at];
    if (held[at].size() == 1) {
      Step merged = *held[at][0];
      merged.number = step.number;
      merged.span = step.span;
      merged.source = step.source;
      if (!takes_bounds) std::tie(merged.start, merged.end) = std::pair(step.start, step.end);
      step = merged;
    }
    if (at > 0) step.start = std::max(step.start, steps[at - 1].end);
    step.end = std::max(step.end, step.start);
  }
}

std::vector<Step> choose_steps(const LinkedTrace& linked, std::string_view annotation) {
  std::vector<Step> steps = annotated_steps(linked, annotation);
  std::vector<Step> of_engine = find_engine_steps(linked);
  if (of_engine.empty()) return steps.empty() && annotation.empty() ? infer_steps(linked) : steps;
  // In reinforcement learning, a training step holds some of an engine's.
  const bool only_serves = annotation.empty() && (steps.empty() || !has_backward_pass(linked));
  if (only_serves && of_engine.size() > steps.size()) return of_engine;
  take_engine_steps(linked.trace.spans, of_engine, only_serves, steps);
  return steps;
}

void count_replays(const LinkedTrace& linked, std::vector<Step>& steps) {
  std::vector<EventId> first_launch(steps.size(), kNoEvent);
  for (Step& step : steps)
    if (!step.phase && !step.batch && (step.marker != kNoEvent || step.is_inferred()))
      step.replays = Replays::no_graph;
  for (const Kernel& kernel : linked.kernels) {
    if (kernel.link != Link::graph || kernel.launch == kNoEvent) continue;
    const uint32_t at = step_at(steps, linked.trace.spans.start[kernel.launch]);
    if (at == kNoStep || steps[at].replays == Replays::not_asked) continue;
    if (first_launch[at] == kNoEvent) first_launch[at] = kernel.launch;
    steps[at].replays =
        std::max(steps[at].replays,
                 first_launch[at] == kernel.launch ? Replays::one_graph : Replays::several_graphs);
  }
}

}  // namespace

std::string_view source_name(StepSource source) {
  constexpr std::string_view kNames[] = {"annotation", "engine_marker", "engine_frame",
                                         "graph_replay", "repetition"};
  return kNames[static_cast<size_t>(source)];
}

std::vector<Step> find_steps(const LinkedTrace& linked, std::string_view annotation,
                             std::span<const EventId> launches_without_kernels) {
  const Trace& trace = linked.trace;
  const Events& spans = trace.spans;
  std::vector<Step> steps = choose_steps(linked, annotation);
  if (steps.empty()) return steps;
  for (size_t at = 0; at < steps.size(); ++at)
    if (!steps[at].number)
      steps[at].number = trace.selection.steps_before + static_cast<int64_t>(at);

  count_replays(linked, steps);
  uint32_t current = kNoStep;
  for (const EventId span : linked.calls.preorder) {
    const Nanos start = spans.start[span];
    if (!is_op_or_call(spans.role[span]) ||
        (current != kNoStep && start >= steps[current].start && start < steps[current].end))
      continue;
    current = step_at(steps, start);
    if (current != kNoStep) steps[current].is_empty = false;
  }
  if (!has_any_launch(linked.kernels))
    for (const Kernel& kernel : linked.kernels)
      if (const uint32_t step = step_at(steps, spans.start[kernel.span]); step != kNoStep)
        steps[step].is_empty = false;
  for (Step& step : steps) step.is_empty |= step.batch && step.batch->size() == 0;
  for (const EventId launch : launches_without_kernels)
    if (const uint32_t step = step_at(steps, spans.start[launch]); step != kNoStep)
      steps[step].is_complete = false;
  const CollectionGaps gaps(linked);
  for (Step& step : steps) step.is_complete &= !gaps.overlaps(step.start, step.end);
  if (trace.health.count(problems::kTruncated) > 0) mark_cut_off(linked, steps);
  // A flight recording ends in the middle of a step.
  if (Step& last = steps.back(); trace.run.is_flight_recording && last.span != kNoEvent)
    last.is_cut_off |= trace.args_of(last.span)["finished"].boolean() == false;
  return steps;
}

uint32_t step_at(const std::vector<Step>& steps, Nanos time) {
  const auto later = std::ranges::upper_bound(steps, time, {}, &Step::start);
  if (later == steps.begin() || time >= (later - 1)->end) return kNoStep;
  return static_cast<uint32_t>(later - 1 - steps.begin());
}

std::optional<Step> whole_trace(const LinkedTrace& linked) {
  const Events& spans = linked.trace.spans;
  Step whole{.number = {}, .start = INT64_MAX, .end = INT64_MIN};
  for (EventId span = 0; span < spans.size(); ++span) {
    if (!spans.is_timed(span) ||
        !(is_op_or_call(spans.role[span]) || spans.role[span] == Role::kernel))
      continue;
    whole.start = std::min(whole.start, spans.start[span]);
    whole.end = std::max(whole.end, spans.end(span));
    whole.is_empty = false;
  }
  whole.is_complete = !CollectionGaps(linked).overlaps(whole.start, whole.end);
  return whole.is_empty ? std::nullopt : std::optional(whole);
}

StepRange parse_step_range(const std::string& text) {
  const size_t colon = text.find(':');
  const auto number = [](std::string_view digits, int64_t otherwise) {
    return digits.empty() ? otherwise : to_integer(parse_decimal(digits, 0));
  };
  if (colon != std::string::npos) {
    const std::optional<int64_t> first = number(text.substr(0, colon), 0);
    const std::optional<int64_t> end = number(text.substr(colon + 1), INT64_MAX);
    if (first && end && *first >= 0 && *first < *end) return {*first, *end};
  }
  throw UsageError(fmt::format(
      "'{}' is not a range of steps. 3:5 means steps 3 and 4, and either number can be left out.",
      text));
}

Trace narrowed_to_steps(const LinkedTrace& linked, StepRange range, std::string_view annotation) {
  std::vector<Step> steps = find_steps(linked, annotation, /*launches_without_kernels=*/{});
  if (steps.empty())
    throw NoSuchSteps(
        linked.trace.source, "it has no steps to choose from",
        "Name the annotation around each with --step-annotation, or record with a schedule");
  const std::string present =
      fmt::format("{} to {}", steps.front().number.value_or(0), steps.back().number.value_or(0));
  const int64_t steps_before =
      std::ranges::count_if(steps, [&](const Step& step) { return step.number < range.first; });
  std::erase_if(steps, [&](const Step& step) {
    return step.number < range.first || step.number >= range.end;
  });
  if (steps.empty())
    throw NoSuchSteps(linked.trace.source, "none of its steps is in the range",
                      "Its steps are " + present);
  const Nanos from = steps.front().start;
  const Nanos to = steps.back().end;
  const std::vector<bool> kept = spans_within(linked, from, to);

  Trace::StepSelection selection{kNoTime, steps_before, from};
  if (steps[0].is_inferred()) {
    selection.is_from_graph_replays = steps[0].source == StepSource::graph_replay;
    for (const Step& step : steps) selection.inferred_steps.push_back({step.start, step.end});
  }
  for (const Kernel& kernel : linked.kernels)
    if (linked.trace.spans.start[kernel.origin() != kNoEvent ? kernel.origin() : kernel.span] <
        from)
      selection.earlier_kernels_end =
          std::max(selection.earlier_kernels_end, linked.trace.spans.end(kernel.span));

  Trace narrow = without_events(linked.trace);
  narrow.selection = selection;
  narrow.run.collection_gaps = CollectionGaps(linked).intervals;
  EventCopier copier(linked.trace, narrow);
  for (EventId span = 0; span < kept.size(); ++span)
    if (kept[span]) copier.copy(&Trace::spans, span);
  for (const auto list : {&Trace::instants, &Trace::counters}) {
    const Events& events = linked.trace.*list;
    for (EventId event = 0; event < events.size(); ++event)
      if (events.start[event] >= from && events.start[event] < to) copier.copy(list, event);
  }
  return narrow;
}

}  // namespace kinetrace
