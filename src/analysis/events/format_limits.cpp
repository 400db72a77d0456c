#include "analysis/events/format_limits.h"

#include <algorithm>
#include "trace/problems.h"

namespace kinetrace {
namespace {

// The words for one format. An empty remedy leaves PyTorch's.
struct FormatAdvice {
  TraceFormat format;
  std::string_view name, lacks;
  std::string_view for_calls, for_ops, for_shapes;
};

constexpr std::string_view kRocprofCalls =
    "Record with rocprofv3 --runtime-trace, and synchronize the GPU before recording starts";
constexpr std::string_view kRocprofOps =
    "Run PyTorch under torch.autograd.profiler.emit_nvtx(record_shapes=True), and record with "
    "rocprofv3 --runtime-trace";
constexpr std::string_view kSynchronizeAtEnd = "Synchronize the GPU before recording stops";
constexpr std::string_view kNvtxShapes = "Pass record_shapes=True to emit_nvtx";
constexpr std::string_view kRangesLack =
    "no dtypes, so no roofline or MFU without --model; no stacks, so no modules; no memory events; "
    "no sizes or groups of collectives, so no bandwidth";

constexpr FormatAdvice kAdviceByFormat[] = {
    {TraceFormat::nsys, "Nsight Systems", kRangesLack,
     "Record with nsys profile --trace=cuda,nvtx, and synchronize the GPU before the capture "
     "starts",
     "Run PyTorch under torch.autograd.profiler.emit_nvtx(record_shapes=True), and record with "
     "--trace=cuda,nvtx",
     kNvtxShapes},
    {TraceFormat::rpd, "rpd", kRangesLack, "Synchronize the GPU before the tracer starts", "",
     kNvtxShapes},
    {TraceFormat::rocprofv3, "rocprofv3", kRangesLack, kRocprofCalls, kRocprofOps, kNvtxShapes},
    {TraceFormat::perfetto, "A Perfetto file", kRangesLack, kRocprofCalls, kRocprofOps,
     kNvtxShapes},
    {TraceFormat::xplane, "XPlane",
     "no shapes, so no roofline or MFU; no modules or memory events; no sizes or groups of "
     "collectives, so no bandwidth",
     "Wait with block_until_ready() before the trace starts. TPU ops never have launch calls, and "
     "GPU kernels lack them where XLA missed the call",
     "Keep host_tracer_level at 2 or more; a kernel that XLA compiled is named after its HLO op",
     "XLA records no shapes; XProf shows the FLOPs of each HLO op"},
    {TraceFormat::ascend, "An Ascend file",
     "no NPU name, so no roofline without --device-spec; no memory events; no group sizes, so no "
     "bus bandwidth",
     "Record with ProfilerActivity.CPU and NPU, at ProfilerLevel.Level1",
     "Record with torch_npu.profiler, with ProfilerActivity.CPU among the activities", ""},
};

}  // namespace

Health with_format_limits(const Analysis& analysis, const Health& health) {
  const Trace& trace = analysis.trace();
  const auto* advice = std::ranges::find(kAdviceByFormat, trace.run.format, &FormatAdvice::format);
  if (advice == std::end(kAdviceByFormat)) return health;
  Health all = health;
  const bool runs_pytorch =
      trace.run.format != TraceFormat::xplane && trace.run.format != TraceFormat::ascend;
  all.add(problems::kOtherFormat,
          {.detail = std::string(advice->name) + " has " + std::string(advice->lacks),
           .remedy = runs_pytorch ? "" : "The vendor's own viewer shows more"});
  if (!analysis.linked().kernels.empty() && std::ranges::count(trace.spans.role, Role::op) == 0)
    all.add(problems::kNoOps);

  const std::pair<const Problem*, std::string_view> remedies[] = {
      {&problems::kNoLaunch, advice->for_calls},
      {&problems::kNoCalls, advice->for_calls},
      {&problems::kNoOps, advice->for_ops},
      {&problems::kNoShapes, advice->for_shapes},
      {&problems::kNoKernels,
       "If the run used an accelerator, have the profiler trace its kernels"},
      {&problems::kInferredStep, trace.run.format == TraceFormat::xplane
                                     ? "Put jax.profiler.StepTraceAnnotation around each step"
                                     : "Put an NVTX range or annotation around each step, and pass "
                                       "its name as --step-annotation"},
      {&problems::kUnusedEvent, "Nothing needs to be done"},
      {&problems::kUnboundFlow, "Nothing needs to be done"},
      {&problems::kLaunchWithoutKernel, kSynchronizeAtEnd},
      {&problems::kIncompleteStep, kSynchronizeAtEnd},
      {&problems::kUnmatchedCollective, "Record the same steps on all ranks"}};
  Health reworded;
  for (HealthEntry entry : all.sorted()) {
    // That is a way to record, and no loss.
    if (entry.problem == &problems::kNoLaunch &&
        std::ranges::count(trace.spans.role, Role::api_call) == 0)
      entry = {&problems::kNoCalls, {}};
    for (const auto& [problem, remedy] : remedies)
      if (entry.problem == problem) entry.found.remedy = remedy;
    reworded.add(*entry.problem, entry.found);
  }
  return reworded;
}

}  // namespace kinetrace
