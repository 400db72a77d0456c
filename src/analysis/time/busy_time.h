#pragma once

#include <array>
#include <span>
#include <string_view>

#include "base/intervals.h"
#include "link/analysis.h"

namespace kinetrace {

// Unions of some kernels, which are given as positions in LinkedTrace::kernels, in order.
struct BusyTime {
  BusyTime() = default;
  // Only the time within `period`.
  BusyTime(const Analysis& analysis, std::span<const uint32_t> kernels,
           Interval period = {INT64_MIN, INT64_MAX});

  // The rows of gpu_timeline.
  std::array<std::pair<std::string_view, Nanos>, 8> by_type() const;

  Nanos exposed_communication() const { return all_but_copies - compute; }
  Nanos exposed_copies() const { return busy - all_but_copies; }
  Nanos idle() const { return total - busy; }

  Nanos compute = 0;
  Nanos communication = 0;
  Nanos copies = 0;
  Nanos all_but_copies = 0;
  Nanos busy = 0;
  Nanos total = 0;  // From the first start to the last end.
};

// Calls `visit` with the start and end of each gap between such kernels, and the kernel that ends
// it.
template <class Visit>
void for_each_gap(const LinkedTrace& linked, std::span<const uint32_t> kernels, Visit visit) {
  const Events& spans = linked.trace.spans;
  Nanos busy_until = kNoTime;
  for (const uint32_t index : kernels) {
    const EventId span = linked.kernels[index].span;
    if (busy_until != kNoTime && spans.start[span] > busy_until)
      visit(busy_until, spans.start[span], index);
    busy_until = std::max(busy_until, spans.end(span));
  }
}

// It costs about as much to launch as to run.
inline bool is_short_kernel(const Trace& trace, EventId span) {
  return trace.spans.duration[span] < 10 * kMicrosecond &&
         trace.type_of(span) == ActivityType::concurrent_kernel;
}

}  // namespace kinetrace
