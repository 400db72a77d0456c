#include "analysis/diff/diff.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "analysis/budget/job_budget.h"
#include "semantics/kernel_name.h"

namespace kinetrace {
namespace {

// A number for each step. The ranks of a job keep step together, so they are no further samples.
struct Series {
  std::map<int64_t, double> by_step;
  double calls = 0;
};

class Side {
 public:
  // Without `like`, each whole trace is a step.
  Side(const Job& job, const LikeSteps* like, std::vector<StepTotal> TraceResults::*totals) {
    const bool is_by_step = like != nullptr;
    std::set<std::pair<int64_t, std::optional<int64_t>>> counted;  // Ranks and steps.
    for (const TraceResults& trace : job.traces) {
      for (size_t at = 0; at < trace.steps.size(); ++at) {
        if (is_by_step && !like->holds(trace, at)) continue;
        const StepResult& step = trace.steps[at];
        const int64_t number = is_by_step ? step.number.value_or(0) : 0;
        counted.emplace(trace.input.rank, number);
        times.by_step[number] += static_cast<double>(step.elapsed);
        ++ranks_in_[number];
      }
    }
    if (!is_by_step) ranks_in_[0] = static_cast<double>(job.traces.size());

    if (totals == nullptr) return;
    for (const TraceResults& trace : job.traces) {
      for (const StepTotal& total : trace.*totals) {
        if (is_by_step && !counted.contains({trace.input.rank, total.step})) continue;
        const int64_t step = is_by_step ? total.step.value_or(0) : 0;
        Series& series = by_name[without_addresses(job.strings[total.name])];
        series.by_step[step] += static_cast<double>(total.time);
        series.calls += static_cast<double>(total.count) / ranks_in_[step] / count();
        all_names.by_step[step] += static_cast<double>(total.time);
      }
    }
  }

  double count() const { return static_cast<double>(ranks_in_.size()); }

  double mean(const Series& series) const {
    double sum = 0;
    for (const auto& [step, time] : series.by_step) sum += time / ranks_in_.at(step);
    return sum / count();
  }

  // Of the mean.
  double variance(const Series& series) const {
    const double middle = mean(series);
    double squares = (count() - static_cast<double>(series.by_step.size())) * middle * middle;
    for (const auto& [step, time] : series.by_step)
      squares += std::pow(time / ranks_in_.at(step) - middle, 2);
    return squares / (count() - 1) / count();
  }

  Series times, all_names;
  std::map<std::string, Series> by_name;

