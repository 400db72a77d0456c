#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "analysis/findings/fusable_chains.h"
#include "analysis/findings/rule_support.h"
#include "analysis/ops/efficiency.h"
#include "analysis/ops/owner_groups.h"

namespace kinetrace {
namespace {

constexpr Nanos kLongEnoughToTune = 20 * kMicrosecond;
constexpr double kFarBelowPercent = 25;
constexpr double kWellAlignedPercent = 48;
// Of the roofline. The low estimate is that tuning gains nothing.
constexpr Estimates kReachablePercent{0, 40, 60};
constexpr Estimates kLeftOnTensorCores{1.0 / 2, 1.0 / 3, 1.0 / 5};
constexpr Estimates kLeftWhenAligned{0.75, 0.5, 0.25};

enum class Fault : uint8_t { none, fp32, alignment, below_roofline };

// Each kernel has at most one fault, so that no saving is promised twice.
struct SlowKernels {
  struct Diagnosis {
    Fault fault = Fault::none;
    std::optional<double> roofline_percent{};
    std::string label{};
    bool has_roofline = false;
  };

  explicit SlowKernels(const Analysis& analysis) {
    const Attribution& owners = analysis.unified_owners();
    for (const OwnerGroup& group : group_owners(owners, GroupBy::name_and_inputs))
      if (group.times.mean() >= kLongEnoughToTune)
        by_name_and_inputs.emplace(std::pair(group.first->name, group.first->inputs),
                                   diagnose_op(analysis, group));
    // Those of decode have a rule of their own.
    const bool is_decode = analysis.shared<StepTimes>().judged.phase == Phase::decode;
    const std::vector<bool>& is_fusable = analysis.shared<FusableChains>().is_in_chain;
    for (uint32_t kernel = 0; kernel < owners.owner_of_kernel.size(); ++kernel) {
      if (owners.owner_of_kernel[kernel] == Attribution::kLeftOut || is_fusable[kernel] ||
          owners.owner_of(kernel).has_cost_of_step ||
          (is_decode && analysis.meaning_of(kernel).family == KernelFamily::gemm))
        continue;
      const auto found =
          by_name_and_inputs.find({owners.owner_of(kernel).name, owners.owner_of(kernel).inputs});
      if (found == by_name_and_inputs.end()) continue;
      const Diagnosis& op = found->second;
      const KernelMeaning& meaning = analysis.meaning_of(kernel);
      // Without a roofline, a long matrix kernel is taken to be bound by math.
      const bool is_fp32_by_name =
          !op.has_roofline && meaning.multiplies_in_fp32() &&
          analysis.trace().spans.duration[analysis.linked().kernels[kernel].span] >=
              kLongEnoughToTune;
      const Fault fault = is_fp32_by_name ? Fault::fp32 : op.fault;
      if (fault != Fault::none &&
          !(fault == Fault::fp32 && meaning.is_for_gpu_without_tensor_cores))
        kernels[fault].emplace_back(kernel, &op);
    }
  }

  static Diagnosis diagnose_op(const Analysis& analysis, const OwnerGroup& group) {
    const Owner& owner = *group.first;
    const Efficiency of(analysis, owner, group.times.count, group.times.total);
    const auto* gemm = owner.cost != nullptr ? std::get_if<GemmShape>(&owner.cost->shape) : nullptr;
    Diagnosis op{Fault::none, of.percent, std::string(analysis.unified_owners().names[owner.name]),
                 of.roofline.has_value()};
    if (gemm != nullptr) op.label += fmt::format(" {}x{}x{}", gemm->m, gemm->n, gemm->k);
    const bool is_narrow = gemm != nullptr && (owner.cost->precision == Precision::fp16 ||
                                               owner.cost->precision == Precision::bf16);
    if (of.roofline && owner.cost->uses_matrix_units && of.roofline->precision == Precision::fp32 &&
        of.roofline->is_compute_bound) {
      op.fault = Fault::fp32;
    } else if (is_narrow && !(of.roofline && !of.percent) &&
               std::min({gemm->m, gemm->n, gemm->k}) >= 32 &&
               of.percent.value_or(0) < kWellAlignedPercent &&
               (gemm->n % 8 != 0 || gemm->k % 8 != 0 ||
                (gemm->m % 8 != 0 &&
                 analysis.meaning_of(owner.longest_kernel).is_for_unaligned_sizes))) {
      op.fault = Fault::alignment;
    } else if (of.percent && *of.percent < kFarBelowPercent && owner.cost->caveat.empty()) {
      op.fault = Fault::below_roofline;
      op.label += fmt::format(" at {:.0f}%", *of.percent);
    }
    return op;
  }

