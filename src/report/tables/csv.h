#pragma once

#include "output/text_sink.h"
#include "trace/table_stream.h"

namespace kinetrace {

// A header and a line per row. Null is an empty field, and the empty string is "".
// For a terminal, control characters are shown as escapes.
void write_csv(const Table& table, TextSink& sink, bool is_for_terminal = false);
void write_csv(const TableStream& table, TextSink& sink);

}  // namespace kinetrace
