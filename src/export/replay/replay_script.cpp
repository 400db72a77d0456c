#include "export/replay/replay_script.h"

#include <absl/strings/str_split.h>
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <re2/re2.h>

#include <algorithm>
#include <filesystem>
#include <span>

#include "base/error.h"
#include "base/json.h"
#include "base/text.h"
#include "cost/op_inputs.h"
#include "semantics/host_spans.h"

namespace kinetrace {

extern const std::string_view kReplayTemplate;  // template.py

namespace {

constexpr size_t kLongestShownName = 80;

bool is_op(const Trace& trace, EventId span) { return trace.spans.role[span] == Role::op; }

bool is_in_torch_ops(const Trace& trace, EventId span) {
  return is_op(trace, span) && names_an_op_of_torch_ops(trace.name_of(span));
}

std::string described(const Trace& trace, EventId span) {
  return fmt::format("{} ({})", span, shortened(trace.name_of(span), kLongestShownName));
}

// The span and all that it called, in order.
std::span<const EventId> subtree_of(const CallTree& calls, EventId root) {
  const auto first = std::ranges::find(calls.preorder, root);
  if (first == calls.preorder.end()) return {};
  std::vector<bool> is_inside(calls.parent.size());
  is_inside[root] = true;
  auto end = first + 1;
  for (; end != calls.preorder.end(); ++end) {
    if (calls.parent[*end] == kNoEvent || !is_inside[calls.parent[*end]]) break;
    is_inside[*end] = true;
  }
  return {first, end};
}

std::string other_op_to_try(const LinkedTrace& linked, EventId span) {
  for (const EventId inner : subtree_of(linked.calls, span))
    if (is_in_torch_ops(linked.trace, inner))
      return "Give an op inside it, such as " + described(linked.trace, inner);
  for (EventId outer = span; outer != kNoEvent; outer = linked.calls.parent[outer])
    if (is_in_torch_ops(linked.trace, outer))
      return "Give the op around it, " + described(linked.trace, outer);
  return "Give the id of an op such as aten::mm, from `kinetrace table events`";
}

// The only way for a trace's text into the script. Python reads JSON's escapes as JSON does.
std::string python_string(std::string_view text) {
  std::string literal;
  append_json_string(literal, valid_utf8(text));
  return literal;
}

// A tensor's sizes or strides, or a list of those.
std::string python_extents(ArgValue list, bool may_nest = true) {
  std::vector<std::string> items;
  for (const ArgValue item : list.elements()) {
    const bool nests = may_nest && item.type() == ArgValue::Type::list;
    items.push_back(nests ? python_extents(item, false)
                          : std::to_string(item.integer().value_or(-1)));
  }
  return fmt::format("[{}]", fmt::join(items, ", "));
}

std::string python_inputs(const OpInputs& inputs) {
  const std::vector<ArgValue> dims = inputs.dims.elements();
  const auto padded = [&](ArgValue list) {
    std::vector<ArgValue> elements = list.elements();
    elements.resize(dims.size());
    return elements;
  };
  const std::vector<ArgValue> types = padded(inputs.types);
  const std::vector<ArgValue> strides = padded(inputs.strides);
  const std::vector<ArgValue> values = padded(inputs.values);
  std::string lines;
  for (size_t input = 0; input < dims.size(); ++input) {
    lines += "    Input(" + python_string(types[input].text());
    if (!dims[input].elements().empty()) lines += ", sizes=" + python_extents(dims[input]);
    if (!strides[input].elements().empty()) lines += ", strides=" + python_extents(strides[input]);
    if (const std::string value = values[input].text(); !value.empty())
      lines += ", value=" + python_string(value);
    lines += "),\n";
  }
  return lines;
}

// PyTorch records no dtype for a list. That of a call inside the op, or else before it, is a guess.
std::string dtype_near(const LinkedTrace& linked, std::span<const EventId> subtree) {
  const auto dtype_of = [&](EventId span) {
    for (const ArgValue type : inputs_in(linked.trace.args_of(span)).types.elements())
      if (element_type_named(type.text())) return type.text();
    return std::string();
  };
  for (const EventId inner : subtree)
    if (std::string dtype = dtype_of(inner); !dtype.empty()) return dtype;
  const std::vector<EventId>& order = linked.calls.preorder;
  for (auto before = subtree.empty() ? 0 : subtree.data() - order.data(); before-- > 0;)
    if (std::string dtype = dtype_of(order[static_cast<size_t>(before)]); !dtype.empty())
      return dtype;
  return "float";
}

std::string python_microseconds(std::optional<Nanos> time) {
  return time ? fmt::format("{:.3f}", static_cast<double>(*time) / 1e3) : "None";
}

std::string python_recorded_times(const LinkedTrace& linked, EventId op,
                                  std::span<const EventId> subtree) {
  constexpr size_t kMostKernelsListed = 8;
  const Trace& trace = linked.trace;
  std::vector<EventId> ops(subtree.begin(), subtree.end());
  ops.push_back(op);  // One without a time is in no tree.
  std::ranges::sort(ops);
  std::vector<EventId> kernels;
  double total_ns = 0;
  for (const Kernel& kernel : linked.kernels) {
    if (!std::ranges::binary_search(ops, kernel.op)) continue;
    kernels.push_back(kernel.span);
    total_ns += static_cast<double>(trace.spans.duration[kernel.span]);
  }
  std::ranges::stable_sort(kernels, std::greater(),
                           [&](EventId kernel) { return trace.spans.duration[kernel]; });
  kernels.resize(std::min(kernels.size(), kMostKernelsListed));
  std::string lines = fmt::format(
      "RECORDED_CPU_US = {}\nRECORDED_GPU_US = {}\nLONGEST_KERNELS: list[tuple[float, str]] = [\n",
      python_microseconds(trace.spans.known_duration(op)),
      kernels.empty() ? "None" : fmt::format("{:.3f}", total_ns / 1e3));
  for (const EventId kernel : kernels)
    lines += fmt::format("    ({}, {}),\n", python_microseconds(trace.spans.duration[kernel]),
                         python_string(shortened(trace.name_of(kernel), kLongestShownName)));
  return lines + "]\n";
}

std::string python_recorded_call(const LinkedTrace& linked, EventId op) {
  const Trace& trace = linked.trace;
  const std::span<const EventId> subtree = subtree_of(linked.calls, op);
  const std::string file = std::filesystem::path(trace.source).filename().string();
  return fmt::format("SOURCE = {}\nOP = {}\nINPUTS = [\n{}]\nNEARBY_DTYPE = {}\n{}",
                     python_string(fmt::format("event {} of {}, rank {}", op, file, trace.rank)),
                     python_string(trace.name_of(op)), python_inputs(inputs_in(trace.args_of(op))),
                     python_string(dtype_near(linked, subtree)),
                     python_recorded_times(linked, op, subtree));
}

}  // namespace

EventId op_to_replay(const LinkedTrace& linked, int64_t id) {
  const Trace& trace = linked.trace;
  if (id < 0 || id >= trace.spans.size())
    throw Error(trace.source,
                fmt::format("has no event {}; it has only {}", id,
                            counted(trace.spans.size(), "event", "events")),
                "Give an id from `kinetrace table events`");
  auto op = static_cast<EventId>(id);
  if (trace.spans.role[op] == Role::kernel) {
    const auto kernel = std::ranges::find(linked.kernels, op, &Kernel::span);
    if (kernel == linked.kernels.end() || kernel->op == kNoEvent)
      throw Error(trace.source, "no recorded op launched kernel " + described(trace, op),
                  "Record CPU activity too, with CUDA graphs off");
    op = kernel->op;
  }
  if (!is_in_torch_ops(trace, op))
    throw Error(trace.source, "event " + described(trace, op) + " is not an op of torch.ops",
                other_op_to_try(linked, op));
  if (!inputs_in(trace.args_of(op)).dims)
    throw Error(trace.source, "op " + described(trace, op) + " has no shapes",
                "Record with record_shapes=True");
  return op;
}

std::string replay_script(const LinkedTrace& linked, EventId op) {
  constexpr std::string_view kMarker = "# %% ";
  const std::string name(linked.trace.name_of(op));
  std::string script;
  bool is_wanted = false;
  for (const std::string& line :
       std::vector<std::string>(absl::StrSplit(std::string(kReplayTemplate), '\n'))) {
    if (line.starts_with(kMarker)) {
      const std::string part = line.substr(kMarker.size());
      if (part == "recorded") script += python_recorded_call(linked, op);
      is_wanted = part == "all" || RE2::FullMatch(name, "aten::(?:" + part + ")");
    } else if (is_wanted) {
      script.append(line).append("\n");
    }
  }
  script.pop_back();
  return script;
}

}  // namespace kinetrace
