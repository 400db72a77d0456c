#pragma once

#include <optional>
#include <string_view>

#include "semantics/kernel_families.h"

namespace kinetrace {

// Categories are spelled as TraceLens spells them. These are the ones that code asks about.
namespace categories {
constexpr std::string_view kCommunication = "communication";
constexpr std::string_view kElementwise = "elementwise";
constexpr std::string_view kGemm = "GEMM";
constexpr std::string_view kInferenceAttention = "InferenceAttention";
constexpr std::string_view kReduce = "reduce";
constexpr std::string_view kSoftmax = "softmax";
constexpr std::string_view kTransfer = "transfer";
constexpr std::string_view kOther = "other";
}  // namespace categories

// Nothing if the op's name does not tell, as with aten::copy_ or a custom op.
std::optional<std::string_view> category_of_op(std::string_view name, MatchLog* log = nullptr);

struct ComputeKind {
  std::string_view category;
  KernelFamily family;
};

// Of a kernel that computes. Nothing if its name does not tell.
std::optional<ComputeKind> kind_of_compute_kernel(std::string_view name, MatchLog* log = nullptr);

bool is_backward_category(std::string_view category);

bool is_attention_category(std::string_view category);
bool is_convolution_category(std::string_view category);

// GEMM, convolution and attention, whose FLOPs a reader looks for.
bool multiplies_matrices(std::string_view category);

// Elementwise ops, reductions, norms and softmax, which do little with each byte that they move.
bool is_memory_bound(std::string_view category);

}  // namespace kinetrace
