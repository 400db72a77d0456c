#include "export/tracelens/calls.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "base/intervals.h"
#include "base/text.h"
#include "export/tracelens/python_text.h"
#include "link/kernels_by_device.h"

namespace kinetrace::tracelens {
namespace {

constexpr size_t kShortName = 64;

std::string real_text(const Cell& cell) { return python_float(std::get<double>(cell)); }

}  // namespace

double union_of(const LinkedTrace& linked, const std::vector<uint32_t>& kernels) {
  IntervalUnion busy;
  const Events& spans = linked.trace.spans;
  for (const uint32_t index : kernels)
    busy.add(spans.start[linked.kernels[index].span], spans.end(linked.kernels[index].span));
  return micros(busy.length());
}

Sheet sheet_of_groups(std::string name, std::vector<CallGroup> groups, Percentages percentages,
                      std::function<Row(const CallGroup&)> row_of) {
  std::vector<double> times(groups.size());
  for (size_t at = 0; at < groups.size(); ++at)
    for (const Call* call : groups[at]) times[at] += call->time;
  return ranked_sheet(
      std::move(name), times, percentages,
      [all = std::move(groups), make = std::move(row_of)](size_t at) { return make(all[at]); });
}

// Scripts pick rows by TraceLens's categories. Where it has no word, it goes by PyTorch's kernels.
std::string category_for_sheet(const Analysis& analysis, const Attribution& owners,
                               const Owner& owner) {
  constexpr std::string_view kOursAlone[] = {"softmax", "embedding", "pooling", "indexing",
                                             "layout"};
  const bool is_by_kernel = owner.category == "elementwise" && !owner.is_synthetic() &&
                            model_of(owners.names[owner.name]) == nullptr;
  if (!is_by_kernel && std::ranges::count(kOursAlone, owner.category) == 0)
    return std::string(owner.category);
  return analysis.meaning_of(owner.first_kernel).is_torch_elementwise ? "elementwise" : "other";
}

Calls::Calls(const Analysis& analysis, bool is_unified, const std::vector<bool>& is_counted)
    : analysis_(analysis), owners_(is_unified ? analysis.unified_owners() : analysis.op_owners()) {
  const LinkedTrace& linked = analysis.linked();
  std::vector<std::vector<uint32_t>> kernels_of(owners_.owners.size());
  for (uint32_t index = 0; index < linked.kernels.size(); ++index)
    if (is_counted[index] && owners_.owner_of_kernel[index] != Attribution::kLeftOut)
      kernels_of[owners_.owner_of_kernel[index]].push_back(index);
  calls_.reserve(kernels_of.size());
  for (size_t id = 0; id < kernels_of.size(); ++id) {
    if (kernels_of[id].empty()) continue;
    const Owner& owner = owners_.owners[id];
    const EventId launch = linked.kernels[owner.first_kernel].launch;
    std::string name(owners_.names[owner.name]);
    if (is_unified && owner.is_synthetic())
      name = fmt::format("{}{}{} (Synthetic Op)", launch != kNoEvent ? trace().name_of(launch) : "",
                         launch != kNoEvent ? "->" : "", name);
    const double time = union_of(linked, kernels_of[id]);
    calls_.push_back({&owner, std::move(name), category_for_sheet(analysis, owners_, owner),
                      owner.is_synthetic() || owner.is_captured ? launch : owner.op,
                      std::move(kernels_of[id]), time, uid_of(owner, trace())});
  }
  std::ranges::stable_sort(calls_, {}, &Call::uid);
}

std::string_view Calls::kernel_name(uint32_t kernel) const {
  return trace().name_of(analysis_.linked().kernels[kernel].span);
}

std::vector<CallGroup> Calls::by_key() const {
  std::map<std::tuple<std::string_view, std::string_view, ThreadId, uint32_t>, size_t> ids;
  std::vector<CallGroup> groups;
  for (const Call& call : calls_) {
    const ThreadId thread = call.host != kNoEvent ? trace().spans.thread[call.host] : UINT32_MAX;
    const size_t id =
        ids.try_emplace({call.name, call.category, thread, call.owner->inputs}, groups.size())
            .first->second;
    if (id == groups.size()) groups.emplace_back();
    groups[id].push_back(&call);
  }
  return groups;
}

Row Calls::key_of(const Call& call) const {
  const OpInputs& inputs = inputs_of(call);
  Row row;
  row.add("name", call.name).add("op category", call.category);
  add_thread(row, call, "")
      .add("Input Dims", python_from_args(inputs.dims))
      .add("Input type", python_from_args(inputs.types))
      .add("Input Strides", python_from_args(inputs.strides))
      .add("Concrete Inputs", python_from_args(inputs.values));
  return row;
}

Row& Calls::add_thread(Row& row, const Call& call, const std::string& suffix) const {
  const Thread thread = call.host != kNoEvent ? trace().thread_of(call.host) : Thread();
  return row.add("process_name" + suffix, thread.process_name.value_or("Unknown"))
      .add("process_label" + suffix, thread.process_name ? "CPU" : "Unknown")
      .add("thread_name" + suffix, thread.name.value_or("Unknown"));
}

Row& Calls::add_kernel_details(Row& row, const CallGroup& group, const std::string& column) const {
  const std::vector<uint32_t>& first = group[0]->kernels;
  const std::vector<Kernel>& kernels = analysis_.linked().kernels;
  std::vector<std::pair<uint32_t, Sample>> samples;
  for (size_t at = 0; at < first.size(); ++at) {
    Sample& times = samples.emplace_back(first[at], Sample()).second;
    for (const Call* call : group)
      if (call->kernels.size() == first.size())
        times.add(micros(trace().spans.duration[kernels[call->kernels[at]].span]));
  }
  std::ranges::stable_sort(samples, {}, [](const auto& sample) { return sample.second.sum(); });
  std::vector<std::string> whole;
  std::vector<std::string> short_ones;
  for (const auto& [index, times] : samples) {
    const std::string_view name = kernel_name(index);
    const std::optional<int64_t> number = stream_of(trace(), kernels[index].span);
    const std::string stream = number ? std::to_string(*number) : "None";
    whole.push_back(fmt::format(
        "{{'name': {}, 'stream': {}, 'count': {}, 'total_duration_us': {}, 'mean_duration_us': {}, "
        "'median_duration_us': {}, 'std_dev_duration_us': {}, 'min_duration_us': {}, "
        "'max_duration_us': {}}}",
        python_string(name), stream, times.count(), real_text(times["sum"]),
        real_text(times["mean"]), real_text(times["median"]), real_text(times["spread"]),
        real_text(times["min"]), real_text(times["max"])));
    short_ones.push_back(
        fmt::format("{{'name': {}, 'stream': {}, 'mean_duration_us': {}}}",
                    python_string(valid_utf8(name.substr(0, kShortName)) +
                                  (name.size() > kShortName ? "..." : "")),
                    stream, python_float(std::round(std::get<double>(times["mean"]) * 100) / 100)));
  }
  return row.add(column, python_list(whole)).add("trunc_kernel_details", python_list(short_ones));
}

}  // namespace kinetrace::tracelens
