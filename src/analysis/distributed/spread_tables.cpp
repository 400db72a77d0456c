#include <map>
#include <set>

#include "analysis/distributed/job.h"
#include "analysis/table_definition.h"
#include "base/statistics.h"

namespace kinetrace {
namespace {

constexpr ColumnSpec kRankCountColumn{"ranks", ColumnType::quantity,
                                      "The number of ranks compared in this row. Ranks whose trace "
                                      "is cut off or given twice are left out."};
constexpr ColumnSpec kLeastRank{"min_rank", ColumnType::integer,
                                "The rank whose time is `min_ns`."};
constexpr ColumnSpec kMostRank{"max_rank", ColumnType::integer, "The rank whose time is `max_ns`."};

constexpr ColumnSpec kOpsColumns[] = {
    kOwnerNameColumn,
    kRankCountColumn,
    {"min_ns", ColumnType::quantity, "The op's lowest GPU time on any rank."},
    {"median_ns", ColumnType::quantity, "The op's median GPU time over the ranks."},
    {"max_ns", ColumnType::quantity, "The op's highest GPU time on any rank."},
    kLeastRank,
    kMostRank,
};

constexpr ColumnSpec kStepColumns[] = {
    {"step", ColumnType::integer,
     "The step's number, as in `steps`. Only steps that count in averages are listed."},
    kRankCountColumn,
    {"min_ns", ColumnType::quantity, "The shortest step time (`steps.elapsed_ns`) on any rank."},
    {"median_ns", ColumnType::quantity,
     "The median step time (`steps.elapsed_ns`) over the ranks."},
    {"max_ns", ColumnType::quantity, "The longest step time (`steps.elapsed_ns`) on any rank."},
    kLeastRank,
    kMostRank,
};

class Spread {
 public:
  // In order of rank.
  void add(int64_t rank, Nanos time) {
    if (ranks_.empty() || ranks_.back() != rank) {
      ranks_.push_back(rank);
      times_.push_back(0);
    }
    times_.back() += time;
  }

  Nanos most() const { return std::ranges::max(times_); }

  template <class Key>
  void add_row(const Key& key, Table& table) const {
    const auto least = std::ranges::min_element(times_);
    const auto most = std::ranges::max_element(times_);
    table.add_row(key, times_.size(), *least, median_of(times_), *most,
                  ranks_[static_cast<size_t>(least - times_.begin())],
                  ranks_[static_cast<size_t>(most - times_.begin())]);
  }

 private:
  std::vector<int64_t> ranks_;
  std::vector<Nanos> times_;
};

// One rank by itself has no spread.
std::set<int64_t> comparable_ranks(const Job& job, bool sums_windows) {
  std::set<int64_t> ranks;
  if (job.ranks.size() < 2) return ranks;
  const size_t least_windows = sums_windows ? most_windows(job.ranks) : 0;
  for (const RankDigest& rank : job.ranks)
    if (!rank.is_cut() && !rank.has_duplicate && rank.windows.size() >= least_windows)
      ranks.insert(rank.rank);
  return ranks;
}

void fill_ops(const Job& job, Table& table) {
  const std::set<int64_t> comparable = comparable_ranks(job, /*sums_windows=*/true);
  std::map<std::string_view, Spread> by_name;
  for (const TraceResults& trace : job.traces)
    if (comparable.contains(trace.input.rank))
      for (const OpTotal& op : trace.ops)
        by_name[job.strings[op.name]].add(trace.input.rank, op.device_time);
  std::vector<std::pair<Nanos, std::string_view>> order;
  order.reserve(by_name.size());
  for (const auto& [name, spread] : by_name) order.emplace_back(-spread.most(), name);
  std::ranges::sort(order);
  for (const auto& [time, name] : order) by_name[name].add_row(name, table);
}

void fill_steps(const Job& job, Table& table) {
  const std::set<int64_t> comparable = comparable_ranks(job, /*sums_windows=*/false);
  std::map<int64_t, Spread> by_step;
  for (const TraceResults& trace : job.traces)
    for (const StepResult& step : trace.steps)
      if (step.is_numbered_and_in_averages() && comparable.contains(trace.input.rank))
        by_step[step.number.value_or(0)].add(trace.input.rank, step.elapsed);
  for (const auto& [step, spread] : by_step) spread.add_row(step, table);
}

}  // namespace

extern const TableDefinition kOpsSpreadTable{
    {"ops_spread", "How each op's GPU time in `ops_summary` differs from rank to rank.",
     kOpsColumns,
     /*has_row_per_event=*/false, "It needs two ranks or more, with kernels."},
    nullptr,
    fill_ops,
    Needs::op_totals};
extern const TableDefinition kStepsSpreadTable{
    {"steps_spread", "How the step time differs from rank to rank.", kStepColumns,
     /*has_row_per_event=*/false, "It needs the traces of two ranks or more."},
    nullptr,
    fill_steps,
    Needs::steps};

}  // namespace kinetrace
