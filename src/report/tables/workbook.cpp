#include "report/tables/workbook.h"

#include <fmt/core.h>
#include <xlsxwriter.h>

#include <algorithm>
#include <cctype>
#include <cerrno>
#include <cmath>
#include <map>

#include "base/error.h"
#include "base/text.h"
#include "platform/failed_write.h"
#include "platform/system.h"
#include "report/tables/cell_text.h"

namespace kinetrace {
namespace {

constexpr size_t kMostRows = 1'048'576;
constexpr size_t kMostCellBytes = 32'000;  // Of Excel's 32,767, some go to saying that it was cut.
constexpr int64_t kFirstRounded = 1'000'000'000'000'000;  // Excel keeps 15 digits.
constexpr size_t kWidestColumn = 60;
constexpr double kSummaryNameWidth = 68;
constexpr double kSummaryFigureWidth = 17;

bool begins_escape(std::string_view text) {
  return text.size() >= 7 && text.starts_with("_x") && text[6] == '_' &&
         std::ranges::all_of(text.substr(2, 4),
                             [](unsigned char c) { return std::isxdigit(c) != 0; });
}

// Excel reads "_x0041_" as "A", and the library passes "<r>...</r>" through as XML.
std::string cell_text(std::string_view text) {
  std::string cell;
  size_t at = 0;
  const auto is_inside_character = [&] {
    return (static_cast<unsigned char>(text[at]) & 0xc0) == 0x80;
  };
  for (; at < text.size() && (cell.size() < kMostCellBytes || is_inside_character()); ++at) {
    const std::string_view rest = text.substr(at);
    if (rest.starts_with("\xEF\xBF\xBE") || rest.starts_with("\xEF\xBF\xBF")) {  // Not XML.
      cell += rest[2] == '\xBE' ? "_xFFFE_" : "_xFFFF_";
      at += 2;
    } else if (rest[0] == '\0' || begins_escape(rest) ||
               (at == 0 && rest.starts_with("<r>") && rest.ends_with("</r>"))) {
      cell += fmt::format("_x{:04X}_", rest[0]);
    } else {
      cell += rest[0];
    }
  }
  if (at < text.size())
    cell += fmt::format(" [cut at Excel's limit for a cell: {} more bytes]", text.size() - at);
  return cell;
}

std::optional<double> number_in(const SummaryLine::Cell& cell) {
  if (const auto* count = std::get_if<int64_t>(&cell)) return static_cast<double>(*count);
  if (const auto* time = std::get_if<SummaryLine::Milliseconds>(&cell)) return time->value;
  if (const auto* share = std::get_if<SummaryLine::Fraction>(&cell)) return share->value;
  return std::nullopt;
}

// In points. A spreadsheet does not make a row with merged cells as high as its text needs.
double height_of(const SummaryLine& line, bool ends_in_sentence) {
  constexpr double kMostPoints = 400;
  const bool is_title = line.kind == SummaryLine::Kind::title;
  double lines = 1;
  for (size_t at = 0; at < line.cells.size(); ++at) {
    const auto* text = std::get_if<std::string>(&line.cells[at]);
    const bool is_merged = ends_in_sentence && at + 1 == line.cells.size();
    const double width =
        (at == 0 ? kSummaryNameWidth : kSummaryFigureWidth) +
        (is_merged ? kSummaryFigureWidth * static_cast<double>(kSummaryColumns - 1 - at) : 0);
    if (text != nullptr)
      lines = std::max(lines,
                       std::ceil(static_cast<double>(text->size()) * (is_title ? 1.4 : 1) / width));
  }
  return std::min(kMostPoints, lines * (is_title ? 21 : 15));
}

class Workbook {
 public:
  Workbook(const std::filesystem::path& path, const std::string& label)
      : label_(label), folder_(path.parent_path().string()) {
    errno = 0;
    lxw_workbook_options options{};
    options.constant_memory = LXW_TRUE;
    options.tmpdir = folder_.data();
    book_ = workbook_new_opt(path.string().c_str(), &options);
    if (book_ == nullptr) throw std::bad_alloc();
    header_ = workbook_add_format(book_);
    format_set_bold(header_);
    format_set_bottom(header_, LXW_BORDER_THIN);
    grouped_ = number_format("#,##0");
    whole_ = number_format("0");
    real_ = number_format("#,##0.00#");
  }
  Workbook(const Workbook&) = delete;
  Workbook& operator=(const Workbook&) = delete;
  ~Workbook() {
    if (book_ != nullptr) lxw_workbook_free(book_);
  }

