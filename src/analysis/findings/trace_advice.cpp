#include "analysis/findings/trace_advice.h"

#include <algorithm>
#include <bit>
#include <set>
#include <utility>

#include "analysis/findings/data_problems.h"
#include "analysis/findings/finding_source.h"
#include "analysis/findings/fixes_in_use.h"
#include "analysis/findings/rule_support.h"
#include "base/parallel.h"
#include "graph/graph_reducer.h"
#include "link/profiler_stalls.h"

namespace kinetrace {
namespace {

// The high estimate keeps the cost of recording, so that the range also holds what a second
// profile will measure.
Overhead overhead_for(Estimate estimate) {
  return estimate == Estimate::high ? Overhead::without_stalls : Overhead::removed;
}

std::vector<Proposal> apply_rules(const TypicalSteps& typical) {
  constexpr FindingRule* kRules[] = {launch_bound,      long_host_code,          waiting_for_data,
                                     blocking_syncs,    allocator_calls,         warm_up,
                                     pageable_copies,   exposed_communication,   fp32_matmuls,
                                     misaligned_gemms,  below_roofline,          fusable_kernels,
                                     unfused_attention, scheduler_between_steps, padded_batches,
                                     slow_decode_gemms};
  std::vector<std::optional<Proposal>> found(std::size(kRules));
  for_each_in_parallel(found.size(), [&](size_t index) {
    std::optional<Proposal>& one = found[index] = kRules[index](typical);
    if (one && one->apply && !typical.is_worth_trying(one->cause_total)) one.reset();
    if (one && one->apply) one->finding.cause_time = typical.in_a_step(one->cause_total);
    if (one && !one->finding.events.empty())
      one->finding.source = source_of(typical.analysis, one->finding.events[0]);
  });
  std::vector<Proposal> proposals;
  for (std::optional<Proposal>& one : found)
    if (one) proposals.push_back(std::move(*one));
  return proposals;
}

class VariantMaker {
 public:
  VariantMaker(const Analysis& analysis, const std::vector<Proposal>& proposals)
      : analysis_(analysis),
        reducer_(analysis.shared<GraphReducer>()),
        proposals_(proposals),
        baseline_(Scenario(analysis).edge_lags(overhead_for(Estimate::expected))),
        expected_(proposals.size()) {}

  std::vector<TraceAdvice::Variant> make() && {
    variants_ = {{0, Estimate::expected}, {0, Estimate::high}};
    for (size_t fix = 0; fix < proposals_.size(); ++fix)
      if (proposals_[fix].apply) variants_.push_back({1U << fix, Estimate::expected});
    fill_from(0);
    const std::vector<LoneSaving> ranked = savings_of_visible_fixes();
    const size_t first_unfilled = variants_.size();
    for (const LoneSaving& one : ranked)
      for (const Estimate estimate : {Estimate::low, Estimate::high})
        variants_.push_back({one.fix, estimate});
    add_combinations(ranked);
    fill_from(first_unfilled);
    return std::move(variants_);
  }

 private:
  struct LoneSaving {
    uint32_t fix;
    Nanos total;
  };

  // The edges of the RunGraph that a fix changes, with their new lags.
  struct Changes {
    std::vector<uint32_t> edges;
    Lags lags;
  };

  Changes changes_in(const Lags& lags) const {
    Changes changes{
        rows_where(static_cast<uint32_t>(lags.times.size()),
                   [&](uint32_t edge) { return lags.times[edge] != baseline_.times[edge]; }),
        {{}, lags.least_step_time}};
    changes.lags.times.reserve(changes.edges.size());
    for (const uint32_t edge : changes.edges) changes.lags.times.push_back(lags.times[edge]);
    return changes;
  }

  // Each pair and triple of the first few, and the findings together with each fix that is none.
  void add_combinations(const std::vector<LoneSaving>& ranked) {
    const auto before = static_cast<double>(total_with(variants_[0].lags));
    const auto least = static_cast<Nanos>(kLeastSavingShare * before);
    uint32_t first_few = 0;
    uint32_t first_findings = 0;
    for (size_t at = 0; at < ranked.size(); ++at) {
      if (ranked[at].total >= least / 2 && at <= kMostCombinedFindings) first_few |= ranked[at].fix;
      if (ranked[at].total >= least && at < kMostCombinedFindings) first_findings |= ranked[at].fix;
    }
    std::set<uint32_t> sets;
    for (uint32_t subset = first_few; subset != 0; subset = (subset - 1) & first_few)
      if (std::cmp_less_equal(std::popcount(subset), kMostCombinedFindings)) sets.insert(subset);
    for (size_t fix = 0; fix < proposals_.size(); ++fix)
      if (proposals_[fix].apply &&
          static_cast<double>(proposals_[fix].cause_total) >= kLeastNextShare * before)
        sets.insert(first_findings | 1U << fix);
    for (const uint32_t fixes : sets)
      if (std::popcount(fixes) > 1) variants_.push_back({fixes});
  }

  Nanos total_with(const Lags& lags) const {
    const std::vector<Interval> steps = reducer_.step_graph().steps_with(lags);
    const auto& kinds = analysis_.shared<StepKinds>();
    Nanos total = 0;
    for (uint32_t step = 0; step < steps.size(); ++step)
      total += kinds.is_typical(step) ? steps[step].length() : 0;
    return total;
  }

