#pragma once

#include <functional>

#include "trace/table.h"

namespace kinetrace {

// A table whose rows come a few at a time, so that a writer needs no more of them in memory.
struct TableStream {
  using TakeRows = std::function<void(const Table&)>;

  const TableSchema* schema;
  size_t row_count;
  // Hands over at least one table of that schema. It can be called again.
  std::function<void(const TakeRows&)> read;
};

// `table` must outlive it.
inline TableStream as_stream(const Table& table) {
  return {&table.schema(), table.row_count(),
          [&table](const TableStream::TakeRows& take) { take(table); }};
}

}  // namespace kinetrace
