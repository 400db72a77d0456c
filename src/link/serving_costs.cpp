#include "link/serving_costs.h"

#include <algorithm>
#include <cmath>

#include "cost/models/models.h"
#include "cost/transformer.h"
#include "link/layers.h"
#include "link/step_times.h"

namespace kinetrace {
namespace {

using Kernels = std::vector<uint32_t>;
using KernelCost = ServingCosts::OfKernel;

constexpr std::string_view kFromModel = "Its shapes are from --model";
constexpr std::string_view kFromModelWithExperts =
    "Its shapes are from --model, and it assumes that tokens pick their experts at random";
constexpr std::string_view kSharedByTime =
    "Several kernels of a layer do this work together, and it is split among them by their time";
// A layer whose attention is this much quicker than the slowest has a window of unknown size.
constexpr double kQuickLayerShare = 0.6;

// vLLM's ops take query, key and value; or query, compressed key, its rotary part and the output.
std::optional<AttentionLayout> layout_in(const OpCall& call) try {
  const Argument& query = call[0];
  const bool is_latent = call[1].dims.size() == 2 && query.dims.size() == 3;
  require(query.dims.size() == 3);
  AttentionLayout layout{real(query.dim(1)),   1,
                         real(query.dim(2)),   0,
                         query.element_type(), real(query.element_type().bytes)};
  require(layout.heads > 0);
  if (is_latent) {
    layout.latent_value_size = real(call[1].dim(1));
    layout.latent_size = layout.latent_value_size + real(call[2].dim(-1));
    layout.value_size = call[3].count() / std::max(1.0, real(query.dim(0))) / layout.heads;
  } else {
    layout.kv_heads = real(call[1].dim(1));
    layout.value_size = real(call[2].dim(2));
  }
  return layout;
} catch (const NotRecorded&) {
  return std::nullopt;
}

class StepCosts {
 public:
  StepCosts(const Analysis& analysis, const Batch& batch, const Kernels& kernels,
            ServingCosts& result)
      : analysis_(analysis),
        batch_(batch),
        kernels_(kernels),
        runs_(attention_runs(analysis.linked(), kernels)),
        result_(result) {}

  void add() {
    const std::optional<ModelConfig>& model = analysis_.options().model;
    const std::optional<int64_t> tokens = batch_.tokens();
    if (!model || !tokens) return add_attention_by_shapes();
    // Pipeline stages differ by a layer or two.
    const int64_t stages = analysis_.options().parallel.pipeline.value_or(1);
    const auto layers = std::ssize(model->layers);
    const auto seen = std::ssize(runs_);
    if (seen == 0 || seen > layers || std::abs(seen * stages - layers) > 2 * (stages - 1)) {
      ++result_.mismatched_steps;
      result_.layers_seen = seen;
      return add_attention_by_shapes();
    }
    ++result_.steps_with_model;
    result_.tensor_size = tensor_size(*model);
    element_ = model->element;
    has_fp8_activations_ = model->has_fp8_activations;
    result_.expert_size = expert_size(stages);
    knows_order_ = !model->latent && model->experts.shared_width == 0;
    add_layers(ModelShard(*model, result_.tensor_size, result_.expert_size, real(*tokens)), stages);
  }

 private:
  const KernelMeaning& meaning(uint32_t kernel) const { return analysis_.meaning_of(kernel); }
  double time_of(uint32_t kernel) const {
    return real(analysis_.trace().spans.duration[analysis_.linked().kernels[kernel].span]);
  }
  double time_of(const Kernels& kernels) const {
    double total = 0;
    for (const uint32_t kernel : kernels) total += time_of(kernel);
    return total;
  }

  template <class Matches>
  Kernels those_that(size_t first, size_t end, Matches matches) const {
    Kernels found;
    for (size_t at = first; at < end; ++at)
      if (matches(meaning(kernels_[at]))) found.push_back(kernels_[at]);
    return found;
  }
  Kernels of_family(size_t first, size_t end, KernelFamily family) const {
    return those_that(first, end, [&](const KernelMeaning& one) { return one.family == family; });
  }
  Kernels attention_of(const AttentionRun& run) const {
    return those_that(run.first, run.end,
                      [](const KernelMeaning& one) { return is_attention(one.family); });
  }

  // By the op's heads; else all ranks, if each layer ends with an all-reduce.
  int64_t tensor_size(const ModelConfig& model) const {
    const ParallelSizes& sizes = analysis_.options().parallel;
    if (sizes.tensor) return *sizes.tensor;
    if (const auto layout = layout_by_shapes(runs_[0]))
      return std::max<int64_t>(1, std::llround(real(model.heads) / layout->heads));
    const Kernels reductions = those_that(0, kernels_.size(), [](const KernelMeaning& one) {
      return one.family == KernelFamily::communication &&
             (one.collective == CollectiveKind::all_reduce || !is_specific(one.collective));
    });
    if (reductions.size() < runs_.size()) return 1;
    return std::max<int64_t>(1, analysis_.trace().run.world_size.value_or(1) /
                                    sizes.pipeline.value_or(1) / sizes.data.value_or(1));
  }

