#include <fmt/core.h>

#include <algorithm>

#include "analysis/findings/fixes_in_use.h"
#include "analysis/findings/fusable_chains.h"
#include "analysis/findings/rule_support.h"
#include "base/statistics.h"

namespace kinetrace {
namespace {

// How many times fewer bytes a fused chain moves, as far as its longest kernel allows.
constexpr Estimates kFusionGain{2, 4, 8};
// A fused kernel does the two products, without writing or reading the scores.
constexpr Estimates kLeftOfProducts{1, 0.75, 0.5};
constexpr Estimates kLeftOfScoreKernels{0.25, 0, 0};

// Calls `visit` with the parts of a chain's ops that have no finding of their own.
template <class Visit>
void for_each_launching_part(const TypicalSteps& typical, const std::vector<uint32_t>& chain,
                             Visit visit) {
  const Events& spans = typical.trace.spans;
  EventId previous = kNoEvent;
  for (const uint32_t kernel : chain) {
    const EventId op = typical.kernels[kernel].op;
    if (typical.kernels[kernel].link != Link::op || std::exchange(previous, op) == op) continue;
    typical.host_causes.for_each_ordinary(
        spans.thread[op], spans.start[op], spans.end(op),
        [&](Nanos from, Nanos to) { visit(spans.thread[op], from, to); });
  }
}

void launch_less(const TypicalSteps& typical, const std::vector<uint32_t>& chain, double left,
                 Scenario& scenario) {
  for (const uint32_t kernel : chain) scenario.scale_gap_before(kernel, left);
  for_each_launching_part(typical, chain, [&](ThreadId thread, Nanos from, Nanos to) {
    scenario.scale_host(thread, from, to, left);
  });
}

void fuse(const TypicalSteps& typical, const std::vector<uint32_t>& chain, double gain,
          Scenario& scenario) {
  TimeStats times;
  for (const uint32_t kernel : chain) times.add(typical.duration_of(kernel));
  const double longest_share =
      static_cast<double>(times.most) / static_cast<double>(std::max<Nanos>(times.total, 1));
  for (const uint32_t kernel : chain)
    scenario.scale_kernel(kernel, std::max(longest_share, 1 / gain));
  launch_less(typical, chain, 1 / std::min(gain, static_cast<double>(chain.size())), scenario);
}

// What the chains of the typical steps take.
struct ChainTimes {
  ChainTimes(const TypicalSteps& typical, const std::vector<std::vector<uint32_t>>& chains) {
    const Attribution& owners = typical.analysis.owners_of_all_kernels();
    for (const std::vector<uint32_t>& chain : chains) {
      if (!typical.holds_kernel(chain[0])) continue;
      ++count;
      longest = std::max(longest, chain.size());
      for (const uint32_t kernel : chain)
        typical.add_kernel(kernel, owners.name_of_owner(kernel), kernels);
      for_each_launching_part(typical, chain,
                              [&](ThreadId, Nanos from, Nanos to) { launching += to - from; });
    }
    launching = std::min(launching, typical.gpu_idle);
  }

  std::string text(const TypicalSteps& typical) const {
    return fmt::format("They take {}, led by {}.", typical.per_step_with_share(kernels.total),
                       typical.largest_of(kernels)) +
           (10 * launching > kernels.total
                ? fmt::format(" Launching them can keep the GPU idle for another {}.",
                              typical.per_step(launching))
                : "");
  }

  TimeByName kernels;
  int64_t count = 0;
  size_t longest = 0;
  Nanos launching = 0;
};

std::string advice_on_fusing(const TypicalSteps& typical) {
  if (typical.engine == Engine::vllm)
    return "Let vLLM compile the model: remove --enforce-eager and -O0.";
  if (typical.engine == Engine::sglang)
    return "Let SGLang compile the model, with --enable-torch-compile.";
  const auto& in_use = typical.analysis.shared<FixesInUse>();
  return std::string("Compile that code with torch.compile.") +
         (in_use.has_backward_pass && !in_use.has_fused_optimizer
              ? " If it is the optimizer, pass fused=True."
              : "");
}

}  // namespace

std::optional<Proposal> fusable_kernels(const TypicalSteps& typical) {
  const auto& chains = typical.analysis.shared<FusableChains>().chains;
  const ChainTimes times(typical, chains);
  return Proposal{{"fusable_kernels", "Chains of elementwise kernels are not fused",
                   fmt::format("There are {} in chains of up to {}. {}",
                               typical.per_step(times.kernels.count, "memory-bound kernel",
                                                "memory-bound kernels"),
                               times.longest, times.text(typical)),
                   advice_on_fusing(typical), examples_of(times.kernels)},
                  times.kernels.total + times.launching,
                  [&typical, &chains](Scenario& scenario, Estimate estimate) {
                    for (const std::vector<uint32_t>& chain : chains)
                      fuse(typical, chain, kFusionGain[estimate], scenario);
                  }};
}

std::optional<Proposal> unfused_attention(const TypicalSteps& typical) {
  const auto& attentions = typical.analysis.shared<FusableChains>().attentions;
  const ChainTimes times(typical, attentions);
  return Proposal{
      {"unfused_attention", "Attention is not fused, so its scores go through GPU memory",
       fmt::format("A batched GEMM, a softmax and another GEMM run in sequence {}. {}",
                   typical.per_step(times.count, "time", "times"), times.text(typical)),
       "Use torch.nn.functional.scaled_dot_product_attention; in Transformers, "
       "attn_implementation=\"sdpa\".",
       examples_of(times.kernels)},
      times.kernels.total + times.launching,
      [&typical, &attentions](Scenario& scenario, Estimate estimate) {
        for (const std::vector<uint32_t>& chain : attentions) {
          for (const uint32_t kernel : chain)
            scenario.scale_kernel(kernel, (kernel == chain.front() || kernel == chain.back()
                                               ? kLeftOfProducts
                                               : kLeftOfScoreKernels)[estimate]);
          launch_less(typical, chain,
                      1 / std::min(kFusionGain[estimate], static_cast<double>(chain.size())),
                      scenario);
        }
      }};
}

}  // namespace kinetrace
