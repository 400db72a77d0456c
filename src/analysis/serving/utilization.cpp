#include "analysis/serving/utilization.h"

#include <cmath>
#include <map>
#include <set>

#include "analysis/budget/step_kinds.h"
#include "analysis/budget/time_by_name.h"
#include "base/statistics.h"
#include "cost/roofline.h"
#include "link/step_times.h"
#include "semantics/categories.h"

namespace kinetrace {
namespace {

// With less of their time modelled, a figure would say more about the trace than about the run.
constexpr double kLeastModelledPercent = 50;
constexpr double kNearlyAllPercent = 90;

// The GPU time of some kernels, and the part of it for which something is known.
struct Coverage {
  void add(Nanos time, bool is_known) {
    all += time;
    known += is_known ? time : 0;
  }
  double percent() const { return percent_of(known, all).value_or(0); }

  Nanos all = 0, known = 0;
};

struct PhaseSums {
  TimeStats steps;
  Coverage costs, matrix_costs, matrix_peaks, attention_costs, bandwidths;
  TimeByName without_formula;
  // Each is the time that the work takes at the GPU's peak.
  double math = 0, recomputed_math = 0, memory = 0, matrix_memory = 0;
  std::set<std::string_view> devices;
  bool has_spec = false;
};

void add_owner(const Analysis& analysis, const Owner& owner, PhaseSums& sums) {
  const Cost* cost = owner.cost != nullptr && !owner.cost->is_upper_bound ? owner.cost : nullptr;
  const DeviceSpec* spec = analysis.spec_for(owner.longest_kernel);
  const KernelMeaning& kernel = analysis.meaning_of(owner.longest_kernel);
  const bool has_bytes = cost != nullptr && cost->bytes && spec != nullptr;
  const double memory = has_bytes ? *cost->bytes / spec->gb_per_s : 0;
  sums.has_spec |= spec != nullptr;
  sums.costs.add(owner.device_time, cost != nullptr);
  sums.bandwidths.add(owner.device_time, has_bytes);
  sums.memory += memory;
  if (cost != nullptr ? !cost->uses_matrix_units
                      : !multiplies_matrices(owner.category) && !is_attention(kernel.family) &&
                            kernel.family != KernelFamily::gemm)
    return;
  std::optional<Roofline> roofline;
  if (cost != nullptr && spec != nullptr)
    roofline = roofline_of({cost->flops, 0, cost->precision, true}, *spec, kernel,
                           static_cast<double>(owner.device_time));
  sums.matrix_costs.add(owner.device_time, cost != nullptr);
  if (is_attention(kernel.family)) sums.attention_costs.add(owner.device_time, cost != nullptr);
  if (cost == nullptr && analysis.unified_owners().inputs[owner.inputs].dims)
    sums.without_formula.add(analysis.unified_owners().names[owner.name], owner.device_time,
                             kNoEvent);
  sums.matrix_peaks.add(owner.device_time, roofline.has_value());
  sums.matrix_memory += memory;
  if (!roofline) return;
  const bool is_recomputed =
      place_of_kernel(analysis, owner.longest_kernel).place.pass == TrainingPass::recompute;
  (is_recomputed ? sums.recomputed_math : sums.math) += roofline->math_ns;
}

std::optional<std::string> note_on(const PhaseSums& sums, bool has_batches,
                                   const Analysis& analysis) {
  const bool has_model = analysis.options().model.has_value();
  if (!has_model && !has_batches && !has_dtypes(analysis.trace().run.format))
    return "The trace's format has no dtypes";
  if (!sums.has_spec) return "The GPU is unknown; give its peak rates with --device-spec";
  if (sums.matrix_costs.all == 0)
    return "No kernel was recognized as a GEMM, attention or convolution";
  std::string remedy = "; record with record_shapes=True, or pass --capture for graphs";
  if (has_batches)
    remedy = has_model ? "" : "; pass the model's config.json as --model";
  else if (2 * sums.without_formula.total > sums.matrix_costs.all - sums.matrix_costs.known)
    remedy =
        ", as none follows from the shapes of " + quotable(sums.without_formula.largest()[0].name);
  if (sums.matrix_costs.percent() < kLeastModelledPercent)
    return "Most GEMM/attention/conv time has no FLOP count" + remedy;
  if (sums.matrix_peaks.percent() < kLeastModelledPercent)
    return "The GPU's spec has no peak rate for these kernels' dtype";
  if (sums.matrix_peaks.percent() < kNearlyAllPercent)
    return "Some GEMM/attention/conv time has no FLOP count, so the true figures are higher" +
           remedy;
  return std::nullopt;
}

Utilization utilization_of(const Analysis& analysis, std::optional<Phase> phase,
                           const PhaseSums& sums) {
  const bool has_batches = std::ranges::any_of(
      analysis.steps(), [](const Step& step) { return step.batch.has_value(); });
  Utilization result{.phase = phase,
                     .modelled = percent_of(sums.costs.known, sums.costs.all),
                     .mean_step = sums.steps.mean(),
                     .note = note_on(sums, has_batches, analysis)};
  const auto gpus = static_cast<double>(sums.devices.size());
  const double available = static_cast<double>(sums.steps.total) * gpus;
  if (available == 0) return result;
  if (std::max(sums.math + sums.recomputed_math, sums.matrix_memory) > available) {
    result.note =
        "The FLOP or byte counts exceed the GPU's peak; check --model, --parallel and "
        "--device-spec";
    return result;
  }
  if (sums.matrix_peaks.percent() >= kLeastModelledPercent) {
    result.mfu = 100 * sums.math / available;
    result.hfu = 100 * (sums.math + sums.recomputed_math) / available;
  }
  if (sums.bandwidths.percent() >= kLeastModelledPercent && sums.memory <= available)
    result.bandwidth = 100 * sums.memory / available;
  if (phase == Phase::decode && sums.matrix_peaks.percent() >= kLeastModelledPercent &&
      (analysis.options().model || sums.matrix_peaks.percent() >= kNearlyAllPercent))
    result.floor = std::llround(sums.matrix_memory / gpus / static_cast<double>(sums.steps.count));
  result.floor_has_cache = sums.attention_costs.percent() >= kNearlyAllPercent;
  if (result.floor && !result.floor_has_cache)
    result.note =
        "The step annotation lacks the KV cache's length, so attention is left out and the true "
        "figures are higher";
  return result;
}

}  // namespace

std::vector<Utilization> utilization_by_phase(const Analysis& analysis) {
  if (analysis.linked().kernels.empty()) return {};
  const auto& times = analysis.shared<StepTimes>();
  const auto& kinds = analysis.shared<StepKinds>();
  std::map<std::optional<Phase>, PhaseSums> by_phase;
  std::vector<PhaseSums*> sums_of_step(times.steps.size());
  for (size_t at = 0; at < times.steps.size(); ++at) {
    if (!times.steps[at].is_usable() || kinds.of_step[at] == StepKind::warm_up) continue;
    sums_of_step[at] = &by_phase[times.steps[at].phase];
    sums_of_step[at]->steps.add(times.intervals[at].length());
  }
  std::vector<const PhaseSums*> seen_on_stream(analysis.trace().threads.size());
  for (const Owner& owner : analysis.unified_owners().owners) {
    const uint32_t step = times.step_of_kernel[owner.first_kernel];
    if (step == kNoStep || sums_of_step[step] == nullptr ||
        analysis.class_of(owner.longest_kernel) != KernelClass::compute)
      continue;
    PhaseSums& sums = *sums_of_step[step];
    add_owner(analysis, owner, sums);
    const ThreadId stream =
        analysis.trace().spans.thread[analysis.linked().kernels[owner.longest_kernel].span];
    if (std::exchange(seen_on_stream[stream], &sums) != &sums)
      sums.devices.insert(analysis.trace().threads[stream].pid.text);
  }
  std::vector<Utilization> rows;
  for (const auto& [phase, sums] : by_phase)
    if (sums.costs.all > 0) rows.push_back(utilization_of(analysis, phase, sums));
  return rows;
}

}  // namespace kinetrace
