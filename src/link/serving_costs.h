#pragma once

#include <absl/container/flat_hash_map.h>

#include <array>
#include <optional>
#include <string>

#include "cost/cost.h"
#include "link/analysis.h"

namespace kinetrace {

// The costs that no op's shapes give: attention's from the marker of its step, and with a model
// config those of a layer's other kernels, which are known by their families and their order.
struct ServingCosts {
  struct OfKernel {
    double flops = 0, bytes = 0;
    Precision precision = Precision::other;
    bool uses_matrix_units = false;
    std::string_view caveat{};

    Cost as_cost() const { return {flops, bytes, precision, uses_matrix_units, {}, caveat}; }
    auto operator<=>(const OfKernel&) const = default;
  };

  explicit ServingCosts(const Analysis& analysis);

  absl::flat_hash_map<uint32_t, OfKernel> by_kernel;
  // Where a kernel is known to be one GEMM of the model: its M, N and K.
  absl::flat_hash_map<uint32_t, std::array<int64_t, 3>> gemm_sizes;
  int64_t steps_with_model = 0;
  int64_t tensor_size = 1, expert_size = 1;
  // Steps whose attention layers are not as many as the model's, and how many the last of them has.
  int64_t mismatched_steps = 0;
  int64_t layers_seen = 0;
};

// The inputs of the engine's attention op around a kernel, here or in the capture.
std::optional<OpCall> attention_call_of(const Analysis& analysis, uint32_t kernel);

}  // namespace kinetrace
