#include "analysis/findings/job_findings.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <map>

#include "analysis/distributed/hang_text.h"
#include "analysis/findings/advice_by_format.h"
#include "analysis/findings/budget_findings.h"
#include "analysis/findings/parallel_findings.h"
#include "analysis/findings/straggler_finding.h"

namespace kinetrace {
namespace {

// With so much of the job's saving from one rank, that rank is the one to change.
constexpr double kOneRanksShare = 0.8;
// With so much of a straggler's saving, a fault of that rank is why it is late.
constexpr double kExplainsStraggler = 0.7;

// One kind of finding, over all the traces that have it.
struct Candidate {
  JobFinding found;
  Nanos cause_time = 0;  // Added up, as the ranks can take turns at holding the job up.
  JobSavings::Fix fix{};
};

std::vector<Candidate> gather_by_code(const Job& job) {
  std::vector<Candidate> candidates;
  const auto weight_of = [](const Finding& one) {
    return std::pair(!one.is_hidden, one.cause_time);
  };
  for (const TraceResults& trace : job.traces) {
    for (const Finding& finding : trace.advice.findings) {
      if (finding.cause_time && !job.shared<JobSteps>().is_of_judged_phase(trace)) continue;
      const auto same = std::ranges::find(
          candidates, finding.code, [](const Candidate& one) { return one.found.finding.code; });
      const int64_t rank = trace.input.rank;
      if (same == candidates.end()) {
        candidates.push_back(
            {{finding, rank, rank}, finding.cause_time.value_or(0), {{finding.code}}});
        continue;
      }
      same->cause_time += finding.cause_time.value_or(0);
      if (same->found.rank != rank) same->found.rank.reset();
      if (weight_of(finding) <= weight_of(same->found.finding)) continue;
      same->found.finding = finding;
      same->found.evidence_rank = rank;
    }
  }
  return candidates;
}

std::optional<Candidate> stragglers_of(const Job& job) {
  std::vector<size_t> stragglers;
  JobSavings::Fix fix{.not_waited_for = std::vector<bool>(job.traces.size())};
  for (size_t index = 0; index < job.ranks.size(); ++index) {
    if (!job.waits[index].is_straggler) continue;
    stragglers.push_back(index);
    for (const Window& window : job.ranks[index].windows) fix.not_waited_for[window.trace] = true;
  }
  if (stragglers.empty()) return std::nullopt;
  std::ranges::stable_sort(stragglers, std::greater<>(),
                           [&](size_t index) { return job.waits[index].lateness; });
  const int64_t latest = job.ranks[stragglers[0]].rank;
  Finding finding = straggler_finding(job, stragglers);
  const Nanos lateness = finding.cause_time.value_or(0);
  return Candidate{
      {std::move(finding), stragglers.size() == 1 ? std::optional(latest) : std::nullopt, latest},
      lateness,
      std::move(fix)};
}

Nanos expected_of(const Candidate& one) {
  return one.found.saving ? one.found.saving->expected : 0;
}

void add_saving(const Job& job, const JobSavings& savings, Candidate& candidate) {
  JobFinding& found = candidate.found;
  if (!found.finding.cause_time) return;
  found.finding.cause_time = candidate.cause_time;
  Saving& saving = found.saving.emplace(savings.with_range(candidate.fix, candidate.cause_time));
  if (found.finding.code == findings::kExposedCommunication && !job.has_matches()) {
    saving.low = 0;
    found.finding.evidence +=
        " That includes waiting for other ranks, which only their traces can tell from transfer "
        "time.";
  }
  if (job.ranks.size() == 1 || candidate.fix.codes.empty()) return;
  const Nanos on_one_rank = savings.expected({candidate.fix.codes, found.evidence_rank});
  found.rank = on_one_rank > 0 && static_cast<double>(on_one_rank) >=
                                      kOneRanksShare * static_cast<double>(saving.expected)
                   ? found.evidence_rank
                   : std::nullopt;
}

// A fault that makes a rank late is one cause with its lateness.
void merge_into_straggler(std::vector<Candidate>& candidates, Candidate& straggler) {
  const auto explains = [&](const Candidate& one) {
    const Nanos of_fault = expected_of(one);
    const Nanos of_straggler = expected_of(straggler);
    return one.found.saving && one.found.rank && one.found.rank == straggler.found.rank &&
           static_cast<double>(std::min(of_fault, of_straggler)) >=
               kExplainsStraggler * static_cast<double>(std::max(of_fault, of_straggler));
  };
  // A sync only exposes the code that is slow.
  std::ranges::stable_sort(candidates, std::greater<>(), [](const Candidate& one) {
    return std::pair(one.found.finding.code != findings::kBlockingSync, expected_of(one));
  });
  const auto cause = std::ranges::find_if(candidates, explains);
  if (cause == candidates.end()) return;
  Finding& finding = straggler.found.finding;
  finding.advice = cause->found.finding.advice;
  finding.source = cause->found.finding.source;
  if (!cause->found.finding.events.empty()) finding.events = cause->found.finding.events;
  std::erase_if(candidates, explains);
}

JobSavings::Fix together(std::span<const Candidate* const> candidates) {
  JobSavings::Fix fix;
  for (const Candidate* one : candidates) {
    fix.codes.insert(fix.codes.end(), one->fix.codes.begin(), one->fix.codes.end());
    if (!one->fix.not_waited_for.empty()) fix.not_waited_for = one->fix.not_waited_for;
  }
  return fix;
}

// Of the fixes that save little now, the one that saves most after the first findings.
std::optional<JobFinding> next_bottleneck(const JobSavings& savings,
                                          std::vector<const Candidate*> first,
                                          const std::vector<const Candidate*>& minor) {
  std::optional<JobFinding> next;
  const Nanos by_first = savings.expected(together(first));
  first.push_back(nullptr);
  for (const Candidate* one : minor) {
    first.back() = one;
    const Nanos more = std::min(savings.expected(together(first)) - by_first, one->cause_time);
    if (savings.share_of(more) < kLeastNextShare || (next && more <= next->saving_when_next))
      continue;
    next = one->found;
    next->saving_when_next = more;
  }
  return next;
}

std::vector<std::string> checks_not_run_in(const Job& job) {
  std::vector<std::string> checks;
  for (const TraceResults& trace : job.traces)
    for (const std::string& check : trace.advice.checks_not_run)
      if (std::ranges::count(checks, check) == 0) checks.push_back(check);
  if (!job.has_matches() && !job.matching.collectives.empty())
    checks.emplace_back("stragglers (no other rank's trace)");
  return checks;
}

// A rank with more layers or more tokens is late for that reason, which `known` has already.
void add_straggler(const Job& job, const JobSavings& savings, const std::vector<JobFinding>& known,
                   std::vector<Candidate>& candidates) {
  std::optional<Candidate> straggler = stragglers_of(job);
  if (!straggler || (straggler->found.rank &&
                     std::ranges::count(known, straggler->found.rank, &JobFinding::rank) > 0))
    return;
  add_saving(job, savings, *straggler);
  merge_into_straggler(candidates, *straggler);
  candidates.insert(candidates.begin(), std::move(*straggler));
}

void add_those_without_forecast(std::vector<Candidate> candidates,
                                std::vector<JobFinding>& findings) {
  for (Candidate& one : candidates)
    if (!one.found.finding.cause_time)
      findings.insert(
          one.found.finding.code == findings::kUntrustworthy ? findings.begin() : findings.end(),
          std::move(one.found));
}

void reword_for_format(TraceFormat format, std::vector<JobFinding>& findings) {
  for (JobFinding& one : findings)
    if (const auto advice = advice_for_format(format, one.finding.code))
      one.finding.advice = *advice;
}

// A saving from a formula cannot be replayed together with the others.
bool are_first_replayed(std::span<const JobFinding> findings,
                        const std::vector<const Candidate*>& major) {
  return std::ranges::all_of(findings.first(major.size()), [&](const JobFinding& one) {
    return one.saving_when_next || std::ranges::any_of(major, [&](const Candidate* candidate) {
             return candidate->found.finding.code == one.finding.code;
           });
  });
}

JobFinding hang_finding(const Hang& hang) {
  const HangText text(hang);
  JobFinding found{
      {std::string(hang.verdict == Hang::Verdict::hung ? findings::kHang : findings::kPossibleHang),
       text.title, fmt::format("{}", fmt::join(text.evidence, " ")), text.advice},
      std::nullopt,
      std::nullopt};
  if (std::ranges::count(hang.ranks, true, &RankAtEnd::never_arrived) != 1) return found;
  const RankAtEnd& absent = *std::ranges::find_if(hang.ranks, &RankAtEnd::never_arrived);
  found.rank = absent.rank;
  if (absent.last != nullptr) found.finding.source = absent.last->frame;
  return found;
}

}  // namespace

JobFindings::JobFindings(const Job& job) : checks_not_run(checks_not_run_in(job)) {
  if (const auto& hang = job.shared<Hang>(); hang.is_suspected()) {
    findings = {hang_finding(hang)};
    checks_not_run = {"performance (choose the steps before the hang with --steps)"};
    return;
  }
  std::vector<Candidate> candidates = gather_by_code(job);
  if (!job.shared<JobSteps>().steps.empty()) {
    const JobSavings savings(job);
    step_without_profiler = savings.step_without_profiler;
    for_each_in_parallel(candidates.size(),
                         [&](size_t index) { add_saving(job, savings, candidates[index]); });
    findings = parallel_findings(job, savings.step_without_profiler);
    add_straggler(job, savings, findings, candidates);
    std::ranges::stable_sort(candidates, std::greater<>(), expected_of);

    std::vector<const Candidate*> major;
    std::vector<const Candidate*> minor;
    for (const Candidate& one : candidates) {
      if (!one.found.saving) continue;
      const bool matters =
          one.found.finding.code == findings::kStraggler ||
          (!one.found.finding.is_hidden && savings.share_of(expected_of(one)) >= kLeastSavingShare);
      (matters ? major : minor).push_back(&one);
      if (matters) findings.push_back(one.found);
    }
    major.resize(std::min(major.size(), kMostCombinedFindings));
    if (!major.empty())
      if (std::optional<JobFinding> next = next_bottleneck(savings, major, minor))
        findings.push_back(std::move(*next));
    std::ranges::stable_sort(findings, std::greater<>(), [](const JobFinding& one) {
      return one.saving.value_or(Saving()).expected;
    });
    if (major.size() > 1 && are_first_replayed(findings, major)) {
      Nanos causes = 0;
      for (const Candidate* one : major) causes += one->cause_time;
      combined_count = std::ssize(major);
      combined_saving = std::clamp(savings.expected(together(major)), expected_of(*major[0]),
                                   std::max(causes, expected_of(*major[0])));
    }
  }
  add_those_without_forecast(std::move(candidates), findings);
  add_budget_findings(job, findings);
  reword_for_format(job.traces[0].input.format, findings);
}

}  // namespace kinetrace
