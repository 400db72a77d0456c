#include "analysis/diff/diff_tables.h"

namespace kinetrace {
namespace {

constexpr ColumnSpec kSignificant{"significant", ColumnType::boolean,
                                  "Whether the change is beyond the spread from step to step, by "
                                  "Welch's test at 95%. Null unless "
                                  "both sides have two steps."};

constexpr ColumnSpec kDiffColumns[] = {
    {"name", ColumnType::text,
     "The op's name, with `0x…` for any address. Between an eager run and one with graphs, "
     "the kernel's name."},
    {"base_ns", ColumnType::quantity,
     "The time in the base: per step and rank where both sides have steps, else per rank."},
    {"new_ns", ColumnType::quantity,
     "The time in the new trace: per step and rank where both sides have steps, else per rank."},
    {"change_ns", ColumnType::quantity,
     "`new_ns` minus `base_ns`. In a `diff` of GPU time it adds up to the change in "
     "`device_time`."},
    kSignificant,
    {"status", ColumnType::text, "`added`, `removed`, `changed` or `same`."},
    {"base_calls", ColumnType::real, "Calls in the base, per step and rank as the times are."},
    {"new_calls", ColumnType::real, "Calls in the new trace, per step and rank as the times are."},
    {"from_calls_ns", ColumnType::quantity,
     "The part of the change from more or fewer calls, at the base's time per call."},
    {"from_speed_ns", ColumnType::quantity, "The part of the change from slower or faster calls."},
};

constexpr ColumnSpec kSummaryColumns[] = {
    {"measure", ColumnType::text,
     "`step_time`, or `run_time` unless both sides have steps; and `device_time`, whose times are "
     "null if neither side has kernels."},
    {"base_ns", ColumnType::quantity, "The mean over steps and ranks in the base."},
    {"new_ns", ColumnType::quantity, "The mean over steps and ranks in the new trace."},
    {"change_ns", ColumnType::quantity, "`new_ns` minus `base_ns`."},
    {"change_percent", ColumnType::real, "`change_ns` as a share of `base_ns`."},
    kSignificant,
    {"base_steps", ColumnType::quantity,
     "How many steps of a rank were averaged in the base; null without steps."},
    {"new_steps", ColumnType::quantity, "How many steps of a rank were averaged in the new trace."},
};

constexpr ColumnSpec kCauseChangeColumns[] = {
    {"cause", ColumnType::text, "What the time went to, as the table `budget` names it."},
    {"base_ns", ColumnType::quantity,
     "The cause's time in the base: the mean over steps and ranks."},
    {"new_ns", ColumnType::quantity,
     "The cause's time in the new trace: the mean over steps and ranks."},
    {"change_ns", ColumnType::quantity,
     "`new_ns` minus `base_ns`. It adds up to the change in step time."},
};

constexpr ColumnSpec kFindingChangeColumns[] = {
    {"code", ColumnType::text, "The kind of finding, as the table `findings` names it."},
    {"title", ColumnType::prose, "What is wrong, or was."},
    {"status", ColumnType::text, "`gone`, `smaller` (by more than half), `stays` or `new`."},
    {"base_saving_ns", ColumnType::quantity,
     "The finding's `saving_ns` in the base; null if it has none there."},
    {"new_saving_ns", ColumnType::quantity,
     "The finding's `saving_ns` in the new trace; null if it has none there."},
};

constexpr ColumnSpec kPhaseChangeColumns[] = {
    {"phase", ColumnType::text, "`prefill`, `decode` or `mixed`."},
    {"most_tokens", ColumnType::quantity,
     "The size of the steps: they have at most this many tokens, and over half as many."},
    {"base_ns", ColumnType::quantity, "The mean time of these steps in the base."},
    {"new_ns", ColumnType::quantity, "The mean time of these steps in the new trace."},
    {"change_ns", ColumnType::quantity, "`new_ns` minus `base_ns`."},
    {"change_percent", ColumnType::real, "`change_ns` as a share of `base_ns`."},
    kSignificant,
    {"base_steps", ColumnType::quantity, "How many such steps the base has."},
    {"new_steps", ColumnType::quantity, "How many such steps the new trace has."},
};

Table table_of_changes(const TableSchema& schema, const std::vector<NamedChange>& changes) {
  Table table(schema);
  for (const NamedChange& one : changes)
    table.add_row(one.name, one.base, one.changed, one.difference(), one.is_significant,
                  one.status_name(), one.base_calls, one.new_calls, one.from_calls,
                  one.from_speed());
  return table;
}

}  // namespace

const TableSchema kDiffSchema{
    "diff",
    "From `kinetrace diff`: the change in GPU time by op, the largest first. If neither side has "
    "kernels, the change in CPU time, as in `diff_host`.",
    kDiffColumns};
const TableSchema kDiffHostSchema{
    "diff_host",
    "From `kinetrace diff`: the change in the main thread's CPU time by op or function, the "
    "largest first.",
    kDiffColumns};
const TableSchema kDiffSummarySchema{"diff_summary", "From `kinetrace diff`: the totals.",
                                     kSummaryColumns};
const TableSchema kDiffCausesSchema{"diff_causes",
                                    "From `kinetrace diff`: the change by cause, the largest "
                                    "first. Empty if only one side has steps.",
                                    kCauseChangeColumns};
const TableSchema kDiffFindingsSchema{
    "diff_findings", "From `kinetrace diff`: the findings of both sides.", kFindingChangeColumns};

const TableSchema kDiffPhasesSchema{"diff_phases",
                                    "From `kinetrace diff`: the step time of each phase and size "
                                    "that both sides have, under comparable loads.",
                                    kPhaseChangeColumns};

std::vector<Table> diff_tables(const Comparison& comparison) {
  Table summary(kDiffSummarySchema);
  const auto add = [&](std::string_view measure, const Change& change) {
    summary.add_row(measure, change.base, change.changed, change.difference(), change.percent(),
                    change.is_significant, comparison.base_steps, comparison.new_steps);
  };
  add(comparison.base_steps ? "step_time" : "run_time", comparison.time);
  if (comparison.has_kernels)
    add("device_time", comparison.device_time);
  else
    summary.add_row(std::string_view("device_time"), std::nullopt, std::nullopt, std::nullopt,
                    std::nullopt, std::nullopt, comparison.base_steps, comparison.new_steps);

  std::vector<Table> tables;
  tables.push_back(std::move(summary));
  tables.push_back(
      table_of_changes(kDiffSchema, comparison.has_kernels ? comparison.ops : comparison.host));
  tables.push_back(table_of_changes(kDiffHostSchema, comparison.host));
  Table& causes = tables.emplace_back(kDiffCausesSchema);
  for (const CauseChange& one : comparison.causes)
    causes.add_row(words_of(one.cause).code, one.base, one.changed, one.difference());
  Table& found = tables.emplace_back(kDiffFindingsSchema);
  for (const FindingChange& one : comparison.findings)
    found.add_row(one.code, one.title, one.status_name(), one.base_saving, one.new_saving);
  Table& phases = tables.emplace_back(kDiffPhasesSchema);
  for (const GroupChange& one : comparison.phases)
    phases.add_row(phase_name(one.group.phase), one.group.most_tokens, one.base, one.changed,
                   one.difference(), one.percent(), one.is_significant, one.base_steps,
                   one.new_steps);
  return tables;
}

}  // namespace kinetrace