  // All ranks of a stage, if they exchange tokens.
  int64_t expert_size(int64_t stages) const {
    const bool exchanges = std::ranges::any_of(kernels_, [&](uint32_t kernel) {
      return meaning(kernel).kernel_class == KernelClass::communication &&
             meaning(kernel).family == KernelFamily::moe_dispatch;
    });
    return analysis_.options().parallel.expert.value_or(
        exchanges ? std::max<int64_t>(1, analysis_.trace().run.world_size.value_or(1) / stages)
                  : 1);
  }

  std::optional<AttentionLayout> layout_by_shapes(const AttentionRun& run) const {
    const std::optional<OpCall> call = attention_call_of(analysis_, kernels_[run.first]);
    return call ? layout_in(*call) : std::nullopt;
  }

  void add_attention(const AttentionRun& run, AttentionLayout layout) {
    const auto is_8_bit = [](const KernelMeaning& one) { return one.has_8_bit_kv_cache; };
    const size_t before = &run == runs_.data() ? 0 : (&run - 1)->end;
    if (!those_that(before, run.end, is_8_bit).empty()) layout.cache_element_bytes = 1;
    if (const std::optional<Cost> cost = attention_cost(layout, batch_))
      share({cost->flops, cost->bytes.value_or(0), cost->precision, true, cost->caveat},
            attention_of(run));
  }

  void add_attention_by_shapes() {
    if (runs_.empty()) return;
    const std::optional<AttentionLayout> layout = layout_by_shapes(runs_[0]);
    if (!layout) return;
    std::vector<double> times;
    times.reserve(runs_.size());
    for (const AttentionRun& run : runs_) times.push_back(time_of(attention_of(run)));
    std::ranges::sort(times);
    const double slow = times[times.size() * 9 / 10];
    for (const AttentionRun& run : runs_)
      if (time_of(attention_of(run)) >= kQuickLayerShare * slow &&
          !meaning(kernels_[run.first]).has_sliding_window)
        add_attention(run, *layout);
  }

  // What lies between two attention runs is the end of one layer and the start of the next.
  void add_layers(const ModelShard& shard, int64_t stages) {
    const std::optional<AttentionLayout> recorded = layout_by_shapes(runs_[0]);
    for (size_t next = 0; next <= runs_.size(); ++next) {
      const size_t first = next == 0 ? 0 : runs_[next - 1].end;
      const size_t end = next < runs_.size() ? runs_[next].first : kernels_.size();
      const Kernels gemms = of_family(first, end, KernelFamily::gemm);
      std::vector<Projection> projections;
      if (next > 0) projections = add_end_of_layer(shard, next - 1, first, end);
      if (next < runs_.size()) {
        for (const Projection& one : shard.before_attention()) projections.push_back(one);
        AttentionLayout layout = shard.attention(next);
        if (recorded) layout.query = recorded->query;
        add_attention(runs_[next], layout);
        add_traffic(shard.rope_traffic(), of_family(first, end, KernelFamily::rope));
        add_traffic(shard.cache_write_traffic(),
                    of_family(first, end, KernelFamily::kv_cache_write));
      } else if (stages == 1 || gemms.size() > projections.size()) {
        projections.push_back(
            shard.head(real(batch_.prefill.count + batch_.decode.queries.value_or(0))));
      }
      add_projections(projections, gemms, knows_order_, kFromModel);
      // Those after the last GEMM are of the heads' queries and keys, which are smaller.
      for (const uint32_t norm : of_family(first, end, KernelFamily::norm))
        if (!gemms.empty() && norm < gemms.back()) add_traffic(shard.norm_traffic(), {norm});
    }
  }

  // Returns the products that are left for the plain GEMMs.
  std::vector<Projection> add_end_of_layer(const ModelShard& shard, size_t layer, size_t first,
                                           size_t end) {
    std::vector<Projection> left = shard.after_attention(layer);
    const Kernels grouped = of_family(first, end, KernelFamily::moe_gemm);
    if (grouped.empty())
      for (const Projection& one : shard.experts(layer)) left.push_back(one);
    else
      add_projections(shard.experts(layer), grouped, true, kFromModelWithExperts);
    add_traffic(shard.activation_traffic(layer), of_family(first, end, KernelFamily::activation));
    return left;
  }

