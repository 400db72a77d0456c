#pragma once

#include <optional>
#include <string_view>

namespace kinetrace {

// For an op without a category of its own, by what it does with the CPU's time. On a GPU such an op
// has its kernel's category, or launches nothing. Nothing if its name does not tell.
std::optional<std::string_view> category_of_cpu_op(std::string_view name);

}  // namespace kinetrace
