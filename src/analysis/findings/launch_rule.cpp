#include <fmt/core.h>

#include "analysis/findings/fixes_in_use.h"
#include "analysis/findings/graph_obstacles.h"
#include "analysis/findings/rule_support.h"
#include "base/statistics.h"
#include "base/text.h"
#include "graph/profiler_overhead.h"

namespace kinetrace {
namespace {

constexpr double kLeastLaunchShare = 0.10;
// Each capture comes after a run or two without it.
constexpr double kLeastCaptureShare = 0.15;
// What replaying a graph costs the CPU for each node, and the GPU between two nodes.
constexpr Estimates kCpuNanosPerNode{3000, 1000, 0};
constexpr Estimates kNanosBetweenNodes{2500, 500, 0};
// Of the CPU's time that is left where no graph applies.
constexpr Estimates kLeftWithoutGraph{0.75, 0.5, 0.25};

// The CPU time in which kernels are launched, hidden or not, without the cost of recording it.
Nanos time_spent_launching(const TypicalSteps& typical) {
  const auto& graph = typical.analysis.shared<RunGraph>();
  const auto& overhead = typical.analysis.shared<ProfilerOverhead>();
  Nanos total = 0;
  for (const RunGraph::Edge& edge : graph.edges)
    if (edge.kind == RunGraph::EdgeKind::host && typical.holds_time(graph.time[edge.from]))
      typical.host_causes.for_each_ordinary(
          edge.about, graph.time[edge.from], graph.time[edge.to], [&](Nanos from, Nanos to) {
            total += to - from - overhead.recording_cost(edge.about, from, to);
          });
  return total;
}

void scale_launching(const TypicalSteps& typical, double factor, Scenario& scenario) {
  scenario.scale_host(factor);
  typical.host_causes.for_each_notable([&](const HostCauses::Stretch& one) {
    scenario.scale_host(one.thread, one.from, one.to, 1);
  });
}

std::string advice_with_graph(const TypicalSteps& typical, const FixesInUse& in_use) {
  if (in_use.replayed_kernels > 0)
    return "Graphs are in use, but most kernels are launched outside them. Capture that code too, "
           "or use a larger batch.";
  return std::string(
             "Replay the step as a CUDA graph, as torch.compile(mode=\"reduce-overhead\") does, or "
             "use a larger batch.") +
         (typical.kinds.typical_count > 1 ? ""
                                          : " A graph needs the same kernels and shapes in every "
                                            "step, which a trace of one step cannot confirm.");
}

void advise_for_engine(const TypicalSteps& typical, const FixesInUse& in_use, Finding& finding) {
  const bool is_vllm = typical.engine == Engine::vllm;
  const bool is_decode = typical.steps.judged.phase == Phase::decode;
  if (is_decode) finding.title = "Decode runs outside CUDA graphs, so the GPU waits for launches";
  if (!is_vllm && !is_decode) {
    finding.advice =
        "Put more tokens in each step, with --chunked-prefill-size, or use SGLang's piecewise CUDA "
        "graphs.";
    return;
  }
  const std::string larger =
      fmt::format("capture graphs for {}, with {}",
                  typical.steps.judged.most_tokens
                      ? fmt::format("up to {} tokens", *typical.steps.judged.most_tokens)
                      : "larger batches",
                  is_vllm ? "--max-cudagraph-capture-size"
                          : "--cuda-graph-max-bs (in newer versions --cuda-graph-max-bs-decode)");
  finding.advice = in_use.replayed_kernels > 0
                       ? "Other steps replay graphs, so " + larger + "."
                       : fmt::format("No step replays a graph. Remove {}, and {}.",
                                     is_vllm ? "--enforce-eager" : "--disable-cuda-graph", larger);
}

// Without collectives, whose time is mostly other ranks', unless there is nothing else.
Nanos mean_kernel_time(const TypicalSteps& typical) {
  TimeStats own_work;
  TimeStats collectives;
  for (uint32_t index = 0; index < typical.kernels.size(); ++index)
    if (typical.holds_kernel(index))
      (typical.analysis.class_of(index) == KernelClass::communication ? collectives : own_work)
          .add(typical.duration_of(index));
  return (own_work.count > 0 ? own_work : collectives).mean();
}

}  // namespace

std::optional<Proposal> launch_bound(const TypicalSteps& typical) {
  if (typical.kernels.empty()) return std::nullopt;
  const TimeByName& idle = typical.causes[Cause::launches];
  const Nanos launching = time_spent_launching(typical);
  if (typical.share_of(launching) < kLeastLaunchShare) return std::nullopt;
  TimeStats kernels;
  int64_t replayed = 0;
  for (uint32_t index = 0; index < typical.kernels.size(); ++index) {
    if (!typical.holds_kernel(index)) continue;
    kernels.add(typical.duration_of(index));
    replayed += typical.kernels[index].link == Link::graph ? 1 : 0;
  }
  if (kernels.count == 0) return std::nullopt;

  Proposal proposal{{std::string(findings::kHostBound),
                     "The GPU waits for the CPU to launch kernels", "", "", examples_of(idle)},
                    typical.gpu_idle};
  Finding& finding = proposal.finding;
  finding.is_hidden = typical.share_of(idle.total) < kLeastLaunchShare;
  if (finding.is_hidden) proposal.cause_total = launching;
  finding.evidence =
      (finding.is_hidden
           ? fmt::format("The CPU spends {} launching kernels, which the GPU's work hides for now.",
                         typical.per_step_with_share(launching))
           : fmt::format("The GPU waits for launches for {}. Top contributors: {}.",
                         typical.per_step_with_share(idle.total), typical.largest_of(idle))) +
      fmt::format(" The GPU runs {}, of {} on average.",
                  typical.per_step(kernels.count, "kernel or copy", "kernels and copies"),
                  readable_time(mean_kernel_time(typical)));
  if (!finding.is_hidden &&
      10 * typical.gpu_idle > 11 * (idle.total + typical.causes[Cause::profiler].total))
    finding.evidence +=
        fmt::format(" In total it is idle for {}.", typical.per_step(typical.gpu_idle));

  const auto& in_use = typical.analysis.shared<FixesInUse>();
  if (static_cast<double>(in_use.capture_time) >=
          kLeastCaptureShare * static_cast<double>(launching) &&
      in_use.replayed_kernels < in_use.launched_kernels) {
    if (finding.is_hidden) return std::nullopt;
    finding.code = findings::kGraphCapture;
    finding.title = "The trace includes graph capture, which a long run pays for only once";
    finding.advice =
        "Record the graph replays, and pass this trace as --capture so that their kernels get ops "
        "and shapes.";
    return proposal;
  }
  const bool is_engine = typical.engine != Engine::unknown;
  if (2 * replayed >= kernels.count) {
    finding.advice =
        !is_engine
            ? "Most kernels are replayed from graphs already. Shorten the code between the "
              "replays, run it while the GPU is still busy, or use a larger batch."
            : fmt::format(
                  "Most kernels are replayed from graphs already. Prepare each step while the "
                  "previous one runs: {}. If that is already the case, allow a larger batch.",
                  typical.engine == Engine::vllm ? "pass --async-scheduling"
                                                 : "remove --disable-overlap-schedule");
  } else if (is_engine && typical.steps.judged.phase != Phase::decode) {
    // A prefill's graphs leave attention out, so they save only part of the launching.
    advise_for_engine(typical, in_use, finding);
  } else if (const std::optional<GraphObstacle> obstacle =
                 is_engine ? std::nullopt : find_graph_obstacle(typical)) {
    finding.advice = fmt::format(
        "Launch fewer kernels: use torch.compile(dynamic=True) or a larger batch. A CUDA graph "
        "would save more, but {}; to use one, first {}.",
        obstacle->reason, obstacle->remedy);
  } else {
    finding.advice = advice_with_graph(typical, in_use);
    if (is_engine) advise_for_engine(typical, in_use, finding);
    const double nodes_per_nanosecond =
        static_cast<double>(kernels.count) / static_cast<double>(launching);
    proposal.apply = [&typical, nodes_per_nanosecond](Scenario& scenario, Estimate estimate) {
      scale_launching(typical, std::min(1.0, nodes_per_nanosecond * kCpuNanosPerNode[estimate]),
                      scenario);
      scenario.set_gaps_between_kernels(static_cast<Nanos>(kNanosBetweenNodes[estimate]));
    };
    return proposal;
  }
  proposal.apply = [&typical](Scenario& scenario, Estimate estimate) {
    scale_launching(typical, kLeftWithoutGraph[estimate], scenario);
  };
  return proposal;
}

}  // namespace kinetrace
