#pragma once

#include <span>
#include <string>
#include <vector>

#include "analysis/budget/trace_budget.h"
#include "analysis/events/device_results.h"
#include "analysis/findings/trace_advice.h"
#include "analysis/needs.h"
#include "analysis/ops/op_totals.h"
#include "analysis/ops/step_shares.h"
#include "analysis/serving/utilization.h"
#include "analysis/time/changed_lags.h"
#include "analysis/time/replayable.h"
#include "analysis/time/step_results.h"
#include "graph/ranks/last_state.h"
#include "graph/ranks/rank_digest.h"

namespace kinetrace {

// Where a trace came from, and how far to trust it.
struct TraceInput {
  std::string file;
  int64_t rank = 0;
  int64_t span_count = 0;
  Health health{};
  bool is_copy = false;    // As in RunInfo.
  bool is_a_rank = false;  // It names one, or has kernels.
  TraceFormat format = TraceFormat::pytorch;
  bool is_flight_recording = false;
  size_t position = 0;  // Of its file in the job.
  size_t part = 0;      // Among the traces of that file, of which a merged one has several.
};

// All that a job keeps of a trace, which can then be freed. What was not needed is empty.
struct TraceResults {
  TraceInput input;
  bool no_collectives = false;
  std::vector<StepResult> steps;
  std::vector<DeviceResult> devices;
  std::vector<OpTotal> ops;
  StepShares shares;
  std::vector<Utilization> utilization;
  std::vector<HostOpTotal> host_ops;
  std::vector<StepTotal> ops_by_step, kernels_by_step, host_by_step;
  Replayable replayable;
  TraceBudget budget;
  TraceAdvice advice;
  std::vector<ChangedLags> changes;
  LastState last_state;
  RankDigest digest;  // The Job takes it over.

  // Its names are ids of a pool that goes with it.
  void move_strings(const StringPool& from, StringPool& to);
};

TraceResults results_of(const Analysis& analysis, Needs needs, std::span<const WhatIf> what_if,
                        StringPool& strings);

}  // namespace kinetrace
