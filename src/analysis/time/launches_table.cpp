#include <algorithm>
#include <map>

#include "analysis/table_definition.h"
#include "base/statistics.h"

namespace kinetrace {
namespace {

constexpr ColumnSpec kLaunchesColumns[] = {
    kRankColumn,
    {"name", ColumnType::text, "The name of the API call."},
    {"count", ColumnType::quantity, "The number of calls that launched kernels."},
    kKernelCountColumn,
    {"host_ns", ColumnType::quantity, "The CPU time spent inside the launch calls."},
    {"median_delay_ns", ColumnType::quantity,
     "The median time from the end of a call to the start of its first kernel, counted as 0 where "
     "the kernel started earlier."},
    {"max_delay_ns", ColumnType::quantity,
     "The longest time from the end of a call to the start of its first kernel."},
    {"mean_queue_depth", ColumnType::real,
     "The mean number of kernels that were queued or running on the stream when a call began. Near "
     "0, the GPU waits for the CPU."},
    {"max_queue_depth", ColumnType::quantity,
     "The highest number of kernels that were queued or running on the stream when a call began."},
};

struct Calls {
  std::vector<Nanos> delays;
  TimeStats depth;
  int64_t kernel = 0;
  Nanos host_time = 0;
};

void fill_launches(const Analysis& analysis, Table& table) {
  const Trace& trace = analysis.trace();
  const Events& spans = trace.spans;
  std::vector<std::vector<Nanos>> ends(trace.threads.size());  // Of each stream's kernels so far.
  std::vector<bool> is_seen(spans.size());
  std::map<StringId, Calls> by_name;
  for (const Kernel& kernel : analysis.linked().kernels) {
    std::vector<Nanos>& earlier = ends[spans.thread[kernel.span]];
    if (kernel.launch != kNoEvent && spans.is_timed(kernel.launch)) {
      Calls& calls = by_name[spans.name[kernel.launch]];
      ++calls.kernel;
      if (!is_seen[kernel.launch]) {
        calls.delays.push_back(
            std::max<Nanos>(0, spans.start[kernel.span] - spans.end(kernel.launch)));
        calls.depth.add(earlier.end() -
                        std::ranges::upper_bound(earlier, spans.start[kernel.launch]));
        calls.host_time += spans.duration[kernel.launch];
      }
      is_seen[kernel.launch] = true;
    }
    earlier.push_back(
        std::max(spans.end(kernel.span), earlier.empty() ? INT64_MIN : earlier.back()));
  }
  std::vector<std::pair<StringId, Calls>> rows(by_name.begin(), by_name.end());
  std::ranges::sort(rows, {}, [&](const auto& row) {
    return std::pair(-row.second.kernel, trace.names[row.first]);
  });
  for (auto& [name, calls] : rows) {
    std::ranges::sort(calls.delays);
    table.add_row(trace.rank, trace.names[name], calls.depth.count, calls.kernel, calls.host_time,
                  calls.delays[calls.delays.size() / 2], calls.delays.back(),
                  static_cast<double>(calls.depth.total) / static_cast<double>(calls.depth.count),
                  calls.depth.most);
  }
}

}  // namespace

extern const TableDefinition kLaunchesTable{
    {"launches", "How far the CPU runs ahead of the GPU: a row per API call that launches kernels.",
     kLaunchesColumns},
    fill_launches};

}  // namespace kinetrace
