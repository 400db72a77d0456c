#include <algorithm>
#include <map>
#include <set>

#include "analysis/ops/module_totals.h"
#include "analysis/table_definition.h"
#include "base/statistics.h"

namespace kinetrace {
namespace {

using Node = ModuleTotals::Node;
using Times = ModuleTotals::Times;

constexpr std::string_view kModulesRequirement =
    "It needs `with_stack=True`, or `with_modules=True` in kinetrace's profiler.";

constexpr ColumnSpec kForwardColumn{"forward_ns", ColumnType::quantity,
                                    "The part of `device_time_ns` in the forward pass."};
constexpr ColumnSpec kBackwardColumn{
    "backward_ns", ColumnType::quantity,
    "The part of `device_time_ns` in the backward pass: the gradients of its forward ops, and any "
    "recomputation."};
constexpr ColumnSpec kSelfColumn{
    "self_ns", ColumnType::quantity,
    "GPU time outside its submodules. This column adds up to the rank's total."};
constexpr ColumnSpec kModuleCallsColumn{"calls", ColumnType::quantity,
                                        "How often it was called, recomputation included."};
constexpr ColumnSpec kCpuTimeColumn{
    "cpu_time_ns", ColumnType::quantity,
    "The CPU time of the ops that it and its submodules ran, forward and backward. Python's time "
    "between ops is not in it."};
constexpr ColumnSpec kCpuPercentColumn{
    "cpu_percent", ColumnType::real,
    "`cpu_time_ns` as a share of the CPU time of all the rank's ops."};

constexpr ColumnSpec kModulesColumns[] = {
    kRankColumn,
    {"module", ColumnType::text,
     "The module's class and number, as in `Linear_3`; null for what ran outside every module."},
    {"device_time_ns", ColumnType::quantity,
     "The GPU time of the module and its submodules. Null in a trace without kernels."},
    kPercentColumn,
    kForwardColumn,
    kBackwardColumn,
    {"recompute_ns", ColumnType::quantity,
     "The part of `backward_ns` that ran the forward pass again, for activation checkpointing."},
    kSelfColumn,
    kModuleCallsColumn,
    {"depth", ColumnType::integer,
     "How deep in the tree it is: 0 for a root. Each row is followed by its submodules."},
    {"parent", ColumnType::text, "The module that called it."},
    kCpuTimeColumn,
    {"cpu_backward_ns", ColumnType::quantity, "The part of `cpu_time_ns` in the backward pass."},
    kInStepsColumn,
    kPercentOfStepsColumn,
    kCpuPercentColumn,
};

constexpr ColumnSpec kModulesByClassColumns[] = {
    kRankColumn,
    {"class", ColumnType::text,
     "The modules' class, such as `Linear`; null for what ran outside every module."},
    {"instances", ColumnType::quantity, "How many modules of the class ran."},
    kModuleCallsColumn,
    {"device_time_ns", ColumnType::quantity,
     "The GPU time of the class's modules and their submodules; one inside another of its class "
     "counts once. Null in a trace without kernels."},
    kPercentOfStepsColumn,
    kSelfColumn,
    kForwardColumn,
    kBackwardColumn,
    kCpuTimeColumn,
    kCpuPercentColumn,
    kInStepsColumn,
};

// What ran in all modules, and outside them.
Times times_of_rank(const std::vector<Node>& nodes) {
  Times all;
  for (const Node& node : nodes) all.add(node.own);
  return all;
}

bool has_time_outside_modules(const Analysis& analysis, const std::vector<Node>& nodes) {
  return (analysis.linked().kernels.empty() ? nodes[0].own.cpu : nodes[0].own.gpu()) > 0;
}

// Calls `visit` with each module and its depth, before its submodules.
template <class Visit>
void for_each_module(const std::vector<Node>& nodes, Visit visit) {
  std::vector<std::pair<size_t, int64_t>> waiting{{0, -1}};
  while (!waiting.empty()) {
    const auto [id, depth] = waiting.back();
    waiting.pop_back();
    if (id != 0) visit(id, depth);
    for (auto child = nodes[id].children.rbegin(); child != nodes[id].children.rend(); ++child)
      waiting.emplace_back(*child, depth + 1);
  }
}

void fill_modules(const Analysis& analysis, Table& table) {
  const std::vector<Node>& nodes = analysis.shared<ModuleTotals>().nodes;
  if (nodes.empty()) return;
  const Times all = times_of_rank(nodes);
  const auto on_gpu = [&](Nanos time) { return analysis.if_gpu_recorded(time); };
  const auto name_of = [&](size_t id) {
    return id == 0 ? std::nullopt : std::optional(nodes[id].name);
  };
  const auto add_row = [&](size_t id, int64_t depth) {
    const Node& node = nodes[id];
    const Times& total = node.total;
    table.add_row(analysis.trace().rank, name_of(id), on_gpu(total.gpu()),
                  percent_of(total.gpu(), all.gpu()), on_gpu(total.by_pass[0]),
                  on_gpu(total.backward()), on_gpu(total.by_pass[2]), on_gpu(node.own.gpu()),
                  id == 0 ? std::nullopt : std::optional(node.calls), depth, name_of(node.parent),
                  total.cpu, total.cpu_backward, on_gpu(total.in_steps),
                  percent_of(total.in_steps, all.in_steps), percent_of(total.cpu, all.cpu));
  };
  for_each_module(nodes, add_row);
  if (has_time_outside_modules(analysis, nodes)) add_row(0, 0);
}

struct ModuleClass {
  std::optional<std::string_view> name;
  std::set<std::string_view> instances{};  // A module that two parents call has two nodes.
  int64_t calls = 0;
  Nanos self = 0;
  Times total{};
  int64_t open_count = 0;  // Among the modules above the one that is being visited.
};

std::vector<ModuleClass> sum_by_class(const std::vector<Node>& nodes) {
  std::map<std::string_view, ModuleClass> by_name;
  std::vector<ModuleClass*> open;
  for_each_module(nodes, [&](size_t id, int64_t depth) {
    for (; std::ssize(open) > depth; open.pop_back()) --open.back()->open_count;
    const Node& node = nodes[id];
    ModuleClass& sum = by_name[class_of_module(node.name)];
    sum.name = class_of_module(node.name);
    sum.instances.insert(node.name);
    sum.calls += node.calls;
    sum.self += node.own.gpu();
    if (sum.open_count++ == 0) sum.total.add(node.total);
    open.push_back(&sum);
  });
  std::vector<ModuleClass> classes;
  classes.reserve(by_name.size());
  for (auto& [name, sum] : by_name) classes.push_back(std::move(sum));
  std::ranges::stable_sort(classes, std::greater<>(), [](const ModuleClass& one) {
    return std::pair(one.total.gpu(), one.total.cpu);
  });
  return classes;
}

void fill_modules_by_class(const Analysis& analysis, Table& table) {
  const std::vector<Node>& nodes = analysis.shared<ModuleTotals>().nodes;
  if (nodes.empty()) return;
  const Times all = times_of_rank(nodes);
  const auto on_gpu = [&](Nanos time) { return analysis.if_gpu_recorded(time); };
  std::vector<ModuleClass> classes = sum_by_class(nodes);
  if (has_time_outside_modules(analysis, nodes))
    classes.push_back({.name = std::nullopt, .self = nodes[0].own.gpu(), .total = nodes[0].own});
  for (const ModuleClass& one : classes) {
    const auto if_named = [&](int64_t count) {
      return one.name ? std::optional(count) : std::nullopt;
    };
    table.add_row(analysis.trace().rank, one.name, if_named(std::ssize(one.instances)),
                  if_named(one.calls), on_gpu(one.total.gpu()),
                  percent_of(one.total.in_steps, all.in_steps), on_gpu(one.self),
                  on_gpu(one.total.by_pass[0]), on_gpu(one.total.backward()), one.total.cpu,
                  percent_of(one.total.cpu, all.cpu), on_gpu(one.total.in_steps));
  }
}

}  // namespace

extern const TableDefinition kModulesTable{
    {"modules", "GPU and CPU time by `nn.Module`, as a tree in the order of first calls.",
     kModulesColumns, /*has_row_per_event=*/false, kModulesRequirement},
    fill_modules};

extern const TableDefinition kModulesByClassTable{
    {"modules_by_class", "GPU and CPU time by class of `nn.Module`, the most first.",
     kModulesByClassColumns, /*has_row_per_event=*/false, kModulesRequirement},
    fill_modules_by_class};

}  // namespace kinetrace
