#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cmath>

#include "analysis/distributed/job_steps.h"
#include "analysis/serving/phases.h"
#include "base/text.h"
#include "report/terminal/summary_parts.h"
#include "report/terminal/terminal_text.h"

namespace kinetrace {
namespace {

std::vector<std::string> figures_of(const PhaseSummary& phase) {
  std::vector<std::string> figures{
      fmt::format("{} of {}", counted(phase.steps, "step", "steps"), readable_time(phase.median))};
  if (phase.steps > 1) figures[0] += fmt::format(" (p99 {})", readable_time(phase.p99));
  if (phase.tokens_per_s)
    figures.push_back(group_digits(std::llround(*phase.tokens_per_s)) + " tokens/s");
  if (phase.time_per_output_token)
    figures.push_back(readable_time(*phase.time_per_output_token) + " per output token");
  if (phase.busy_percent) figures.push_back(fmt::format("GPU {:.0f}% busy", *phase.busy_percent));
  if (phase.graph_percent)
    figures.push_back(fmt::format("{:.0f}% in graphs", *phase.graph_percent));
  return figures;
}

std::string percent_text(double percent) {
  return percent < 0.05 ? "under 0.1%" : fmt::format("{:.{}f}%", percent, percent < 10 ? 1 : 0);
}

std::string text_of(const Utilization& one) {
  std::vector<std::string> figures;
  if (one.mfu) figures.push_back("MFU " + percent_text(*one.mfu));
  if (one.bandwidth) figures.push_back(percent_text(*one.bandwidth) + " of the memory bandwidth");
  if (figures.empty()) return "No MFU. " + printable(one.note.value_or("")) + ".";
  const double counted = one.modelled.value_or(0);
  return fmt::format("{}.", fmt::join(figures, " and ")) +
         (counted < 99.5 ? fmt::format(" FLOPs are known for {:.0f}% of the compute time.", counted)
                         : "") +
         (one.floor ? fmt::format(" Reading the weights {} at least {}.",
                                  one.floor_has_cache ? "and KV cache takes" : "alone takes",
                                  readable_time(*one.floor))
                    : "") +
         (one.note ? " " + printable(*one.note) + "." : "");
}

void add_lines_of_phases(const std::vector<PhaseSummary>& phases,
                         const std::vector<Utilization>& utilization, const std::string& of_rank,
                         Screen& screen) {
  std::string previous;
  for (const PhaseSummary& phase : phases) {
    std::string text = fmt::format("{}.", fmt::join(figures_of(phase), ", "));
    const auto used = std::ranges::find(utilization, phase.phase, &Utilization::phase);
    if (used != utilization.end() && std::exchange(previous, text_of(*used)) != text_of(*used))
      text += " " + text_of(*used);
    screen.add_paragraph(
        {fmt::format("{}{}: ", phase_name(phase.phase).value_or("other steps"), of_rank),
         Style::bold},
        text);
  }
}

}  // namespace

void add_phases(const Job& job, Screen& screen) {
  std::vector<StepResult> steps;
  std::vector<Utilization> utilization;
  for (const Window& window : job.ranks[0].windows) {
    std::ranges::copy(job.traces[window.trace].steps, std::back_inserter(steps));
    std::ranges::copy(job.traces[window.trace].utilization, std::back_inserter(utilization));
  }
  const std::vector<PhaseSummary> phases = summarize_phases(steps);
  const std::string of_rank =
      job.ranks.size() > 1 ? fmt::format(" on rank {}", job.ranks[0].rank) : "";
  const StepGroup& judged = job.shared<JobSteps>().judged;
  if (judged.phase) {
    add_lines_of_phases(phases, utilization, of_rank, screen);
  } else if (!utilization.empty() && utilization[0].mfu) {
    screen.add_paragraph({"Efficiency" + of_rank + ": ", Style::dim}, text_of(utilization[0]));
  }
  if (phases.size() > 1 || std::ranges::any_of(steps, [](const StepResult& one) {
        return one.is_usable && !one.is_in_averages;
      }))
    screen.add_paragraph(
        {fmt::format("The elapsed time and the findings are those of the {}{}.", judged.text(),
                     phases.size() > 1 ? "; --phase chooses others" : ""),
         Style::dim},
        "");
}

}  // namespace kinetrace
