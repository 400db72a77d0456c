#include "report/terminal/text_column.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "base/text.h"
#include "report/tables/cell_text.h"
#include "report/terminal/names_apart.h"
#include "report/terminal/terminal_text.h"

namespace kinetrace {
namespace {

std::string real_text(double value) {
  const bool would_look_like_zero = value != 0 && std::abs(value) < 0.005;
  return would_look_like_zero ? fmt::format("{:.1g}", value) : fmt::format("{:.2f}", value);
}

}  // namespace

bool is_column_of_times(std::string_view column) {
  for (const std::string_view function : {"sum(", "avg(", "min(", "max(", "median("})
    if (to_lower(column).starts_with(function) && column.ends_with(')'))
      column = column.substr(function.size(), column.size() - function.size() - 1);
  return column.ends_with("_ns") && column.find_first_of(" ()*/+-,") == std::string_view::npos;
}

std::string time_cell(Nanos time) {
  constexpr Nanos kThreeYears = 100'000'000 * kSecond;  // A date in nanoseconds is more.
  if (time > kThreeYears || time < -kThreeYears) return std::to_string(time);
  return (time < 0 ? "-" : "") + readable_time(std::abs(time));
}

TextColumn::TextColumn(const Cells& cells, std::string_view name)
    : cells_(&cells),
      name_(printable(name)),
      header_{"", name_},
      is_time_(is_column_of_times(name)) {
  std::vector<std::string_view> texts;
  for (const std::string_view text : cells.dictionary().strings()) texts.push_back(text);
  if (cells.type() == ColumnType::text)
    texts_ = readable_names(texts);
  else
    std::ranges::transform(texts, std::back_inserter(texts_), printable);
  for (size_t code = 0; code < texts.size(); ++code) {
    has_changed_text_ |= texts_[code].size() < texts[code].size();
    content_width_ = std::max(content_width_, display_width(texts_[code]));
  }
  for (size_t row = 0; row < cells.size() && !is_text(); ++row)
    content_width_ = std::max(content_width_, display_width(cell(row)));
}

bool TextColumn::is_constant() const {
  if (cells_->null_count() > 0) return is_all_null();
  for (size_t row = 1; row < cells_->size(); ++row)
    if (is_text() ? cells_->codes()[row] != cells_->codes()[0]
                  : cells_->words()[row] != cells_->words()[0])
      return false;
  return true;
}

std::string TextColumn::cell(size_t row) const {
  if (cells_->is_null(row)) return "-";
  if (is_text()) return texts_[index_of(cells_->codes()[row])];
  if (cells_->type() == ColumnType::quantity)
    return is_time_ ? time_cell(cells_->integer(row)) : group_digits(cells_->integer(row));
  if (cells_->type() == ColumnType::real)
    return is_time_ && std::abs(cells_->real(row)) < 1e18
               ? time_cell(std::llround(cells_->real(row)))
               : real_text(cells_->real(row));
  std::string exact;
  append_exact(exact, *cells_, row);
  return exact;
}

std::string TextColumn::aligned(std::string_view text, size_t most_padding) const {
  return is_text() ? pad_right(text, std::min(width(), most_padding)) : pad_left(text, width());
}

size_t TextColumn::width(size_t widest_text) const {
  return std::max({display_width(header_[0]), display_width(header_[1]),
                   is_text() ? std::min(content_width_, widest_text) : content_width_});
}

void TextColumn::clip_to(size_t widest_text) {
  if (width(widest_text) >= content_width_) return;
  content_width_ = width(widest_text);
  texts_ = clip_apart(texts_, content_width_);
  has_changed_text_ = true;
}

void TextColumn::split_header() {
  for (size_t at = 1; at < name_.size(); ++at) {
    if (name_[at - 1] != '_' && name_[at - 1] != ' ') continue;
    const std::array<std::string, 2> split{name_.substr(0, at), name_.substr(at)};
    if (std::max({display_width(split[0]), display_width(split[1]), content_width_}) < width())
      header_ = split;
  }
}

}  // namespace kinetrace
