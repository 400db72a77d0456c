#include "graph/what_if.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "base/parallel.h"
#include "graph/host_code.h"
#include "graph/run_graph.h"
#include "semantics/kernel_name.h"

namespace kinetrace {
namespace {

constexpr std::string_view kHostPrefix = "host:";
constexpr std::string_view kFunctionPrefix = "function:";

Nanos scaled(Nanos time, double factor) {
  return factor == 1 ? time : std::llround(std::min(static_cast<double>(time) * factor, 1e18));
}

}  // namespace

std::string WhatIf::text() const {
  return fmt::format("{}{}={}", rank ? fmt::format("rank:{}:", *rank) : "", name, factor);
}

// Maps an interval of a thread's recorded time to how long it would take with the changes.
class Scenario::TimeRemap {
 public:
  TimeRemap(std::vector<ScaledInterval> intervals, double default_factor)
      : default_factor_(default_factor) {
    std::ranges::stable_sort(
        intervals, {}, [](const ScaledInterval& one) { return std::pair(one.from, -one.to); });
    for (ScaledInterval& one : intervals) {
      if (!intervals_.empty()) one.from = std::max(one.from, intervals_.back().to);
      if (one.from >= one.to) continue;
      extra_before_.push_back(extra_before_.back() + extra_in(one, one.to));
      intervals_.push_back(one);
    }
  }

  Nanos length(Nanos from, Nanos to) const {
    const double time =
        static_cast<double>(to - from) * default_factor_ + extra_until(to) - extra_until(from);
    return std::llround(std::clamp(time, 0.0, 1e18));
  }

 private:
  double extra_in(const ScaledInterval& one, Nanos until) const {
    return static_cast<double>(std::min(until, one.to) - one.from) * (one.factor - default_factor_);
  }

  double extra_until(Nanos time) const {
    const auto begun = static_cast<size_t>(
        std::ranges::lower_bound(intervals_, time, {}, &ScaledInterval::from) - intervals_.begin());
    return begun == 0 ? 0 : extra_before_[begun - 1] + extra_in(intervals_[begun - 1], time);
  }

