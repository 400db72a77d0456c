#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

// Names from a trace that are shown together. No two of the results are the same.
namespace kinetrace {

// Each is printable, with kernels' names shortened.
std::vector<std::string> readable_names(std::span<const std::string_view> names);

// Each printable name in at most `width` columns. Generated kernels share long prefixes, so a name
// that must be cut keeps the place where it differs from the others; failing that, it is numbered.
std::vector<std::string> clip_apart(std::span<const std::string> names, size_t width);

}  // namespace kinetrace
