#include "analysis/findings/data_problems.h"

#include <algorithm>

#include "analysis/events/diagnose.h"
#include "link/step_times.h"
#include "trace/problems.h"

namespace kinetrace {

// Of single events, a few are no matter.
std::optional<Finding> find_data_problem(const Analysis& analysis) {
  using namespace problems;
  const auto kernel = std::ssize(analysis.linked().kernels);
  std::optional<Finding> warning;
  for (const HealthEntry& entry : health_of(analysis).sorted()) {
    const auto is_among = [&](std::initializer_list<const Problem*> problems) {
      return std::ranges::count(problems, entry.problem) > 0;
    };
    const bool matters =
        is_among({&kTruncated, &kUnfinishedRecording, &kLostCollection, &kDroppedRecords,
                  &kDamagedRecording, &kCutFile, &kUncountedTasks, &kDamagedPart, &kSuspectKernel,
                  &kFarOffTime, &kIncompleteStep, &kCollectorOverflow, &kGpuEventsEndEarly}) ||
        (is_among({&kLaunchWithoutKernel, &kUntimedEvent, &kBadDuration, &kDuplicateKernel,
                   &kUnreadableEvent}) &&
         100 * entry.found.count >= kernel) ||
        (entry.problem == &kNoLaunch && 2 * entry.found.count >= kernel);
    if (!matters) continue;
    if (!warning)
      warning = {std::string(findings::kUntrustworthy),
                 "Part of this trace is missing or wrong, so the results may be too", "",
                 std::string(entry.remedy()) + "."};
    warning->evidence += (warning->evidence.empty() ? "" : " ") + entry.headline() + ".";
  }
  return warning;
}

std::vector<std::string> checks_not_run(const Analysis& analysis) {
  const LinkedTrace& linked = analysis.linked();
  if (linked.kernels.empty()) return {"kernels and launches (no GPU events)"};
  std::vector<std::string> checks;
  if (linked.calls.preorder.empty()) checks.emplace_back("CPU time (no CPU events)");
  const bool can_have_costs = has_dtypes(linked.trace.run.format) || analysis.options().model;
  if (!can_have_costs) checks.emplace_back("roofline and alignment (the format has no dtypes)");
  if (can_have_costs && analysis.spec_for(0) == nullptr)
    checks.emplace_back("the roofline (unknown GPU; pass --device-spec)");
  const Attribution& owners = analysis.unified_owners();
  Nanos with_shapes = 0;
  Nanos computing = 0;
  for (const Owner& owner : owners.owners) {
    if (analysis.class_of(owner.longest_kernel) != KernelClass::compute) continue;
    computing += owner.device_time;
    if (owners.inputs[owner.inputs].dims || owner.has_cost_of_step)
      with_shapes += owner.device_time;
  }
  if (2 * with_shapes < computing && analysis.shared<StepTimes>().judged.most_tokens &&
      !analysis.options().model)
    checks.emplace_back("the roofline (most kernels have no shapes; pass --model)");
  else if (can_have_costs && 2 * with_shapes < computing)
    checks.emplace_back(with_shapes == 0 ? "roofline and alignment (no shapes)"
                                         : "roofline and alignment (most kernels have no shapes)");
  if (!analysis.shared<StepTimes>().has_named_steps())
    checks.emplace_back("the allocator (no steps)");
  return checks;
}

}  // namespace kinetrace
