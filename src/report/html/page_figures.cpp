#include "report/html/page_figures.h"

#include <fmt/core.h>

#include <map>

#include "analysis/budget/cause.h"
#include "analysis/distributed/job_steps.h"
#include "analysis/ops/job_shares.h"
#include "base/json.h"

namespace kinetrace {
namespace {

std::string number_in(const Cells& cells, size_t row) {
  return cells.is_null(row) ? "null" : std::to_string(cells.integer(row));
}

// Rows of a rank, a device, a kind and a time. Without `ranks`, all count as one, which is null.
std::string sums_json(const Table& table, std::string_view kind, std::string_view time_column,
                      const Cells* devices, std::span<const int64_t> ranks) {
  std::map<std::string, double> sums;
  for (size_t row = 0; row < table.row_count(); ++row) {
    if (!ranks.empty() && std::ranges::count(ranks, table["rank"].integer(row)) == 0) continue;
    sums[fmt::format(R"("rank":{},"device":{},"kind":"{}")",
                     ranks.empty() ? "null" : number_in(table["rank"], row),
                     devices != nullptr ? number_in(*devices, row) : "null",
                     table[kind].text(row))] +=
        static_cast<double>(table[time_column].integer(row));
  }
  std::string json;
  for (const auto& [members, time] : sums)
    json += fmt::format(R"({}{{{},"time":{}}})", json.empty() ? "" : ",", members, time);
  return "[" + json + "]";
}

// Of the steps that count in averages, as the step time beside it is; without any, of the trace.
std::string busy_percent_json(const Table& steps, const Table& timeline) {
  double busy = 0;
  double total = 0;
  for (size_t row = 0; row < steps.row_count(); ++row) {
    if (steps["step"].is_null(row) || steps["busy_ns"].is_null(row) ||
        !steps["in_averages"].boolean(row))
      continue;
    busy += static_cast<double>(steps["busy_ns"].integer(row));
    total += static_cast<double>(steps["elapsed_ns"].integer(row));
  }
  const bool has_steps = total > 0;
  for (size_t row = 0; row < timeline.row_count() && !has_steps; ++row) {
    const auto time = static_cast<double>(timeline["in_steps_ns"].integer(row));
    if (timeline["type"].text(row) == "busy_time") busy += time;
    if (timeline["type"].text(row) == "total_time") total += time;
  }
  return total > 0 ? fmt::format("{}", 100 * busy / total) : "null";
}

// The same shares as in the terminal.
std::string shares_json(const JobShares& shares) {
  std::string json;
  for (const JobShares::Row& category : shares.categories) {
    append_json_string(json += json.empty() ? R"({"name":)" : R"(,{"name":)", category.name);
    json += fmt::format(R"(,"time":{}}})", category.time);
  }
  return fmt::format(R"({{"isOfGpu":{},"categories":[{}],"beforeSteps":{},"afterSteps":{}}})",
                     shares.is_of_gpu, json, shares.time_before_steps, shares.time_after_steps);
}

// What a reader must know about the steps that a diff compares.
std::string comparison_members(const Comparison& comparison) {
  std::string json = fmt::format(R"(,"matchesByKernel":{})", comparison.matches_by_kernel);
  if (comparison.difference_in_gpus)
    append_json_string(json += R"(,"differenceInGpus":)", *comparison.difference_in_gpus);
  if (comparison.like.group)
    append_json_string(json += R"(,"comparedSteps":)", comparison.like.group->text());
  if (comparison.difference_in_load)
    append_json_string(json += R"(,"differenceInLoad":)", *comparison.difference_in_load);
  return json;
}

std::string cause_labels_json() {
  std::string json;
  for (const CauseWords& cause : kCauseWords)
    json += fmt::format(R"({}"{}":"{}")", json.empty() ? "" : ",", cause.code, cause.label);
  return "{" + json + "}";
}

}  // namespace

std::string page_figures_json(const Report& report, std::span<const int64_t> shown) {
  const std::string of_any_report =
      fmt::format(R"("causeLabels":{},"warnings":{})", cause_labels_json(),
                  std::ranges::count(
                      report.health_notes(), Severity::warning,
                      [](const Report::HealthNote& note) { return note.entry.problem->severity; }));
  if (report.comparison) return "{" + of_any_report + comparison_members(*report.comparison) + "}";
  if (!report.job) return "{" + of_any_report + "}";
  const Job& job = *report.job;
  const Table& idle = report.table("idle");
  return fmt::format(R"({{{},"steps":{},"busyPercent":{},"shares":{},"idle":{},"path":{}}})",
                     of_any_report, job.shared<JobSteps>().distinct_numbers,
                     busy_percent_json(report.table("steps"), report.table("gpu_timeline")),
                     shares_json(job.shared<JobShares>()),
                     sums_json(idle, "cause", "in_steps_ns", &idle["device"], shown),
                     sums_json(report.table("critical_path"), "bound_by", "time_ns", nullptr,
                               job.has_matches() ? shown.first(0) : shown));
}

}  // namespace kinetrace
