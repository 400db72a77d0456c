#include <fmt/core.h>

#include "analysis/budget/job_budget.h"
#include "analysis/budget/verdict.h"
#include "report/terminal/summary_parts.h"
#include "report/terminal/terminal_text.h"

namespace kinetrace {
namespace {

constexpr double kLeastShownShare = 0.05;

std::string causes_text(const Budget& budget) {
  std::vector<LabelledShare> parts;
  parts.reserve(budget.parts.size());
  for (const Budget::Part& part : budget.parts)
    parts.push_back({std::string(words_of(part.cause).label), budget.share_of(part.time)});
  return split_text(parts, kLeastShownShare);
}

}  // namespace

void add_budget(const Job& job, Screen& screen) {
  const auto& verdict = job.shared<Verdict>();
  screen.add_paragraph({verdict.sentence, Style::bold}, "");
  if (!verdict.largest_cause || verdict.unjudged_time) return;
  screen.add_paragraph({"Elapsed time: ", Style::dim}, causes_text(job.shared<JobBudget>().of_job));
  if (verdict.outliers.empty()) return;
  const size_t more = verdict.outliers.size() - 1;
  screen.add_paragraph(
      {"Left out: ", Style::dim},
      printable(verdict.outliers[0].text) +
          (more > 0 ? fmt::format(" The table `verdict` has {} more such steps.", more) : ""));
}

}  // namespace kinetrace
