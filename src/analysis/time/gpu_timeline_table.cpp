#include "analysis/distributed/job.h"
#include "analysis/table_definition.h"

namespace kinetrace {
namespace {

constexpr ColumnSpec kGpuTimelineColumns[] = {
    kRankColumn,
    kDeviceColumn,
    {"type", ColumnType::text,
     "`computation_time`, `exposed_comm_time` (communication that no compute overlaps) and "
     "`exposed_memcpy_time` (copies that nothing overlaps) add up to `busy_time`. With `idle_time` "
     "that gives `total_time`, from the first kernel's start to the last one's end. "
     "`total_comm_time` and `total_memcpy_time` include the overlapped time."},
    {"time_ns", ColumnType::quantity,
     "The time of that type. Kernels that overlap on several streams count once."},
    {"percent", ColumnType::real, "`time_ns` as a share of the GPU's `total_time`."},
    {"in_steps_ns", ColumnType::quantity,
     "The part of `time_ns` during the steps: from when the GPU had finished any earlier work "
     "until "
     "the end of the last step."},
    {"percent_of_steps", ColumnType::real,
     "`in_steps_ns` as a share of the `in_steps_ns` of the GPU's `total_time`."},
};

void fill_gpu_timeline(const Job& job, Table& table) {
  for (const TraceResults& trace : job.traces) {
    for (const DeviceResult& device : trace.devices) {
      const auto whole = device.busy.by_type();
      const auto in_steps = device.busy_in_steps.by_type();
      for (size_t row = 0; row < whole.size(); ++row) {
        const auto& [type, time] = whole.at(row);
        const Nanos time_in_steps = in_steps.at(row).second;
        table.add_row(trace.input.rank, device.device, type, time,
                      percent_of(time, device.busy.total), time_in_steps,
                      percent_of(time_in_steps, device.busy_in_steps.total));
      }
    }
  }
}

}  // namespace

extern const TableDefinition kGpuTimelineTable{
    {"gpu_timeline", "How long each GPU was busy and idle: a row per GPU and type of time.",
     kGpuTimelineColumns},
    nullptr,
    fill_gpu_timeline,
    Needs::devices};

}  // namespace kinetrace
