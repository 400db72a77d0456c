#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <string>
#include <variant>
#include <vector>

#include "trace/table_stream.h"

namespace kinetrace::tracelens {

using Cell = std::variant<std::monostate, int64_t, double, std::string>;

// Blank where the whole is nothing.
Cell percent(double part, double whole);

// Pandas' statistics of some numbers. With none, or one for `std`, a cell is blank.
class Sample {
 public:
  void add(double value) { values_.push_back(value); }
  int64_t count() const { return static_cast<int64_t>(values_.size()); }
  double sum() const;
  // "mean", "median", "std", "min", "max" or "sum"; "spread" is the deviation over n.
  Cell operator[](std::string_view statistic) const;

 private:
  std::vector<double> values_;
};

class Row {
 public:
  Row& add(std::string column, Cell cell) {
    cells.emplace_back(std::move(column), std::move(cell));
    return *this;
  }
  // A column for each statistic, named `prefix` and the statistic.
  Row& add(const std::string& prefix, const Sample& sample,
           std::initializer_list<std::string_view> statistics);

  std::vector<std::pair<std::string, Cell>> cells;
};

// Rows are made when they are asked for, from any thread: their long texts would take many times
// the memory of the trace.
struct Sheet {
  std::string name;
  size_t row_count;
  std::function<Row(size_t)> row_at;
};

Sheet sheet_of_rows(std::string name, std::vector<Row> rows);

enum class Percentages : bool { none, added };

// A row for each of `times`, the largest first.
Sheet ranked_sheet(std::string name, const std::vector<double>& times, Percentages percentages,
                   std::function<Row(size_t)> row_for);

// Tables, with the schemas that they point to.
class Sheets {
 public:
  // One with no rows is left out.
  void add(Sheet sheet);
  const std::vector<TableStream>& tables() const { return tables_; }

 private:
  std::deque<std::string> names_;
  std::deque<std::vector<ColumnSpec>> columns_;
  std::deque<TableSchema> schemas_;
  std::vector<TableStream> tables_;
};

}  // namespace kinetrace::tracelens
