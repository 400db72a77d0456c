#include "report/terminal/terminal_text.h"

#include <fmt/core.h>
#include <utf8.h>

#include <algorithm>
#include <span>

#include "base/text.h"

namespace kinetrace {
namespace {

using CodeRange = std::pair<uint32_t, uint32_t>;

// Control characters, line separators, and the marks that reorder text.
constexpr CodeRange kUnprintable[] = {
    {0, 0x1f}, {0x7f, 0x9f}, {0x200e, 0x200f}, {0x2028, 0x202e}, {0x2066, 0x2069}};

// East Asian scripts and emoji.
constexpr CodeRange kWide[] = {{0x1100, 0x115f}, {0x2e80, 0xa4cf},   {0xac00, 0xd7a3},
                               {0xf900, 0xfaff}, {0xfe30, 0xfe6f},   {0xff00, 0xff60},
                               {0xffe0, 0xffe6}, {0x1f300, 0x1faff}, {0x20000, 0x3fffd}};

bool is_in(std::span<const CodeRange> ranges, uint32_t code) {
  return std::ranges::any_of(
      ranges, [&](CodeRange range) { return code >= range.first && code <= range.second; });
}

// Moves `at` past one character and returns its width.
size_t take_character(const char*& at) {
  const uint32_t code = utf8::unchecked::next(at);
  return code >= kWide[0].first && is_in(kWide, code) ? 2 : 1;
}

std::string_view longest_prefix(std::string_view text, size_t width) {
  size_t length = 0;
  size_t used = 0;
  for (const char* at = text.data(); length < text.size();) {
    used += take_character(at);
    if (used > width) break;
    length = static_cast<size_t>(at - text.data());
  }
  return text.substr(0, length);
}

std::string spaces_to_fill(std::string_view text, size_t width) {
  std::string spaces(width - std::min(width, display_width(text)), ' ');
  return spaces;
}

// The last space at or before `limit` that does not part a number from its unit of time, or a
// share from what it is of.
size_t place_to_break(std::string_view text, size_t limit) {
  const size_t space = text.rfind(' ', limit);
  if (space == std::string_view::npos || space == 0) return space;
  const std::string_view rest = text.substr(space + 1);
  const std::string_view word = rest.substr(0, rest.find_first_of(" .,;:)"));
  const size_t earlier = text.rfind(' ', space - 1);
  const bool is_unit =
      is_digit(text[space - 1]) && (word == "ns" || word == "µs" || word == "ms" || word == "s");
  const bool belongs_together = is_unit || text[space - 1] == '%';
  return belongs_together && earlier != std::string_view::npos && earlier > 0 ? earlier : space;
}

}  // namespace

std::string printable(std::string_view text) {
  const std::string valid = valid_utf8(text);
  std::string shown;
  for (auto at = valid.begin(); at != valid.end();) {
    const auto start = at;
    const uint32_t code = utf8::unchecked::next(at);
    if (!is_in(kUnprintable, code))
      shown.append(start, at);
    else
      shown += code < 0x100 ? fmt::format("\\x{:02x}", code) : fmt::format("\\u{:04x}", code);
  }
  return shown;
}

size_t display_width(std::string_view text) {
  size_t width = 0;
  for (const char* at = text.data(); at < text.data() + text.size();) width += take_character(at);
  return width;
}

std::string clip(std::string_view text, size_t width) {
  if (longest_prefix(text, width).size() == text.size()) return std::string(text);
  return width == 0 ? "" : std::string(longest_prefix(text, width - 1)) + "…";
}

std::string pad_left(std::string_view text, size_t width) {
  return spaces_to_fill(text, width).append(text);
}

std::string pad_right(std::string_view text, size_t width) {
  return std::string(text) + spaces_to_fill(text, width);
}

std::vector<std::string> wrap(std::string_view text, size_t width, size_t later_indent) {
  std::vector<std::string> lines;
  while (!text.empty()) {
    const size_t indent = lines.empty() ? 0 : later_indent;
    std::string_view line = longest_prefix(text, std::max(width, indent + 2) - indent);
    const size_t space = place_to_break(text, line.size());
    if (line.size() < text.size() && space != std::string_view::npos && space > 0)
      line = text.substr(0, space);
    lines.emplace_back(line);
    text.remove_prefix(line.size());
    if (text.starts_with(' ')) text.remove_prefix(1);
  }
  return lines;
}

void add_wrapped(std::string& out, std::string lead, std::string_view text, size_t width) {
  const size_t indent = display_width(lead);
  for (const std::string& line : wrap(text, width - std::min(width, indent))) {
    out.append(lead).append(line).append(1, '\n');
    lead.assign(indent, ' ');
  }
}

}  // namespace kinetrace
