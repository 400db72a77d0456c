#include "analysis/trace_results.h"

#include <functional>

#include "analysis/events/diagnose.h"
#include "base/text.h"
#include "base/threads.h"

namespace kinetrace {

void TraceResults::move_strings(const StringPool& from, StringPool& to) {
  PerString<StringId> moved;
  const auto move = [&](StringId& id) { id = moved.get(id, [&] { return to.intern(from[id]); }); };
  for (OpTotal& op : ops) {
    move(op.name);
    move(op.category);
  }
  shares.move_strings(move);
  for (HostOpTotal& op : host_ops) {
    move(op.name);
    if (op.category) move(*op.category);
  }
  for (std::vector<StepTotal>* totals : {&ops_by_step, &kernels_by_step, &host_by_step})
    for (StepTotal& total : *totals) move(total.name);
  digest.move_strings(from, to);
}

TraceResults results_of(const Analysis& analysis, Needs needs, std::span<const WhatIf> what_if,
                        StringPool& strings) {
  const Trace& trace = analysis.trace();
  TraceResults results;
  results.no_collectives = analysis.options().no_collectives;

  // The parts that add to the pool share one task.
  const auto add_named_results = [&] {
    if (includes(needs, Needs::host_op_totals))
      results.host_ops = host_op_totals(analysis, strings);
    if (includes(needs, Needs::op_totals)) results.ops = op_totals(analysis, strings);
    if (includes(needs, Needs::totals_by_step)) {
      results.ops_by_step = op_totals_by_step(analysis, strings);
      results.kernels_by_step = kernel_totals_by_step(analysis, strings);
      results.host_by_step = host_totals_by_step(analysis, strings);
    }
    results.digest = digest_of(analysis, includes(needs, Needs::paths), strings);
    if (includes(needs, Needs::op_totals))
      results.shares = step_shares(analysis, results.digest.calls, strings);
  };
  const std::function<void()> tasks[] = {
      [&] {
        if (includes(needs, Needs::findings)) {
          results.advice = advice_for(analysis);
          results.budget = analysis.shared<StepCauses>().budget;
        }
        if (includes(needs, Needs::predictions)) results.changes = apply_changes(analysis, what_if);
        if (includes(needs, Needs::findings) || includes(needs, Needs::predictions))
          results.replayable = analysis.shared<Replayable>();
      },
      add_named_results,
      [&] {
        if (includes(needs, Needs::steps)) results.steps = step_results(analysis);
        if (includes(needs, Needs::op_totals)) results.utilization = utilization_by_phase(analysis);
        if (includes(needs, Needs::devices)) results.devices = device_results(analysis);
        results.last_state = last_state_of(analysis);
        results.input = {
            valid_utf8(trace.source), trace.rank,
            trace.spans.size(),       health_of(analysis),
            trace.run.is_copy,        trace.run.rank || !analysis.linked().kernels.empty(),
            trace.run.format,         trace.run.is_flight_recording};
      }};
  for_each_in_parallel(std::size(tasks), [&](size_t index) { tasks[index](); });
  return results;
}

}  // namespace kinetrace
