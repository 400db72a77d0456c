#include "link/attribution.h"

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>
#include <fmt/core.h>

#include <map>
#include <string>

#include "base/text.h"
#include "link/analysis.h"
#include "link/modelled_ops.h"
#include "link/serving_costs.h"

namespace kinetrace {
namespace {

// The names of one launch's kernels. Each kernel's row repeats them, so a long list is cut, and a
// hash of the rest keeps it apart from other lists.
class JoinedName {
 public:
  explicit JoinedName(std::string_view first) : text_(first) {}

  void add(std::string_view name) {
    if (++count_ <= kMostNames) {
      text_.append(", ").append(name);
      return;
    }
    hash_of_rest_ = stable_hash(", ", stable_hash(name, hash_of_rest_));
  }

  std::string text() const {
    if (count_ <= kMostNames) return text_;
    return fmt::format("{}, and {} more #{:016x}", text_, count_ - kMostNames, hash_of_rest_);
  }

 private:
  static constexpr int64_t kMostNames = 16;

  std::string text_;
  int64_t count_ = 1;
  uint64_t hash_of_rest_ = kHashOfNothing;
};

class Attributor {
 public:
  Attributor(const Analysis& analysis, AttributionRules rules)
      : analysis_(analysis),
        trace_(analysis.trace()),
        kernels_(analysis.linked().kernels),
        rules_(rules),
        sources_{Source(analysis), Source(analysis.capture())} {}

  Attribution run() && {
    for (uint32_t index = 0; index < kernels_.size(); ++index) {
      const bool is_left_out = rules_.leaves_out_communication &&
                               kernels_[index].kernel_class == KernelClass::communication;
      result_.owner_of_kernel.push_back(is_left_out ? Attribution::kLeftOut : assign(index));
    }
    for (Owner& owner : result_.owners) {
      owner.category = category_of(owner);
      if (rules_.is_unified && owner.inputs != 0) owner.cost = cost_of_owner(owner);
    }
    if (rules_.is_unified) add_serving_costs();
    for (const auto& [owner, name] : joined_names_)
      result_.owners[owner].name = result_.names.intern(name.text());
    return std::move(result_);
  }

 private:
  // A trace that ops come from: the analyzed one, or that of its graphs' capture.
  struct Source {
    explicit Source(const Analysis& of) : analysis(of) {}

    const Analysis& analysis;
    std::vector<EventId> modelled_ops;
    PerString<StringId> names;
    PerString<uint32_t> inputs;
  };

  Nanos duration_of(uint32_t kernel) const { return trace_.spans.duration[kernels_[kernel].span]; }

  EventId owning_op(Source& source, EventId innermost) const {
    if (!rules_.is_unified || innermost == kNoEvent) return innermost;
    if (source.modelled_ops.empty())
      source.modelled_ops = find_modelled_ops(source.analysis.linked());
    const EventId modelled = source.modelled_ops[innermost];
    return modelled != kNoEvent ? modelled : innermost;
  }

  uint32_t assign(uint32_t index) {
    const Kernel& kernel = kernels_[index];
    const Captured captured = analysis_.captured(index);
    const bool is_captured = captured.op != kNoEvent;
    Source& source = sources_[is_captured ? 1 : 0];
    const EventId op = owning_op(source, is_captured ? captured.op : kernel.op);
    const bool shares_launch = !rules_.is_unified && kernel.link == Link::launch;
    auto id = static_cast<uint32_t>(result_.owners.size());
    // Each replay is a call of its own.
    if (op != kNoEvent || shares_launch)
      id = owner_ids_.try_emplace({op, is_captured || shares_launch ? kernel.launch : kNoEvent}, id)
               .first->second;
    if (id == result_.owners.size()) {
      Owner& owner = result_.owners.emplace_back();
      owner.op = op;
      owner.is_captured = is_captured;
      owner.first_kernel = owner.longest_kernel = index;
      owner.name = op != kNoEvent ? name_of(source, op) : name_without_op(kernel.span);
      if (op != kNoEvent && captured.has_known_inputs) owner.inputs = inputs_of(source, op);
    } else if (shares_launch) {
      join_name(id, kernel.span);
    }

    Owner& owner = result_.owners[id];
    owner.device_time += duration_of(index);
    result_.device_time += duration_of(index);
    ++owner.kernel_count;
    if (duration_of(index) > duration_of(owner.longest_kernel)) owner.longest_kernel = index;
    return id;
  }

  StringId name_of(Source& source, EventId span) {
    const Trace& trace = source.analysis.trace();
    return source.names.get(trace.spans.name[span],
                            [&] { return result_.names.intern(trace.name_of(span)); });
  }