  // Without regard to other ranks, the largest first.
  std::vector<LoneSaving> savings_of_visible_fixes() const {
    std::vector<LoneSaving> savings;
    const Nanos before = total_with(variants_[0].lags);
    for (const TraceAdvice::Variant& variant : variants_)
      if (variant.fixes != 0 &&
          !proposals_[static_cast<size_t>(std::countr_zero(variant.fixes))].finding.is_hidden)
        savings.push_back({variant.fixes, before - total_with(variant.lags)});
    std::ranges::stable_sort(savings, std::greater<>(), &LoneSaving::total);
    return savings;
  }

  Lags lags_with(const Proposal* fix, Estimate estimate) const {
    Scenario scenario(analysis_);
    if (fix != nullptr) fix->apply(scenario, estimate);
    return scenario.edge_lags(overhead_for(estimate));
  }

  void fill_from(size_t first) {
    for_each_in_parallel(variants_.size() - first, [&](size_t index) {
      TraceAdvice::Variant& variant = variants_[first + index];
      if (std::popcount(variant.fixes) > 1 ||
          (variant.fixes == 0 && variant.estimate == Estimate::expected)) {
        variant.lags = reducer_.reduce(combined(variant.fixes));
        return;
      }
      const auto fix = static_cast<size_t>(std::countr_zero(variant.fixes));
      const Lags lags =
          lags_with(variant.fixes != 0 ? &proposals_[fix] : nullptr, variant.estimate);
      variant.lags = reducer_.reduce(lags);
      if (variant.estimate == Estimate::expected) expected_[fix] = changes_in(lags);
    });
  }

  // What each fix takes off an edge adds up, as far as the edge goes.
  Lags combined(uint32_t fixes) const {
    Lags lags = baseline_;
    for (size_t fix = 0; fix < expected_.size(); ++fix) {
      if ((fixes & 1U << fix) == 0) continue;
      const auto& [edges, changed] = expected_[fix];
      lags.least_step_time = std::max(lags.least_step_time, changed.least_step_time);
      for (size_t at = 0; at < edges.size(); ++at) {
        const uint32_t edge = edges[at];
        Nanos& lag = lags.times[edge];
        const Nanos fixed = changed.times[at];
        lag = lag == Lags::kDropped || fixed == Lags::kDropped
                  ? Lags::kDropped
                  : std::max(lag - (baseline_.times[edge] - fixed), std::min<Nanos>(fixed, 0));
      }
    }
    return lags;
  }

  const Analysis& analysis_;
  const GraphReducer& reducer_;
  const std::vector<Proposal>& proposals_;
  Lags baseline_;
  std::vector<Changes> expected_;  // For each fix.
  std::vector<TraceAdvice::Variant> variants_;
};

struct SharedAdvice {
  explicit SharedAdvice(const Analysis& analysis) {
    const TypicalSteps typical(analysis);
    std::vector<Proposal> proposals;
    if (analysis.trace().run.format == TraceFormat::xplane && typical.kernels.empty()) {
      advice.checks_not_run = {
          "CPU time (XLA runs its ops on other threads, which the program waits for)"};
    } else if (typical.kinds.typical_count > 0) {
      proposals = apply_rules(typical);
      advice.checks_not_run = checks_not_run(analysis);
    }
    advice.variants = VariantMaker(analysis, proposals).make();
    for (Proposal& proposal : proposals) advice.findings.push_back(std::move(proposal.finding));
    if (std::optional<Finding> warning = find_data_problem(analysis))
      advice.findings.push_back(std::move(*warning));
  }

  TraceAdvice advice;
};

}  // namespace

const Lags& TraceAdvice::lags_with(std::span<const std::string_view> codes,
                                   Estimate estimate) const {
  uint32_t wanted = 0;
  for (size_t fix = 0; fix < findings.size(); ++fix)
    if (std::ranges::count(codes, findings[fix].code) > 0) wanted |= 1U << fix;
  const Variant* best = &variants[estimate == Estimate::high ? 1 : 0];
  for (const Variant& variant : variants)
    if (variant.estimate == estimate && (variant.fixes & ~wanted) == 0 &&
        std::popcount(variant.fixes) > std::popcount(best->fixes))
      best = &variant;
  return best->lags;
}

// Those that others need come first, and then the slowest.
void prepare_for_advice(const Analysis& analysis) {
  side_by_side({[&] { analysis.steps(); }, [&] { analysis.whole(); },
                [&] { analysis.shared<ProfilerStalls>(); }, [&] { analysis.shared<HostCode>(); },
                [&] { analysis.shared<RunGraph>(); }, [&] { analysis.owners_of_all_kernels(); },
                [&] { analysis.shared<ProfilerOverhead>(); }, [&] { analysis.module_tree(); },
                [&] { analysis.shared<GraphReducer>(); }, [&] { analysis.shared<FixesInUse>(); }});
}

const TraceAdvice& advice_for(const Analysis& analysis) {
  return analysis.shared<SharedAdvice>().advice;
}

}  // namespace kinetrace
