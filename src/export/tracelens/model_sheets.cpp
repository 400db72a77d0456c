#include <cmath>
#include <map>

#include "analysis/ops/efficiency.h"
#include "export/tracelens/calls.h"
#include "export/tracelens/parameters.h"
#include "export/tracelens/projection.h"
#include "export/tracelens/python_text.h"

namespace kinetrace::tracelens {
namespace {

const std::string kKernelTime = "Kernel Time (µs)_";

// Of calls that have the same cost.
struct Rates {
  Rates(const Calls& calls, const CallGroup& group) : cost(group[0]->owner->cost) {
    for (const Call* call : group) {
      time.add(call->time);
      if (call->host != kNoEvent && calls.trace().spans.is_timed(call->host))
        host_time.add(micros(calls.trace().spans.duration[call->host]));
      const Efficiency of(calls.analysis(), *call->owner, 1, std::llround(call->time * 1e3));
      if (of.tb_per_s) tb_per_s.add(*of.tb_per_s);
      if (of.tflops_per_s) tflops_per_s.add(*of.tflops_per_s);
      // TraceLens has these columns only with a file of peaks.
      if (!calls.analysis().options().device_spec || !of.percent) continue;
      percent.add(*of.percent);
      roofline = of.roofline;
    }
  }

  void add_amounts(Row& row, const std::string& suffix) const {
    const double bytes = cost != nullptr ? cost->bytes.value_or(0) : 0;
    row.add("GFLOPS" + suffix, cost != nullptr ? Cell(cost->flops / 1e9) : Cell())
        .add("Data Moved (MB)" + suffix, bytes > 0 ? Cell(bytes / (1 << 20)) : Cell())
        .add("FLOPS/Byte" + suffix, bytes > 0 ? Cell(cost->flops / bytes) : Cell());
  }

  Cell compute_spec() const {
    if (cost == nullptr) return {};
    const auto name = unit_name(cost->uses_matrix_units, cost->precision);
    return name ? Cell(*name) : Cell();
  }

  void add_roofline(Row& row, const std::string& suffix) const {
    if (!roofline) return;
    row.add("Roofline Time (µs)_first", roofline->least_ns / 1e3)
        .add("Roofline Bound" + suffix,
             roofline->is_compute_bound ? "COMPUTE_BOUND" : "MEMORY_BOUND")
        .add("Pct Roofline_", percent, {"mean", "median", "std", "min", "max"});
  }

  const Cost* cost;
  Sample time, host_time, tb_per_s, tflops_per_s, percent;
  std::optional<Roofline> roofline;
};

// The call must have a cost.
Parameters parameters_of(const Calls& calls, const Call& call) {
  return {*call.owner->cost, OpCall(call.name, calls.inputs_of(call)), call.owner->category,
          calls.analysis().meaning_of(call.owner->longest_kernel)};
}

Row unified_row(const Calls& calls, const CallGroup& group) {
  const Rates rates(calls, group);
  Row row = calls.key_of(*group[0]);
  row.add("ex_UID", group[0]->uid)
      .add("operation_count", rates.time.count())
      .add("total_duration_us", rates.host_time["sum"])
      .add("mean_duration_us", rates.host_time["mean"])
      .add("std_duration_us", rates.host_time["std"]);
  rates.add_amounts(row, "");
  row.add("Compute Spec", rates.compute_spec())
      .add("TB/s_", rates.tb_per_s, {"mean", "std"})
      .add("TFLOPS/s_", rates.tflops_per_s, {"mean", "std"})
      .add(kKernelTime, rates.time, {"mean", "std", "sum"})
      .add("duration_us_", rates.host_time, {"median", "min", "max"})
      .add("TB/s_", rates.tb_per_s, {"median", "min", "max"})
      .add("TFLOPS/s_", rates.tflops_per_s, {"median", "min", "max"})
      .add(kKernelTime, rates.time, {"median", "min", "max"});
  rates.add_roofline(row, "");
  calls.add_kernel_details(row, group, "kernel_details_summary")
      .add("perf_params",
           rates.cost != nullptr ? Cell(parameters_of(calls, *group[0]).as_dict()) : Cell())
      .add("has_perf_model", python_bool(model_of(group[0]->name) != nullptr));
  return row;
}

Row family_row(const Calls& calls, const CallGroup& group) {
  const Call& first = *group[0];
  const Parameters parameters = parameters_of(calls, first);
  const Rates rates(calls, group);
  Row row;
  row.add("name", first.name);
  for (const Parameters::Entry& entry : parameters.entries)
    row.add("param: " + std::string(entry.name), entry.cell);
  rates.add_amounts(row, "_first");
  row.add("TB/s_", rates.tb_per_s, {"mean", "median", "std", "min", "max"})
      .add("TFLOPS/s_", rates.tflops_per_s, {"mean", "median", "std", "min", "max"});
  calls.add_thread(row, first, "_first").add("Compute Spec", rates.compute_spec());
  rates.add_roofline(row, "_first");
  const OpInputs& inputs = calls.inputs_of(first);
  calls.add_kernel_details(row, group, "kernel_details__summarize_kernel_stats")
      .add("Input Dims_first", python_from_args(inputs.dims, Brackets::lists))
      .add("Input type_first", python_from_args(inputs.types, Brackets::lists))
      .add("Input Strides_first", python_from_args(inputs.strides, Brackets::lists))
      .add("Concrete Inputs_first", python_from_args(inputs.values, Brackets::lists))
      .add(kKernelTime, rates.time, {"mean", "median", "std", "min", "max", "sum"})
      .add("name_count", rates.time.count())
      .add("UID_first", first.uid);
  return row;
}

// The groups of each family's sheet: by name and parameters; and by operations, which a mask can
// change.
std::map<std::string, std::vector<CallGroup>> families_of(const Calls& calls,
                                                          const std::vector<CallGroup>& groups) {
  std::map<std::string, std::map<std::tuple<std::string_view, std::string, double>, CallGroup>>
      by_key;
  for (const CallGroup& group : groups) {
    const Call& first = *group[0];
    if (first.owner->cost == nullptr) continue;
    const Parameters parameters = parameters_of(calls, first);
    if (parameters.sheet.empty()) continue;
    CallGroup& members =
        by_key[parameters.sheet][{first.name, parameters.as_dict(), first.owner->cost->flops}];
    members.insert(members.end(), group.begin(), group.end());
  }
  std::map<std::string, std::vector<CallGroup>> families;
  for (auto& [sheet, of_sheet] : by_key)
    for (auto& [key, members] : of_sheet) families[sheet].push_back(std::move(members));
  return families;
}

}  // namespace

void add_model_sheets(const Analysis& analysis, const std::vector<bool>& is_counted,
                      Sheets& sheets) {
  const auto calls = std::make_shared<const Calls>(analysis, /*is_unified=*/true, is_counted);
  std::vector<CallGroup> groups = calls->by_key();
  std::map<std::string, std::vector<CallGroup>> families = families_of(*calls, groups);
  sheets.add(
      sheet_of_groups("unified_perf_summary", std::move(groups), Percentages::added,
                      [calls](const CallGroup& group) { return unified_row(*calls, group); }));
  for (auto& [name, members] : families)
    sheets.add(
        sheet_of_groups(name, std::move(members), Percentages::none,
                        [calls](const CallGroup& group) { return family_row(*calls, group); }));
}

}  // namespace kinetrace::tracelens
