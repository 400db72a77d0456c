#include "report/html/page.h"

#include <fmt/core.h>

#include <filesystem>
#include <map>
#include <numeric>
#include <set>

#include "analysis/findings/job_findings.h"
#include "base/json.h"
#include "base/text.h"
#include "base/version.h"
#include "platform/slashes.h"
#include "report/html/heat_map.h"
#include "report/html/page_figures.h"
#include "report/tables/cell_text.h"
#include "semantics/kernel_name.h"

namespace kinetrace {

// CMake makes these from the files in page/.
extern const std::string_view kPageBeforeData, kPageAfterData;

namespace {

constexpr size_t kMostDataBytes = 4'750'000;

// Of a table that is too long, the rows with the most in the first of these that it has.
constexpr std::string_view kWeights[] = {"wait_caused_ns", "wait_ns",  "device_time_ns",
                                         "self_ns",        "total_ns", "time_ns"};
constexpr std::string_view kTablesInOrder[] = {"steps",     "findings",    "diff",
                                               "diff_host", "diff_causes", "layers"};
constexpr std::string_view kTablesOfAllRanks[] = {"ranks",         "findings", "health",
                                                  "critical_path", "pipeline", "hang"};

constexpr std::string_view kColumnsWithKernelNames[] = {"name", "kernel", "culprit", "owner_name"};

// The page's totals and charts come from these, so they do not shrink with the others.
constexpr std::string_view kTablesOfTotals[] = {"devices", "gpu_timeline", "device_peaks",
                                                "diff_summary", "ops_summary_by_category"};
constexpr size_t kMostRowsOfTotals = 512;
constexpr size_t kFewestRowsBesidePictures = 20;

bool is_among(std::string_view name, std::span<const std::string_view> names) {
  return std::ranges::count(names, name) > 0;
}

const Cells* column_of(const Table& table, std::string_view name) {
  return std::ranges::count(table.schema().columns, name, &ColumnSpec::name) > 0 ? &table[name]
                                                                                 : nullptr;
}

bool is_too_large_for_javascript(const Cells& cells, size_t row) {
  constexpr int64_t kMostExact = int64_t{1} << 53;
  return (cells.type() == ColumnType::integer || cells.type() == ColumnType::quantity) &&
         (cells.integer(row) > kMostExact || cells.integer(row) < -kMostExact);
}

// Each window of a rank counts from its own start, so only the first can be drawn.
bool begins_later_window(const Table& table, const std::vector<size_t>& rows, size_t row) {
  if (rows.empty()) return false;
  if (table.schema().name == "activity")
    return table["lane"].text(rows.back()) == "critical path" &&
           table["lane"].text(row) != "critical path";
  if (table.schema().name != "memory_over_time") return false;
  const Cells& devices = table["device"];
  return devices.text(row) == devices.text(rows.back())
             ? table["offset_ns"].integer(row) < table["offset_ns"].integer(rows.back())
             : devices.text(row) == devices.text(rows.front());
}

struct PageLimits {
  size_t rows = 2000;  // Of a table, and of each rank in it.
  size_t text_bytes = 2000;
  size_t ranks = kMostRanksOnPage;
};

class PageData {
 public:
  PageData(const Report& report, PageLimits limits)
      : limits_(limits), ranks_(ranks_on_page(report)) {
    ranks_.resize(std::min(ranks_.size(), limits.ranks));
    out_ = fmt::format(R"({{"version":"{}","traces":{},"noCollectives":{},"ranks":[)", version(),
                       report.inputs.size(), report.no_collectives);
    for (const int64_t rank : ranks_) fmt::format_to(std::back_inserter(out_), "{},", rank);
    close(']');
    add_names(report);
    out_ += R"(,"figures":)" + page_figures_json(report, ranks_);
    out_ += R"(,"windows":{)";
    for (const int64_t rank : ranks_)
      out_ += fmt::format(R"("{}":{},)", rank,
                          std::ranges::count(report.inputs, rank, &TraceInput::rank));
    close('}');
    out_ += R"(,"excerpts":[)";
    for (const std::string& excerpt : report.timeline_excerpts) out_ += '"' + excerpt + "\",";
    close(']');
    out_ += R"(,"heat":)" + heat_map_json(report) + R"(,"tables":{)";
    for (const Table& table : report.tables)
      if (!table.schema().has_row_per_event && table.schema().name != "ranks_by_step")
        add_table(table,
                  is_among(table.schema().name, kTablesOfTotals) ? kMostRowsOfTotals : limits.rows);
    // A picture is whole or absent.
    const size_t drawn_rows = limits.rows > kFewestRowsBesidePictures ? SIZE_MAX : 0;
    for (const Table& table : report.page_tables)
      add_table(table, table.schema().has_row_per_event ? drawn_rows : limits.rows);
    close('}');
    out_ += '}';
  }

