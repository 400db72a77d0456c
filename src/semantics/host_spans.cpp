#include "semantics/host_spans.h"

#include <absl/strings/str_split.h>

#include <algorithm>

#include "base/decimal.h"
#include "base/text.h"
#include "semantics/categories.h"

namespace kinetrace {
namespace {

constexpr std::string_view kModulePrefix = "nn.Module: ";

constexpr Rule<bool OpMeaning::*> kOpPropertyRules[] = {
    {"^ProfilerStep#", &OpMeaning::is_profiler_step, "ProfilerStep#3"},
    {"^(ProfilerStep#|Optimizer\\.(step|zero_grad)#|(Distributed)?DataParallel\\.forward$|"
     "enumerate\\(Data(Loader|Pipe)\\)#|([nx]ccl|gloo|ucc|mpi):|FSDP::|FullyShardedDataParallel\\.|"
     "Torch-Compiled Region|TorchDynamo Cache Lookup|CompiledFunction|## (Call CompiledFxGraph|"
     "process_group:init))|\\(dynamo_timed\\)$",
     &OpMeaning::is_annotation_of_library, "Optimizer.step#AdamW.step"},
    {"^aten::", &OpMeaning::is_aten, "aten::mm"},
    {"^aten::(bmm|baddbmm)$", &OpMeaning::is_batched_matmul, "aten::bmm"},
    {"_$", &OpMeaning::is_in_place, "aten::add_"},
    {"^aten::(item|_local_scalar_dense|is_nonzero)$", &OpMeaning::reads_value, "aten::item"},
    {"Backward|^autograd::engine::evaluate_function: ", &OpMeaning::is_backward, "MmBackward0"},
    {"^autograd::engine::evaluate_function: ", &OpMeaning::is_backward_wrapper,
     "autograd::engine::evaluate_function: MmBackward0"},
    {"^triton_", &OpMeaning::is_triton_kernel, "triton_tem_fused_mm_0"},
    {"^triton_(poi|red|per)_", &OpMeaning::is_inductor_kernel, "triton_red_fused_mean_1"},
    {"^triton_poi_", &OpMeaning::is_pointwise, "triton_poi_fused_add_0"},
    {"^gloo:", &OpMeaning::is_host_collective, "gloo:all_reduce"},
    {"^([nx]ccl:)?coalesced$", &OpMeaning::is_batch_of_calls, "nccl:coalesced"},
    {"^[nx]ccl:", &OpMeaning::describes_collective, "nccl:all_reduce"},
    {"nccl:|gloo:|ccl::|c10d", &OpMeaning::launches_collective, "c10d::allreduce_"},
    {"SingleProcess", &OpMeaning::loads_without_workers,
     "enumerate(DataLoader)#_SingleProcessDataLoaderIter.__next__"},
    {"MultiProcessing", &OpMeaning::loads_in_workers,
     "enumerate(DataLoader)#_MultiProcessingDataLoaderIter.__next__"},
    {"^triton_tem_.*flex_(attention|decoding)", &OpMeaning::is_flex_attention,
     "triton_tem_fused_flex_attention_0"},
    {"^triton_tem_.*flex_attention_backward", &OpMeaning::is_backward_flex_attention,
     "triton_tem_fused_flex_attention_backward_zeros_1"},
    {"^(vllm|sglang)::unified_(mla_)?attention", &OpMeaning::is_engine_attention,
     "vllm::unified_attention_with_output"},
    // Kineto's names for CUPTI's kinds of overhead. The others, such as loading a module, the
    // program would pay without a profiler too.
    {"^(Activity Buffer Request|Buffer Flush|Instrumentation|Resource|UVM Activity Init)$",
     &OpMeaning::names_profiler_work, "Activity Buffer Request"},
    {"(layer|block)s?\\.\\d", &OpMeaning::names_layer, "FSDP::pre_forward (model.layers.3)"},
    {"^Command Buffer Full$", &OpMeaning::names_full_queue, "Command Buffer Full"},
    {"^## process_group:init ##$", &OpMeaning::is_process_group_note, "## process_group:init ##"},
    // PyTorch's key_averages() leaves these out, so their time is their parents'.
    {"^(profiler::_record_function_enter|profiler::_record_function_enter_new|"
     "profiler::_record_function_exit|aten::is_leaf|aten::output_nr|aten::_version)$",
     &OpMeaning::is_hidden_from_averages, "aten::is_leaf"},
};
const Properties<OpMeaning> kOpProperties("op property", kOpPropertyRules);

constexpr Rule<OpVariant> kVariantRules[] = {
    {"flash.*_for_cpu", OpVariant::flash_attention_on_cpu,
     "aten::_scaled_dot_product_flash_attention_for_cpu"},
    {"flash", OpVariant::flash_attention, "aten::_flash_attention_forward"},
    {"(efficient|cudnn)_attention", OpVariant::efficient_or_cudnn_attention,
     "aten::_efficient_attention_forward"},
    {"rms_?norm", OpVariant::rms_norm, "aten::_fused_rms_norm"},
    {"batch_norm", OpVariant::batch_norm, "aten::cudnn_batch_norm"},
    {"^aten::native_layer_norm_backward$", OpVariant::layer_norm_backward,
     "aten::native_layer_norm_backward"},
};
const FirstMatch<OpVariant> kVariants("op variant", kVariantRules);

// For annotations, and for the function of a frame: a whole training loop can lie in a folder of
// such a name.
constexpr Rule<HostActivity> kActivityRules[] = {
    {"(?i)_batch_(to_run|size)|metadata|schedul", HostActivity::other, "get_next_batch_to_run"},
    {"(?i)data[_ "
     "]?load|load_data|(load|next|get|fetch)_batch(es)?($|[^_a-z]|_(from|on|to|samples))",
     HostActivity::data_loading, "enumerate(DataLoader)#_MultiProcessingDataLoaderIter.__next__"},
};
const FirstMatch<HostActivity> kActivities("host activity", kActivityRules);

constexpr Rule<bool FrameMeaning::*> kFramePropertyRules[] = {
    {"^<|^nn\\.Module: |(^|/)(contextlib|runpy|threading)\\.py", &FrameMeaning::is_library,
     "threading.py(1012): _bootstrap"},
    // PyTorch cuts the folder of installed packages off a path, but not that of a source checkout.
    {"(^|-packages/|/python/)(torch|kinetrace)/|"
     "/torch/(_\\w+|amp|autograd|cuda|distributed|fx|nn|optim|profiler|utils|xpu)(/|\\.py)",
     &FrameMeaning::is_library, "torch/nn/modules/module.py(1736): _wrapped_call_impl"},
    {"(^|/)(sglang/srt|vllm|tensorrt_llm)/|(^|/)scheduler\\.py",
     &FrameMeaning::is_in_serving_engine,
     "sglang/srt/managers/scheduler.py(1742): get_next_batch_to_run"},
    {"^nn\\.Module: ", &FrameMeaning::is_module_call, "nn.Module: Linear_3"},
    {"(^|/)torch/utils/checkpoint\\.py.*recompute_fn", &FrameMeaning::recomputes,
     "torch/utils/checkpoint.py(1498): recompute_fn"},
    {"(^|/)torch/utils/data/dataloader", &FrameMeaning::is_in_data_loader,
     "torch/utils/data/dataloader.py(701): __next__"},
};
const Properties<FrameMeaning> kFrameProperties("frame property", kFramePropertyRules);

// A very long name is a dump of arguments or of a graph, in which any word can stand.
HostActivity activity_named(std::string_view name, MatchLog* log) {
  constexpr size_t kLongestName = 300;
  if (name.size() >= kLongestName) return HostActivity::other;
  const size_t function = name.rfind("): ");
  return kActivities.find(function == std::string_view::npos ? name : name.substr(function), log)
      .value_or(HostActivity::other);
}

}  // namespace

OpMeaning meaning_of_op(std::string_view name, const UserRules* user_rules, MatchLog* log) {
  OpMeaning meaning;
  if (user_rules != nullptr) meaning.category = user_rules->category_of_op(name, log);
  meaning.has_users_category = meaning.category.has_value();
  if (!meaning.category) meaning.category = category_of_op(name, log);
  kOpProperties.apply(name, meaning, log);
  meaning.variant = kVariants.find(name, log).value_or(OpVariant::none);
  meaning.marks_step_of = engine_of_marker(name, log);
  meaning.parallelism = parallelism_of_range(name, log);
  meaning.activity =
      meaning.is_host_collective ? HostActivity::communication : activity_named(name, log);
  if (meaning.describes_collective || meaning.launches_collective)
    meaning.collective = collective_named(name, log);
  return meaning;
}

FrameMeaning meaning_of_frame(std::string_view name, MatchLog* log) {
  FrameMeaning meaning;
  std::string with_slashes(name);  // As Windows has backslashes.
  std::ranges::replace(with_slashes, '\\', '/');
  kFrameProperties.apply(with_slashes, meaning, log);
  meaning.engine = meaning_of_engine_frame(with_slashes, log);
  if (meaning.is_in_data_loader)
    meaning.activity = HostActivity::data_loading;
  else if (!meaning.is_in_serving_engine)
    meaning.activity = activity_named(name, log);
  return meaning;
}

std::string_view module_name_of(std::string_view frame) {
  return frame.substr(kModulePrefix.size());
}

std::string_view class_of_module(std::string_view module) {
  const size_t mark = module.find_last_not_of("0123456789");
  const bool is_numbered =
      mark != std::string_view::npos && mark > 0 && mark + 1 < module.size() && module[mark] == '_';
  return is_numbered ? module.substr(0, mark) : module;
}

std::string_view function_of_frame(std::string_view frame) {
  for (const std::string_view opening : {"<built-in function ", "<built-in method "}) {
    if (!frame.starts_with(opening)) continue;
    frame.remove_prefix(opening.size());
    return frame.substr(0, frame.find_first_of(" >"));
  }
  const size_t after_line = frame.rfind("): ");
  return after_line == std::string_view::npos ? frame : frame.substr(after_line + 3);
}

std::optional<std::pair<std::string, int64_t>> split_off_line_number(std::string_view frame) {
  const size_t closing = frame.rfind("): ");
  const size_t opening = frame.rfind('(', closing);
  if (closing == std::string_view::npos || opening == std::string_view::npos) return std::nullopt;
  const std::optional<int64_t> line =
      to_integer(parse_decimal(frame.substr(opening + 1, closing - opening - 1), 0));
  if (!line) return std::nullopt;
  return std::pair(std::string(frame.substr(0, opening)).append(frame.substr(closing + 1)), *line);
}

std::vector<std::string> words_of_inductor_kernel(std::string_view name) {
  return absl::StrSplit(std::string(name), '_');
}

bool names_an_op_of_torch_ops(std::string_view name) {
  return contains(name, "::") && name.find("::") == name.rfind("::");
}

std::optional<StepName> parse_step_name(std::string_view name, std::string_view annotation) {
  if (!name.starts_with(annotation)) return std::nullopt;
  name.remove_prefix(annotation.size());
  if (name.empty()) return StepName{};
  if (!contains("# _:-", name.substr(0, 1))) return std::nullopt;
  const std::optional<int64_t> number =
      to_integer(parse_decimal(name.substr(name.starts_with(": ") ? 2 : 1), 0));
  return number ? std::optional(StepName{number}) : std::nullopt;
}

}  // namespace kinetrace
