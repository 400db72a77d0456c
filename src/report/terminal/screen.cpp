#include "report/terminal/screen.h"

#include <absl/strings/str_split.h>

#include <algorithm>
#include <cmath>

#include "report/terminal/terminal_text.h"

namespace kinetrace {
namespace {

// In the order of Style.
constexpr std::string_view kStyleCodes[] = {"",         "\x1b[1m",  "\x1b[2m",  "\x1b[32m",
                                            "\x1b[34m", "\x1b[36m", "\x1b[33m", "\x1b[31m"};
constexpr std::string_view kResetCode = "\x1b[0m";

}  // namespace

void Screen::add_line(const std::vector<StyledText>& pieces) {
  size_t room = width_;
  for (const StyledText& piece : pieces) {
    const std::string shown = clip(piece.text, room);
    room -= display_width(shown);
    if (has_color_ && piece.style != Style::plain && !shown.empty())
      text_.append(kStyleCodes[static_cast<size_t>(piece.style)]).append(shown).append(kResetCode);
    else
      text_ += shown;
  }
  text_.erase(text_.find_last_not_of(' ') + 1).append(1, '\n');
  ++line_count_;
}

void Screen::add_paragraph(const StyledText& label, std::string_view text) {
  const std::vector<std::string> lines =
      wrap(label.text + std::string(text), width_, /*later_indent=*/2);
  for (const std::string& line : lines) {
    if (&line != lines.data())
      add_line({{"  " + line, text.empty() ? label.style : Style::plain}});
    else if (line.starts_with(label.text))
      add_line({label, {line.substr(label.text.size())}});
    else
      add_line({{line, label.style}});
  }
}

std::vector<std::string> unwrapped_lines(const std::function<void(Screen&)>& add) {
  constexpr size_t kNeverWraps = size_t{1} << 20;
  Screen screen(kNeverWraps, /*has_color=*/false);
  add(screen);
  return absl::StrSplit(screen.text(), '\n', absl::SkipEmpty());
}

std::string bar(double fraction, size_t width) {
  constexpr std::string_view kEighths[] = {"", "▏", "▎", "▍", "▌", "▋", "▊", "▉"};
  auto eighths = static_cast<size_t>(
      std::lround(std::clamp(fraction, 0.0, 1.0) * static_cast<double>(8 * width)));
  if (fraction > 0 && width > 0) eighths = std::max<size_t>(eighths, 1);
  std::string text;
  for (size_t full = 0; full < eighths / 8; ++full) text += "█";
  return pad_right(text.append(kEighths[eighths % 8]), width);
}

}  // namespace kinetrace
