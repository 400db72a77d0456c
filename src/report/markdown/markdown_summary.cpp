#include <fmt/core.h>

#include <algorithm>

#include "analysis/distributed/hang.h"
#include "analysis/findings/job_findings.h"
#include "analysis/ops/job_shares.h"
#include "base/text.h"
#include "report/markdown/markdown_report.h"
#include "report/markdown/markdown_text.h"
#include "report/terminal/names_apart.h"
#include "report/terminal/summary_parts.h"
#include "report/terminal/terminal_text.h"

namespace kinetrace::markdown {
namespace {

constexpr size_t kMostTableRows = 8;
constexpr size_t kWidestName = 80;

// The sentences are the terminal's, so that the two cannot disagree. Each line is a paragraph.
template <class AddPart>
std::string paragraphs_of(AddPart add_part, bool begins_in_bold = false) {
  std::string out;
  for (const std::string& line : unwrapped_lines(add_part)) {
    if (out.empty() && begins_in_bold)
      out = "**" + prose(line) + "**";
    else if (line.size() > 3 && is_digit(line[0]) && line.compare(1, 2, ". ") == 0)
      out += line.substr(0, 3) + prose(line.substr(3));  // A numbered finding.
    else
      out += prose(line);
    out += "\n\n";
  }
  return out;
}

std::string title_of(const Job& job) {
  return "## " + prose(unwrapped_lines([&](Screen& screen) { add_title(job, screen); })[0]) +
         "\n\n";
}

std::string findings_section(const Job& job) {
  std::string out =
      paragraphs_of([&](Screen& screen) { add_findings(job, {.has_ranges = true}, screen); });
  const std::vector<JobFinding>& all = job.shared<JobFindings>().findings;
  for (const JobFinding& one : std::span(all).first(std::min(all.size(), kMostTableRows))) {
    const Finding& finding = one.finding;
    out += fmt::format("#### {}\n\n{}\n\n", prose(finding.title),
                       prose(ranks_of_evidence(job, one) + finding.evidence));
    if (finding.source && !contains(finding.evidence, *finding.source))
      out += "Source: " + code(clip(printable(*finding.source), 4 * kWidestName)) + "\n\n";
    out += "**Try:** " + prose(finding.advice) + "\n\n";
  }
  if (all.size() > kMostTableRows)
    out += fmt::format("The table `findings` has {} more.\n\n", all.size() - kMostTableRows);
  return out.empty() ? out : "### Findings\n\n" + out;
}

std::string share_cell(Nanos part, Nanos whole) {
  const std::string text = share_text(part, whole);
  return text.starts_with('<') ? "\\" + text : text;
}

std::string devices_section(const Job& job) {
  std::string out;
  size_t count = 0;
  for (const TraceResults& trace : job.traces) {
    for (const DeviceResult& one : trace.devices) {
      if (++count > kMostTableRows) continue;
      const BusyTime& busy = one.busy_in_steps;
      std::string device = one.device ? std::to_string(*one.device) : "";
      if (one.identity.name)
        device += (one.device ? ", " : "") + clip(printable(*one.identity.name), kWidestName);
      out +=
          row({std::to_string(trace.input.rank), prose(device), readable_time(busy.total),
               share_cell(busy.compute, busy.total),
               share_cell(busy.exposed_communication(), busy.total),
               share_cell(busy.exposed_copies(), busy.total), share_cell(busy.idle(), busy.total)});
    }
  }
  if (count == 0) return "";
  if (count > kMostTableRows)
    out += fmt::format("\nThe table `gpu_timeline` has {} more.\n", count - kMostTableRows);
  return "### GPUs\n\n| Rank | GPU | Time | Compute | Exposed communication "
         "| Exposed copies | Idle |\n|--:|---|--:|--:|--:|--:|--:|\n" +
         out + "\n";
}

// `has_sum` says that the rows do not overlap, so that those left out can be summed.
std::string shares_section(const std::string& heading, std::string_view first_column,
                           std::span<const JobShares::Row> rows, Nanos total, bool has_sum = true) {
  if (rows.empty()) return "";
  std::string out = fmt::format("### {}\n\n| {} | Calls | Time | Share |\n|---|--:|--:|--:|\n",
                                heading, first_column);
  const auto add_row = [&](const std::string& label, const JobShares::Row& one) {
    out +=
        row({label, group_digits(one.calls), readable_time(one.time), share_cell(one.time, total)});
  };
  const size_t shown = std::min(rows.size(), kMostTableRows);
  const std::vector<std::string> labels = clip_apart(names_of(rows.first(shown)), kWidestName);
  for (size_t at = 0; at < shown; ++at)
    add_row(code(labels[at]) + (rows[at].is_without_op ? " (no op)" : ""), rows[at]);
  const std::string more = group_digits(std::ssize(rows) - std::ssize(labels)) + " more";
  if (shown < rows.size() && has_sum) add_row(more, sum_of(rows.subspan(shown)));
  if (shown < rows.size() && !has_sum) out += row({more, "", "", ""});
  return out + "\n";
}

std::string time_sections(const Job& job) {
  const auto& shares = job.shared<JobShares>();
  const ShareHeadings headings = share_headings(job);
  return shares_section(headings.categories, "Category", shares.categories, shares.total) +
         paragraphs_of([&](Screen& screen) { add_work_outside_steps(job, screen); }) +
         devices_section(job) +
         shares_section(headings.annotations, "Annotation", shares.annotations, shares.total,
                        /*has_sum=*/false) +
         shares_section(headings.ops, "Op", shares.ops, shares.total);
}

}  // namespace

std::string health_section(std::string_view heading, const Job& job) {
  std::string out;
  for (const HealthEntry& entry : health_of_all_ranks(job))
    out += entry.problem->severity == Severity::warning
               ? "- **Warning:** " + prose(entry.message()) + "\n"
               : "- Note: " + prose(entry.headline()) + ".\n";
  return out.empty() ? out : fmt::format("### {}\n\n{}\n", heading, out);
}

std::string summary(const Job& job) {
  std::string out = title_of(job);
  if (job.shared<Hang>().is_suspected()) {
    out += paragraphs_of([&](Screen& screen) { add_hang(job, screen); }, /*begins_in_bold=*/true);
  } else {
    out += paragraphs_of(
        [&](Screen& screen) {
          add_budget(job, screen);
          add_phases(job, screen);
          add_collectives(job, screen);
          add_no_sign_of_hang(job, screen);
        },
        /*begins_in_bold=*/true);
    out += findings_section(job) + time_sections(job);
  }
  out += health_section("Health", job);
  out.pop_back();
  return out;
}

}  // namespace kinetrace::markdown
