#include "cost/transformer.h"

#include <algorithm>
#include <cmath>

#include "cost/models/models.h"

namespace kinetrace {
namespace {

struct AttentionWork {
  double queries = 0, pairs = 0, keys = 0;
  bool assumes_empty_cache = false;
};

// Each query meets the keys up to its own. A window is applied to the mean request.
std::optional<AttentionWork> work_of(const Requests& requests, bool is_prefill,
                                     std::optional<int64_t> window) {
  if (requests.count == 0) return AttentionWork();
  if (!requests.queries || (!is_prefill && !requests.keys)) return std::nullopt;
  const double count = real(requests.count);
  const double queries = real(*requests.queries);
  const double squares =
      requests.queries_squared ? real(*requests.queries_squared) : queries * queries / count;
  const double products =
      requests.queries_times_keys ? real(*requests.queries_times_keys) : squares;
  AttentionWork work{queries, std::max(0.0, products - (squares - queries) / 2),
                     requests.keys ? real(*requests.keys) : queries, !requests.keys};
  if (!window) return work;
  const double size = real(*window);
  const double cached = (work.keys - queries) / count;
  const double rising = std::clamp(size - cached, 0.0, queries / count);
  work.pairs = std::min(
      work.pairs, count * rising * (cached + (rising + 1) / 2) + (queries - count * rising) * size);
  work.keys = std::min(work.keys, queries + count * (size - 1));
  return work;
}

}  // namespace

std::optional<Cost> attention_cost(const AttentionLayout& layout, const Batch& batch) {
  const std::optional<AttentionWork> prefill = work_of(batch.prefill, true, layout.window);
  const std::optional<AttentionWork> decode = work_of(batch.decode, false, layout.window);
  if (!prefill || !decode || (batch.phase == Phase::mixed && batch.decode.count == 0))
    return std::nullopt;
  // In decode, latent attention works on the cache as it is, without expanding it for each head.
  const bool is_latent = layout.latent_size > 0;
  const double sizes = layout.key_size + layout.value_size;
  const double decode_sizes = is_latent ? layout.latent_size + layout.latent_value_size : sizes;
  const double cached_for_token = is_latent ? layout.latent_size : layout.kv_heads * sizes;
  Cost cost{2 * layout.heads * (prefill->pairs * sizes + decode->pairs * decode_sizes),
            layout.heads * (prefill->queries * sizes + decode->queries * decode_sizes) *
                    layout.query.bytes +
                (prefill->keys + decode->keys) * cached_for_token * layout.cache_element_bytes,
            layout.query.precision, true};
  cost.caveat = prefill->assumes_empty_cache
                    ? "The step's annotation lacks the cache's length, so it assumes an empty cache"
                    : "Its lengths are from the step's annotation";
  return cost;
}

double expected_experts_used(double experts, double per_token, double tokens) {
  return experts * (1 - std::pow(1 - per_token / experts, tokens));
}

ModelShard::ModelShard(const ModelConfig& model, int64_t tensor_size, int64_t expert_size,
                       double tokens)
    : model_(model),
      tensor_size_(real(tensor_size)),
      expert_size_(real(std::max(tensor_size, expert_size))),
      tokens_(tokens),
      hidden_(real(model.hidden)),
      heads_(real(model.heads) / tensor_size_),
      kv_heads_(std::max(1.0, real(model.kv_heads) / tensor_size_)),
      head_size_(real(model.head_size)),
      gates_(model.is_gated ? 2 : 1) {}

AttentionLayout ModelShard::attention(size_t layer) const {
  AttentionLayout layout{heads_,
                         kv_heads_,
                         head_size_,
                         head_size_,
                         model_.element,
                         real(model_.element.bytes),
                         model_.layers[layer].window};
  if (const std::optional<ModelConfig::Latent>& latent = model_.latent) {
    layout.value_size = real(latent->value_size);
    layout.latent_size = real(latent->kv_rank + latent->rope_size);
    layout.latent_value_size = real(latent->kv_rank);
  }
  return layout;
}

std::vector<Projection> ModelShard::before_attention() const {
  const int bits = model_.weight_bits;
  const std::optional<ModelConfig::Latent>& latent = model_.latent;
  if (!latent) return {{tokens_, hidden_, (heads_ + 2 * kv_heads_) * head_size_, bits}};
  const double expanded = head_size_ + real(latent->value_size - latent->rope_size);
  return {{tokens_, hidden_, real(latent->query_rank + latent->kv_rank + latent->rope_size), bits},
          {tokens_, latent->query_rank > 0 ? real(latent->query_rank) : hidden_,
           heads_ * head_size_, bits},
          {tokens_, real(latent->kv_rank), heads_ * expanded, bits}};
}

std::vector<Projection> ModelShard::mlp(double width) const {
  return {{tokens_, hidden_, gates_ * width / tensor_size_, model_.weight_bits},
          {tokens_, width / tensor_size_, hidden_, model_.weight_bits}};
}

std::vector<Projection> ModelShard::after_attention(size_t layer) const {
  std::vector<Projection> all{
      {tokens_, heads_ * attention(layer).value_size, hidden_, model_.weight_bits}};
  const bool has_experts = model_.layers[layer].has_experts;
  if (has_experts) all.push_back({tokens_, hidden_, real(model_.experts.count), 16});
  if (const int64_t width = has_experts ? model_.experts.shared_width : model_.mlp_width; width > 0)
    for (const Projection& one : mlp(real(width))) all.push_back(one);
  return all;
}

// Whether each GPU has a slice of every expert or some experts whole, it does the same amount.
std::vector<Projection> ModelShard::experts(size_t layer) const {
  if (!model_.layers[layer].has_experts) return {};
  const ModelConfig::Experts& experts = model_.experts;
  const double rows = tokens_ * real(experts.per_token) / tensor_size_;
  const double used = expected_experts_used(real(experts.count), real(experts.per_token),
                                            tokens_ * expert_size_ / tensor_size_) /
                      expert_size_;
  return {{rows, hidden_, gates_ * real(experts.width), experts.weight_bits, used},
          {rows, real(experts.width), hidden_, experts.weight_bits, used}};
}

Projection ModelShard::head(double rows) const {
  return {rows, hidden_, real(model_.vocabulary) / tensor_size_, 16};
}

double ModelShard::norm_traffic() const { return 2 * tokens_ * hidden_; }

double ModelShard::rope_traffic() const {
  return 2 * tokens_ *
         (model_.latent ? (heads_ + 1) * real(model_.latent->rope_size)
                        : (heads_ + kv_heads_) * head_size_);
}

double ModelShard::cache_write_traffic() const {
  return 2 * tokens_ * (model_.latent ? attention(0).latent_size : 2 * kv_heads_ * head_size_);
}

double ModelShard::activation_traffic(size_t layer) const {
  const ModelConfig::Experts& experts = model_.experts;
  const int64_t width = model_.layers[layer].has_experts
                            ? experts.per_token * experts.width + experts.shared_width
                            : model_.mlp_width;
  return (gates_ + 1) * tokens_ * real(width) / tensor_size_;
}

}  // namespace kinetrace
