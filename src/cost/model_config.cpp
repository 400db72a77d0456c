#include "cost/model_config.h"

#include <absl/strings/numbers.h>
#include <absl/strings/str_split.h>
#include <fmt/core.h>

#include <algorithm>
#include <filesystem>

#include "base/decimal.h"
#include "base/error.h"
#include "base/text.h"
#include "import/settings_file.h"

namespace kinetrace {
namespace {

constexpr int64_t kLargestSize = 10'000'000;
constexpr int64_t kMostLayers = 10'000;

using Keys = std::initializer_list<std::string_view>;

// Model families spell the same size differently, so each has several keys.
class ConfigReader {
 public:
  explicit ConfigReader(const std::string& path)
      : path_(path),
        file_(path,
              R"({"num_hidden_layers": 36, "hidden_size": 4096, "num_attention_heads": 32, )"
              R"("num_key_value_heads": 8, "intermediate_size": 12288, "vocab_size": 151936})"),
        root_(file_.json()),
        text_model_(root_["text_config"]) {}

  ModelConfig read() const {
    ModelConfig model;
    model.hidden = required({"hidden_size", "n_embd", "d_model"});
    model.heads = required({"num_attention_heads", "n_head"});
    model.kv_heads = size({"num_key_value_heads", "num_kv_heads"})
                         .value_or(json("multi_query") == "true" ? 1 : model.heads);
    model.head_size = size({"head_dim"}).value_or(model.hidden / model.heads);
    model.vocabulary = required({"vocab_size"});
    const std::string type = json_text(json("model_type"));
    model.is_gated = !is_among(type, {"gpt2", "gptj", "gpt_neox", "gpt_bigcode", "opt", "phi",
                                      "falcon", "bloom", "starcoder2", "nemotron"});
    model.mlp_width =
        model.is_gated
            ? required({"intermediate_size", "moe_intermediate_size"})
            : size({"intermediate_size", "n_inner", "ffn_dim"}).value_or(4 * model.hidden);
    read_experts(model);
    read_latent_attention(model);
    read_types(model);
    read_layers(type, model);
    return model;
  }

 private:
  static bool is_among(std::string_view text, Keys all) {
    return std::ranges::count(all, text) > 0;
  }

  // A model that also sees or hears has its language model one level down.
  std::string_view json(std::string_view key) const {
    std::string_view value = text_model_[key].empty() ? root_[key] : text_model_[key];
    if (value.empty() && text_model_["model_type"] == R"("gemma3_text")")
      value = gemma3_defaults_[key];
    return value == "null" ? "" : value;
  }

  // Nothing for 0 too, with which configs switch a feature off.
  std::optional<int64_t> size(Keys keys) const {
    for (const std::string_view key : keys) {
      if (json(key).empty() || json(key) == "0") continue;
      const std::optional<int64_t> number = to_integer(parse_decimal(json(key), 0));
      if (!number || *number < 1 || *number > kLargestSize)
        file_.refuse(fmt::format("\"{}\" needs a whole number from 1 to {}", key,
                                 group_digits(kLargestSize)));
      return number;
    }
    return std::nullopt;
  }

  int64_t required(Keys keys) const {
    const std::optional<int64_t> found = size(keys);
    if (!found) file_.refuse(fmt::format("it has no \"{}\"", *keys.begin()));
    return found.value_or(0);
  }

  void read_experts(ModelConfig& model) const {
    ModelConfig::Experts& experts = model.experts;
    experts.count = size({"num_local_experts", "n_routed_experts", "num_experts"}).value_or(0);
    if (experts.count == 0) return;
    experts.per_token = required({"num_experts_per_tok", "experts_per_token"});
    if (experts.per_token > experts.count) file_.refuse("a token has more experts than there are");
    experts.width = size({"moe_intermediate_size"}).value_or(model.mlp_width);
    experts.shared_width = size({"shared_expert_intermediate_size"})
                               .value_or(size({"n_shared_experts"}).value_or(0) * experts.width);
  }

  void read_latent_attention(ModelConfig& model) const {
    if (!size({"kv_lora_rank"})) return;
    model.latent = {size({"q_lora_rank"}).value_or(0), required({"kv_lora_rank"}),
                    required({"qk_rope_head_dim"}), required({"v_head_dim"})};
    model.head_size = required({"qk_nope_head_dim"}) + required({"qk_rope_head_dim"});
  }

