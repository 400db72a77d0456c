#pragma once

#include <string>

#include "analysis/diff/diff.h"
#include "report/terminal/screen.h"

namespace kinetrace {

// One screen: the totals of a comparison, and its largest changes.
std::string diff_text(const Comparison& comparison, size_t width, bool has_color,
                      size_t height = 0);

// Its first lines: the totals, and the findings that have come or gone.
void add_diff_headlines(const Comparison& comparison, Screen& screen);

}  // namespace kinetrace
