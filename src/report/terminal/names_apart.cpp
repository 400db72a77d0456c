#include "report/terminal/names_apart.h"

#include <absl/container/flat_hash_map.h>
#include <fmt/core.h>

#include <algorithm>
#include <numeric>

#include "report/terminal/terminal_text.h"
#include "semantics/kernel_name.h"

namespace kinetrace {
namespace {

// For each name, how many of its first bytes another name has too.
std::vector<size_t> shared_prefixes(std::span<const std::string> names) {
  std::vector<size_t> order(names.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](size_t at) { return std::string_view(names[at]); });
  std::vector<size_t> shared(names.size());
  for (size_t at = 1; at < order.size(); ++at) {
    const std::string& name = names[order[at]];
    const auto length =
        static_cast<size_t>(std::ranges::mismatch(name, names[order[at - 1]]).in1 - name.begin());
    for (const size_t one : {order[at - 1], order[at]}) shared[one] = std::max(shared[one], length);
  }
  return shared;
}

std::string clip_keeping(std::string_view name, size_t difference, size_t width) {
  constexpr size_t kEnoughToTell = 6;
  if (display_width(name) <= width || difference + kEnoughToTell < width || difference == 0)
    return clip(name, width);
  const std::string head = clip(name, width / 2);
  const size_t room = width - display_width(head);
  const size_t word = name.find_last_of("_ :<,[", difference) + 1;
  size_t tail = std::max(word, difference - std::min(difference, room / 2));
  if (difference + kEnoughToTell / 2 < word + room) tail = word;
  while (tail > 0 && tail < name.size() && (static_cast<unsigned char>(name[tail]) & 0xc0) == 0x80)
    --tail;
  if (tail <= head.size()) return clip(name, width);
  const std::string end = clip(name.substr(tail), room);
  return clip(name, width - display_width(end)) + end;
}

void number_repeats(std::vector<std::string>& names, size_t width) {
  absl::flat_hash_map<std::string, int64_t> uses;
  for (const std::string& name : names) uses[name] = 0;
  for (std::string& shown : names) {
    if (++uses[shown] == 1) continue;
    const std::string repeated = shown;
    for (int64_t number = uses[repeated]; uses.contains(shown); ++number) {
      const std::string mark = fmt::format(" #{}", number);
      shown = clip(repeated, width - std::min(width, mark.size())) + mark;
      uses[repeated] = number;
    }
    uses[shown] = 1;
  }
}

}  // namespace

std::vector<std::string> readable_names(std::span<const std::string_view> names) {
  std::vector<std::string> shown = short_names(names);
  for (std::string& name : shown) name = printable(name);
  number_repeats(shown, SIZE_MAX);
  return shown;
}

std::vector<std::string> clip_apart(std::span<const std::string> names, size_t width) {
  const std::vector<size_t> shared = shared_prefixes(names);
  std::vector<std::string> clipped;
  clipped.reserve(names.size());
  for (size_t at = 0; at < names.size(); ++at)
    clipped.push_back(clip_keeping(names[at], shared[at], width));
  number_repeats(clipped, width);
  return clipped;
}

}  // namespace kinetrace
