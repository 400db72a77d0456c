#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "export/tracelens/projection.h"
#include "query/table_selection.h"
#include "session/request.h"

namespace kinetrace {

struct Arguments {
  enum class Command : uint8_t {
    print,
    report,
    table,
    sql,
    tables,
    diff,
    merge,
    index,
    link,
    replay,
    tracelens,
    view
  };

  Command command = Command::print;
  std::string text;  // What `print` prints: the help or the version.
  std::vector<std::string> traces;
  std::vector<std::string> outputs;
  std::string execution_trace;
  std::string table;
  std::vector<std::string> table_names;  // Of --tables.
  TableSelection selection;
  std::string sql;
  std::string base;
  std::optional<double> fail_above;
  std::string format = "text";
  size_t threads = 0;
  int port = 0;
  bool no_browser = false;
  bool all_tables = false;
  bool marks_path = false;
  bool strict = false;
  bool quiet = false;
  Request request;

  tracelens::Flags tracelens;
  std::string csv_folder;
  std::string workbook;

  int64_t replay_op = 0;
  std::optional<int64_t> replay_rank;
};

// `words` does not include the program's name. Throws UsageError.
Arguments parse_arguments(std::span<const std::string> words);

}  // namespace kinetrace
