#pragma once

#include <array>
#include <string>
#include <string_view>
#include <vector>

#include "base/time.h"
#include "trace/table.h"

namespace kinetrace {

// `duration_ns` or `sum(duration_ns)`, but not `1000 / duration_ns`.
bool is_column_of_times(std::string_view column);
// A duration with its unit, and a point in time with all its digits.
std::string time_cell(Nanos time);

// One column of a table as people read it: short kernel names, times with a unit, "-" for null.
class TextColumn {
 public:
  TextColumn(const Cells& cells, std::string_view name);

  const std::string& name() const { return name_; }
  bool is_text() const { return is_textual(cells_->type()); }
  bool is_duration() const { return is_time_ && cells_->type() != ColumnType::integer; }
  bool is_prose() const { return cells_->type() == ColumnType::prose; }
  bool is_all_null() const { return cells_->null_count() == std::ssize(*cells_); }
  bool is_constant() const;
  // Whether a name has been shortened or cut.
  bool has_changed_text() const { return has_changed_text_; }

  std::string cell(size_t row) const;
  // Its name, on the second of two lines unless it has been split.
  const std::array<std::string, 2>& header() const { return header_; }
  // `text` with the padding of a cell, but for text no more than to `most_padding` columns.
  std::string aligned(std::string_view text, size_t most_padding) const;

  // The width that it would have if text were cut at `widest_text`.
  size_t width(size_t widest_text = SIZE_MAX) const;
  void clip_to(size_t widest_text);
  // At an underscore or a space, if that makes the column narrower.
  void split_header();

 private:
  const Cells* cells_;
  std::string name_;
  std::array<std::string, 2> header_;
  bool is_time_;
  bool has_changed_text_ = false;
  std::vector<std::string> texts_;  // By code.
  size_t content_width_ = 1;
};

}  // namespace kinetrace
