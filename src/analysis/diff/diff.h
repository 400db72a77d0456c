#pragma once

#include <optional>
#include <string>
#include <vector>

#include "analysis/budget/cause.h"
#include "analysis/diff/like_steps.h"
#include "analysis/findings/job_findings.h"

namespace kinetrace {

// What each side's job must have.
constexpr Needs kDiffNeeds = Needs::steps | Needs::devices | Needs::totals_by_step | kFindingsNeeds;

// A time before and after: per step and rank where both sides have steps, else per rank.
struct Change {
  Nanos base = 0;
  Nanos changed = 0;
  std::optional<bool> is_significant;  // Nothing unless both sides have two steps.

  Nanos difference() const { return changed - base; }
  std::optional<double> percent() const { return percent_of(difference(), base); }
  bool is_noise() const { return is_significant == false; }
};

// That of one op, or of one kind of host code.
struct NamedChange : Change {
  enum class Status : uint8_t { added, removed, changed, same };

  std::string name;
  Status status = Status::same;
  double base_calls = 0;
  double new_calls = 0;
  Nanos from_calls = 0;  // The part of the difference that comes from more or fewer calls.

  Nanos from_speed() const { return difference() - from_calls; }
  std::string_view status_name() const;
};

struct CauseChange : Change {
  Cause cause{};
};

struct GroupChange : Change {
  StepGroup group;
  int64_t base_steps, new_steps;
};

// A finding of either side.
struct FindingChange {
  enum class Status : uint8_t { gone, smaller, stays, added };

  std::string code, title;
  Status status = Status::stays;
  std::optional<Nanos> base_saving{}, new_saving{};
  bool was_hidden = false;  // The base has it as its next bottleneck.

  std::string_view status_name() const;
};

struct Comparison {
  Comparison(const Job& base, const Job& changed);

  // How much longer a step has become. Nothing if either side has no time.
  std::optional<double> time_change_percent() const {
    return time.changed == 0 ? std::nullopt : time.percent();
  }

  // Of that, and of each phase and size that has a tenth of the base's time.
  std::optional<double> worst_change_percent() const;

  bool base_has_steps, new_has_steps;  // That count in averages.
  LikeSteps like;
  std::optional<std::string> difference_in_load;  // In those steps.
  std::optional<std::string> difference_in_gpus;  // A sentence.
  std::vector<GroupChange> phases;                // Those with like loads.
  std::optional<int64_t> base_steps, new_steps;   // Only where both have.
  Change time, device_time;
  bool has_kernels = false;  // On either side.
  // Where graphs replay far more of one side's kernels, which then have no ops.
  bool matches_by_kernel = false;
  std::vector<NamedChange> ops, host;  // The largest change first.
  std::vector<CauseChange> causes;     // Likewise. Empty if only one side has steps.
  std::vector<FindingChange> findings;
};

}  // namespace kinetrace
