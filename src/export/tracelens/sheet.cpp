#include "export/tracelens/sheet.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/parallel.h"

namespace kinetrace::tracelens {
namespace {

constexpr size_t kRowsAtATime = 256;
constexpr size_t kPiecesAtATime = 8;

// Makes the rows side by side, and hands them to `take` in order.
void for_each_piece(const Sheet& sheet, const std::function<void(const std::vector<Row>&)>& take) {
  const size_t pieces = (sheet.row_count + kRowsAtATime - 1) / kRowsAtATime;
  for_each_in_turn(pieces, kPiecesAtATime, [&](size_t piece) {
    const auto rows = std::make_shared<std::vector<Row>>();
    const size_t end = std::min(sheet.row_count, (piece + 1) * kRowsAtATime);
    for (size_t row = piece * kRowsAtATime; row < end; ++row) rows->push_back(sheet.row_at(row));
    return [&take, rows] { take(*rows); };
  });
}

// A row has its cells in the order of the columns, as a rule, so the search begins at `likely`.
size_t position_of(std::span<const ColumnSpec> columns, std::string_view name, size_t likely) {
  if (likely < columns.size() && columns[likely].name == name) return likely;
  return static_cast<size_t>(std::ranges::find(columns, name, &ColumnSpec::name) - columns.begin());
}

Table table_of(const TableSchema& schema, const std::vector<Row>& rows) {
  Table table(schema);
  for (const Row& row : rows) {
    const size_t filled = table.row_count();
    size_t column = 0;
    for (const auto& [name, cell] : row.cells) {
      column = position_of(schema.columns, name, column);
      Cells& cells = table.cells_to_fill(column++);
      std::visit(
          [&]<class Value>(const Value& value) {
            if constexpr (!std::is_same_v<Value, std::monostate>) cells.add(value);
          },
          cell);
    }
    for (column = 0; column < schema.columns.size(); ++column)
      if (table.columns()[column].size() == filled) table.cells_to_fill(column).add(std::nullopt);
  }
  return table;
}

}  // namespace

double Sample::sum() const { return std::accumulate(values_.begin(), values_.end(), 0.0); }

Cell Sample::operator[](std::string_view statistic) const {
  const size_t n = values_.size();
  if (n == 0 || (n == 1 && statistic == "std")) return {};
  const double mean = sum() / static_cast<double>(n);
  if (statistic == "sum") return sum();
  if (statistic == "mean") return mean;
  if (statistic == "min") return std::ranges::min(values_);
  if (statistic == "max") return std::ranges::max(values_);
  if (statistic == "median") {
    std::vector<double> sorted = values_;
    std::ranges::sort(sorted);
    return (sorted[(n - 1) / 2] + sorted[n / 2]) / 2;
  }
  double squares = 0;
  for (const double value : values_) squares += (value - mean) * (value - mean);
  return std::sqrt(squares / static_cast<double>(statistic == "std" ? n - 1 : n));
}

Row& Row::add(const std::string& prefix, const Sample& sample,
              std::initializer_list<std::string_view> statistics) {
  for (const std::string_view statistic : statistics)
    add(prefix + std::string(statistic), sample[statistic]);
  return *this;
}

Sheet sheet_of_rows(std::string name, std::vector<Row> rows) {
  const size_t count = rows.size();
  return {std::move(name), count, [all = std::move(rows)](size_t at) { return all[at]; }};
}

Cell percent(double part, double whole) { return whole > 0 ? Cell(100 * part / whole) : Cell(); }

Sheet ranked_sheet(std::string name, const std::vector<double>& times, Percentages percentages,
                   std::function<Row(size_t)> row_for) {
  struct Place {
    size_t index;
    double time, time_so_far;
  };
  std::vector<Place> places;
  places.reserve(times.size());
  for (const double time : times) places.push_back({places.size(), time, 0});
  std::ranges::stable_sort(places, std::greater<>(), &Place::time);
  double total = 0;
  for (Place& place : places) place.time_so_far = total += place.time;
  return {std::move(name), times.size(),
          [order = std::move(places), make = std::move(row_for), percentages, total](size_t at) {
            Row row = make(order[at].index);
            if (percentages == Percentages::added)
              row.add("Percentage (%)", percent(order[at].time, total))
                  .add("Cumulative Percentage (%)", percent(order[at].time_so_far, total));
            return row;
          }};
}

// TraceLens's columns depend on the trace, so the rows are made once to learn them. A column that
// only later rows have goes after the one that it follows there.
void Sheets::add(Sheet sheet) {
  if (sheet.row_count == 0) return;
  constexpr ColumnType kTypes[] = {ColumnType::text, ColumnType::integer, ColumnType::real,
                                   ColumnType::text};
  std::vector<ColumnSpec>& columns = columns_.emplace_back();
  for_each_piece(sheet, [&](const std::vector<Row>& rows) {
    for (const Row& row : rows) {
      size_t next = 0;
      for (const auto& [name, cell] : row.cells) {
        size_t column = position_of(columns, name, next);
        if (column == columns.size()) {
          column = next;
          columns.insert(columns.begin() + static_cast<ptrdiff_t>(next),
                         {names_.emplace_back(name), ColumnType::text, ""});
        }
        if (cell.index() != 0) columns[column].type = kTypes[cell.index()];
        next = column + 1;
      }
    }
  });
  const TableSchema* schema =
      &schemas_.emplace_back(TableSchema{names_.emplace_back(sheet.name), "", columns});
  const size_t row_count = sheet.row_count;
  tables_.push_back(
      {schema, row_count, [schema, kept = std::move(sheet)](const TableStream::TakeRows& take) {
         for_each_piece(kept, [&](const std::vector<Row>& rows) { take(table_of(*schema, rows)); });
       }});
}

}  // namespace kinetrace::tracelens