  // gpt-oss's MXFP4 is for the experts alone.
  void read_types(ModelConfig& model) const {
    if (json_text(json(json("dtype").empty() ? "torch_dtype" : "dtype")) == "float16")
      model.element.precision = Precision::fp16;
    const std::string quantization = to_lower(json("quantization_config"));
    const auto names = [&](Keys parts) {
      return std::ranges::any_of(parts, [&](auto part) { return contains(quantization, part); });
    };
    model.experts.weight_bits = names({"fp4", "bits\":4", "4bit\":true"})   ? 4
                                : names({"fp8", "bits\":8", "8bit\":true"}) ? 8
                                                                            : 16;
    model.has_fp8_activations = names({"fp8", "\"type\":\"float\""});
    model.weight_bits = names({"mxfp4"}) ? 16 : model.experts.weight_bits;
  }

  void read_layers(const std::string& type, ModelConfig& model) const {
    const int64_t count = required({"num_hidden_layers", "n_layer", "num_layers"});
    if (count > kMostLayers) file_.refuse("it has over 10,000 layers");
    const std::optional<int64_t> window =
        json("use_sliding_window") == "false" ? std::nullopt : size({"sliding_window"});
    const std::vector<std::string_view> kinds = file_.list(json("layer_types"), "layer_types");
    if (size({"full_attention_interval"}) || !json("hybrid_override_pattern").empty() ||
        contains(json("layer_types"), "linear_attention") || contains(json("layer_types"), "mamba"))
      throw Error(
          path_,
          "some of its layers have no attention, and FLOPs cannot be counted for such models",
          "Leave out --model; all but MFU and bandwidth works without it");
    const int64_t full_every = size({"sliding_window_pattern"})
                                   .value_or(is_among(type, {"gpt_oss", "gemma2"}) ? 2 : count + 1);
    const int64_t dense_first = size({"first_k_dense_replace"}).value_or(0);
    const int64_t sparse_every =
        size({"decoder_sparse_step", "interleave_moe_layer_step"}).value_or(1);
    for (int64_t layer = 0; layer < count; ++layer) {
      const bool slides = layer < std::ssize(kinds)
                              ? json_text(kinds[static_cast<size_t>(layer)]) == "sliding_attention"
                              : (layer + 1) % full_every != 0;
      model.layers.push_back({slides ? window : std::nullopt, model.experts.count > 0 &&
                                                                  layer >= dense_first &&
                                                                  (layer + 1) % sparse_every == 0});
    }
  }

  std::string path_;
  SettingsFile file_;
  JsonObject root_, text_model_;
  // Its configs leave out whatever is as in Transformers' class for them.
  JsonObject gemma3_defaults_{
      R"({"vocab_size":262208,"num_attention_heads":8,"num_key_value_heads":4,)"
      R"("head_dim":256,"sliding_window_pattern":6})"};
};

}  // namespace

ModelConfig read_model_config(const std::string& path) {
  std::error_code ignored;
  return ConfigReader(std::filesystem::is_directory(path, ignored) ? path + "/config.json" : path)
      .read();
}

ParallelSizes parse_parallel_sizes(const std::string& text) {
  ParallelSizes sizes;
  for (const absl::string_view part : absl::StrSplit(text, ',')) {
    const std::pair<std::string, std::string> entry = absl::StrSplit(part, absl::MaxSplits('=', 1));
    std::optional<int64_t>* size = entry.first == "tp"   ? &sizes.tensor
                                   : entry.first == "pp" ? &sizes.pipeline
                                   : entry.first == "ep" ? &sizes.expert
                                   : entry.first == "dp" ? &sizes.data
                                                         : nullptr;
    int64_t number = 0;
    if (size == nullptr || !absl::SimpleAtoi(entry.second, &number) || number < 1 ||
        number > kLargestSize)
      throw UsageError(
          "'" + valid_utf8(text) +
          "' are no parallel sizes. Write them like tp=8,pp=2,ep=16,dp=2, or any part of that.");
    *size = number;
  }
  return sizes;
}

}  // namespace kinetrace
