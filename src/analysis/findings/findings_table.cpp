#include <fmt/format.h>
#include <fmt/ranges.h>

#include "analysis/findings/job_findings.h"
#include "analysis/table_definition.h"

namespace kinetrace {
namespace {

constexpr ColumnSpec kFindingsColumns[] = {
    {"rank", ColumnType::integer, "The rank that needs the fix; null if all ranks of a job do."},
    {"title", ColumnType::prose, "What is wrong."},
    {"evidence", ColumnType::prose, "The measurements in this trace that show the problem."},
    {"advice", ColumnType::prose, "What to try."},
    {"saving_ns", ColumnType::quantity,
     "How much shorter the job's step is expected to be with this fix alone. Savings overlap, so "
     "they do not add up. Null if the trace gives no estimate."},
    {"saving_percent", ColumnType::real,
     "`saving_ns` as a share of the step time, without the profiler's overhead."},
    {"code", ColumnType::text,
     "The kind of finding, such as `host_bound`; `docs/advice.md` lists them."},
    {"saving_low_ns", ColumnType::quantity,
     "The low estimate of `saving_ns`, if the fix works out badly."},
    {"saving_high_ns", ColumnType::quantity,
     "The high estimate of `saving_ns`, if the fix works out well."},
    {"event_ids", ColumnType::json,
     "For each name in `evidence`, the `id` in `events` of its longest event."},
    {"source", ColumnType::text,
     "Where the first event of `event_ids` comes from: the innermost Python frame of the user's "
     "code, else the module, else the annotation."},
    {"evidence_rank", ColumnType::integer,
     "The rank whose trace `evidence` and `event_ids` refer to; null if they refer to the whole "
     "job."},
    {"saving_when_next_ns", ColumnType::quantity,
     "For the next bottleneck, which the top three findings hide: what fixing it saves once they "
     "are fixed. Null for other findings."},
    {"cause_ns", ColumnType::quantity,
     "The total time per step that the fix affects, summed over the ranks. No saving exceeds it."},
};

void fill_findings(const Job& job, Table& table) {
  for (const JobFinding& one : job.shared<JobFindings>().findings) {
    const auto part = [&](auto Saving::*member) {
      return one.saving ? std::optional(*one.saving.*member) : std::nullopt;
    };
    const Finding& finding = one.finding;
    table.add_row(one.rank, finding.title, finding.evidence, finding.advice,
                  part(&Saving::expected), part(&Saving::percent), finding.code, part(&Saving::low),
                  part(&Saving::high), fmt::format("[{}]", fmt::join(finding.events, ",")),
                  finding.source, one.evidence_rank, one.saving_when_next, finding.cause_time);
  }
}

}  // namespace

extern const TableDefinition kFindingsTable{
    {"findings", "What to fix, the largest saving first. A healthy trace has no rows.",
     kFindingsColumns},
    nullptr,
    fill_findings,
    kFindingsNeeds};

}  // namespace kinetrace