  // Inside a script element, only "<" can end the text or change how it is read.
  std::string safe_text() const {
    std::string safe;
    for (const char byte : out_) byte == '<' ? safe += "\\u003c" : safe += byte;
    return safe;
  }

 private:
  void close(char bracket) {
    if (out_.back() == ',') out_.pop_back();
    out_ += bracket;
  }

  void add_text(std::string_view text) {
    append_json_string(out_, shortened(text, limits_.text_bytes));
  }

  // A page is passed around, so it does not tell where the files lay, or on which machines.
  std::string without_folders(std::string_view message) const {
    std::string text(message);
    for (const std::string& folder : folders_) text = without(text, folder);
    return text;
  }

  void add_names(const Report& report) {
    for (const TraceInput& input : report.inputs)
      if (const size_t slash = with_slashes(input.file).rfind('/');
          slash != std::string::npos && slash > 0)
        folders_.insert(input.file.substr(0, slash + 1));
    out_ += R"(,"names":[)";
    for (const TraceInput* input : {&report.inputs.front(), &report.inputs.back()}) {
      const std::filesystem::path file(input->file);
      out_ += '[';
      add_text(file.parent_path().filename().string());
      out_ += ',';
      add_text(file.filename().string());
      out_ += "],";
    }
    close(']');
  }

  static int64_t weight_of(const Table& table, const Cells* weights, size_t row) {
    if (table.schema().name == "health") return table["severity"].text(row) == "warning" ? 1 : 0;
    return weights != nullptr ? weights->integer(row) : 0;
  }

  // Also writes how many there are in all, by rank.
  std::vector<size_t> choose_rows(const Table& table, size_t most) {
    const std::string_view name = table.schema().name;
    const Cells* ranks = is_among(name, kTablesOfAllRanks) ? nullptr : column_of(table, "rank");
    const Cells* weights = nullptr;
    for (const std::string_view column : kWeights)
      if (weights == nullptr && !is_among(name, kTablesInOrder)) weights = column_of(table, column);
    std::map<int64_t, std::vector<size_t>> by_rank;
    std::set<int64_t> drawn;
    std::vector<size_t> of_whole_job;
    for (size_t row = 0; row < table.row_count(); ++row) {
      if (ranks != nullptr && ranks->is_null(row)) {
        of_whole_job.push_back(row);
        continue;
      }
      const int64_t rank = ranks != nullptr ? ranks->integer(row) : 0;
      if ((ranks != nullptr && std::ranges::count(ranks_, rank) == 0) || drawn.contains(rank))
        continue;
      if (begins_later_window(table, by_rank[rank], row))
        drawn.insert(rank);
      else
        by_rank[rank].push_back(row);
    }
    std::vector<size_t> chosen = std::move(of_whole_job);
    out_ += fmt::format(R"("totals":{{"all":{},)", table.row_count());
    for (auto& [rank, rows] : by_rank) {
      if (ranks != nullptr) out_ += fmt::format(R"("{}":{},)", rank, rows.size());
      if (rows.size() > most) {
        std::ranges::stable_sort(rows, std::greater<>(),
                                 [&](size_t row) { return weight_of(table, weights, row); });
        rows.resize(most);
        std::ranges::sort(rows);
      }
      chosen.insert(chosen.end(), rows.begin(), rows.end());
    }
    close('}');
    return chosen;
  }

