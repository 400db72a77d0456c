#include "analysis/ops/job_shares.h"

#include <algorithm>
#include <map>

namespace kinetrace {
namespace {

using Row = JobShares::Row;

// On the CPU: the time in an annotation, such as ProfilerStep#3, during which no op runs.
constexpr std::string_view kBetweenOps = "between ops";

void add_to(Row& sum, const Row& row) {
  sum.calls += row.calls;
  sum.time += row.time;
  sum.cpu_time += row.cpu_time;
}

// Sums the rows that have the same key. Most time first.
template <class KeyOf>
std::vector<Row> merged(const std::vector<Row>& rows, KeyOf key_of) {
  std::map<decltype(key_of(rows[0])), Row> sums;
  for (const Row& row : rows)
    if (const auto [entry, is_new] = sums.try_emplace(key_of(row), row); !is_new)
      add_to(entry->second, row);
  std::vector<Row> result;
  result.reserve(sums.size());
  for (const auto& [key, sum] : sums) result.push_back(sum);
  std::ranges::stable_sort(result, std::greater<>(), &Row::time);
  return result;
}

std::vector<Row> ops_of_all_ranks(const Job& job, bool is_of_gpu) {
  std::vector<Row> rows;
  for (const TraceResults& trace : job.traces) {
    for (const StepShares::Share& op : trace.shares.ops)
      rows.push_back(
          {job.strings[op.name], op.is_without_op, job.strings[op.category], op.calls, op.time});
    if (is_of_gpu) continue;
    for (const HostOpTotal& op : trace.host_ops)
      rows.push_back({job.strings[op.name], false,
                      op.category ? job.strings[*op.category] : kBetweenOps, op.calls, op.self,
                      op.total});
  }
  return rows;
}

}  // namespace

JobShares::JobShares(const Job& job)
    : is_of_gpu(std::ranges::any_of(
          job.traces, [](const TraceResults& trace) { return !trace.devices.empty(); })) {
  // With the largest part of each op first, merging its parts keeps that one's category.
  std::vector<Row> parts = merged(ops_of_all_ranks(job, is_of_gpu), [](const Row& row) {
    return std::tuple(row.name, row.is_without_op, row.category);
  });
  categories = merged(parts, [](const Row& row) { return row.category; });
  for (Row& row : categories) row = {row.category, false, row.category, row.calls, row.time};
  total = sum_of(categories).time;
  if (!is_of_gpu) std::erase_if(parts, [](const Row& row) { return row.category == kBetweenOps; });
  ops = merged(parts, [](const Row& row) { return std::pair(row.name, row.is_without_op); });

  for (const TraceResults& trace : job.traces) {
    for (const StepShares::Annotation& one : trace.shares.annotations)
      annotations.push_back({.name = job.strings[one.name],
                             .calls = one.calls,
                             .time = is_of_gpu ? one.gpu_time : one.cpu_time,
                             .cpu_time = one.cpu_time});
    time_before_steps += trace.shares.time_before_steps;
    time_after_steps += trace.shares.time_after_steps;
  }
  annotations = merged(annotations, [](const Row& row) { return row.name; });
}

Row sum_of(std::span<const Row> rows) {
  Row sum;
  for (const Row& row : rows) add_to(sum, row);
  return sum;
}

}  // namespace kinetrace
