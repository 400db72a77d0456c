#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "semantics/collectives.h"
#include "semantics/parallelism.h"
#include "semantics/serving.h"
#include "semantics/user_rules.h"

namespace kinetrace {

// What the CPU is doing in a span, as far as that changes the advice.
enum class HostActivity : uint8_t { other, data_loading, communication, profiler };

// Ops whose arguments or results differ from those of the rest of their category.
enum class OpVariant : uint8_t {
  none,
  flash_attention_on_cpu,
  flash_attention,
  efficient_or_cudnn_attention,
  rms_norm,
  batch_norm,
  layer_norm_backward,
};

// What the name of an op, an annotation or another range says.
struct OpMeaning {
  std::optional<std::string_view> category{};
  bool has_users_category = false;
  HostActivity activity = HostActivity::other;
  CollectiveKind collective = CollectiveKind::unknown;
  OpVariant variant = OpVariant::none;
  Engine marks_step_of = Engine::unknown;
  Parallelism parallelism = Parallelism::unknown;  // Of the collectives inside it.

  bool is_profiler_step = false;
  bool is_annotation_of_library = false;  // One that PyTorch adds, and not the user.
  bool is_aten = false;
  bool is_in_place = false;
  bool reads_value = false;  // Of a tensor, so it waits until a GPU has computed that.
  bool is_backward = false;
  bool is_backward_wrapper = false;  // The autograd engine's, around a backward op.
  bool is_triton_kernel = false;     // The kernel that it launches has the same name.
  bool is_inductor_kernel = false;   // One of those, for a fused pointwise op or reduction.
  bool is_pointwise = false;
  bool is_host_collective = false;    // It runs on a CPU thread.
  bool describes_collective = false;  // PyTorch's annotation around the launch of one.
  bool is_batch_of_calls = false;     // As batch_isend_irecv makes.
  bool launches_collective = false;
  bool loads_without_workers = false;
  bool loads_in_workers = false;
  bool is_process_group_note = false;  // Only an execution trace has it.
  bool is_hidden_from_averages = false;
  bool is_flex_attention = false;
  bool is_backward_flex_attention = false;
  bool is_engine_attention = false;  // Its shapes lack the length of the KV cache.
  bool is_batched_matmul = false;
  bool names_profiler_work = false;  // These two count only for a span of the category "overhead".
  bool names_full_queue = false;
  bool names_layer = false;
};

OpMeaning meaning_of_op(std::string_view name, const UserRules* user_rules = nullptr,
                        MatchLog* log = nullptr);

// What the name of a Python frame says.
struct FrameMeaning {
  HostActivity activity = HostActivity::other;
  bool is_library = false;  // Python's own, PyTorch's or ours.
  bool is_module_call = false;
  bool recomputes = false;  // For a checkpoint.
  bool is_in_data_loader = false;
  bool is_in_serving_engine = false;  // Whose batches are requests, which nothing loads.
  EngineFrame engine{};
};

FrameMeaning meaning_of_frame(std::string_view name, MatchLog* log = nullptr);

// "Linear_3", of a frame that is a module's call.
std::string_view module_name_of(std::string_view frame);

// "Linear", of "Linear_3".
std::string_view class_of_module(std::string_view module);

// "collate", of "train.py(12): collate"; "sleep", of "<built-in function sleep>".
std::string_view function_of_frame(std::string_view frame);

// "train.py(12): collate" as "train.py: collate" and 12. Nothing for any other name.
std::optional<std::pair<std::string, int64_t>> split_off_line_number(std::string_view frame);

// "aten::mm", unlike "MmBackward0" or "torch::autograd::AccumulateGrad".
bool names_an_op_of_torch_ops(std::string_view name);

// The ops that Inductor fused into a kernel are among these.
std::vector<std::string> words_of_inductor_kernel(std::string_view name);

// The annotation that PyTorch puts around each step, without its number.
constexpr std::string_view kProfilerStep = "ProfilerStep";

struct StepName {
  std::optional<int64_t> number;
};

// Whether `name` is `annotation`, alone or with a number as in "name#12".
std::optional<StepName> parse_step_name(std::string_view name, std::string_view annotation);

}  // namespace kinetrace