  // XLA names the op on the kernel itself, also in a replay and where it missed the launch.
  StringId name_without_op(EventId kernel) {
    if (trace_.run.format != TraceFormat::xplane) return name_of(sources_[0], kernel);
    const std::optional<StringId> hlo_op = hlo_ops_.get(trace_.spans.args[kernel], [&] {
      const std::string name = trace_.args_of(kernel)["hlo_op"].text();
      return name.empty() ? std::nullopt : std::optional(result_.names.intern(name));
    });
    return hlo_op ? *hlo_op : name_of(sources_[0], kernel);
  }

  // Each distinct name once, in the order in which the kernels ran.
  void join_name(uint32_t owner, EventId span) {
    const EventId first = kernels_[result_.owners[owner].first_kernel].span;
    const StringId name = trace_.spans.name[span];
    if (name == trace_.spans.name[first] || !joined_.emplace(owner, name).second) return;
    joined_names_.try_emplace(owner, trace_.name_of(first)).first->second.add(trace_.names[name]);
  }

  uint32_t inputs_of(Source& source, EventId op) {
    const Trace& trace = source.analysis.trace();
    const StringId args = trace.spans.args[op];
    return source.inputs.get(args, [&] {
      const auto [entry, is_new] = input_ids_.try_emplace(
          inputs_in(trace.args_of(op)), static_cast<uint32_t>(result_.inputs.size()));
      if (is_new) result_.inputs.push_back(entry->first);
      return entry->second;
    });
  }

  // The user's rules go before ours, and the op's name before that of its longest kernel.
  std::string_view category_of(const Owner& owner) const {
    const KernelMeaning& kernel = analysis_.meaning_of(owner.longest_kernel);
    const OpMeaning& op =
        (owner.is_captured ? analysis_.capture() : analysis_).meanings().op(owner.op);
    const bool kernel_decides =
        !op.has_users_category &&
        (kernel.has_users_category || kernel.kernel_class == KernelClass::communication);
    return kernel_decides ? kernel.category : op.category.value_or(kernel.category);
  }

  const Cost* cost_of_owner(const Owner& owner) {
    const StringId kernel_name = trace_.spans.name[kernels_[owner.longest_kernel].span];
    const auto [entry, is_new] =
        costs_.try_emplace({owner.name, owner.inputs, kernel_name}, nullptr);
    if (!is_new) return entry->second;
    const std::string_view name = result_.names[owner.name];
    const CostModel* model = model_of(name);
    if (model == nullptr) return nullptr;
    const OpCall call(name, result_.inputs[owner.inputs],
                      analysis_.meaning_of(owner.longest_kernel).element_type);
    if (std::optional<Cost> cost = cost_of(*model, call))
      entry->second = result_.costs.emplace_back(std::make_unique<Cost>(std::move(*cost))).get();
    return entry->second;
  }

  // The marker knows the lengths of which an attention op's shapes have only the greatest.
  void add_serving_costs() {
    const auto& by_kernel = analysis_.shared<ServingCosts>().by_kernel;
    if (by_kernel.empty()) return;
    std::map<uint32_t, ServingCosts::OfKernel> by_owner;
    for (uint32_t kernel = 0; kernel < kernels_.size(); ++kernel) {
      const auto found = by_kernel.find(kernel);
      const uint32_t owner = result_.owner_of_kernel[kernel];
      if (found == by_kernel.end() || owner == Attribution::kLeftOut) continue;
      if (result_.owners[owner].cost != nullptr &&
          !is_attention(analysis_.meaning_of(kernel).family))
        continue;
      ServingCosts::OfKernel smaller = found->second;
      ServingCosts::OfKernel& sum = by_owner[owner];
      if (smaller.flops >= sum.flops) std::swap(smaller, sum);
      sum.flops += smaller.flops;
      sum.bytes += smaller.bytes;
    }
    std::map<ServingCosts::OfKernel, const Cost*> distinct;
    for (const auto& [owner, sum] : by_owner) {
      if (!is_plausible(sum.flops) || !is_plausible(sum.bytes)) continue;
      const Cost*& cost = distinct[sum];
      if (cost == nullptr)
        cost = result_.costs.emplace_back(std::make_unique<Cost>(sum.as_cost())).get();
      result_.owners[owner].cost = cost;
      result_.owners[owner].has_cost_of_step = true;
    }
  }

  const Analysis& analysis_;
  const Trace& trace_;
  const std::vector<Kernel>& kernels_;
  AttributionRules rules_;
  Source sources_[2];
  Attribution result_;

  absl::flat_hash_map<std::pair<EventId, EventId>, uint32_t> owner_ids_;  // By op and launch.
  absl::flat_hash_set<std::pair<uint32_t, StringId>> joined_;
  std::map<uint32_t, JoinedName> joined_names_;
  PerString<std::optional<StringId>> hlo_ops_;
  std::map<OpInputs, uint32_t> input_ids_{{OpInputs{}, 0}};

  absl::flat_hash_map<std::tuple<StringId, uint32_t, StringId>, const Cost*> costs_;
};

}  // namespace

Attribution attribute(const Analysis& analysis, AttributionRules rules) {
  return Attributor(analysis, rules).run();
}

}  // namespace kinetrace
