#include "analysis/findings/rule_support.h"

#include <fmt/core.h>

#include "base/text.h"

namespace kinetrace {

TypicalSteps::TypicalSteps(const Analysis& of)
    : analysis(of),
      trace(of.trace()),
      kernels(of.linked().kernels),
      steps(of.shared<StepTimes>()),
      kinds(of.shared<StepKinds>()),
      host_causes(of.shared<HostCauses>()),
      causes(of.shared<StepCauses>().typical) {
  for (const Cause cause : kAllCauses) gpu_idle += leaves_gpu_idle(cause) ? causes[cause].total : 0;
  for (const Step& step : of.steps()) engine = std::max(engine, step.engine);
  if (steps.has_named_steps() || kernels.empty()) return;
  // What comes before the first kernel and after the last may be no part of any step.
  Nanos last_end = INT64_MIN;
  for (const Kernel& kernel : kernels) last_end = std::max(last_end, trace.spans.end(kernel.span));
  const Nanos busy = kinds.typical_total - gpu_idle;
  gpu_idle = std::min(gpu_idle, last_end - trace.spans.start[kernels[0].span] - busy);
}

bool TypicalSteps::holds_time(Nanos on_host) const {
  return !steps.has_named_steps() || kinds.is_typical(step_at(steps.steps, on_host));
}

void TypicalSteps::add_kernel(uint32_t kernel, std::string_view name, TimeByName& to) const {
  if (holds_kernel(kernel)) to.add(name, duration_of(kernel), kernels[kernel].span);
}

TimeByName TypicalSteps::host_time_of(Cause cause) const {
  const auto& code = analysis.shared<HostCode>();
  TimeByName times;
  host_causes.for_each_notable([&](const HostCauses::Stretch& one) {
    if (one.cause == cause && holds_time(one.from))
      times.add(code.name_of(one.span), one.to - one.from, one.span);
  });
  return times;
}

void TypicalSteps::scale_host_time_of(Cause cause, double factor, Scenario& scenario) const {
  host_causes.for_each_notable([&](const HostCauses::Stretch& one) {
    if (one.cause == cause) scenario.scale_host(one.thread, one.from, one.to, factor);
  });
}

double TypicalSteps::share_of(Nanos total) const {
  return static_cast<double>(total) / static_cast<double>(std::max<Nanos>(kinds.typical_total, 1));
}

std::string TypicalSteps::per_step(Nanos total) const {
  return readable_time(in_a_step(total)) + (steps.has_named_steps() ? " per step" : "");
}

std::string TypicalSteps::per_step_with_share(Nanos total) const {
  return fmt::format("{} ({:.0f}% of the time)", per_step(total), 100 * share_of(total));
}

std::string TypicalSteps::per_step(int64_t count, std::string_view singular,
                                   std::string_view plural) const {
  const int64_t step_count = kinds.typical_count;
  if (count < step_count)
    return fmt::format("{} in {} steps", counted(count, singular, plural), step_count);
  return counted((count + step_count / 2) / step_count, singular, plural) +
         (steps.has_named_steps() ? " per step" : "");
}

std::vector<EventId> examples_of(const TimeByName& times) {
  std::vector<EventId> events;
  for (const TimeByName::Entry& entry : times.largest())
    if (entry.example != kNoEvent) events.push_back(entry.example);
  return events;
}

}  // namespace kinetrace
