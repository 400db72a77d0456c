#include "report/terminal/text_table.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "report/terminal/terminal_text.h"
#include "report/terminal/text_column.h"

namespace kinetrace {
namespace {

constexpr std::string_view kGap = "  ";
constexpr size_t kProseIndent = 4;
constexpr size_t kWidestPadding = 72;  // One name can have thousands of characters.
constexpr size_t kComfortableText = 48;
constexpr size_t kNarrowestText = 18;
constexpr size_t kWidestConstant = 26;

// The columns that a line has room for, and what became of the others.
class FittedColumns {
 public:
  FittedColumns(std::vector<TextColumn> columns, size_t width)
      : shown(std::move(columns)), width_(width) {
    const auto is_rank = [](const TextColumn& column) { return column.name() == "rank"; };
    take_out_constants([&](const TextColumn& one) { return one.is_all_null() || is_rank(one); });
    if (!fits(kComfortableText))
      for (TextColumn& column : shown) column.split_header();
    if (!fits(0))
      take_out_constants([](const TextColumn& one) { return one.width() <= kWidestConstant; });
    while (shown.size() > 1 && !fits(0)) hide_least_telling();
    size_t widest_text = width;
    while (widest_text > 0 && !fits(widest_text)) --widest_text;
    const std::vector<size_t> limits = text_limits(widest_text);
    for (size_t at = 0; at < shown.size(); ++at) shown[at].clip_to(std::min(limits[at], width));
  }

  std::vector<std::string> notes() const {
    std::vector<std::string> all;
    if (!constants_.empty())
      all.push_back(fmt::format("In every row: {}.", fmt::join(constants_, ", ")));
    if (!empty_.empty())
      all.push_back(fmt::format("Unknown in every row: {}.", fmt::join(empty_, ", ")));
    if (!hidden_.empty()) {
      all.push_back(fmt::format("No room for: {}.", fmt::join(hidden_, ", ")));
      all.emplace_back("Choose columns with --columns or in a query; --format csv has them all.");
    } else if (std::ranges::any_of(shown, &TextColumn::has_changed_text)) {
      all.emplace_back("Some text is shortened; --format csv has it whole, with exact times.");
    }
    return all;
  }

  std::vector<TextColumn> shown;

 private:
  // The first column of long text is what a row is known by, above all at the start of the line.
  std::vector<size_t> text_limits(size_t widest_text) const {
    constexpr size_t kLeadingColumns = 3;
    std::vector<size_t> limits;
    bool has_name = false;
    for (const TextColumn& column : shown) {
      const bool is_name = !has_name && column.is_text() && column.width() > kNarrowestText;
      const size_t share = !is_name ? 0 : width_ / (limits.size() < kLeadingColumns ? 3 : 4);
      limits.push_back(std::max({widest_text, share, kNarrowestText}));
      has_name |= is_name;
    }
    return limits;
  }

  bool fits(size_t widest_text) const {
    const std::vector<size_t> limits = text_limits(widest_text);
    size_t total = kGap.size() * (shown.size() - 1);
    for (size_t at = 0; at < shown.size(); ++at) total += shown[at].width(limits[at]);
    return total <= width_;
  }

  // The rightmost, but a table's first time and its percent of peak are what it is read for.
  void hide_least_telling() {
    const TextColumn* first_time =
        shown.data() + (std::ranges::find_if(shown, &TextColumn::is_duration) - shown.begin());
    const auto stays = [&](const TextColumn& column) {
      return &column == first_time || column.name() == "roofline_percent";
    };
    auto column = shown.end() - 1;
    while (column != shown.begin() && stays(*column)) --column;
    if (column == shown.begin()) column = shown.end() - 1;
    hidden_.insert(hidden_.begin(), column->name());
    shown.erase(column);
  }

  template <class MayGo>
  void take_out_constants(MayGo may_go) {
    if (fits(kComfortableText)) return;
    for (auto column = shown.begin(); column != shown.end() && shown.size() > 1;) {
      if (!may_go(*column) || !column->is_constant()) {
        ++column;
        continue;
      }
      if (column->is_all_null())
        empty_.push_back(column->name());
      else
        constants_.push_back(column->name() + " = " + column->cell(0));
      column = shown.erase(column);
    }
  }

  size_t width_;
  std::vector<std::string> constants_, empty_, hidden_;
};

bool fit_on_one_line(const std::vector<TextColumn>& columns, size_t width) {
  size_t total = 0;
  for (const TextColumn& column : columns) total += column.width() + kGap.size();
  return total <= width + kGap.size();
}

// A single row that is too wide has a line for each column.
void add_only_row(const std::vector<TextColumn>& columns, size_t width, std::string& out) {
  size_t name_width = 0;
  for (const TextColumn& column : columns)
    name_width = std::min(width / 2, std::max(name_width, display_width(column.name())));
  for (const TextColumn& column : columns)
    add_wrapped(out, pad_right(clip(column.name(), name_width), name_width).append(kGap),
                column.cell(0).empty() ? "\"\"" : column.cell(0), width);
}

}  // namespace

bool write_text(const Table& table, std::optional<size_t> width, TextSink& sink) {
  std::string& out = sink.text();
  if (table.row_count() == 0) {
    out += "No rows.\n";
    return false;
  }
  std::vector<TextColumn> columns;
  std::vector<TextColumn> prose;  // It goes below its row.
  for (const ColumnSpec& spec : table.schema().columns) {
    TextColumn column(table[spec.name], spec.name);
    (column.is_prose() ? prose : columns).push_back(std::move(column));
  }
  const size_t room = width.value_or(SIZE_MAX);
  const auto add_prose = [&](size_t row) {
    for (const TextColumn& column : prose)
      add_wrapped(out, std::string(kProseIndent, ' '), column.cell(row), room);
  };
  if (width && table.row_count() == 1 && !fit_on_one_line(columns, room)) {
    add_only_row(columns, room, out);
    add_prose(0);
    return std::ranges::any_of(columns, &TextColumn::has_changed_text);
  }
  std::vector<std::string> notes;
  if (width) {
    FittedColumns fitted(std::move(columns), room);
    notes = fitted.notes();
    columns = std::move(fitted.shown);
  }

  const auto add_line = [&](auto text_of) {
    std::string line;
    for (const TextColumn& column : columns)
      line.append(column.aligned(text_of(column), width.value_or(kWidestPadding))).append(kGap);
    line.erase(line.find_last_not_of(' ') + 1);
    out.append(width ? clip(line, room) : line).append(1, '\n');
  };
  if (std::ranges::any_of(columns, [](const TextColumn& one) { return !one.header()[0].empty(); }))
    add_line([](const TextColumn& column) { return column.header()[0]; });
  add_line([](const TextColumn& column) { return column.header()[1]; });
  for (size_t row = 0; row < table.row_count(); ++row) {
    add_line([&](const TextColumn& column) { return column.cell(row); });
    add_prose(row);
    sink.end_piece();
  }
  for (const std::string& note : notes) add_wrapped(out, "", note, room);
  return !width && std::ranges::any_of(columns, &TextColumn::has_changed_text);
}

}  // namespace kinetrace
