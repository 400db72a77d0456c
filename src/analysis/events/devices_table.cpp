#include "analysis/distributed/job.h"
#include "analysis/table_definition.h"
#include "cost/roofline.h"
#include "link/kernels_by_device.h"

namespace kinetrace {
namespace {

constexpr ColumnSpec kDevicesColumns[] = {
    kRankColumn,
    kDeviceColumn,
    {"index", ColumnType::integer,
     "PyTorch's number for the device, as in `cuda:0`. ROCm's roctracer counts the CPUs first, so "
     "there this differs from `device`, and is null where the trace does not show it."},
    {"backend", ColumnType::text,
     "The device's back end: `cuda`, `rocm`, `xpu`, `mtia` or `privateuse1`."},
    {"name", ColumnType::text,
     "The device's name, from `deviceProperties`. An AMD GPU without a name is described by its "
     "architecture."},
    {"memory_bytes", ColumnType::quantity, "The size of the device's memory."},
    kKernelCountColumn,
    {"device_time_ns", ColumnType::quantity,
     "The summed durations of all the device's kernels, including those that `--no-collectives` "
     "leaves out of other tables."},
    {"spec", ColumnType::text,
     "The GPU model whose peak rates the roofline uses; null if the device is unknown."},
};

void fill_devices(const Job& job, Table& table) {
  for (const TraceResults& trace : job.traces)
    for (const DeviceResult& one : trace.devices)
      table.add_row(trace.input.rank, one.device, one.identity.index, one.backend,
                    one.identity.name, one.identity.memory_bytes, one.kernel_count, one.device_time,
                    one.spec);
}

constexpr ColumnSpec kPeakColumns[] = {
    kRankColumn,
    {"spec", ColumnType::text, "The GPU model, as in `devices.spec`."},
    {"compute_unit", ColumnType::text,
     "The kind of unit (matrix or vector) and the precision, as in `unified_perf_summary`."},
    {"tflops_per_s", ColumnType::real, "The peak TFLOP/s of the compute unit."},
    {"tb_per_s", ColumnType::real, "The peak memory bandwidth, in TB/s."},
};

void fill_peaks(const Analysis& analysis, Table& table) {
  std::vector<const DeviceSpec*> listed{nullptr};
  for (const DeviceKernels& device : kernels_by_device(analysis.linked())) {
    const DeviceSpec* spec = analysis.spec_for(device.kernels[0]);
    if (std::ranges::count(listed, spec) > 0) continue;
    listed.push_back(spec);
    for (const bool is_matrix : {true, false})
      for (size_t precision = 0; precision < kPrecisionCount; ++precision)
        if (const double peak = (is_matrix ? spec->matrix : spec->vector)[precision]; peak > 0)
          table.add_row(analysis.trace().rank, spec->name,
                        unit_name(is_matrix, static_cast<Precision>(precision)), peak,
                        spec->gb_per_s > 0 ? std::optional(spec->gb_per_s / 1e3) : std::nullopt);
  }
}

}  // namespace

extern const TableDefinition kDevicePeaksTable{
    {"device_peaks", "The peak compute rates and memory bandwidth that the roofline uses.",
     kPeakColumns},
    fill_peaks};

extern const TableDefinition kDevicesTable{
    {"devices", "A row per device that ran kernels.", kDevicesColumns},
    nullptr,
    fill_devices,
    Needs::devices};

}  // namespace kinetrace
