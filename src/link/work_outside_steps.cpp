#include "link/work_outside_steps.h"

#include <algorithm>

#include "link/step_times.h"

namespace kinetrace {
namespace {

// Profilers number the launches as they come, so a lower number is of an earlier launch.
std::optional<uint64_t> first_correlation_in_steps(const LinkedTrace& linked,
                                                   const StepTimes& times) {
  std::optional<uint64_t> first;
  for (size_t index = 0; index < linked.kernels.size(); ++index)
    if (const auto id = linked.trace.spans.ids.get(linked.kernels[index].span, IdArg::correlation);
        id && times.step_of_kernel[index] != kNoStep && (!first || *id < *first))
      first = *id;
  return first;
}

}  // namespace

WorkOutsideSteps::WorkOutsideSteps(const Analysis& analysis) {
  const auto& times = analysis.shared<StepTimes>();
  const std::vector<uint32_t>& step_of = times.step_of_kernel;
  const auto in_no_step = std::ranges::count(step_of, kNoStep);
  if (!times.has_named_steps() || in_no_step == std::ssize(step_of)) return;
  period_of_steps = {times.intervals.front().start, times.intervals.back().end};
  if (in_no_step == 0) return;

  const LinkedTrace& linked = analysis.linked();
  const Events& spans = linked.trace.spans;
  const uint64_t first_correlation = first_correlation_in_steps(linked, times).value_or(0);
  // A kernel whose launch was lost in the middle of the steps stays part of them.
  const auto was_queued_earlier = [&](EventId kernel) {
    const uint64_t correlation = spans.ids.get(kernel, IdArg::correlation).value_or(0);
    return spans.start[kernel] <= period_of_steps.start ||
           (correlation != 0 && correlation < first_correlation);
  };
  is_held_.resize(linked.kernels.size());
  std::vector<bool> stream_has_begun_steps(linked.trace.threads.size());
  for (uint32_t index = 0; index < linked.kernels.size(); ++index) {
    const EventId span = linked.kernels[index].span;
    const EventId launch = linked.kernels[index].origin();
    const bool has_launch = launch != kNoEvent && spans.is_timed(launch);
    if (step_of[index] != kNoStep) {
      stream_has_begun_steps[spans.thread[span]] = true;
    } else if (has_launch ||
               (!stream_has_begun_steps[spans.thread[span]] && was_queued_earlier(span))) {
      kernels.push_back(
          {index, !has_launch || spans.start[launch] < times.steps[0].start, spans.duration[span]});
      is_held_[index] = true;
    }
  }
}

Nanos WorkOutsideSteps::time_in_steps(const Attribution& owners) const {
  Nanos time = owners.device_time;
  for (const OutsideKernel& one : kernels)
    if (owners.owner_of_kernel[one.kernel] != Attribution::kLeftOut) time -= one.duration;
  return time;
}

}  // namespace kinetrace
