#pragma once

#include <map>
#include <optional>
#include <vector>

#include "graph/profiler_overhead.h"
#include "graph/run_graph.h"
#include "graph/step_graph.h"

namespace kinetrace {

// Multiplies the time of an op, a kernel, a category, a Python function or `host`.
struct WhatIf {
  std::string name;
  double factor;
  std::optional<int64_t> rank{};  // Nothing for all ranks.

  // As the user would write it.
  std::string text() const;
};

// A change to a run. Each factor multiplies a time, so 0.5 is twice as fast.
class Scenario {
 public:
  explicit Scenario(const Analysis& analysis);

  void scale_kernel(uint32_t kernel, double factor);
  // The time by which a queued kernel follows the one before it on its stream.
  void scale_gap_before(uint32_t kernel, double factor);
  // Sets those gaps for all kernels, as far as they were no shorter in the trace.
  void set_gaps_between_kernels(Nanos gap) { gap_between_kernels_ = gap; }
  // Something outside the trace, such as the loader's workers, allows no faster pace.
  void set_least_step_time(Nanos time) { least_step_time_ = time; }

  void scale_host(double factor) { host_factor_ *= factor; }
  // Where intervals of a thread overlap, the one that begins first counts.
  void scale_host(ThreadId thread, Nanos from, Nanos to, double factor);
  void scale_span(EventId span, double factor);
  // By its position in RunGraph::waits.
  void drop_wait(size_t wait);

  // What a user's `--what-if` names. Returns how many kernels and spans that is. A scenario
  // is made either with this or with the intervals above.
  int64_t apply(const WhatIf& change);

  // For each edge of the RunGraph.
  Lags edge_lags(Overhead overhead) const;

 private:
  struct ScaledInterval {
    Nanos from, to;
    double factor;
  };
  // Where a change that was applied begins or ends on a thread.
  struct ScaleBoundary {
    Nanos time;
    size_t change;
    int depth;
  };
  class TimeRemap;

  Nanos lag_between_kernels(const RunGraph& graph, const RunGraph::Edge& edge) const;
  int64_t apply_to_loading();
  // To every Python function of that bare name, in whichever file.
  int64_t apply_to_functions(std::string_view function);
  // Notes that the change which apply() is working on covers this interval. Where several changes
  // cover a moment, their factors multiply.
  void cover_with_change(ThreadId thread, Nanos from, Nanos to);
  std::vector<ScaledInterval> combined_factors(std::vector<ScaleBoundary> boundaries) const;

  const Analysis& analysis_;
  std::vector<double> kernel_factors_, gap_factors_;  // Each is empty until one is set.
  std::optional<Nanos> gap_between_kernels_;
  Nanos least_step_time_ = 0;
  double host_factor_ = 1;
  std::map<ThreadId, std::vector<ScaledInterval>> scaled_;
  std::vector<double> factors_;  // For each change that was applied.
  std::map<ThreadId, std::vector<ScaleBoundary>> boundaries_;
  std::vector<bool> is_dropped_;
};

}  // namespace kinetrace
