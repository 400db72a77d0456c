#include "analysis/findings/straggler_finding.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "analysis/budget/time_by_name.h"
#include "base/statistics.h"
#include "base/text.h"

namespace kinetrace {
namespace {

using Activity = std::pair<StringId, BoundBy>;  // With its name.

// For each activity, the time in a step of the middle one of the punctual ranks.
std::map<Activity, Nanos> usual_times(const Job& job) {
  std::map<Activity, std::vector<Nanos>> times;
  size_t peers = 0;
  for (size_t index = 0; index < job.ranks.size(); ++index) {
    const RankDigest& rank = job.ranks[index];
    if (job.waits[index].is_straggler || rank.is_cut() || rank.steps() == 0) continue;
    ++peers;
    for (const PathContribution& contribution : rank.activity) {
      std::vector<Nanos>& of_peers = times[{contribution.name, contribution.bound_by}];
      of_peers.resize(peers);
      of_peers.back() += contribution.time / rank.steps();
    }
  }
  std::map<Activity, Nanos> usual;
  for (auto& [activity, of_peers] : times) {
    of_peers.resize(peers);
    usual[activity] = median_of(std::move(of_peers));
  }
  return usual;
}

struct Excess {
  Activity activity;
  Nanos own, usual;
  Nanos effect;  // As much of the difference as lies on the way to its collectives.
};

std::vector<Excess> excesses_of(const Job& job, const RankDigest& rank,
                                const std::map<Activity, Nanos>& usual) {
  std::map<Activity, Nanos> own;
  std::map<Activity, Nanos> leading_up;
  for (const PathContribution& contribution : rank.activity)
    own[{contribution.name, contribution.bound_by}] += contribution.time / rank.steps();
  for (const PathContribution& contribution : rank.contributions)
    leading_up[{contribution.name, contribution.bound_by}] += contribution.time / rank.steps();
  std::vector<Excess> excesses;
  for (const auto& [activity, time] : own) {
    const Nanos of_peers = usual.contains(activity) ? usual.at(activity) : 0;
    const Nanos effect = std::min(time - of_peers, leading_up[activity]);
    if (effect > 0 && activity.second != BoundBy::communication)
      excesses.push_back({activity, time, of_peers, effect});
  }
  std::ranges::sort(excesses, {}, [&](const Excess& one) {
    return std::pair(-one.effect, job.strings[one.activity.first]);
  });
  return excesses;
}

std::string_view advice_for_straggler(BoundBy bound) {
  if (bound == BoundBy::data_loading)
    return "Check this rank's share of the data, its data loader's workers and its connection to "
           "storage.";
  if (bound == BoundBy::host)
    return "Look for work that only this rank does, such as logging, and for other processes on "
           "its cores. Move such work off the training thread.";
  if (bound == BoundBy::compute || bound == BoundBy::memcpy)
    return "If its shapes in `ops_unique_args` are larger, balance the batches. If they are the "
           "same, check its GPU's clocks, temperature and power limit.";
  return "Compare this rank with another, in `kinetrace diff` or in the timeline from `kinetrace "
         "export`.";
}

std::string name_ranks(const Job& job, std::vector<size_t> stragglers) {
  constexpr size_t kMostNamed = 4;
  if (stragglers.size() == 1)
    return fmt::format("Rank {} is a straggler", job.ranks[stragglers[0]].rank);
  if (stragglers.size() > kMostNamed)
    return fmt::format("{} ranks are stragglers", stragglers.size());
  std::ranges::sort(stragglers);
  std::vector<std::string> numbers;
  numbers.reserve(stragglers.size());
  for (const size_t index : stragglers) numbers.push_back(std::to_string(job.ranks[index].rank));
  return "Ranks " + listed(numbers) + " are stragglers";
}

// The call for which the others waited longest.
void add_latest_arrival(const Job& job, size_t rank, Finding& finding) {
  Nanos longest = 0;
  for (const Matching::Collective& collective : job.matching.collectives) {
    const Nanos wait = collective.last().start - collective.members[0].start;
    if (collective.last().rank != rank || wait <= longest) continue;
    longest = wait;
    finding.events = {job.call_of(collective.last()).span};
  }
}

}  // namespace

Finding straggler_finding(const Job& job, const std::vector<size_t>& stragglers) {
  constexpr size_t kMostCauses = 3;
  const RankDigest& rank = job.ranks[stragglers[0]];
  const RankWaits& waits = job.waits[stragglers[0]];
  const std::string_view each =
      waits.counts_steps || rank.windows[0].has_named_steps ? " per step" : "";
  const Nanos lateness = waits.lateness / waits.steps();
  Finding finding{
      std::string(findings::kStraggler), name_ranks(job, stragglers),
      fmt::format("{} is late in {} of {} {}, by {}{}.",
                  stragglers.size() == 1 ? "It" : fmt::format("Rank {}", rank.rank),
                  waits.late_rounds, waits.rounds, waits.counts_steps ? "steps" : "collectives",
                  readable_time(lateness), each),
      ""};
  Nanos all_lateness = 0;
  for (const size_t index : stragglers)
    all_lateness += job.waits[index].lateness / job.waits[index].steps();
  finding.cause_time = all_lateness;

  std::vector<Excess> excesses;
  if (!rank.is_cut() && rank.steps() > 0) excesses = excesses_of(job, rank, usual_times(job));
  std::erase_if(excesses, [&](const Excess& one) { return one.effect < lateness / 10; });
  excesses.resize(std::min(excesses.size(), kMostCauses));
  for (const Excess& excess : excesses) {
    const std::string name = quotable(job.strings[excess.activity.first]);
    const BoundBy bound = excess.activity.second;
    if (&excess == excesses.data()) finding.title += ", delayed by " + name;
    finding.evidence += fmt::format(
        " {} takes {}{} on its {}, {}.", name, readable_time(excess.own), each,
        bound == BoundBy::compute || bound == BoundBy::memcpy ? "GPU" : "CPU",
        excess.usual == 0 ? "and no time on the other ranks"
                          : "against " + readable_time(excess.usual) + " on the other ranks");
  }
  if (excesses.empty())
    finding.evidence += rank.is_cut() ? " Its trace is cut off, so it does not show why."
                                      : " No single op or annotation explains 10% of that.";
  finding.advice =
      advice_for_straggler(excesses.empty() ? BoundBy::unknown : excesses[0].activity.second);
  add_latest_arrival(job, stragglers[0], finding);
  return finding;
}

}  // namespace kinetrace
