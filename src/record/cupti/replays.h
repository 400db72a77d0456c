#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <set>
#include <utility>

#include "record/kinetrace_collector.h"

namespace kinetrace::cupti {

// Before 13.1 Update 1, CUPTI can give graph launches and their kernels wrong correlation ids in
// every cycle but the first. A wrong id would give a kernel to another op. So a replayed kernel
// waits for the graph launch with its id, and is reported with no id if none comes.
class Replays {
 public:
  using Report = std::function<void(uint32_t correlation)>;

  explicit Replays(const KtHost& host) : host_(host) {}

  void forget_launches() {
    launches_.clear();
    launch_order_.clear();
  }

  void add_launch(uint32_t correlation) {
    if (!launches_.insert(correlation).second) return;
    launch_order_.push_back(correlation);
    if (launch_order_.size() <= kMost) return;
    launches_.erase(launch_order_.front());
    launch_order_.pop_front();
  }

  bool has_launch(uint32_t correlation) const { return launches_.contains(correlation); }

  void hold(uint32_t correlation, Report report) {
    waiting_.push_back({correlation, host_.now(), std::move(report)});
  }

  void report_waiting(bool even_without_launch) {
    const uint64_t now = host_.now();
    while (!waiting_.empty()) {
      const bool is_launched = has_launch(waiting_.front().correlation);
      const bool can_wait = waiting_.size() <= kMost && now - waiting_.front().since < kLongestWait;
      if (!is_launched && can_wait && !even_without_launch) return;
      const Waiting kernel = std::move(waiting_.front());
      waiting_.pop_front();
      kernel.report(is_launched ? kernel.correlation : 0);
      if (!is_launched)
        host_.warn(
            "kernels of a CUDA graph have a correlation id that matches no graph launch, so they "
            "are recorded without one. CUPTI before 13.1 Update 1 does this after the first cycle. "
            "Record one cycle per process, or upgrade PyTorch.");
    }
  }

 private:
  static constexpr size_t kMost = size_t{1} << 16;
  static constexpr uint64_t kLongestWait = 10'000'000'000;

  struct Waiting {
    uint32_t correlation;
    uint64_t since;
    Report report;
  };

  const KtHost& host_;
  std::set<uint32_t> launches_;
  std::deque<uint32_t> launch_order_;  // Ids wrap around in a long job.
  std::deque<Waiting> waiting_;
};

}  // namespace kinetrace::cupti
