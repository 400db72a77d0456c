#include "semantics/categories.h"

#include "base/text.h"
#include "semantics/kernel_name.h"

namespace kinetrace {
namespace {

struct CategoryPair {
  std::string_view forward;
  std::string_view backward = forward;
};

constexpr CategoryPair kConvolution{"CONV_fwd", "CONV_bwd"};
constexpr CategoryPair kAttention{"SDPA_fwd", "SDPA_bwd"};
constexpr CategoryPair kGemm{"GEMM"};
constexpr CategoryPair kPagedAttention{categories::kInferenceAttention};
constexpr CategoryPair kMoe{"MoE_aux"};
constexpr CategoryPair kNorm{"NORM_fwd", "NORM_bwd"};
constexpr std::string_view kNormPattern = "(batch|layer|group|rms)_?norm|instance_norm";

// These three lists see names in lower case.

constexpr Rule<CategoryPair> kOpCategoryRules[] = {
    {"^triton_", {"triton"}, "triton_poi_fused_add_0"},
    {"::(mm|addmm|bmm|baddbmm|addbmm|mv|addmv|_addmm_activation)$|_mm$|gemm",
     {"GEMM"},
     "aten::addmm"},
    {"convolution|::(conv[123]d|_conv_|slow_conv|conv_)|^cudnn-conv", kConvolution,
     "aten::cudnn_convolution"},
    {"(unified|paged)_attention|_cache_ops::", {"InferenceAttention"}, "vllm::unified_attention"},
    {"attention|flash_?attn|fusedattn|fmha|mha_(fwd|bwd)", kAttention,
     "aten::_flash_attention_forward"},
    {kNormPattern, kNorm, "aten::native_layer_norm"},
    {"::_(foreach_|fused_adam|fused_sgd)", {"multi_tensor_apply"}, "aten::_foreach_add_"},
    {"topk_?(softmax|gating|sigmoid)|moe_(align|sum)|grouped_topk",
     {"MoE_aux"},
     "_moe_c::topk_softmax"},
    {"softmax", {"softmax"}, "aten::_softmax"},
    {"::embedding|::_embedding_bag|embedding_codegen|splitlookupfunction",
     {"embedding"},
     "aten::embedding_dense_backward"},
    {"_pool[123]d", {"pooling"}, "aten::max_pool2d_with_indices"},
    {"rowwisequantized", {"quantization"}, "::fp8rowwisequantizedtofloat"},
};
const FirstMatch<CategoryPair> kOpCategories("op category", kOpCategoryRules);

struct KindOfKernel {
  CategoryPair category;
  KernelFamily family = KernelFamily::none;
};

using Family = KernelFamily;

constexpr Rule<KindOfKernel> kKernelCategoryRules[] = {
    {"^triton_tem_.*flex_(attention|decoding)",
     {{"triton"}, Family::attention},
     "triton_tem_fused_flex_attention_0"},
    {"^triton_tem_.*mm", {{"triton"}, Family::gemm}, "triton_tem_fused_addmm_0"},
    {"^triton_(red|per)_.*(rsqrt|_norm)",
     {{"triton"}, Family::norm},
     "triton_red_fused_mean_pow_rsqrt_0"},
    {"^triton_poi_.*(silu|gelu)", {{"triton"}, Family::activation}, "triton_poi_fused_mul_silu_1"},
    {"^triton_", {{"triton"}}, "triton_red_fused_mean_1"},
    // Nsight Systems' one piece for a whole graph, and the kinds of XLA's fusions.
    {"^cuda graph|^fusion(\\.\\d+)?$", {{"compiled_graph"}}, "cuda graph 2"},
    {"^(loop|input)_transpose_fusion|^wrapped_transpose|^im3d2col|^im2d2col",
     {{"layout"}},
     "input_transpose_fusion_1"},
    {"^(loop|input)_reduce_\\w*fusion|^wrapped_reduce",
     {{categories::kReduce}},
     "input_reduce_fusion"},
    {"^(loop|input)_\\w*fusion|^wrapped_", {{categories::kElementwise}}, "loop_add_fusion_2"},
    {"^aclnnforeach",
     {{"multi_tensor_apply"}},
     "aclnnforeachaddlistv2_foreachaddlistv2_foreachaddlist"},
    // MTIA runs a compiled part of the model as one piece, and names single ops as ATen does.
    {"^(pe_exe|remote|merge)$", {{"compiled_graph"}}, "pe_exe"},
    {"^(add|b)?mm-dtype_", {kGemm, Family::gemm}, "addmm-dtype_float"},
    {"^_?(add|sub|mul|div|copy|fill|relu|sigmoid|tanh|clamp|where|to_copy)_?-dtype_",
     {{categories::kElementwise}},
     "add-dtype_float"},
    {"indexselect", {{"indexing"}, Family::embedding}, "indexselectlargeindex"},
    {"(scatter_gather|index)_elementwise|vectorized_gather|indexfunc|indexing_backward",
     {{"indexing"}},
     "index_elementwise_kernel"},
    {"(act|silu|gelu\\w*)_(and_)?mul",
     {{categories::kElementwise}, Family::activation},
     "act_and_mul_kernel"},
    {"elementwise|^memset|fillbuffer|catarraybatchedcopy|fused_dropout|subtensorop|^optensor",
     {{categories::kElementwise}},
     "vectorized_elementwise_kernel"},
    {"multi_tensor_apply", {{"multi_tensor_apply"}}, "multi_tensor_apply_kernel"},

    {"(reshape|concat|quant)_and_cache|appendpagedkv|store_kv_?cache|set_(mla_)?kv_buffer|"
     "store_cache|kv_?cache_update",
     {kPagedAttention, Family::kv_cache_write},
     "vllm::reshape_and_cache_flash_kernel"},
    {"^reduce_segments|merge_?(attn_)?states?|mergestates|^_fwd_kernel_stage2|ll4mi_reduce|"
     "paged_attention_v2_reduce|mla_(combine|metadata|reduce)|kv_indices|slot_mapping|"
     "concat_mla|mqa_logits|dot_do_o|convert_dq|fmha_reduce|populate_rng|bwd(pre|post)process|^"
     "thd_",
     {kPagedAttention, Family::attention_helper},
     "reduce_segments"},
    {"(^|[^a-z]|flash|batch)mla([^a-z]|page|$)|fmhamla|hqk576|sparse_attn_fwd",
     {kPagedAttention, Family::attention_mla},
     "flash_fwd_splitkv_mla_kernel"},
    {"paged_?attention|batchdecode|decodewith\\w*kvcache|^_fwd_(grouped_kernel|kernel_stage)|"
     "unified_attention_3d|^kernel_mha|^(aiter::)?pa_(bf16|fp16|a16w)",
     {kPagedAttention, Family::attention_decode},
     "paged_attention_ll4mi_qkv_mfma16_kernel"},
    {"batchprefill|prefillwith\\w*kvcache",
     {kPagedAttention, Family::attention_prefill},
     "batchprefillwithpagedkvcachekernel"},
    {"unified_?attention|^_fwd_kernel$|^persistentkerneltemplate",
     {kPagedAttention, Family::attention},
     "kernel_unified_attention_2d"},
    {kNormPattern, {kNorm, Family::norm}, "vectorized_layer_norm_kernel"},
    {"(flash|fmha).*(combine|prepare_varlen|reduction)",
     {kAttention, Family::attention_helper},
     "flash_fwd_splitkv_combine_kernel"},
    {"fmha.*forgen", {kAttention, Family::attention_decode}, "fmhasm100kernel_pagedkvforgen"},
    {"fmha.*context", {kAttention, Family::attention_prefill}, "fmhasm100kernel_persistentcontext"},
    {"flash|fmha|attention|attn|sdpa", {kAttention, Family::attention}, "flash_fwd_kernel"},
    {"^bn_[fb]w|^ln_(fwd|bwd)|gammabetabackward|computegrad(input|gammabeta)|partgradgammabeta|"
     "rowwisemoments|qk_?norm|l2norm",
     {kNorm, Family::norm},
     "bn_fw_tr_1c11_kernel_nchw"},

    {"fprop|dgrad|wgrad|convol|conv[23]d|conv_|winograd|^igemm_|scudnn|miopensp3",
     {kConvolution},
     "sm90_xmma_fprop_implicit_gemm_bf16bf16"},
    // Composable Kernel runs a convolution's gradients as GEMMs, and names them so.
    {"gemm\\w*_bwd_(weight|data)", {kConvolution}, "kernel_batched_gemm_xdlops_bwd_weight"},
    {"_finalize_matmul_scatter", {kGemm, Family::moe_combine}, "_finalize_matmul_scatter_bf16"},
    {"splitkreduce|epilogue::impl|^cijk_\\w*postgsu|(gemm|group)_starts|prepare_grouped_gemm|"
     "gemm\\w*_reduce_kernel|compute_?(problem_sizes|strides)",
     {kGemm, Family::gemm_helper},
     "splitkreduce_kernel"},
    {"matmul_ogs|^_(p_)?matmul_[nt]{3}_|moeflatmm|batched_triton_kernel|^bmm_|fused_moe_kernel|"
     "fmoe|moe_?(mx)?gemm|marlin_moe|moe_wna16|group(ed)?_?gemm",
     {kGemm, Family::moe_gemm},
     "_matmul_ogs_nnt_bf16xbf16xmxfp4_16x128x256x1"},
    {"gemm|gemv|matmul|^nvjet|^(custom_)?cijk_|_lora_(shrink|expand)|mul_mat|marlin|machete|"
     "wvsplitk|llmm1|scaled_mm",
     {kGemm, Family::gemm},
     "nvjet_tst_128x256_64x4_2x1_v_bz_coopa_tnt"},

    {"moe_sum|moe.*finalize|finalizemoe|unpermute|^reduce_fused|^_reduce_grouped|ep_gather|post_"
     "reorder",
     {kMoe, Family::moe_combine},
     "moe_sum_kernel"},
    {"reduce_kernel", {{categories::kReduce}}, "reduce_kernel"},
    {"moe.*activation|doactivation", {kMoe, Family::activation}, "doactivationkernel"},
    {"moe_?permute|^_?permute_kernel|expandinputrows|expand_to_fused|ep_scatter|pre_reorder|"
     "sort_chunks",
     {kMoe, Family::moe_dispatch},
     "expandinputrowskernel"},
    {"moe|routing|router|bitmatrix|^_topk_forward|topk_?(gating|softmax)|grouped_topk|expert|"
     "dispatch_layout|fused_mapping|sum_gate|group_indices|row_id_map|"
     "topk_idx|topk_with_|seg_indptr|src2dst",
     {kMoe, Family::moe_routing},
     "moe_align_block_size_kernel"},
    {"rotary|rope_|_rope|rope$|ropekernel|^rope|^kn_entry_",
     {{"RoPE_fwd", "RoPE_bwd"}, Family::rope},
     "vllm::rotary_embedding_kernel"},
    {"(^|[^pn]|[^u]p)sampl(e_|ing)|top_?[kp]_?(renorm|mask)|topk_topp|gumbel|verifytree|build_tree|"
     "penalt|token_bitmask|"
     "argmax",
     {{"sampling"}, Family::sampling},
     "topktoppsamplingfromprobkernel"},
    {"softmax", {{"softmax"}}, "softmax_warp_forward"},
    {"swiglu|geglu|silu|gelu|act_kernel|activation_kernel",
     {{categories::kElementwise}, Family::activation},
     "swiglu_forward_kernel"},
    {"_quant|quant_|quantiz|dequant|absmax|segmented_max_reduction|scale_1x128|input_scale|"
     "swizzle\\w*scaling|to_fp[48]|cvt_fp|cast_(back|transpose|fp8|mxfp)|fp8rowwise|"
     "amax",
     {{"quantization"}, Family::quantization},
     "dynamic_scaled_int8_quant_kernel"},
    {"embedding", {{"embedding"}, Family::embedding}, "embeddingbag_updateoutputkernel_sum_mean"},
    // FBGEMM's kernels around its lookups.
    {"permute_(pooled|[12]d|indices|lengths)|bounds_check_indices|recat_|jagged|linearize_index",
     {{"embedding"}},
     "bounds_check_indices_kernel"},
    {"(max|avg|average)_?pool|pooling", {{"pooling"}}, "max_pool_forward_nchw"},
    {"transpose|nchwtonhwc|nhwctonchw", {{"layout"}}, "cudnn::ops::nchwtonhwckernel"},
    {"selective_(scan|state)|causal_conv1d|delta_rule|mamba|^_?chunk_\\w*(fwd|bwd)|state_passing|"
     "recompute_w_u|solve_tril|gdn_|bmm_chunk|inverse_kernel",
     {{"SSM_fwd", "SSM_bwd"}},
     "selective_scan_fwd_kernel"},
    {"cross_?entropy|nll_?loss",
     {{"CrossEntropy_fwd", "CrossEntropy_bwd"}},
     "nll_loss_forward_reduce_cuda_kernel_2d"},
    {"adam|adagrad", {{"optimizer"}, Family::optimizer}, "adamw_kernel"},
    {"sort|topk", {{"sort"}}, "deviceradixsortonesweepkernel"},
    {"devicescan|devicereduce|_scan_|cumsum|lpnorm", {{categories::kReduce}}, "devicescankernel"},
    // The bookkeeping of serving engines, and PyTorch's own searching and selecting.
    {"token_ids|_position|req_to_token|alloc_(extend|decode)|deviceselect|devicecompact|"
     "searchsorted|write_indices",
     {{"indexing"}},
     "resolve_future_token_ids_kernel"},
    {"upsample|grid_sampler|im2col|col2im|_pad\\dd|triu_tril|roll_cuda|flip_kernel|distribution_",
     {{categories::kElementwise}},
     "upsample_bilinear2d_out_frame"},
    // Ascend names a kernel after its op and then its own type.
    {"transdata", {{"layout"}}, "trans_transdata_12"},
    {"reduce(sum|mean|max)", {{categories::kReduce}}, "reducesum7"},
    {"^aclnn\\w*_(mul|add|sub|realdiv|cast|fill|relu|relugrad|tensormove|equal|oneslike|zeroslike|"
     "broadcastto|dropoutdomask|memset|sqrt|neg|pow|slice|concatd?)(v\\d)?$",
     {{categories::kElementwise}},
     "aclnnmuls_mulaicore_mul"},
};
const FirstMatch<KindOfKernel> kKernelCategories("kernel category", kKernelCategoryRules);

constexpr Rule<bool> kBackwardRules[] = {
    {"backward|bwd|dgrad|wgrad|wrw|_bw_|_grad|bprop|backprop", true, "aten::convolution_backward"},
};
const FirstMatch<bool> kBackward("backward", kBackwardRules);

// CUTLASS has one class for all passes of a convolution. Its template arguments tell them apart.
constexpr Rule<bool> kGradientArgumentRules[] = {
    {"Conv[23]d[WD]grad", true, "ImplicitGemmConvolution<Conv2dWgradOutputGradientTileAccess>"},
};
const FirstMatch<bool> kGradientArguments("backward by argument", kGradientArgumentRules);

// Generic kernels say in their template arguments what they are used for.
constexpr Rule<KernelFamily> kFamilyArgumentRules[] = {
    {"GroupProblemShape|GemmType\\)[12]|MoeFCGemm|marlin_moe", Family::moe_gemm,
     "cutlass::gemm::kernel::GemmUniversal<cutlass::gemm::GroupProblemShape>"},
    {"ArgMaxOps", Family::sampling, "reduce_kernel<ArgMaxOps<float>>"},
    {"multi_tensor_apply.*(Adam|Sgd|SGD|Adagrad|LAMB|PointwiseOpScalarList)", Family::optimizer,
     "multi_tensor_apply_kernel<FusedAdamMathFunctor>"},
    {"elementwise.*(silu_kernel|GeluCUDAKernel)", Family::activation,
     "elementwise_kernel<GeluCUDAKernelImpl>"},
};
const FirstMatch<KernelFamily> kFamiliesByArgument("family by argument", kFamilyArgumentRules);

// Much of what FBGEMM does is no GEMM, and much of FlashInfer no attention.
std::string without_library_names(std::string_view name) {
  return without(without(to_lower(name), "fbgemm"), "flashinfer");
}

std::string_view category_for_pass(CategoryPair both, std::string_view text, MatchLog* log) {
  return both.backward != both.forward && kBackward.find(text, log) ? both.backward : both.forward;
}

}  // namespace

std::optional<std::string_view> category_of_op(std::string_view name, MatchLog* log) {
  const std::string text = without_library_names(name);
  const std::optional<CategoryPair> found = kOpCategories.find(text, log);
  return found ? std::optional(category_for_pass(*found, text, log)) : std::nullopt;
}

std::optional<ComputeKind> kind_of_compute_kernel(std::string_view name, MatchLog* log) {
  const KernelNameParts parts = parts_of_kernel_name(name);
  for (const std::string& part : {parts.own_name, parts.function, parts.functor}) {
    const std::string text = without_library_names(part);
    const std::optional<KindOfKernel> found = kKernelCategories.find(text, log);
    if (!found) continue;
    ComputeKind kind{category_for_pass(found->category, text, log), found->family};
    if (kind.category == kConvolution.forward && kGradientArguments.find(name, log))
      kind.category = kConvolution.backward;
    if (kind.family == Family::gemm || kind.family == Family::none)
      kind.family = kFamiliesByArgument.find(name, log).value_or(kind.family);
    return kind;
  }
  return std::nullopt;
}

bool is_attention_category(std::string_view category) {
  return category.starts_with("SDPA_") || category == categories::kInferenceAttention;
}

bool is_convolution_category(std::string_view category) { return category.starts_with("CONV_"); }

bool multiplies_matrices(std::string_view category) {
  return category == categories::kGemm || is_convolution_category(category) ||
         is_attention_category(category);
}

bool is_memory_bound(std::string_view category) {
  return category == categories::kElementwise || category == categories::kReduce ||
         category == categories::kSoftmax || category.starts_with("NORM_");
}

bool is_backward_category(std::string_view category) { return category.ends_with("_bwd"); }

}  // namespace kinetrace
