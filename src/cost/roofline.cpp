#include "cost/roofline.h"

#include <fmt/core.h>

#include <algorithm>

namespace kinetrace {
namespace {

double peak_in(const DeviceSpec::Peaks& peaks, Precision precision) {
  return precision == Precision::other ? 0 : peaks[static_cast<size_t>(precision)];
}

// In FLOP per nanosecond.
double peak_of(const DeviceSpec& device, bool uses_matrix_units, Precision precision) {
  double peak = peak_in(device.vector, precision);
  if (uses_matrix_units)
    peak = std::max(peak, peak_in(device.matrix, precision));
  else if (peak == 0)
    peak = peak_in(device.vector, Precision::fp32);  // Narrow types are widened first.
  return peak * 1e3;
}

}  // namespace

std::optional<Roofline> roofline_of(const Cost& cost, const DeviceSpec& device,
                                    const KernelMeaning& kernel, double time_ns) {
  Precision precision = cost.precision;
  const double fp32_peak = peak_of(device, true, Precision::fp32);
  if (cost.uses_matrix_units && precision == Precision::fp32 &&
      peak_in(device.matrix, Precision::tf32) > 0 &&
      (kernel.uses_tensor_cores || (fp32_peak > 0 && cost.flops > fp32_peak * time_ns)))
    precision = Precision::tf32;
  const double peak = peak_of(device, cost.uses_matrix_units, precision);
  if (!cost.bytes || device.gb_per_s == 0 || (peak == 0 && cost.uses_matrix_units))
    return std::nullopt;
  const double compute = peak > 0 ? cost.flops / peak : 0;
  const double memory = *cost.bytes / device.gb_per_s;
  return Roofline{std::max(compute, memory), compute, compute >= memory, precision};
}

bool does_cache_explain(const Cost& cost, const DeviceSpec& device, const Roofline& roofline,
                        double time_ns) {
  const double from_memory = cost.bytes.value_or(0) - device.cache_mb * (1 << 20);
  return !roofline.is_compute_bound && roofline.least_ns <= 10 * time_ns && device.cache_mb > 0 &&
         from_memory <= device.gb_per_s * time_ns;
}

std::string why_above_roofline(const Cost& cost, const DeviceSpec& device, const Roofline& roofline,
                               double time_ns) {
  if (roofline.least_ns > 10 * time_ns)
    return "No cache explains this much; check the GPU's spec, whose bandwidth is in GB/s";
  if (roofline.is_compute_bound)
    return "It did fewer operations than the formula counts, as Winograd's algorithm, a mask or a "
           "window allows; or the GPU is faster than its spec";
  if (does_cache_explain(cost, device, roofline, time_ns))
    return fmt::format("Enough of its data fits in the {} MB cache, which is faster than memory",
                       device.cache_mb);
  return "It moved fewer bytes than the formula counts, as when its inputs share memory or are in "
         "cache; or the GPU is faster than its spec";
}

std::optional<std::string> unit_name(bool uses_matrix_units, Precision precision) {
  if (precision == Precision::other) return std::nullopt;
  return (uses_matrix_units ? "matrix_" : "vector_") +
         std::string(kPrecisionNames[static_cast<size_t>(precision)]);
}

}  // namespace kinetrace
