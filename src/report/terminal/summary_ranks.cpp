#include <fmt/core.h>

#include <numeric>

#include "analysis/distributed/pipeline.h"
#include "analysis/ops/job_shares.h"
#include "base/text.h"
#include "report/terminal/summary_parts.h"
#include "report/terminal/terminal_text.h"
#include "trace/problems.h"

namespace kinetrace {

namespace {

std::string verdict(const Job& job, const std::vector<int64_t>& stragglers) {
  if (job.health.count(problems::kDifferentJobs) > 0) return "";
  if (stragglers.empty()) return " No rank is a straggler.";
  return stragglers.size() == 1 ? fmt::format(" Rank {} is a straggler.", stragglers[0])
                                : fmt::format(" {} ranks are stragglers.", stragglers.size());
}

}  // namespace

void add_collectives(const Job& job, Screen& screen) {
  const int64_t matched =
      std::ranges::count_if(job.matching.collectives, &Matching::Collective::is_matched);
  if (matched == 0) return;
  // Stages wait for each other by design, so the last to arrive is not the one to blame.
  if (job.shared<PipelineStages>().members.size() > 1) return;
  double waited = 0;
  double total = 0;
  size_t worst = 0;
  std::vector<int64_t> stragglers;
  for (size_t index = 0; index < job.ranks.size(); ++index) {
    const RankWaits& waits = job.waits[index];
    if (waits.matched == 0) continue;
    waited += static_cast<double>(waits.waited);
    for (const CollectiveCall& call : job.ranks[index].calls)
      total += static_cast<double>(call.duration());
    if (waits.is_straggler) stragglers.push_back(job.ranks[index].rank);
    if (waits.caused > job.waits[worst].caused) worst = index;
  }

  std::string text =
      fmt::format(": {:.0f}% of their time is waiting", total > 0 ? 100 * waited / total : 0);
  if (waited > 0)
    text += fmt::format(", {:.0f}% of that for rank {}",
                        100 * static_cast<double>(job.waits[worst].caused) / waited,
                        job.ranks[worst].rank);
  const std::string label = counted(matched, "collective", "collectives");
  screen.add_paragraph({label, Style::bold}, text + "." + verdict(job, stragglers));
}

void add_waits_of_ranks(const Job& job, Screen& screen) {
  if (job.shared<JobShares>().is_of_gpu || job.shared<PipelineStages>().members.size() > 1) return;
  std::vector<size_t> shown(job.ranks.size());
  std::iota(shown.begin(), shown.end(), 0);
  std::ranges::stable_sort(shown, std::greater<>(),
                           [&](size_t at) { return job.waits[at].is_straggler; });
  shown.resize(std::min(shown.size(), kMostRankBars));
  std::ranges::sort(shown);
  Nanos longest = 0;
  for (const size_t at : shown) longest = std::max(longest, job.waits[at].waited);
  if (longest == 0) return;
  const auto label_of = [&](size_t at) { return fmt::format("  rank {} ", job.ranks[at].rank); };
  const size_t label_width = label_of(shown.back()).size();
  for (const size_t at : shown) {
    const RankWaits& waits = job.waits[at];
    const std::string time = " waits " + pad_left(readable_time(waits.waited), 7);
    const size_t taken = label_width + display_width(time) + display_width(kStragglerMark);
    screen.add_line(
        {{pad_right(label_of(at), label_width)},
         {bar(fraction_of(waits.waited, longest), screen.width() - std::min(screen.width(), taken)),
          Style::yellow},
         {time},
         {waits.is_straggler ? std::string(kStragglerMark) : "", Style::red}});
  }
  if (shown.size() < job.ranks.size())
    screen.add_line(
        {{fmt::format("  {} more in the table `ranks`", job.ranks.size() - shown.size()),
          Style::dim}});
}

}  // namespace kinetrace
