#include <fmt/core.h>

#include <algorithm>

#include "analysis/ops/job_shares.h"
#include "base/text.h"
#include "report/terminal/names_apart.h"
#include "report/terminal/summary_parts.h"
#include "report/terminal/terminal_text.h"
#include "trace/problems.h"

namespace kinetrace {
namespace {

using Row = JobShares::Row;

constexpr size_t kNarrowestWithDetail = 72;
constexpr size_t kNarrowestWithCalls = 50;

struct Line {
  std::string name;
  std::string detail;
  std::string calls;
  std::string time;
  std::string share;
  Style style = Style::plain;
};

// The name takes what the other columns leave, and a narrow terminal goes without two of them.
void add_lines(const std::vector<Line>& lines, Screen& screen) {
  size_t detail_width = 0;
  size_t calls_width = 0;
  std::vector<std::string> names;
  for (const Line& line : lines) {
    detail_width = std::max(detail_width, display_width(line.detail));
    calls_width = std::max(calls_width, line.calls.size());
    names.push_back(line.name);
  }
  detail_width = std::min(detail_width, screen.width() / 4);
  const auto columns_of = [&](const Line& line) {
    std::string columns;
    if (screen.width() >= kNarrowestWithDetail)
      columns += "  " + pad_right(clip(line.detail, detail_width), detail_width);
    if (screen.width() >= kNarrowestWithCalls) columns += "  " + pad_left(line.calls, calls_width);
    return columns + pad_left(line.time, 10) + pad_left(line.share, 7);
  };
  const size_t name_width =
      screen.width() - std::min(screen.width(), display_width(columns_of(lines[0])));
  names = clip_apart(names, name_width);
  for (size_t at = 0; at < lines.size(); ++at) {
    const Style style = lines[at].style;
    screen.add_line({{pad_right(names[at], name_width), style},
                     {columns_of(lines[at]), style == Style::bold ? Style::dim : style}});
  }
}

template <class DetailOf>
std::vector<Line> lines_of(Line header, std::span<const Row> rows, Nanos total,
                           DetailOf detail_of) {
  header.style = Style::bold;
  std::vector<Line> lines{std::move(header)};
  const std::vector<std::string> names = names_of(rows);
  for (size_t at = 0; at < rows.size(); ++at) {
    const Row& row = rows[at];
    lines.push_back({(row.is_without_op ? "* " : "  ") + names[at], detail_of(row),
                     group_digits(row.calls), readable_time(row.time),
                     share_text(row.time, total)});
  }
  return lines;
}

std::string cpu_time_of(const Row& row) { return pad_left(readable_time(row.cpu_time), 8); }

std::string more_text(size_t count) {
  return fmt::format("  {} more", group_digits(static_cast<int64_t>(count)));
}

}  // namespace

void add_top_ops(const Job& job, size_t most_rows, Screen& screen) {
  const auto& shares = job.shared<JobShares>();
  const std::span<const Row> ops = shares.ops;
  if (ops.empty()) return screen.add_line({{"No ops were recorded."}});
  const size_t shown = shown_count(ops.size(), most_rows);
  std::vector<Line> lines =
      shares.is_of_gpu
          ? lines_of({"Top ops by GPU time", "category", "calls", "time", "share"},
                     ops.first(shown), shares.total,
                     [](const Row& row) { return printable(row.category); })
          : lines_of({"Top ops by CPU self time", "   total", "calls", "self", "share"},
                     ops.first(shown), shares.total, cpu_time_of);
  if (shown < ops.size()) {
    const Row rest = sum_of(ops.subspan(shown));
    lines.push_back({more_text(ops.size() - shown), "", group_digits(rest.calls),
                     readable_time(rest.time), share_text(rest.time, shares.total), Style::dim});
  }
  add_lines(lines, screen);
}

void add_annotations(const Job& job, size_t most_rows, Screen& screen) {
  const auto& shares = job.shared<JobShares>();
  if (shares.annotations.empty()) return;
  // One that launches nothing, as around loading a batch, matters by its CPU time.
  std::vector<Row> rows = shares.annotations;
  const size_t shown = shown_count(rows.size(), most_rows);
  std::ranges::stable_sort(rows, std::greater<>(),
                           [](const Row& row) { return std::max(row.time, row.cpu_time); });
  rows.resize(shown);
  std::ranges::stable_sort(rows, std::greater<>(), &Row::time);
  std::vector<Line> lines =
      shares.is_of_gpu ? lines_of({"Your annotations", "CPU time", "calls", "GPU time", "share"},
                                  rows, shares.total, cpu_time_of)
                       : lines_of({"Your annotations", "", "calls", "CPU time", "share"}, rows,
                                  shares.total, [](const Row&) { return std::string(); });
  // Annotations nest, so the others have no sum.
  if (shown < shares.annotations.size())
    lines.push_back({more_text(shares.annotations.size() - shown), "", "", "", "", Style::dim});
  add_lines(lines, screen);
}

void add_annotation_line(const Job& job, Screen& screen) {
  constexpr size_t kMostNamed = 6;
  const auto& shares = job.shared<JobShares>();
  const std::span<const Row> rows =
      std::span(shares.annotations).first(std::min(shares.annotations.size(), kMostNamed));
  if (rows.empty() || rows[0].time == 0) return;
  const std::string label =
      shares.is_of_gpu ? "GPU time by annotation:" : "CPU time by annotation:";
  const std::vector<std::string> names = clip_apart(names_of(rows), screen.width() / 2);
  std::string text;
  for (size_t at = 0; at < rows.size() && rows[at].time > 0; ++at) {
    const std::string entry =
        fmt::format("{} {:.0f}% {}", at == 0 ? "" : ",",
                    100 * fraction_of(rows[at].time, shares.total), names[at]);
    if (at > 0 && label.size() + display_width(text) + display_width(entry) > screen.width()) break;
    text += entry;
  }
  screen.add_line({{label, Style::dim}, {text}});
}

// The total comes from the kernels themselves, not from their ops, so this line is a real check.
void add_balance(const Job& job, Screen& screen) {
  const auto& shares = job.shared<JobShares>();
  if (!shares.is_of_gpu) {
    const Nanos in_ops = sum_of(shares.ops).time;
    if (in_ops < shares.total)
      screen.add_paragraph(
          {fmt::format("The other {} is between ops.", readable_time(shares.total - in_ops)),
           Style::dim},
          "");
    return;
  }
  Nanos in_ops = 0;
  Nanos without_op = 0;
  for (const Row& row : shares.ops) (row.is_without_op ? without_op : in_ops) += row.time;
  Nanos left_out = 0;
  Nanos total = 0;
  for (const TraceResults& trace : job.traces) {
    left_out += trace.input.health.device_time(problems::kCollectivesLeftOut);
    for (const DeviceResult& device : trace.devices) total += device.device_time;
  }
  const bool adds_up = in_ops + without_op + shares.time_outside_steps() + left_out == total;
  std::string terms = readable_time(in_ops) + " in ops";
  if (std::ranges::any_of(shares.ops, &Row::is_without_op))
    terms += " + " + readable_time(without_op) + " with no op (*)";
  if (shares.time_outside_steps() > 0)
    terms += " + " + readable_time(shares.time_outside_steps()) + " outside the steps";
  if (job.traces[0].no_collectives)
    terms += " + " + readable_time(left_out) + " of collectives left out";
  screen.add_paragraph(
      adds_up ? StyledText{"Adds up: ", Style::green} : StyledText{"DOES NOT ADD UP: ", Style::red},
      fmt::format("{} {} {} ns total", terms, adds_up ? "=" : "≠", group_digits(total)));
}

}  // namespace kinetrace