 private:
  std::map<int64_t, double> ranks_in_;
};

// Student's t for 95%, two-sided; beyond the table, the first terms of its series.
double critical_t(double freedom) {
  constexpr double kFirst[] = {12.71, 12.71, 4.30, 3.18, 2.78, 2.57};
  return freedom < 6 ? kFirst[static_cast<size_t>(freedom + 1e-9)]
                     : 1.96 + 2.37 / freedom + 2.82 / (freedom * freedom);
}

std::optional<bool> is_significant(const Side& base, const Series& before, const Side& changed,
                                   const Series& after) {
  if (base.count() < 2 || changed.count() < 2) return std::nullopt;
  const double change = std::abs(changed.mean(after) - base.mean(before));
  const double a = base.variance(before);
  const double b = changed.variance(after);
  if (a + b == 0) return change >= 1;
  const double freedom =
      (a + b) * (a + b) / (a * a / (base.count() - 1) + b * b / (changed.count() - 1));
  return change > critical_t(freedom) * std::sqrt(a + b);
}

Change change_between(const Side& base, const Series& before, const Side& changed,
                      const Series& after) {
  return {std::llround(base.mean(before)), std::llround(changed.mean(after)),
          is_significant(base, before, changed, after)};
}

// An edit moves the functions below it to other lines. Those that only one side has are paired by
// their file, name and order, and go by the new side's line.
void follow_moved_functions(Side& base, const Side& changed) {
  using ByLine = std::map<int64_t, std::string>;
  const auto functions_only_in = [](const Side& side, const Side& other) {
    std::map<std::string, ByLine> functions;
    for (const auto& [frame, series] : side.by_name)
      if (const auto parts = split_off_line_number(frame); parts && !other.by_name.contains(frame))
        functions[parts->first][parts->second] = frame;
    return functions;
  };
  std::map<std::string, ByLine> added = functions_only_in(changed, base);
  for (const auto& [function, before] : functions_only_in(base, changed)) {
    const ByLine& after = added[function];
    if (after.size() != before.size()) continue;
    auto moved = after.begin();
    for (const auto& [line, frame] : before) {
      auto entry = base.by_name.extract(frame);
      entry.key() = (moved++)->second;
      base.by_name.insert(std::move(entry));
    }
  }
}

// "NVIDIA H100", or several between commas. Empty if the traces name none.
std::string gpu_names(const Job& job) {
  std::set<std::string> names;
  for (const TraceResults& trace : job.traces)
    for (const DeviceResult& device : trace.devices)
      if (device.identity.name) names.insert(*device.identity.name);
  return fmt::format("{}", fmt::join(names, ", "));
}

std::vector<NamedChange> changes_by_name(Side& base, Side& changed) {
  using Status = NamedChange::Status;
  const auto rounded = [](double calls) { return std::round(calls * 1000) / 1000; };
  for (const auto& [name, series] : base.by_name) changed.by_name.try_emplace(name);
  std::vector<NamedChange> changes;
  for (const auto& [name, after] : changed.by_name) {
    const Series& before = base.by_name[name];
    NamedChange one{change_between(base, before, changed, after), name};
    one.status = before.calls == 0                                      ? Status::added
                 : after.calls == 0                                     ? Status::removed
                 : one.difference() == 0 && before.calls == after.calls ? Status::same
                                                                        : Status::changed;
    one.base_calls = rounded(before.calls);
    one.new_calls = rounded(after.calls);
    one.from_calls =
        before.calls == 0
            ? one.difference()
            : std::llround((after.calls / before.calls - 1) * static_cast<double>(one.base));
    changes.push_back(std::move(one));
  }
  std::ranges::stable_sort(changes, std::greater<>(), [](const NamedChange& one) {
    return std::pair(std::abs(one.difference()), one.changed);
  });
  return changes;
}

std::vector<GroupChange> changes_by_group(const Job& base, const Job& changed, LikeSteps like) {
  std::vector<GroupChange> changes;
  for (const StepGroup& group : like.common) {
    like.group = group;
    const Side before(base, &like, nullptr);
    const Side after(changed, &like, nullptr);
    if (before.count() > 0 && after.count() > 0 && !like.difference_in_load(base, changed))
      changes.push_back({change_between(before, before.times, after, after.times), group,
                         std::llround(before.count()), std::llround(after.count())});
  }
  return changes;
}

bool has_steps(const Job& job) {
  return std::ranges::any_of(job.traces, [](const TraceResults& trace) {
    return std::ranges::any_of(trace.steps, &StepResult::is_numbered_and_in_averages);
  });
}

double replayed_share(const Job& job) {
  int64_t replayed = 0;
  int64_t all = 0;
  for (const TraceResults& trace : job.traces) {
    replayed += trace.budget.replayed_kernels;
    all += trace.budget.kernel_count;
  }
  return percent_of(replayed, all).value_or(0) / 100;
}

std::vector<CauseChange> changes_by_cause(const Budget& base, const Budget& changed) {
  std::vector<CauseChange> changes;
  for (const Cause cause : kAllCauses)
    if (base.time_of(cause) + changed.time_of(cause) > 0)
      changes.push_back({{base.time_of(cause), changed.time_of(cause), std::nullopt}, cause});
  std::ranges::stable_sort(changes, std::greater<>(),
                           [](const CauseChange& one) { return std::abs(one.difference()); });
  return changes;
}

std::vector<FindingChange> changes_in_findings(const JobFindings& base,
                                               const JobFindings& changed) {
  using Status = FindingChange::Status;
  const auto saving_of = [](const JobFinding& one) {
    return one.saving ? std::optional(one.saving->expected) : std::nullopt;
  };
  std::vector<FindingChange> changes;
  for (const JobFinding& one : base.findings)
    if (!one.saving_when_next)
      changes.push_back({one.finding.code, one.finding.title, Status::gone, saving_of(one)});
  for (const JobFinding& one : changed.findings) {
    if (one.saving_when_next) continue;
    const auto same = std::ranges::find(changes, one.finding.code, &FindingChange::code);
    if (same == changes.end()) {
      changes.push_back(
          {one.finding.code, one.finding.title, Status::added, std::nullopt, saving_of(one)});
      changes.back().was_hidden = std::ranges::any_of(
          base.findings,
          [&](const JobFinding& earlier) { return earlier.finding.code == one.finding.code; });
      continue;
    }
    same->new_saving = saving_of(one);
    const bool is_halved =
        same->new_saving && same->base_saving && 2 * *same->new_saving < *same->base_saving;
    same->status = is_halved ? Status::smaller : Status::stays;
  }
  return changes;
}

}  // namespace

std::optional<double> Comparison::worst_change_percent() const {
  std::optional<double> worst = time_change_percent();
  Nanos total = 0;
  for (const GroupChange& one : phases) total += one.base * one.base_steps;
  for (const GroupChange& one : phases)
    if (10 * one.base * one.base_steps >= total) worst = std::max(worst, one.percent());
  return worst;
}

std::string_view FindingChange::status_name() const {
  constexpr std::string_view kNames[] = {"gone", "smaller", "stays", "new"};
  return kNames[static_cast<size_t>(status)];
}

std::string_view NamedChange::status_name() const {
  constexpr std::string_view kNames[] = {"added", "removed", "changed", "same"};
  return kNames[static_cast<size_t>(status)];
}

Comparison::Comparison(const Job& base, const Job& changed)
    : base_has_steps(has_steps(base)), new_has_steps(has_steps(changed)), like(base, changed) {
  const bool is_by_step = base_has_steps && new_has_steps;
  const LikeSteps* steps = is_by_step ? &like : nullptr;
  difference_in_load = like.difference_in_load(base, changed);
  if (const std::string before = gpu_names(base), after = gpu_names(changed);
      !before.empty() && !after.empty() && before != after)
    difference_in_gpus = fmt::format("The base ran on {}, and the new run on {}.", before, after);
  phases = changes_by_group(base, changed, like);
  Side host_before(base, steps, &TraceResults::host_by_step);
  Side host_after(changed, steps, &TraceResults::host_by_step);
  follow_moved_functions(host_before, host_after);
  host = changes_by_name(host_before, host_after);

  if (like.are_those_judged)
    findings = changes_in_findings(base.shared<JobFindings>(), changed.shared<JobFindings>());
  if (base_has_steps == new_has_steps && like.are_those_judged)
    causes = changes_by_cause(base.shared<JobBudget>().of_mean_step,
                              changed.shared<JobBudget>().of_mean_step);

  constexpr double kLeastChangeInReplays = 0.1;
  matches_by_kernel =
      std::abs(replayed_share(base) - replayed_share(changed)) >= kLeastChangeInReplays;
  const auto on_gpu =
      matches_by_kernel ? &TraceResults::kernels_by_step : &TraceResults::ops_by_step;
  Side before(base, steps, on_gpu);
  Side after(changed, steps, on_gpu);
  ops = changes_by_name(before, after);
  for (const Job* side : {&base, &changed})
    for (const TraceResults& trace : side->traces) has_kernels |= !trace.devices.empty();
  time = change_between(before, before.times, after, after.times);
  // From the rounded rows, so that they add up to it.
  device_time.is_significant = is_significant(before, before.all_names, after, after.all_names);
  for (const NamedChange& op : ops) {
    device_time.base += op.base;
    device_time.changed += op.changed;
  }
  if (!is_by_step) return;
  base_steps = std::llround(before.count());
  new_steps = std::llround(after.count());
}

}  // namespace kinetrace
