#include "analysis/findings/lone_rank_findings.h"

#include <fmt/core.h>
#include <map>
#include <set>
#include "analysis/budget/job_budget.h"
#include "analysis/distributed/job_steps.h"
#include "base/text.h"

namespace kinetrace {
namespace {

constexpr double kLeastCommunicationShare = 0.30;
// No transfer takes this many times as long as one of the same kind with more bytes.
constexpr Nanos kTimesSlowerThanLarger = 5;

struct SuspectedWait {
  Nanos waiting = 0, all = 0;
  std::string example;
};

SuspectedWait suspected_wait(const Job& job) {
  std::set<std::optional<int64_t>> typical;
  for (const JobSteps::JobStep& step : job.shared<JobSteps>().steps)
    if (step.kind == StepKind::typical) typical.insert(step.number);
  SuspectedWait wait;
  std::vector<const CollectiveCall*> sized;
  for (const CollectiveCall& call : job.ranks[0].calls) {
    if (!typical.contains(call.step)) continue;
    wait.all += call.duration();
    if (call.bytes && call.group && !call.is_point_to_point()) sized.push_back(&call);
  }
  std::ranges::sort(sized, {}, [](const CollectiveCall* call) {
    return std::pair(-call->bytes.value_or(0), call->duration());
  });
  std::map<std::pair<std::optional<StringId>, StringId>, const CollectiveCall*> quickest;
  Nanos longest = 0;
  for (const CollectiveCall* call : sized) {
    const CollectiveCall*& best =
        quickest.try_emplace({call->group, call->name}, call).first->second;
    if (call->duration() < best->duration()) best = call;
    if (call->duration() <= kTimesSlowerThanLarger * best->duration()) continue;
    wait.waiting += call->duration() - best->duration();
    if (call->duration() <= longest) continue;
    longest = call->duration();
    wait.example = fmt::format(
        "One {} takes {} for {} bytes, while another takes {} for {} bytes.",
        job.strings[call->name], readable_time(longest), group_digits(call->bytes.value_or(0)),
        readable_time(best->duration()), group_digits(best->bytes.value_or(0)));
  }
  return wait;
}

}  // namespace

void judge_communication_of_lone_rank(const Job& job, std::vector<JobFinding>& found) {
  const Budget& budget = job.shared<JobBudget>().of_job;
  const double share = budget.share_of(budget.time_of(Cause::communication));
  if (job.ranks.size() != 1 || share <= kLeastCommunicationShare) return;
  const int64_t rank = job.ranks[0].rank;
  const std::string exposed =
      fmt::format("For {:.0f}% of the time, only collectives run.", 100 * share);
  if (const SuspectedWait wait = suspected_wait(job); 2 * wait.waiting > wait.all) {
    found.insert(
        found.begin(),
        {{"waiting_for_ranks", "Most communication time is probably spent waiting for another rank",
          exposed + " " + wait.example,
          "Before you change how the ranks communicate, pass the traces of all ranks together to "
          "see which one is late and why."},
         rank,
         rank});
  } else if (std::ranges::none_of(found, [](const JobFinding& one) {
               return one.finding.code == findings::kExposedCommunication ||
                      one.finding.code == "late_all_gather";
             })) {
    found.push_back({{"bound_by_communication",
                      "Communication takes much of the time, and this trace does not show why",
                      exposed + " That may be data transfer, or waiting for another rank.",
                      "Pass the traces of all ranks together, recorded with their API calls."},
                     rank,
                     rank});
  }
}

}  // namespace kinetrace