  std::map<std::pair<StringId, uint32_t>, Diagnosis> by_name_and_inputs;
  std::map<Fault, std::vector<std::pair<uint32_t, const Diagnosis*>>> kernels;
};

double time_left(const SlowKernels::Diagnosis& op, Fault fault, Estimate estimate) {
  if (fault == Fault::fp32) return kLeftOnTensorCores[estimate];
  const double percent = op.roofline_percent.value_or(0);
  if (fault == Fault::alignment)
    return std::max(kLeftWhenAligned[estimate], percent / kReachablePercent.high);
  return percent >= kReachablePercent[estimate] ? 1 : percent / kReachablePercent[estimate];
}

// Completes `finding`, whose evidence comes after that of the times.
std::optional<Proposal> propose_for(const TypicalSteps& typical, Fault fault, Finding finding) {
  const auto& by_fault = typical.analysis.shared<SlowKernels>().kernels;
  if (!by_fault.contains(fault)) return std::nullopt;
  const auto& slow = by_fault.at(fault);
  TimeByName ops;
  Nanos in_convolutions = 0;
  for (const auto& [kernel, op] : slow) {
    typical.add_kernel(kernel, op->label, ops);
    const Cost* cost = typical.analysis.unified_owners().owner_of(kernel).cost;
    if (cost != nullptr && std::holds_alternative<ConvolutionShape>(cost->shape) &&
        typical.holds_kernel(kernel))
      in_convolutions += typical.duration_of(kernel);
  }
  finding.evidence.insert(0, fmt::format("They take {}, led by {}.", typical.per_step(ops.total),
                                         typical.largest_of(ops)));
  finding.events = examples_of(ops);
  if (fault == Fault::below_roofline && in_convolutions >= ops.total / 20)
    finding.advice += " Convolutions gain from channels_last.";
  return Proposal{std::move(finding), ops.total,
                  [&slow, fault](Scenario& scenario, Estimate estimate) {
                    for (const auto& [kernel, op] : slow)
                      scenario.scale_kernel(kernel, time_left(*op, fault, estimate));
                  }};
}

}  // namespace

std::optional<Proposal> fp32_matmuls(const TypicalSteps& typical) {
  const DeviceSpec* spec = typical.kernels.empty() ? nullptr : typical.analysis.spec_for(0);
  const auto has_peak = [&](Precision type) { return spec->matrix[static_cast<size_t>(type)] > 0; };
  std::string advice = spec == nullptr ? "Use mixed precision: torch.autocast with bfloat16, or "
                                         "before the A100 with float16 and a GradScaler."
                       : has_peak(Precision::bf16)
                           ? "Use mixed precision: torch.autocast with bfloat16."
                           : "Use mixed precision: torch.autocast with float16, and a GradScaler.";
  if (spec == nullptr || has_peak(Precision::tf32))
    advice += std::string(spec == nullptr ? " From the A100 and MI300 on, " : " Or ") +
              "torch.set_float32_matmul_precision(\"high\") helps with no other change.";
  return propose_for(
      typical, Fault::fp32,
      {"fp32_matmul", "GEMMs and convolutions run in fp32, without tensor cores", "", advice});
}

std::optional<Proposal> misaligned_gemms(const TypicalSteps& typical) {
  return propose_for(typical, Fault::alignment,
                     {"misaligned_gemm", "GEMM sizes that are not multiples of 8 get slow kernels",
                      " The sizes are M x N x K.",
                      "Pad the unaligned size (a vocabulary, a hidden size or a sequence length) "
                      "to a multiple of 64."});
}

std::optional<Proposal> below_roofline(const TypicalSteps& typical) {
  return propose_for(typical, Fault::below_roofline,
                     {"below_roofline", "Some ops reach less than 25% of the GPU's roofline", "",
                      "The table `unified_perf_summary` lists their shapes. Try contiguous inputs, "
                      "a larger batch, or torch.compile(mode=\"max-autotune\")."});
}

}  // namespace kinetrace