  void add_sheet(const TableStream& table) {
    lxw_worksheet* sheet = new_sheet(table.schema->name);
    const size_t rows = table.row_count < kMostRows ? table.row_count : kMostRows - 2;
    size_t written = 0;
    table.read([&](const Table& piece) {
      if (written == 0) write_header(sheet, piece, rows);
      const auto columns = static_cast<lxw_col_t>(piece.columns().size());
      for (size_t row = 0; row < piece.row_count() && written < rows; ++row) {
        check_for_cancel_at(++written);
        for (lxw_col_t column = 0; column < columns; ++column)
          if (!piece.columns()[column].is_null(row))
            check(write_cell(sheet, static_cast<lxw_row_t>(written), column,
                             piece.columns()[column], row));
      }
    });
    if (rows == table.row_count) return;
    const std::string notice =
        fmt::format("{} more rows are past Excel's limit. `kinetrace table {}` has them all.",
                    group_digits(static_cast<int64_t>(table.row_count - rows)), table.schema->name);
    check(worksheet_write_string(sheet, kMostRows - 1, 0, notice.c_str(), header_));
  }

  void add_summary(const std::vector<SummaryLine>& lines) {
    lxw_worksheet* sheet = new_sheet("summary");
    worksheet_gridlines(sheet, LXW_HIDE_ALL_GRIDLINES);
    worksheet_fit_to_pages(sheet, 1, 0);
    worksheet_set_column(sheet, 0, 0, kSummaryNameWidth, nullptr);
    worksheet_set_column(sheet, 1, kSummaryColumns - 1, kSummaryFigureWidth, nullptr);
    lxw_row_t row = 0;
    for (const SummaryLine& line : lines) write_summary_line(sheet, row++, line);
  }

  void close() { check(workbook_close(std::exchange(book_, nullptr))); }

 private:
  lxw_format* number_format(const char* pattern) {
    lxw_format* format = workbook_add_format(book_);
    format_set_num_format(format, pattern);
    return format;
  }

  lxw_worksheet* new_sheet(std::string_view name) {
    lxw_worksheet* sheet = workbook_add_worksheet(book_, std::string(name).c_str());
    if (sheet == nullptr) check(LXW_ERROR_CREATING_TMPFILE);
    return sheet;
  }

  void write_header(lxw_worksheet* sheet, const Table& first_rows, size_t row_count) {
    const auto columns = static_cast<lxw_col_t>(first_rows.columns().size());
    for (lxw_col_t column = 0; column < columns; ++column) {
      const std::string name(first_rows.schema().columns[column].name);
      const Cells& cells = first_rows.columns()[column];
      size_t width = std::max<size_t>(name.size() + 2, is_textual(cells.type()) ? 0 : 12);
      for (const std::string_view text : cells.dictionary().strings())
        width = std::max(width, text.size());
      worksheet_set_column(sheet, column, column,
                           static_cast<double>(std::min(width, kWidestColumn) + 2), nullptr);
      check(worksheet_write_string(sheet, 0, column, name.c_str(), header_));
    }
    worksheet_freeze_panes(sheet, 1, 0);
    worksheet_autofilter(sheet, 0, 0, static_cast<lxw_row_t>(row_count), columns - 1);
  }

  lxw_format* summary_format(SummaryLine::Kind kind, const SummaryLine::Cell& cell, bool is_first) {
    using enum SummaryLine::Kind;
    lxw_format*& format = summary_formats_[{kind, cell.index(), is_first}];
    if (format != nullptr) return format;
    format = number_format(std::holds_alternative<int64_t>(cell)                     ? "#,##0"
                           : std::holds_alternative<SummaryLine::Milliseconds>(cell) ? "#,##0.000"
                           : std::holds_alternative<SummaryLine::Fraction>(cell)     ? "0.0%"
                                                                                     : "General");
    format_set_align(format, LXW_ALIGN_VERTICAL_TOP);
    format_set_text_wrap(format);
    if (kind == title || kind == header || kind == lead) format_set_bold(format);
    if (kind == title) format_set_font_size(format, 14);
    if (kind == header) format_set_bg_color(format, 0xDDE5F0);
    if (kind == header && !is_first) format_set_align(format, LXW_ALIGN_RIGHT);
    if (kind == sheet && is_first) {
      format_set_underline(format, LXW_UNDERLINE_SINGLE);
      format_set_font_color(format, LXW_COLOR_BLUE);
    }
    return format;
  }

