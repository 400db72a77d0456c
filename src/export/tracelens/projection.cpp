#include "export/tracelens/projection.h"

#include <algorithm>

#include "analysis/time/busy_time.h"
#include "export/tracelens/calls.h"

namespace kinetrace::tracelens {
namespace {

// Over all devices at once, as in TraceLens.
Sheet timeline(const Analysis& analysis, const std::vector<uint32_t>& kernels, const Flags& flags) {
  std::vector<Row> rows;
  if (kernels.empty()) return sheet_of_rows("gpu_timeline", rows);
  const BusyTime busy(analysis, kernels);
  const auto add = [&](std::string_view type, Nanos time) {
    rows.emplace_back()
        .add("type", std::string(type))
        .add("time ms", micros(time) / 1e3)
        .add("percent", percent(micros(time), micros(busy.total)));
  };
  for (const auto& [type, time] : busy.by_type()) {
    if (type != "idle_time" || !flags.micro_idle_thresh_us) {
      add(type, time);
      continue;
    }
    Nanos in_short_gaps = 0;
    for_each_gap(analysis.linked(), kernels, [&](Nanos from, Nanos to, uint32_t) {
      if (micros(to - from) < *flags.micro_idle_thresh_us) in_short_gaps += to - from;
    });
    add("micro_idle_time", in_short_gaps);
    add("macro_idle_time", time - in_short_gaps);
  }
  return sheet_of_rows("gpu_timeline", rows);
}

}  // namespace

Occurrences project(const Analysis& analysis, const Flags& flags, Sheets& sheets) {
  const std::vector<Kernel>& kernels = analysis.linked().kernels;
  const bool counts_all =
      flags.include_unlinked_kernels ||
      std::ranges::all_of(kernels, [](const Kernel& one) { return one.link == Link::none; });
  std::vector<bool> is_counted;
  std::vector<uint32_t> counted;
  Nanos time_left_out = 0;
  for (uint32_t index = 0; index < kernels.size(); ++index) {
    is_counted.push_back(counts_all || kernels[index].link != Link::none);
    if (is_counted.back())
      counted.push_back(index);
    else
      time_left_out += analysis.trace().spans.duration[kernels[index].span];
  }
  sheets.add(timeline(analysis, counted, flags));
  add_op_sheets(analysis, is_counted, sheets);
  add_model_sheets(analysis, is_counted, sheets);
  add_kernel_sheets(analysis, flags, sheets);
  return {.count = std::ssize(kernels) - std::ssize(counted), .device_time = time_left_out};
}

}  // namespace kinetrace::tracelens