  void add_table(const Table& table, size_t most_rows) {
    const TableSchema& schema = table.schema();
    out_ += fmt::format(R"("{}":{{"description":)", schema.name);
    append_json_string(out_, schema.description_and_requirement());
    out_ += ',';
    const std::vector<size_t> rows = choose_rows(table, most_rows);
    out_ += R"(,"columns":[)";
    for (size_t index = 0; index < schema.columns.size(); ++index) {
      const ColumnSpec& column = schema.columns[index];
      if (column.is_private) continue;
      out_ += fmt::format(R"({{"name":"{}","isAmount":{},"isProse":{},"definition":)", column.name,
                          column.type == ColumnType::quantity || column.type == ColumnType::real,
                          column.type == ColumnType::prose);
      append_json_string(out_, column.definition);
      add_cells(table.columns()[index], rows, column.name);
      out_ += "},";
    }
    close(']');
    out_ += "},";
  }

  // Text is given as positions in a list of words.
  void add_cells(const Cells& cells, const std::vector<size_t>& rows, std::string_view column) {
    StringPool words;
    out_ += R"(,"values":[)";
    for (const size_t row : rows) {
      if (cells.is_null(row))
        out_ += "null";
      else if (is_textual(cells.type()))
        out_ += std::to_string(index_of(words.intern(cells.text(row))));
      else if (is_too_large_for_javascript(cells, row))
        out_ += fmt::format(R"("{}")", cells.integer(row));
      else
        append_exact(out_, cells, row);
      out_ += ',';
    }
    close(']');
    if (!is_textual(cells.type())) return;
    const std::vector<std::string_view> texts(words.strings().begin(), words.strings().end());
    bool is_shortened = false;
    out_ += R"(,"words":[)";
    for (const std::string_view word : texts) {
      const std::string text = column == "message" ? without_folders(word) : std::string(word);
      is_shortened |= text.size() > limits_.text_bytes;
      add_text(text);
      out_ += ',';
    }
    close(']');
    if (is_shortened) out_ += R"(,"isShortened":true)";
    if (is_among(column, kColumnsWithKernelNames)) add_short_names(texts);
  }

  // By position in the list of words, and only those that differ from the full name.
  void add_short_names(std::span<const std::string_view> names) {
    const std::vector<std::string> shown = short_names(names);
    out_ += R"(,"shortNames":{)";
    for (size_t at = 0; at < names.size(); ++at) {
      if (shown[at] == names[at]) continue;
      out_ += fmt::format(R"("{}":)", at);
      add_text(shown[at]);
      out_ += ',';
    }
    close('}');
  }

  PageLimits limits_;
  std::vector<int64_t> ranks_;
  std::set<std::string, std::greater<>> folders_;  // Each before those that hold it.
  std::string out_;
};

}  // namespace

std::vector<int64_t> ranks_on_page(const Report& report) {
  std::vector<int64_t> chosen;
  if (!report.job) return chosen;
  const Job& job = *report.job;
  const auto choose = [&](int64_t rank) {
    if (chosen.size() < kMostRanksOnPage && std::ranges::count(chosen, rank) == 0)
      chosen.push_back(rank);
  };
  std::vector<size_t> worst_first(job.ranks.size());
  std::iota(worst_first.begin(), worst_first.end(), 0);
  std::ranges::stable_sort(worst_first, std::greater<>(), [&](size_t index) {
    return std::pair(job.waits[index].is_straggler, job.waits[index].caused);
  });

  choose(job.ranks[worst_first.front()].rank);
  const auto& findings = job.shared<JobFindings>().findings;
  if (!findings.empty()) choose(findings[0].evidence_rank.value_or(chosen[0]));
  // A punctual one, to compare with.
  choose(job.ranks[worst_first.back()].rank);
  for (const size_t index : worst_first) choose(job.ranks[index].rank);
  return chosen;
}

void write_page(const Report& report, TextSink& sink) {
  PageLimits limits;
  std::string data = PageData(report, limits).safe_text();
  while (data.size() > kMostDataBytes && limits.rows > 1) {
    limits = {limits.rows / 2, std::max<size_t>(limits.text_bytes / 2, 24),
              limits.rows > 100 ? limits.ranks : (limits.ranks + 1) / 2};
    data = PageData(report, limits).safe_text();
  }
  sink.text().append(kPageBeforeData).append(data).append(kPageAfterData);
}

}  // namespace kinetrace
