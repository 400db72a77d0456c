#include "report/tables/summary_sheet.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "analysis/distributed/hang.h"
#include "analysis/ops/job_shares.h"
#include "base/text.h"
#include "report/terminal/diff_text.h"
#include "report/terminal/names_apart.h"
#include "report/terminal/summary_parts.h"

namespace kinetrace {
namespace {

using Kind = SummaryLine::Kind;
using Cell = SummaryLine::Cell;

constexpr size_t kMostListedRows = 10;

Cell milliseconds(Nanos time) { return SummaryLine::Milliseconds{static_cast<double>(time) / 1e6}; }

Cell share(Nanos part, Nanos whole) {
  return whole == 0 ? Cell() : Cell(SummaryLine::Fraction{fraction_of(part, whole)});
}

class SummarySheet {
 public:
  void add_job(const Job& job) {
    add_sentences([&](Screen& screen) { add_title(job, screen); }, Kind::title);
    if (job.shared<Hang>().is_suspected()) {
      add_sentences([&](Screen& screen) { add_hang(job, screen); }, Kind::lead);
      return add_problems("Warnings and notes", health_of_all_ranks(job));
    }
    add_sentences(
        [&](Screen& screen) {
          add_budget(job, screen);
          add_phases(job, screen);
          add_collectives(job, screen);
          add_devices(job, /*has_bars=*/false, screen);
          add_no_sign_of_hang(job, screen);
        },
        Kind::lead);
    add_what_to_fix(job);
    const auto& shares = job.shared<JobShares>();
    const ShareHeadings headings = share_headings(job);
    add_shares(headings.categories, shares.categories, shares.total, SIZE_MAX);
    add_sentences([&](Screen& screen) { add_work_outside_steps(job, screen); });
    add_shares(headings.annotations, shares.annotations, shares.total, kMostListedRows);
    add_shares(headings.ops, shares.ops, shares.total, kMostListedRows);
    add_problems("Warnings and notes", health_of_all_ranks(job));
  }

  void add_comparison(const Report& report) {
    const Comparison& comparison = *report.comparison;
    lines.push_back({Kind::title, {"What changed"}});
    add_sentences([&](Screen& screen) { add_diff_headlines(comparison, screen); }, Kind::lead);
    if (!comparison.causes.empty()) add_header({"By cause", "Base, ms", "New, ms", "Change, ms"});
    for (const CauseChange& one : comparison.causes)
      add_change(std::string(words_of(one.cause).label), one);
    const std::vector<NamedChange>& changes =
        comparison.has_kernels ? comparison.ops : comparison.host;
    std::vector<std::string_view> names;
    for (const NamedChange& change : changes)
      if (names.size() < kMostListedRows && change.difference() != 0) names.push_back(change.name);
    if (!names.empty())
      add_header(
          {comparison.has_kernels ? "Largest changes in GPU time" : "Largest changes in CPU time",
           "Base, ms", "New, ms", "Change, ms"});
    const std::vector<std::string> labels = readable_names(names);
    for (size_t at = 0; at < labels.size(); ++at) add_change(labels[at], changes[at]);
    Health of_both;
    for (const TraceInput& input : report.inputs) of_both.merge(input.health);
    for (const Health& health : report.job_health) of_both.merge(health);
    add_problems("Warnings and notes of both runs", of_both.sorted());
  }

  void add_contents(std::span<const TableStream> tables) {
    add_header({"The other sheets, where times are in nanoseconds"});
    std::vector<std::string_view> empty;
    for (const TableStream& table : tables) {
      if (table.row_count == 0)
        empty.push_back(table.schema->name);
      else
        lines.push_back(
            {Kind::sheet,
             {std::string(table.schema->name), without(table.schema->description, "`")}});
    }
    if (empty.size() < tables.size())
      lines.push_back({Kind::sheet, {"definitions", "What each column means."}});
    if (!empty.empty())
      add_sentence(
          fmt::format("These tables have no rows, and so no sheet: {}.", fmt::join(empty, ", ")));
  }

  std::vector<SummaryLine> lines;

 private:
  void add_sentence(std::string text) { lines.push_back({Kind::sentence, {std::move(text)}}); }

  // They are the terminal's, so that the two cannot disagree.
  void add_sentences(const std::function<void(Screen&)>& add, Kind of_first = Kind::sentence) {
    for (std::string& line : unwrapped_lines(add))
      lines.push_back({std::exchange(of_first, Kind::sentence), {std::move(line)}});
  }

  void add_change(const std::string& label, const Change& change) {
    lines.push_back({Kind::figures,
                     {label, milliseconds(change.base), milliseconds(change.changed),
                      milliseconds(change.difference())}});
  }

  void add_header(std::vector<Cell> cells) {
    lines.push_back({Kind::figures, {}});
    cells.resize(kSummaryColumns);
    lines.push_back({Kind::header, std::move(cells)});
  }

  void add_what_to_fix(const Job& job) {
    const auto& all = job.shared<JobFindings>();
    if (all.findings.empty())
      add_header({"Findings"});
    else
      add_header({"Findings: what to fix first, and the saving per step", "Saves, ms",
                  "Of the step", "At least, ms", "At most, ms"});
    for (const JobFinding& one : all.findings) {
      std::vector<Cell> cells{finding_title(job, one)};
      if (const auto& saving = one.saving)
        cells.insert(cells.end(),
                     {milliseconds(saving->expected), SummaryLine::Fraction{saving->percent / 100},
                      milliseconds(saving->low), milliseconds(saving->high)});
      lines.push_back({Kind::lead, std::move(cells)});
      if (one.saving_when_next)
        add_sentence("It saves " + readable_time(*one.saving_when_next) +
                     " once those above are fixed.");
      add_sentence("Evidence: " + finding_evidence(job, one));
      add_sentence("Try: " + one.finding.advice);
    }
    add_sentences([&](Screen& screen) { add_notes_on_findings(job, "", screen); });
  }

  void add_shares(const std::string& heading, std::span<const JobShares::Row> rows, Nanos total,
                  size_t most_rows) {
    if (rows.empty()) return;
    add_header({heading, "Time, ms", "Share", "Calls"});
    const std::vector<std::string> labels = names_of(rows.first(std::min(rows.size(), most_rows)));
    for (size_t at = 0; at < labels.size(); ++at)
      lines.push_back({Kind::figures,
                       {labels[at] + (rows[at].is_without_op ? " (no op)" : ""),
                        milliseconds(rows[at].time), share(rows[at].time, total), rows[at].calls}});
    if (labels.size() < rows.size())
      add_sentence(fmt::format("and {} more", group_digits(std::ssize(rows) - std::ssize(labels))));
  }

  void add_problems(const std::string& heading, const std::vector<HealthEntry>& entries) {
    if (!entries.empty()) add_header({heading});
    for (const HealthEntry& entry : entries)
      add_sentence(entry.problem->severity == Severity::warning
                       ? "Warning: " + entry.message()
                       : "Note: " + entry.headline() + ".");
  }
};

}  // namespace

std::vector<SummaryLine> summary_lines(const Report& report, std::span<const TableStream> tables) {
  SummarySheet sheet;
  if (report.job)
    sheet.add_job(*report.job);
  else
    sheet.add_comparison(report);
  sheet.add_contents(tables);
  return std::move(sheet.lines);
}

}  // namespace kinetrace
