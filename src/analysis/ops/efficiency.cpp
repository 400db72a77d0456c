#include "analysis/ops/efficiency.h"

#include <cmath>

#include "semantics/categories.h"

namespace kinetrace {

Efficiency::Efficiency(const Analysis& analysis, const Owner& like, int64_t calls,
                       Nanos total_time) {
  if (like.cost == nullptr) {
    if (like.is_synthetic()) return;
    if (model_of(analysis.unified_owners().names[like.name]) != nullptr)
      note = like.inputs == 0 ? "It has no shapes; record with record_shapes=True"
                              : "The trace lacks a value or a shape that its formula needs";
    else if (multiplies_matrices(like.category))
      note = "There is no formula for this op";
    return;
  }
  const Cost& cost = *like.cost;
  flops = std::llround(cost.flops);
  if (cost.bytes) bytes = std::llround(*cost.bytes);
  unit = unit_name(cost.uses_matrix_units, cost.precision);
  if (!cost.caveat.empty()) note = cost.caveat;
  if (total_time == 0) return;
  const double time = static_cast<double>(total_time) / static_cast<double>(calls);
  tflops_per_s = cost.flops / time / 1e3;
  if (cost.bytes) tb_per_s = *cost.bytes / time / 1e3;

  // A link to the host or to another device has a limit of its own.
  const KernelMeaning& kernel = analysis.meaning_of(like.longest_kernel);
  const DeviceSpec* device = analysis.spec_for(like.longest_kernel);
  if (kernel.leaves_device()) return;
  if (device != nullptr) roofline = roofline_of(cost, *device, kernel, time);
  if (!roofline) {
    if (!cost.bytes && note) return;
    note = !cost.bytes         ? "The type of its tensors is not in the trace"
           : device == nullptr ? "The GPU is unknown; name it with --device-spec"
                               : "The spec has no peak for " + unit.value_or("this type");
    return;
  }
  percent = 100 * roofline->least_ns / time;
  bound = roofline->bound();
  unit = unit_name(cost.uses_matrix_units, roofline->precision);
  headroom = std::llround(std::max(0.0, time - roofline->least_ns) * static_cast<double>(calls));
  if (*percent <= 100) return;
  note = (note ? *note + ". " : "") + why_above_roofline(cost, *device, *roofline, time);
  // Then the roofline is no bound for it, and nothing says what is.
  if (!cost.caveat.empty() || does_cache_explain(cost, *device, *roofline, time)) {
    percent.reset();
    headroom.reset();
  }
}

}  // namespace kinetrace
