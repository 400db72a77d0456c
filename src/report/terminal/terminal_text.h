#pragma once

#include <string>
#include <string_view>
#include <vector>

// Laying out text from a trace in a terminal. All but printable() take printable text.
namespace kinetrace {

// `text` with an escape such as \x1b for each character that a terminal would act on.
std::string printable(std::string_view text);

// How many columns `text` takes.
size_t display_width(std::string_view text);

// At most `width` columns of `text`, ending in an ellipsis if it had more.
std::string clip(std::string_view text, size_t width);

std::string pad_left(std::string_view text, size_t width);
std::string pad_right(std::string_view text, size_t width);

// Lines of at most `width` columns, broken at spaces where there are any. All but the first
// leave room for `later_indent`.
std::vector<std::string> wrap(std::string_view text, size_t width, size_t later_indent = 0);

// Appends the lines of `text`, the first after `lead` and the others indented as far. `width`
// includes the lead.
void add_wrapped(std::string& out, std::string lead, std::string_view text, size_t width);

}  // namespace kinetrace
