#include "analysis/time/busy_time.h"

namespace kinetrace {

BusyTime::BusyTime(const Analysis& analysis, std::span<const uint32_t> kernels, Interval period) {
  if (kernels.empty()) return;
  const Events& spans = analysis.trace().spans;
  const std::vector<Kernel>& all = analysis.linked().kernels;
  IntervalUnion by_class[3];
  IntervalUnion without_copies;
  IntervalUnion any;
  const auto within = [&](Nanos time) { return std::clamp(time, period.start, period.end); };
  const Nanos first = within(spans.start[all[kernels.front()].span]);
  for (const uint32_t index : kernels) {
    const Nanos start = within(spans.start[all[index].span]);
    const Nanos end = within(spans.end(all[index].span));
    const KernelClass kernel_class = analysis.class_of(index);
    by_class[static_cast<size_t>(kernel_class)].add(start, end);
    if (kernel_class != KernelClass::memcpy) without_copies.add(start, end);
    any.add(start, end);
    total = std::max(total, end - first);
  }
  compute = by_class[static_cast<size_t>(KernelClass::compute)].length();
  communication = by_class[static_cast<size_t>(KernelClass::communication)].length();
  copies = by_class[static_cast<size_t>(KernelClass::memcpy)].length();
  all_but_copies = without_copies.length();
  busy = any.length();
}

std::array<std::pair<std::string_view, Nanos>, 8> BusyTime::by_type() const {
  return {{{"computation_time", compute},
           {"exposed_comm_time", exposed_communication()},
           {"exposed_memcpy_time", exposed_copies()},
           {"busy_time", busy},
           {"idle_time", idle()},
           {"total_time", total},
           {"total_comm_time", communication},
           {"total_memcpy_time", copies}}};
}

}  // namespace kinetrace
