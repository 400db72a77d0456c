#include "analysis/ops/step_shares.h"

#include <absl/container/flat_hash_map.h>

#include <algorithm>
#include <map>

#include "analysis/ops/annotation_totals.h"
#include "link/work_outside_steps.h"

namespace kinetrace {
namespace {

// By the kernel's event. One of unknown kind goes by its function, such as ncclDevKernel_Generic.
absl::flat_hash_map<EventId, StringId> kinds_of(std::span<const CollectiveCall> calls,
                                                StringPool& strings) {
  absl::flat_hash_map<EventId, StringId> kinds;
  for (const CollectiveCall& call : calls) {
    if (call.is_on_host) continue;
    const CollectiveKind kind = !is_specific(call.kind) && call.runs_as_send_receive
                                    ? CollectiveKind::send_receive
                                    : call.kind;
    kinds[call.span] =
        kind == CollectiveKind::unknown ? call.function : strings.intern(description_of(kind));
  }
  return kinds;
}

// An op whose calls differ in category, as aten::copy_ does, has a share in each.
using OpKey = std::tuple<StringId, bool, std::string_view>;

void add_users_annotations(const Analysis& analysis, StringPool& strings, StepShares& shares) {
  if (!has_users_annotations(analysis)) return;
  for (const AnnotationTotals::Total& one : analysis.shared<AnnotationTotals>().totals)
    if (one.is_users)
      shares.annotations.push_back(
          {strings.intern(one.name), one.calls, one.cpu_time, one.time_in_steps});
}

}  // namespace

StepShares step_shares(const Analysis& analysis, std::span<const CollectiveCall> calls,
                       StringPool& strings) {
  const Attribution& owners = analysis.op_owners();
  const auto& outside_steps = analysis.shared<WorkOutsideSteps>();
  const absl::flat_hash_map<EventId, StringId> kinds = kinds_of(calls, strings);
  StepShares shares;
  std::map<StringId, StepShares::Collectives> collectives;
  absl::flat_hash_map<OpKey, size_t> positions;  // In shares.ops.
  PerString<StringId> op_names;
  for (uint32_t index = 0; index < owners.owner_of_kernel.size(); ++index) {
    const Kernel& kernel = analysis.linked().kernels[index];
    const Nanos duration = analysis.trace().spans.duration[kernel.span];
    const bool is_outside = outside_steps.holds(index);
    const bool communicates = kernel.kernel_class == KernelClass::communication;
    if (communicates) {
      StepShares::Collectives& sum = collectives[kinds.at(kernel.span)];
      sum = {kinds.at(kernel.span), sum.calls + 1, sum.device_time + duration,
             sum.time_in_steps + (is_outside ? 0 : duration)};
    }
    if (is_outside || owners.owner_of_kernel[index] == Attribution::kLeftOut) continue;
    const Owner& owner = owners.owner_of(index);
    const StringId name = communicates ? kinds.at(kernel.span) : op_names.get(owner.name, [&] {
      return strings.intern(owners.names[owner.name]);
    });
    const bool is_without_op = owner.is_synthetic() && !communicates;
    const auto [position, is_new] =
        positions.try_emplace({name, is_without_op, owner.category}, shares.ops.size());
    if (is_new) shares.ops.push_back({name, strings.intern(owner.category), is_without_op});
    StepShares::Share& share = shares.ops[position->second];
    share.calls += communicates || owner.first_kernel == index ? 1 : 0;
    share.time += duration;
  }
  for (const auto [kernel, is_before_steps, duration] : outside_steps.kernels)
    if (owners.owner_of_kernel[kernel] != Attribution::kLeftOut)
      (is_before_steps ? shares.time_before_steps : shares.time_after_steps) += duration;
  for (const auto& [kind, sum] : collectives) shares.collectives.push_back(sum);
  std::ranges::sort(shares.collectives, {}, [&](const StepShares::Collectives& one) {
    return std::pair(-one.device_time, strings[one.kind]);
  });
  add_users_annotations(analysis, strings, shares);
  return shares;
}

}  // namespace kinetrace
