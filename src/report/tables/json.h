#pragma once

#include "output/text_sink.h"
#include "session/report.h"
#include "trace/table.h"
#include "trace/table_stream.h"

namespace kinetrace {

// An array with an object per row, each on a line.
void write_json(const Table& table, TextSink& sink);

// An object: the version, the inputs, the options, and each table by name.
void write_json(const Report& report, std::span<const TableStream> tables, TextSink& sink);

}  // namespace kinetrace
