#include "analysis/findings/advice_by_format.h"

#include "analysis/findings/finding.h"

namespace kinetrace {
namespace {

struct OtherAdvice {
  std::optional<TraceFormat> format;  // Nothing for each that is not PyTorch's own.
  std::string_view code, advice;
};

constexpr OtherAdvice kOtherAdvice[] = {
    {TraceFormat::xplane, findings::kHostBound,
     "Put more of the step into one compiled function, as one jax.jit or a lax.scan over several "
     "steps does, or use a larger batch."},
    {TraceFormat::xplane, findings::kHostCode,
     "If that code is XLA's own, it is per-call overhead: make fewer calls with more work each, "
     "and keep the arguments on the devices, sharded as the function expects them. If it is your "
     "code, move it into the compiled function or to another thread."},
    {TraceFormat::xplane, findings::kBlockingSync,
     "Keep values on the device: avoid block_until_ready(), float(), np.asarray() and print in the "
     "step, or use them only every 100 steps."},
    {TraceFormat::xplane, findings::kDataLoading,
     "Prefetch batches on other threads or processes."},
    {TraceFormat::xplane, findings::kExposedCommunication,
     "Check the shardings for collectives that you did not intend, and try "
     "--xla_gpu_enable_latency_hiding_scheduler=true in XLA_FLAGS."},
    {TraceFormat::xplane, "pageable_copy",
     "Put each batch on the device ahead of its step, with jax.device_put."},
    {TraceFormat::xplane, "fp32_matmul", "Use bfloat16, or lower jax_default_matmul_precision."},
    {TraceFormat::xplane, "idle_gpu",
     "The tables `idle` and `steps` show where the GPU is idle. Record several steps of the steady "
     "state."},
    {TraceFormat::ascend, findings::kHostBound,
     "Launch fewer kernels: use a larger batch, or torch_npu's fused operators and optimizers."},
    {TraceFormat::ascend, findings::kBlockingSync,
     "Keep values on the NPU: avoid synchronize(), .item(), .cpu(), print and `if tensor` in the "
     "step, or use them only every 100 steps."},
    {{}, findings::kWarmUp, "Start recording after a few steps."},
    {{},
     findings::kUnexplained,
     "Record the API calls too, over several steps of the steady state; the table `health` says "
     "how. Check that nothing else uses the GPU."},
};

}  // namespace

std::optional<std::string_view> advice_for_format(TraceFormat format, std::string_view code) {
  if (format == TraceFormat::pytorch) return std::nullopt;
  for (const OtherAdvice& other : kOtherAdvice)
    if (other.format.value_or(format) == format && other.code == code) return other.advice;
  return std::nullopt;
}

}  // namespace kinetrace
