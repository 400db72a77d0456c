#pragma once

#include <array>
#include <cstdint>
#include <string_view>

#include "base/time.h"

namespace kinetrace {

// What a moment of a step is spent on. docs/advice.md defines each.
enum class Cause : uint8_t {
  matrix_kernels,
  elementwise_kernels,
  other_kernels,
  copies,
  communication,
  pipeline_bubble,
  waiting_for_ranks,
  late_start,
  // From here on, no GPU is running anything that the trace shows.
  kernel_gaps,
  launches,
  sync,
  host_code,
  cpu_ops,
  between_ops,
  data_loading,
  scheduler,
  allocator,
  warm_up,
  profiler,
  unrecorded_gpu_work,
  unexplained,
};

struct CauseWords {
  std::string_view code;   // As in the column `cause`.
  std::string_view label;  // For a sentence.
};

inline constexpr auto kCauseWords = std::to_array<CauseWords>({
    {"matrix_kernels", "GEMM/attention/conv"},
    {"elementwise_kernels", "elementwise kernels"},
    {"other_kernels", "other kernels"},
    {"copies", "copies"},
    {"communication", "communication"},
    {"pipeline_bubble", "pipeline bubbles"},
    {"waiting_for_ranks", "waiting for other ranks"},
    {"late_start", "a rank's late start"},
    {"kernel_gaps", "gaps between kernels"},
    {"launches", "launching kernels"},
    {"sync", "CPU-GPU syncs"},
    {"host_code", "slow CPU code"},
    {"cpu_ops", "CPU ops"},
    {"between_ops", "Python between ops"},
    {"data_loading", "data loading"},
    {"scheduler", "the scheduler"},
    {"allocator", "the allocator"},
    {"warm_up", "first-call warm-up"},
    {"profiler", "profiler overhead"},
    {"unrecorded_gpu_work", "unrecorded GPU work"},
    {"unexplained", "unexplained time"},
});

constexpr const CauseWords& words_of(Cause cause) {
  return kCauseWords[static_cast<size_t>(cause)];
}
constexpr bool is_compute_kernel(Cause cause) { return cause <= Cause::other_kernels; }
constexpr bool leaves_gpu_idle(Cause cause) { return cause >= Cause::kernel_gaps; }

inline constexpr auto kAllCauses = [] {
  std::array<Cause, kCauseWords.size()> all{};
  for (size_t index = 0; index < all.size(); ++index) all[index] = static_cast<Cause>(index);
  return all;
}();

template <class Value>
struct ByCause {
  Value& operator[](Cause cause) { return values[static_cast<size_t>(cause)]; }
  const Value& operator[](Cause cause) const { return values[static_cast<size_t>(cause)]; }

  std::array<Value, kCauseWords.size()> values{};
};

}  // namespace kinetrace