  // The kernel's name knows best which layers are quantized. Four bits come with their scales.
  KernelCost cost_on(uint32_t kernel, const Projection& product, std::string_view caveat) const {
    const KernelMeaning& gemm = meaning(kernel);
    const DeviceSpec* spec = analysis_.spec_for(kernel);
    const bool runs_in_fp8 =
        has_fp8_activations_ && product.weight_bits == 8 && !gemm.unpacks_weights &&
        (spec == nullptr || spec->matrix[static_cast<size_t>(Precision::fp8)] > 0);
    const Precision math =
        gemm.unpacks_weights
            ? element_.precision
            : gemm.math_type.value_or(runs_in_fp8 ? Precision::fp8 : element_.precision);
    const int bits_of_math = math == Precision::fp4                              ? 4
                             : math == Precision::fp8 || math == Precision::int8 ? 8
                                                                                 : 16;
    const int bits =
        gemm.weight_bits.value_or(gemm.unpacks_weights ? (product.weight_bits == 8 ? 8 : 4)
                                  : gemm.math_type     ? bits_of_math
                                                       : product.weight_bits);
    const double weights = product.matrices * product.depth * product.width;
    return {2 * product.rows * product.depth * product.width,
            weights * (bits == 4 ? 4.25 : bits) / 8 +
                product.rows * (product.depth * bits_of_math / 8 + product.width * element_.bytes),
            math, true, caveat};
  }

  void add_projections(const std::vector<Projection>& products, const Kernels& kernels,
                       bool are_in_order, std::string_view caveat) {
    if (kernels.empty() || products.empty()) return;
    if (are_in_order && products.size() == kernels.size()) {
      for (size_t at = 0; at < kernels.size(); ++at) {
        const Projection& product = products[at];
        result_.by_kernel[kernels[at]] = cost_on(kernels[at], product, caveat);
        result_.gemm_sizes[kernels[at]] = {std::llround(product.rows), std::llround(product.width),
                                           std::llround(product.depth)};
      }
      return;
    }
    const uint32_t longest =
        std::ranges::max(kernels, {}, [&](uint32_t one) { return time_of(one); });
    KernelCost total = cost_on(longest, {0, 0, 0, 16}, caveat);
    for (const Projection& product : products) {
      total.flops += cost_on(longest, product, caveat).flops;
      total.bytes += cost_on(longest, product, caveat).bytes;
    }
    share(total, kernels);
  }

  void add_traffic(double elements, const Kernels& kernels) {
    share({elements / 2, elements * element_.bytes, element_.precision, false, kFromModel},
          kernels);
  }

  // In twentieths, so that layers which differ by noise alone still get one row in the tables.
  void share(KernelCost total, Kernels kernels) {
    constexpr double kParts = 20;
    if (kernels.size() > 1) total.caveat = kSharedByTime;
    std::ranges::stable_sort(kernels, {}, [&](uint32_t one) { return time_of(one); });
    const double all_time = std::max(1.0, time_of(kernels));
    double left = kParts;
    for (const uint32_t kernel : kernels) {
      const double parts =
          kernel == kernels.back() ? left : std::floor(kParts * time_of(kernel) / all_time);
      left -= parts;
      if (parts == 0) continue;
      KernelCost& cost = result_.by_kernel[kernel] = total;
      cost.flops *= parts / kParts;
      cost.bytes *= parts / kParts;
    }
  }

  const Analysis& analysis_;
  const Batch& batch_;
  const Kernels& kernels_;
  std::vector<AttentionRun> runs_;
  ServingCosts& result_;
  ElementType element_{2, Precision::bf16};
  bool knows_order_ = true;
  bool has_fp8_activations_ = false;
};

}  // namespace

std::optional<OpCall> attention_call_of(const Analysis& analysis, uint32_t kernel) {
  const Captured captured = analysis.captured(kernel);
  if (captured.op != kNoEvent && !captured.has_known_inputs) return std::nullopt;
  const LinkedTrace& linked = (captured.op != kNoEvent ? analysis.capture() : analysis).linked();
  EventId op = captured.op != kNoEvent ? captured.op : analysis.linked().kernels[kernel].op;
  while (op != kNoEvent && !linked.meanings.op(op).is_engine_attention)
    op = linked.calls.parent[op];
  if (op == kNoEvent) return std::nullopt;
  return OpCall(linked.trace.name_of(op), inputs_in(linked.trace.args_of(op)));
}

ServingCosts::ServingCosts(const Analysis& analysis) {
  if (std::ranges::none_of(analysis.steps(),
                           [](const Step& step) { return step.batch.has_value(); }))
    return;
  const StepTimes& times = analysis.shared<ListedSteps>().times;
  const std::vector<Kernels> kernels = times.kernels_by_step();
  for (size_t at = 0; at < kernels.size(); ++at)
    if (const std::optional<Batch>& batch = times.steps[at].batch;
        batch && times.steps[at].is_usable() && !kernels[at].empty())
      StepCosts(analysis, *batch, kernels[at], *this).add();
}

}  // namespace kinetrace
