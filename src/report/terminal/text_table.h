#pragma once

#include <optional>

#include "output/text_sink.h"
#include "trace/table.h"

namespace kinetrace {

// Aligned columns for people to read. Given a width, no line is wider: long text is cut and columns
// are left out from the right, as a note below says. Without one, all is shown. Returns whether it
// has shortened a kernel's name without saying so.
bool write_text(const Table& table, std::optional<size_t> width, TextSink& sink);

}  // namespace kinetrace
