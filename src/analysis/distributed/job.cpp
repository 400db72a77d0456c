#include "analysis/distributed/job.h"

#include <fmt/core.h>

#include "base/text.h"
#include "import/file_names.h"
#include "trace/problems.h"

namespace kinetrace {
namespace {

// No clock is this far out, so ranks that recorded further apart did not run together.
constexpr Nanos kLongestGap = 60'000 * kMillisecond;
constexpr Nanos kLongestGapOnOneHost = 1000 * kMillisecond;
constexpr size_t kMostNamedRanges = 6;

bool differ(const auto& a, const auto& b) { return a && b && *a != *b; }

std::vector<RankDigest> join_windows(std::vector<TraceResults>& traces, Health& health) {
  std::vector<RankDigest> ranks;
  for (uint32_t index = 0; index < traces.size(); ++index) {
    RankDigest digest = std::move(traces[index].digest);
    digest.windows[0].trace = index;
    if (ranks.empty() || ranks.back().rank != digest.rank) {
      ranks.push_back(std::move(digest));
      continue;
    }
    const Window& before = ranks.back().windows.back();
    const Window& window = digest.windows[0];
    const Occurrences both{.detail = fmt::format("rank {} is both {} and {}", digest.rank,
                                                 traces[before.trace].input.file,
                                                 traces[window.trace].input.file)};
    const bool is_no_job = differ(before.process, window.process) &&
                           (is_named_by_process(traces[index].input.file) ||
                            is_named_by_process(traces[before.trace].input.file));
    if (is_no_job) health.add(problems::kSeparateProcesses);
    if (before.is_empty || window.is_empty || window.first < before.last) {
      if (!is_no_job) health.add(problems::kDuplicateRank, both);
      ranks.back().has_duplicate = true;
      continue;
    }
    if (!differ(before.process, window.process) && !differ(before.host, window.host))
      health.add(problems::kLaterWindow);
    else if (!is_no_job)
      health.add(problems::kDifferentJobs, {.detail = both.detail + ", from two processes"});
    ranks.back().append(digest);
  }
  return ranks;
}

void check_for_other_jobs(const std::vector<RankDigest>& ranks, const Matching& matching,
                          const std::vector<TraceResults>& traces, Health& health) {
  const RankDigest* first = nullptr;
  for (const RankDigest& rank : ranks) {
    const Window& window = rank.windows[0];
    // A cut file can lack its base time.
    if (window.is_empty || rank.is_cut()) continue;
    if (first == nullptr) first = &rank;
    const Window& other = first->windows[0];
    const Nanos gap =
        std::max({window.first - first->windows.back().last, other.first - rank.windows.back().last,
                  std::abs(matching.clocks[static_cast<size_t>(&rank - ranks.data())].offset)});
    if (differ(window.world_size, other.world_size))
      health.add(
          problems::kDifferentJobs,
          {.detail = fmt::format("{} is one of {} ranks, and {} one of {}",
                                 traces[window.trace].input.file, window.world_size.value_or(0),
                                 traces[other.trace].input.file, other.world_size.value_or(0))});
    else if (gap > (window.host && window.host == other.host ? kLongestGapOnOneHost : kLongestGap))
      health.add(problems::kDifferentJobs,
                 {.detail = fmt::format("{} and {} were recorded {} apart",
                                        traces[window.trace].input.file,
                                        traces[other.trace].input.file, readable_time(gap))});
  }
}

// An unreadable file has been reported already, and stands for one of them.
void check_for_missing(const std::vector<RankDigest>& ranks, int64_t unreadable, Health& health) {
  int64_t size = 0;
  for (const RankDigest& rank : ranks)
    size = std::max(size, rank.windows[0].world_size.value_or(0));
  int64_t missing = 0;
  std::vector<std::string> ranges;
  int64_t next = 0;
  const auto add_up_to = [&](int64_t rank) {
    if (rank <= next) return;
    missing += rank - next;
    ranges.push_back(rank == next + 1 ? std::to_string(next)
                                      : fmt::format("{} to {}", next, rank - 1));
  };
  for (const RankDigest& rank : ranks) {
    if (rank.rank < 0 || rank.rank >= size) continue;
    add_up_to(rank.rank);
    next = rank.rank + 1;
  }
  add_up_to(size);
  if (missing <= unreadable) return;
  std::string named = unreadable > 0 ? "among " : "";
  for (size_t index = 0; index < std::min(ranges.size(), kMostNamedRanges); ++index)
    named += (index == 0 ? "" : ", ") + ranges[index];
  health.add(problems::kMissingRank,
             {missing - unreadable,
              {},
              {},
              ranges.size() > kMostNamedRanges ? named + " and more" : named});
}

void check_for_missing_windows(const std::vector<RankDigest>& ranks, Health& health) {
  const size_t most = most_windows(ranks);
  for (const RankDigest& rank : ranks)
    if (rank.windows.size() < most)
      health.add(problems::kMissingWindow, {.detail = fmt::format("rank {} has {} of {}", rank.rank,
                                                                  rank.windows.size(), most)});
}

}  // namespace

Job::Job(std::vector<TraceResults> all, StringPool pool, std::vector<Health> of_files_left_out,
         int64_t lost_ranks)
    : traces(std::move(all)),
      strings(std::move(pool)),
      files_left_out(std::move(of_files_left_out)),
      ranks(join_windows(traces, health)),
      matching(ranks) {
  // One rank of many, looked at by itself, lacks nothing.
  if (ranks.size() > 1) {
    check_for_other_jobs(ranks, matching, traces, health);
    if (health.count(problems::kDifferentJobs) == 0) {
      check_for_missing(ranks, lost_ranks, health);
      if (lost_ranks == 0) check_for_missing_windows(ranks, health);
    }
    health.add(problems::kUnmatchedCollective,
               {std::ranges::count_if(matching.collectives, [&](const Matching::Collective& one) {
                 // gloo does not say to whom it sends, and no other recording would.
                 return !one.is_matched() &&
                        !(call_of(one.last()).is_on_host && call_of(one.last()).is_pair());
               })});
  }
  waits = find_waits(*this);
}

}  // namespace kinetrace
