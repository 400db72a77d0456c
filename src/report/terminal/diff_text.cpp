#include "report/terminal/diff_text.h"

#include <fmt/core.h>

#include "base/text.h"
#include "report/terminal/names_apart.h"
#include "report/terminal/screen.h"
#include "report/terminal/terminal_text.h"

namespace kinetrace {
namespace {

constexpr size_t kMostChanges = 6;  // Of each table.
constexpr size_t kFewestChanges = 2;
constexpr size_t kWidestDiff = 132;

std::string signed_time(Nanos time) {
  return time == 0 ? "0" : (time > 0 ? "+" : "-") + readable_time(std::abs(time));
}

Style style_of(const Change& change) {
  return change.difference() == 0 || change.is_noise() ? Style::plain
         : change.difference() > 0                     ? Style::red
                                                       : Style::green;
}

void add_total(const std::string& label, const Change& total, Screen& screen) {
  std::string change = signed_time(total.difference());
  if (const std::optional<double> percent = total.percent())
    change += fmt::format(", {:+.1f}%", *percent);
  screen.add_line(
      {{label, Style::bold},
       {fmt::format("{} → {}  ", readable_time(total.base), readable_time(total.changed))},
       {change, style_of(total)},
       {total.is_noise() && total.difference() != 0 ? "  within the noise" : "", Style::dim}});
}

void add_totals(const Comparison& comparison, Screen& screen) {
  add_total(comparison.base_steps ? "Step time    " : "Run time     ", comparison.time, screen);
  if (comparison.has_kernels) add_total("GPU time     ", comparison.device_time, screen);
  screen.add_paragraph({comparison.base_steps
                            ? fmt::format("Means of {} in the base and {} in the new run.",
                                          counted(*comparison.base_steps, "step", "steps"),
                                          comparison.new_steps.value_or(0))
                            : "Whole traces are compared, as they do not both have complete steps.",
                        Style::dim},
                       "");
  if (const std::optional<StepGroup>& group = comparison.like.group)
    screen.add_paragraph({"These are the " + group->text() + ".", Style::dim}, "");
  if (comparison.difference_in_gpus)
    screen.add_paragraph({"Careful: ", Style::yellow}, printable(*comparison.difference_in_gpus));
  if (comparison.difference_in_load)
    screen.add_paragraph({"Careful: ", Style::yellow},
                         "Their loads differ: " + *comparison.difference_in_load + ".");
  for (const GroupChange& one : comparison.phases)
    if (one.group != comparison.like.group)
      add_total("Also " + one.group.text() + "  ", one, screen);
}

std::string reason_for(const NamedChange& change) {
  if (change.status != NamedChange::Status::changed) return std::string(change.status_name());
  if (std::abs(change.from_calls) > std::abs(change.from_speed()))
    return fmt::format("{:.4g} → {:.4g} calls", change.base_calls, change.new_calls);
  return change.from_speed() > 0 ? "slower calls" : "faster calls";
}

size_t name_width_on(const Screen& screen) { return std::max<size_t>(screen.width(), 60) - 48; }

void add_row(Screen& screen, const std::string& name, const std::string& base,
             const std::string& now, const StyledText& change, const std::string& reason,
             Style style) {
  const size_t name_width = name_width_on(screen);
  screen.add_line(
      {{pad_right(clip(name, name_width), name_width) + pad_left(base, 9) + pad_left(now, 9),
        style},
       {pad_left(change.text, 11), change.style},
       {"  " + reason, Style::dim}});
}

void add_causes(const Comparison& comparison, size_t most_rows, Screen& screen) {
  const std::vector<CauseChange>& causes = comparison.causes;
  if (causes.empty() || causes[0].difference() == 0) return;
  screen.add_line();
  add_row(screen, "By cause", "base", "new", {"change", Style::bold}, "", Style::bold);
  Nanos rest = 0;
  for (size_t row = 0; row < causes.size(); ++row) {
    const CauseChange& one = causes[row];
    if (row >= most_rows || 50 * std::abs(one.difference()) < std::abs(causes[0].difference()))
      rest += one.difference();
    else
      add_row(screen, "  " + std::string(words_of(one.cause).label), readable_time(one.base),
              readable_time(one.changed), {signed_time(one.difference()), style_of(one)}, "",
              Style::plain);
  }
  if (rest != 0) add_row(screen, "  the rest", "", "", {signed_time(rest)}, "", Style::dim);
}

void add_finding_changes(const Comparison& comparison, Screen& screen) {
  using Status = FindingChange::Status;
  for (const FindingChange& one : comparison.findings)
    if (one.status != Status::stays)
      screen.add_paragraph(one.was_hidden ? StyledText{"No longer hidden: ", Style::yellow}
                           : one.status == Status::added ? StyledText{"New: ", Style::red}
                           : one.status == Status::gone  ? StyledText{"Gone: ", Style::green}
                                                         : StyledText{"Smaller: ", Style::green},
                           printable(one.title) + ".");
}

// Returns whether a row is within the spread.
bool add_changes(const std::vector<NamedChange>& changes, const std::string& title,
                 size_t most_rows, Screen& screen) {
  size_t changed = 0;
  while (changed < changes.size() && changes[changed].difference() != 0) ++changed;
  if (changed == 0) return false;
  screen.add_line();
  add_row(screen, title, "base", "new", {"change", Style::bold}, "", Style::bold);
  std::vector<std::string_view> names;
  for (size_t row = 0; row < std::min(changed, most_rows); ++row)
    names.push_back(changes[row].name);
  const std::vector<std::string> short_name =
      clip_apart(readable_names(names), name_width_on(screen) - 2);
  bool has_noise = false;
  Nanos rest = 0;
  for (size_t row = 0; row < changed; ++row) {
    const NamedChange& change = changes[row];
    if (row >= most_rows) {
      rest += change.difference();
      continue;
    }
    has_noise |= change.is_noise();
    add_row(screen, "  " + short_name[row], readable_time(change.base),
            readable_time(change.changed),
            {(change.is_noise() ? "~" : "") + signed_time(change.difference()), style_of(change)},
            reason_for(change), Style::plain);
  }
  if (changed > most_rows)
    add_row(screen, fmt::format("  {} more", changed - most_rows), "", "", {signed_time(rest)}, "",
            Style::dim);
  return has_noise;
}

void add_tables(const Comparison& comparison, size_t rows, Screen& screen) {
  add_causes(comparison, rows, screen);
  const std::vector<NamedChange>& changes = comparison.ops;
  if (!changes.empty() && changes[0].difference() == 0) {
    screen.add_line();
    screen.add_line({{"No op's GPU time has changed."}});
  }
  bool has_noise =
      add_changes(changes, comparison.matches_by_kernel ? "GPU time, by kernel" : "GPU time, by op",
                  rows, screen);
  has_noise |= add_changes(
      comparison.host, "CPU time, waits included",
      comparison.has_kernels ? std::max(rows, kFewestChanges + 2) - 2 : 2 * rows - 2, screen);
  if (has_noise)
    screen.add_line({{"~ marks a change within the noise from step to step.", Style::dim}});
}

}  // namespace

void add_diff_headlines(const Comparison& comparison, Screen& screen) {
  add_totals(comparison, screen);
  add_finding_changes(comparison, screen);
}

std::string diff_text(const Comparison& comparison, size_t width, bool has_color, size_t height) {
  for (size_t rows = kMostChanges;; --rows) {
    Screen screen(std::min(width, kWidestDiff), has_color);
    add_diff_headlines(comparison, screen);
    add_tables(comparison, rows, screen);
    if (height == 0 || screen.line_count() < height || rows == kFewestChanges) return screen.text();
  }
}

}  // namespace kinetrace