  double default_factor_;
  std::vector<ScaledInterval> intervals_;
  std::vector<double> extra_before_{0};
};

Scenario::Scenario(const Analysis& analysis)
    : analysis_(analysis), is_dropped_(analysis.shared<RunGraph>().waits.size()) {}

void Scenario::scale_kernel(uint32_t kernel, double factor) {
  kernel_factors_.resize(analysis_.linked().kernels.size(), 1);
  kernel_factors_[kernel] *= factor;
}

void Scenario::scale_gap_before(uint32_t kernel, double factor) {
  gap_factors_.resize(analysis_.linked().kernels.size(), 1);
  gap_factors_[kernel] *= factor;
}

void Scenario::scale_host(ThreadId thread, Nanos from, Nanos to, double factor) {
  scaled_[thread].push_back({from, to, factor});
}

void Scenario::scale_span(EventId span, double factor) {
  const Events& spans = analysis_.trace().spans;
  scale_host(spans.thread[span], spans.start[span], spans.end(span), factor);
}

void Scenario::drop_wait(size_t wait) { is_dropped_[wait] = true; }

int64_t Scenario::apply(const WhatIf& change) {
  const LinkedTrace& linked = analysis_.linked();
  const Trace& trace = linked.trace;
  const Events& spans = trace.spans;
  if (change.name == "host") {
    scale_host(change.factor);
    return std::ssize(linked.calls.preorder);
  }
  factors_.push_back(change.factor);
  if (change.name == "data_loading") return apply_to_loading();
  if (change.name.starts_with(kFunctionPrefix))
    return apply_to_functions(std::string_view(change.name).substr(kFunctionPrefix.size()));
  const bool is_for_host = change.name.starts_with(kHostPrefix);
  // For each span, the outermost of that name that holds it.
  const std::string_view wanted =
      std::string_view(change.name).substr(is_for_host ? kHostPrefix.size() : 0);
  const std::optional<StringId> name = trace.names.find(wanted);
  std::vector<EventId> holder(spans.size(), kNoEvent);
  for (const EventId span : linked.calls.preorder) {
    const EventId parent = linked.calls.parent[span];
    const EventId outer = parent != kNoEvent ? holder[parent] : kNoEvent;
    holder[span] = outer != kNoEvent ? outer : spans.name[span] == name ? span : kNoEvent;
  }
  const Attribution& owners = analysis_.owners_of_all_kernels();
  PerString<bool> is_named;
  int64_t matches = 0;
  for (uint32_t index = 0; index < linked.kernels.size() && !is_for_host; ++index) {
    const Kernel& kernel = linked.kernels[index];
    const Owner& owner = owners.owner_of(index);
    const EventId around = kernel.origin() != kNoEvent ? holder[kernel.origin()] : kNoEvent;
    const bool has_name = is_named.get(spans.name[kernel.span], [&] {
      return spans.name[kernel.span] == name ||
             short_kernel_name(trace.name_of(kernel.span)) == change.name ||
             function_name(trace.name_of(kernel.span)) == change.name;
    });
    if (!has_name && owner.category != change.name &&
        class_name(analysis_.class_of(index)) != change.name &&
        owners.names[owner.name] != change.name &&
        (around == kNoEvent || spans.role[around] == Role::api_call))
      continue;
    scale_kernel(index, change.factor);
    ++matches;
  }
  // An op that launches kernels stands for those alone.
  const bool has_kernel = matches > 0;
  for (EventId span = 0; span < spans.size(); ++span) {
    const bool is_frame =
        spans.role[span] == Role::frame && spans.name[span] == name && spans.is_timed(span);
    if (!is_frame && (holder[span] != span || (has_kernel && spans.role[span] == Role::op)))
      continue;
    cover_with_change(spans.thread[span], spans.start[span], spans.end(span));
    ++matches;
  }
  return matches > 0 ? matches : apply_to_functions(wanted);
}

int64_t Scenario::apply_to_functions(std::string_view function) {
  const Trace& trace = analysis_.trace();
  const Events& spans = trace.spans;
  PerString<bool> is_named;
  int64_t matches = 0;
  for (EventId span = 0; span < spans.size(); ++span) {
    if (spans.role[span] != Role::frame || !spans.is_timed(span) ||
        !is_named.get(spans.name[span],
                      [&] { return function_of_frame(trace.name_of(span)) == function; }))
      continue;
    cover_with_change(spans.thread[span], spans.start[span], spans.end(span));
    ++matches;
  }
  return matches;
}

int64_t Scenario::apply_to_loading() {
  int64_t matches = 0;
  analysis_.shared<HostCode>().for_each_activity(
      [&](HostActivity activity, ThreadId thread, EventId, Nanos from, Nanos to) {
        if (activity != HostActivity::data_loading) return;
        cover_with_change(thread, from, to);
        ++matches;
      });
  return matches;
}

void Scenario::cover_with_change(ThreadId thread, Nanos from, Nanos to) {
  boundaries_[thread].push_back({from, factors_.size() - 1, 1});
  boundaries_[thread].push_back({to, factors_.size() - 1, -1});
}

std::vector<Scenario::ScaledInterval> Scenario::combined_factors(
    std::vector<ScaleBoundary> boundaries) const {
  std::ranges::sort(boundaries, {}, &ScaleBoundary::time);
  std::vector<int> depths(factors_.size());
  std::vector<ScaledInterval> intervals;
  for (size_t at = 0; at + 1 < boundaries.size(); ++at) {
    depths[boundaries[at].change] += boundaries[at].depth;
    double factor = host_factor_;
    for (size_t change = 0; change < depths.size(); ++change)
      factor *= depths[change] > 0 ? factors_[change] : 1;
    intervals.push_back({boundaries[at].time, boundaries[at + 1].time, factor});
  }
  return intervals;
}

Nanos Scenario::lag_between_kernels(const RunGraph& graph, const RunGraph::Edge& edge) const {
  if (!gap_between_kernels_ || edge.lag > kLongestLatency)
    return gap_factors_.empty() ? edge.lag : scaled(edge.lag, gap_factors_[edge.about]);
  return std::min(*gap_between_kernels_, graph.time[edge.to] - graph.time[edge.from]);
}

Lags Scenario::edge_lags(Overhead overhead) const {
  const auto& graph = analysis_.shared<RunGraph>();
  const ProfilerOverhead* profiler =
      overhead == Overhead::kept ? nullptr : &analysis_.shared<ProfilerOverhead>();
  const auto corrected = [&](ThreadId thread, Nanos time) {
    return profiler == nullptr ? time : profiler->corrected(thread, time, overhead);
  };
  std::map<ThreadId, TimeRemap> remaps;
  const auto add_remap = [&](ThreadId thread, std::vector<ScaledInterval> intervals) {
    for (ScaledInterval& one : intervals)
      one = {corrected(thread, one.from), corrected(thread, one.to), one.factor};
    remaps.try_emplace(thread, std::move(intervals), host_factor_);
  };
  for (const auto& [thread, intervals] : scaled_) add_remap(thread, intervals);
  for (const auto& [thread, boundaries] : boundaries_)
    add_remap(thread, combined_factors(boundaries));
  // Most edges begin where the one before them ended.
  struct Moment {
    RunGraph::Node node = RunGraph::kNoNode;
    ThreadId thread = 0;
    Nanos time = 0;
  };
  const auto host_time = [&](const RunGraph::Edge& edge, Moment& last) {
    const Nanos from = last.node == edge.from && last.thread == edge.about
                           ? last.time
                           : corrected(edge.about, graph.time[edge.from]);
    last = {edge.to, edge.about, corrected(edge.about, graph.time[edge.to])};
    const Nanos to = std::max(from, last.time);
    const auto remap = remaps.find(edge.about);
    return remap == remaps.end() ? scaled(to - from, host_factor_) : remap->second.length(from, to);
  };
  const auto lag_of = [&](const RunGraph::Edge& edge, Moment& last) {
    switch (edge.kind) {
      case RunGraph::EdgeKind::host: return host_time(edge, last);
      case RunGraph::EdgeKind::kernel:
        return kernel_factors_.empty() ? edge.lag : scaled(edge.lag, kernel_factors_[edge.about]);
      case RunGraph::EdgeKind::queue: return lag_between_kernels(graph, edge);
      case RunGraph::EdgeKind::wake: return is_dropped_[edge.about] ? Lags::kDropped : edge.lag;
      default: return edge.lag;
    }
  };
  Lags lags{std::vector<Nanos>(graph.edges.size()), least_step_time_};
  for_each_range(graph.edges.size(), [&](size_t first, size_t end) {
    Moment last;
    for (size_t edge = first; edge < end; ++edge)
      lags.times[edge] = lag_of(graph.edges[edge], last);
  });
  return lags;
}

}  // namespace kinetrace