  void write_summary_line(lxw_worksheet* sheet, lxw_row_t row, const SummaryLine& line) {
    const bool ends_in_sentence = line.cells.size() == 1 || line.kind == SummaryLine::Kind::sheet;
    worksheet_set_row(sheet, row, height_of(line, ends_in_sentence), nullptr);
    for (size_t at = 0; at < line.cells.size(); ++at) {
      const SummaryLine::Cell& cell = line.cells[at];
      const auto column = static_cast<lxw_col_t>(at);
      lxw_format* format = summary_format(line.kind, cell, at == 0);
      const auto* text = std::get_if<std::string>(&cell);
      if (text != nullptr && line.kind == SummaryLine::Kind::sheet && at == 0) {
        check(worksheet_write_url_opt(sheet, row, column,
                                      fmt::format("internal:'{}'!A1", *text).c_str(), format,
                                      text->c_str(), nullptr));
      } else if (text != nullptr && ends_in_sentence) {
        check(worksheet_merge_range(sheet, row, column, row, kSummaryColumns - 1,
                                    cell_text(*text).c_str(), format));
      } else if (text != nullptr) {
        check(worksheet_write_string(sheet, row, column, cell_text(*text).c_str(), format));
      } else if (const std::optional<double> number = number_in(cell)) {
        check(worksheet_write_number(sheet, row, column, *number, format));
      } else {
        check(worksheet_write_blank(sheet, row, column, format));
      }
    }
  }

  lxw_error write_cell(lxw_worksheet* sheet, lxw_row_t line, lxw_col_t column, const Cells& cells,
                       size_t row) {
    const ColumnType type = cells.type();
    if (is_textual(type))
      return worksheet_write_string(sheet, line, column, cell_text(cells.text(row)).c_str(),
                                    nullptr);
    if (type == ColumnType::boolean)
      return worksheet_write_boolean(sheet, line, column, cells.boolean(row) ? 1 : 0, nullptr);
    if (type == ColumnType::real) {
      const bool is_tiny = cells.real(row) != 0 && std::abs(cells.real(row)) < 0.01;
      return worksheet_write_number(sheet, line, column, cells.real(row),
                                    is_tiny ? nullptr : real_);
    }
    const int64_t number = cells.integer(row);
    // An amount may be rounded, but a time or an id must keep its digits.
    if (type == ColumnType::quantity ||
        (number < kFirstRounded && number > (type == ColumnType::id ? -1 : -kFirstRounded)))
      return worksheet_write_number(sheet, line, column, static_cast<double>(number),
                                    type == ColumnType::quantity ? grouped_ : whole_);
    std::string digits;
    append_exact(digits, cells, row);
    return worksheet_write_string(sheet, line, column, digits.c_str(), nullptr);
  }

  // The library does not notice all failed writes to its temporary files, and names no cause.
  void check(lxw_error error) const {
    if (has_write_failed()) throw_write_error(label_, last_error());
    if (error != LXW_NO_ERROR)
      throw Error(label_, fmt::format("cannot be written ({})", lxw_strerror(error)),
                  "Check the free space, or ask for fewer tables");
  }

  std::string label_;
  std::string folder_;
  lxw_workbook* book_ = nullptr;
  lxw_format *header_, *grouped_, *whole_, *real_;
  std::map<std::tuple<SummaryLine::Kind, size_t, bool>, lxw_format*> summary_formats_;
};

constexpr ColumnSpec kDefinitionColumns[] = {{"table", ColumnType::text, ""},
                                             {"column", ColumnType::text, ""},
                                             {"definition", ColumnType::text, ""}};
constexpr TableSchema kDefinitions{"definitions", "", kDefinitionColumns};

}  // namespace

void write_workbook(const std::vector<SummaryLine>& summary, std::span<const TableStream> tables,
                    const std::filesystem::path& path, const std::string& label) {
  Workbook book(path, label);
  if (!summary.empty()) book.add_summary(summary);
  Table definitions(kDefinitions);
  for (const TableStream& table : tables) {
    if (table.row_count == 0) continue;
    book.add_sheet(table);
    const TableSchema& schema = *table.schema;
    if (schema.description.empty()) continue;
    definitions.add_row(schema.name, std::nullopt, without(schema.description, "`"));
    for (const ColumnSpec& column : schema.columns)
      definitions.add_row(schema.name, column.name, without(column.definition, "`"));
  }
  if (definitions.row_count() > 0) book.add_sheet(as_stream(definitions));
  book.close();
}

}  // namespace kinetrace
