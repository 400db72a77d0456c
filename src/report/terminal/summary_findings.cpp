#include <fmt/format.h>
#include <fmt/ranges.h>

#include "analysis/distributed/job_predictions.h"
#include "analysis/findings/job_findings.h"
#include "base/text.h"
#include "report/terminal/summary_parts.h"
#include "report/terminal/terminal_text.h"

namespace kinetrace {
namespace {

constexpr size_t kMostFindings = 3;

void add_indented(std::string_view text, Style style, Screen& screen) {
  constexpr size_t kIndent = 3;
  for (const std::string& line :
       wrap(printable(text), std::max(screen.width(), 2 * kIndent) - kIndent))
    screen.add_line({{std::string(kIndent, ' ') + line, style}});
}

// Without the evidence, the advice still needs to say which code it is about.
void add_explanation(const Job& job, const JobFinding& one, bool has_evidence, Screen& screen) {
  if (has_evidence)
    add_indented(finding_evidence(job, one), Style::dim, screen);
  else if (one.finding.source)
    add_indented("Source: " + *one.finding.source, Style::dim, screen);
  add_indented(one.finding.advice, Style::plain, screen);
}

void add_predictions(const Job& job, Screen& screen) {
  for (const Prediction& one : job.shared<JobPredictions>().of_job) {
    const std::optional<double> percent = one.saving_percent();
    if (one.of == ChangedLags::Of::no_change || !percent) continue;
    screen.add_paragraph({fmt::format("What if {}: ", printable(one.change)), Style::bold},
                         fmt::format("{} → {} ({:+.1f}%)", readable_time(one.measured),
                                     readable_time(one.predicted.value_or(0)), 0.0 - *percent));
  }
}

std::string headline_of(const Job& job, const JobFinding& one, bool has_range) {
  const std::string text = printable(finding_title(job, one));
  if (one.saving_when_next)
    return fmt::format("{}. Fixing that then saves {}.", text,
                       readable_time(*one.saving_when_next));
  if (!one.saving) return text + ".";
  const std::string range = has_range ? fmt::format(" ({} to {})", readable_time(one.saving->low),
                                                    readable_time(one.saving->high))
                                      : "";
  return fmt::format("{}. Saves {:.0f}%: {}{}.", text, one.saving->percent,
                     readable_time(one.saving->expected), range);
}

std::string about_savings(const Job& job) {
  const auto& all = job.shared<JobFindings>();
  std::string text;
  if (const std::optional<double> percent = all.combined_percent()) {
    double sum = 0;
    int64_t count = 0;
    for (const JobFinding& one : all.findings)
      if (one.saving && !one.saving_when_next && ++count <= all.combined_count)
        sum += one.saving->percent;
    text = fmt::format("The first {} together save {:.0f}%{}. ",
                       all.combined_count == 2 ? "two" : "three", *percent,
                       *percent > sum + 1 ? ", as one fix lets another take effect" : "");
  }
  if (const Nanos plain = all.step_without_profiler.value_or(0);
      100 * plain < 97 * job.shared<JobSteps>().usual)
    text += fmt::format("Percentages are of the {} that a step would take without the profiler. ",
                        readable_time(plain));
  return text;
}

}  // namespace

std::string finding_title(const Job& job, const JobFinding& one) {
  const bool needs_rank = job.ranks.size() > 1 && one.saving &&
                          one.finding.code != findings::kStraggler &&
                          one.finding.code != findings::kSlowStage;
  return one.finding.title + (needs_rank && one.rank ? fmt::format(", on rank {}", *one.rank) : "");
}

std::string ranks_of_evidence(const Job& job, const JobFinding& one) {
  return job.ranks.size() > 1 && one.evidence_rank
             ? fmt::format("On {}rank {}: ", one.rank ? "" : "several ranks, most on ",
                           *one.evidence_rank)
             : "";
}

std::string finding_evidence(const Job& job, const JobFinding& one) {
  const Finding& finding = one.finding;
  std::string text = (one.rank ? "" : ranks_of_evidence(job, one)) + finding.evidence;
  if (finding.source && !contains(finding.evidence, *finding.source))
    text += " Source: " + *finding.source;
  return text;
}

void add_notes_on_findings(const Job& job, std::string_view where_more_is, Screen& screen) {
  const auto& all = job.shared<JobFindings>();
  const bool has_saving = std::ranges::any_of(
      all.findings, [](const JobFinding& one) { return one.saving && !one.saving_when_next; });
  std::string footing = (has_saving ? about_savings(job) : "").append(where_more_is);
  if (footing.ends_with(' ')) footing.pop_back();
  if (!footing.empty()) screen.add_paragraph({footing, Style::dim}, "");
  const bool has_advice = std::ranges::any_of(all.findings, [](const JobFinding& one) {
    return one.finding.code != findings::kUntrustworthy;
  });
  if (!has_advice && all.step_without_profiler)
    screen.add_paragraph({"No check found a fix that would save 3% of the time.",
                          all.checks_not_run.empty() ? Style::green : Style::plain},
                         "");
  if (!all.checks_not_run.empty())
    screen.add_paragraph(
        {fmt::format("Not checked: {}.", fmt::join(all.checks_not_run, "; ")), Style::dim}, "");
  add_predictions(job, screen);
}

void add_findings(const Job& job, FindingsDetail detail, Screen& screen) {
  size_t numbered = 0;
  size_t advised = 0;
  size_t explained = 0;
  for (const JobFinding& one : job.shared<JobFindings>().findings) {
    const bool is_doubt = one.finding.code == findings::kUntrustworthy;
    const bool is_numbered = one.saving && !one.saving_when_next;
    advised += is_doubt ? 0 : 1;
    if (is_numbered && ++numbered > kMostFindings) continue;
    screen.add_paragraph(is_numbered  ? StyledText{fmt::format("{}. ", numbered), Style::bold}
                         : one.saving ? StyledText{"Next: ", Style::bold}
                                      : StyledText{"Careful: ", Style::yellow},
                         headline_of(job, one, detail.has_ranges));
    if (is_doubt || explained == detail.explained) continue;
    ++explained;
    add_explanation(job, one, detail.has_evidence, screen);
  }
  const bool has_more = explained < advised || (advised > 0 && !detail.has_evidence);
  add_notes_on_findings(job, has_more ? "`kinetrace table findings` has more." : "", screen);
}

}  // namespace kinetrace
