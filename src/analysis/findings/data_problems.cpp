#include "analysis/findings/data_problems.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "analysis/events/diagnose.h"
#include "link/step_times.h"
#include "semantics/categories.h"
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
  const Attribution& owners = analysis.unified_owners();
  Nanos with_shapes = 0;
  Nanos uncounted_gemms = 0;
  Nanos computing = 0;
  for (const Owner& owner : owners.owners) {
    if (analysis.class_of(owner.longest_kernel) != KernelClass::compute) continue;
    computing += owner.device_time;
    if (owners.inputs[owner.inputs].dims || owner.has_cost_of_step)
      with_shapes += owner.device_time;
    if (owner.cost == nullptr && multiplies_matrices(owner.category))
      uncounted_gemms += owner.device_time;
  }
  const bool lacks_shapes = 2 * with_shapes < computing;
  const bool model_would_help =
      analysis.shared<StepTimes>().judged.most_tokens && !analysis.options().model;
  std::vector<std::string> lacks;
  if (can_have_costs && analysis.spec_for(0) == nullptr)
    lacks.emplace_back("unknown GPU; pass --device-spec");
  if (lacks_shapes && model_would_help)
    lacks.emplace_back("most kernels have no shapes; pass --model");
  else if (lacks_shapes && can_have_costs)
    lacks.emplace_back(with_shapes == 0 ? "no shapes" : "most kernels have no shapes");
  else if (2 * uncounted_gemms > computing && model_would_help)
    lacks.emplace_back("most GEMMs have no FLOP count; pass --model");
  if (!lacks.empty())
    checks.push_back(fmt::format(
        "{} ({})", lacks_shapes && !model_would_help ? "roofline and alignment" : "the roofline",
        fmt::join(lacks, "; ")));
  if (!analysis.shared<StepTimes>().has_named_steps())
    checks.emplace_back("the allocator (no steps)");
  return checks;
}

}  // namespace kinetrace
