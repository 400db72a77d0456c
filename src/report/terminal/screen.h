#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

namespace kinetrace {

enum class Style : uint8_t { plain, bold, dim, green, blue, cyan, yellow, red };

struct StyledText {
  std::string text;  // Printable.
  Style style = Style::plain;
};

// Lines for a terminal. None can be wider than it, and without colour none has an escape code.
class Screen {
 public:
  Screen(size_t width, bool has_color) : width_(width), has_color_(has_color) {}

  size_t width() const { return width_; }
  size_t line_count() const { return line_count_; }
  const std::string& text() const { return text_; }

  void add_line(const std::vector<StyledText>& pieces = {});
  // Wraps `text`; later lines are indented by two columns.
  void add_paragraph(const StyledText& label, std::string_view text);

 private:
  size_t width_;
  bool has_color_;
  size_t line_count_ = 0;
  std::string text_;
};

// The lines that `add` writes, without colour or wrapping, for another format to lay out.
std::vector<std::string> unwrapped_lines(const std::function<void(Screen&)>& add);

// `fraction` of `width` columns, to an eighth of a column. Anything above nothing shows.
std::string bar(double fraction, size_t width);

}  // namespace kinetrace
