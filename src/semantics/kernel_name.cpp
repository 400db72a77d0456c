#include "semantics/kernel_name.h"

#include <algorithm>
#include <cctype>
#include <map>

#include "base/text.h"
#include "semantics/mangled_name.h"
#include "semantics/rules.h"

namespace kinetrace {
namespace {

// "Memcpy HtoD (Pageable -> Device)" has brackets too, but they are the point of its name.
bool is_signature(std::string_view name) {
  const size_t bracket = name.find_first_of("<(");
  return name.starts_with("void ") || contains(name, "(anonymous namespace)") ||
         (bracket != std::string_view::npos && bracket > 0 && name[bracket - 1] != ' ');
}

bool is_in_identifier(char c) {
  return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_';
}

constexpr Rule<bool> kFunctorRules[] = {
    {"UnaryFunctor|BinaryFunctor|gpu_kernel", false, "AUnaryFunctor"},
    {"Functor|_functor|_kernel|Kernel|Ops", true, "MulFunctor"},
};
const FirstMatch<bool> kFunctors("functor", kFunctorRules);

// The first identifier among the template arguments that says what the kernel computes.
std::string_view functor_of(std::string_view kernel_name) {
  for (size_t at = kernel_name.find('<'); at < kernel_name.size(); ++at) {
    const size_t start = at;
    while (at < kernel_name.size() && is_in_identifier(kernel_name[at])) ++at;
    const std::string_view word = kernel_name.substr(start, at - start);
    if (kFunctors.find(word).value_or(false)) return word;
  }
  return {};
}

std::string without_brackets(std::string_view signature) {
  std::string name;
  int depth = 0;
  for (const char c : without(signature, "(anonymous namespace)::")) {
    if (c == '<' || c == '(') ++depth;
    if (depth == 0) name += c;
    if ((c == '>' || c == ')') && depth > 0) --depth;
  }
  name.erase(name.find_last_not_of(' ') + 1);
  return without(without(name, "void "), "std::enable_if::type ");
}

std::string_view without_namespaces(std::string_view name) {
  const size_t last = name.substr(0, name.find('<')).rfind("::");
  return last == std::string_view::npos ? name : name.substr(last + 2);
}

// The first template argument that is no number.
std::string_view first_type_argument(std::string_view name) {
  const size_t opening = name.find('<');
  if (opening == std::string_view::npos) return {};
  size_t start = opening + 1;
  int depth = 0;
  for (size_t at = start; at < name.size(); ++at) {
    if (name[at] == '<') ++depth;
    if (depth == 0 && (name[at] == ',' || name[at] == '>')) {
      if (!is_digit(name[start])) return name.substr(start, at - start);
      if (name[at] == '>') return {};
      start = name.find_first_not_of(' ', at + 1);
      if (start == std::string_view::npos) return {};
    }
    if (name[at] == '>') --depth;
  }
  return name.substr(start);  // The name is cut off.
}

// Functions and classes that only run their template argument.
constexpr Rule<bool> kWrapperRules[] = {
    {"^cutlass\\w*::(Kernel\\d*|device_kernel)$", true, "cutlass::device_kernel"},
    {"^ck_tile::(kentry|kernel_entry)\\w*$", true, "ck_tile::kentry"},
    {"(^|::)enable_(sm|3x)\\w+$", true, "flash::enable_sm90_or_later"},
    {"::(RoundedRangeKernel\\w*|__pf_kernel_wrapper)$", true, "sycl::detail::RoundedRangeKernel"},
};
const FirstMatch<bool> kWrappers("kernel wrapper", kWrapperRules);

// Empty if `function` is no wrapper.
std::string wrapped_class(std::string_view readable_name, std::string function) {
  constexpr int kMostWrappers = 3;
  std::string_view inner;
  for (int level = 0; level < kMostWrappers && kWrappers.find(function); ++level) {
    const std::string_view argument = first_type_argument(level == 0 ? readable_name : inner);
    if (argument.empty()) break;
    inner = argument;
    function = without_brackets(inner);
  }
  return without_brackets(without_namespaces(inner));
}

std::vector<std::string> words_of(std::string_view name) {
  std::vector<std::string> words{""};
  for (const char c : readable_kernel_name(name)) {
    if (is_in_identifier(c))
      words.back() += c;
    else if (!words.back().empty())
      words.emplace_back();
  }
  return words;
}

// Unlike an annotation such as "Trainer::step(batch)".
bool has_cpp_parameters(std::string_view name) {
  if (!name.ends_with(')') || !contains(name, "::")) return false;
  const std::string_view brackets = name.substr(std::min(name.find_first_of("<("), name.size()));
  return brackets.find_first_of("<*&:") != std::string_view::npos ||
         contains(brackets, "(anonymous");
}

// Sorts `alike` into groups by their first differing word, and goes on within each group.
void add_differences(const std::vector<size_t>& alike,
                     const std::vector<std::vector<std::string>>& words, size_t position,
                     std::vector<std::string>& differences) {
  std::map<std::string_view, std::vector<size_t>> groups;
  for (bool has_more = alike.size() > 1; has_more && groups.size() < 2; ++position) {
    groups.clear();
    has_more = false;
    for (const size_t name : alike) {
      const bool has_word = position < words[name].size();
      groups[has_word ? std::string_view(words[name][position]) : ""].push_back(name);
      has_more |= has_word;
    }
  }
  if (groups.size() < 2) return;
  for (const auto& [word, group] : groups) {
    for (const size_t name : group)
      if (!word.empty())
        differences[name].append(differences[name].empty() ? "" : " ").append(word);
    add_differences(group, words, position, differences);
  }
}

}  // namespace

std::string function_name(std::string_view kernel_name) {
  std::string readable = readable_kernel_name(kernel_name);
  std::string name = is_signature(readable) ? without_brackets(readable) : "";
  return name.empty() ? std::move(readable) : std::move(name);
}

KernelNameParts parts_of_kernel_name(std::string_view kernel_name) {
  const std::string readable = readable_kernel_name(kernel_name);
  std::string function = function_name(readable);
  std::string own_name = wrapped_class(readable, function);
  if (own_name.empty()) own_name = without_namespaces(function);
  const bool is_generic = contains(function, "at::native::") && !contains(function, ", ");
  return {std::move(own_name), std::move(function),
          is_generic ? std::string(functor_of(readable)) : ""};
}

std::string snake_case(std::string_view function) {
  const auto is_lower = [&](size_t at) {
    return at < function.size() && std::islower(static_cast<unsigned char>(function[at])) != 0;
  };
  std::string words;
  for (size_t at = 0; at < function.size(); ++at) {
    const bool is_upper = std::isupper(static_cast<unsigned char>(function[at])) != 0;
    if (is_upper && at > 0 && function[at - 1] != '_' && (is_lower(at - 1) || is_lower(at + 1)))
      words += '_';
    words += function[at];
  }
  return to_lower(words);
}

std::string without_addresses(std::string_view name) {
  constexpr size_t kLeastDigits = 6;
  std::string plain;
  for (size_t at = 0; at < name.size(); ++at) {
    // "128x0x256" is a tile's size.
    const bool may_begin = name.substr(at).starts_with("0x") &&
                           (at == 0 || std::isalnum(static_cast<unsigned char>(name[at - 1])) == 0);
    const size_t end =
        may_begin ? std::min(name.find_first_not_of("0123456789abcdefABCDEF", at + 2), name.size())
                  : at;
    if (end < at + 2 + kLeastDigits) {
      plain += name[at];
      continue;
    }
    plain += "0x…";
    at = end - 1;
  }
  return plain;
}

std::string short_kernel_name(std::string_view kernel_name) {
  const KernelNameParts parts = parts_of_kernel_name(kernel_name);
  if (kWrappers.find(parts.function)) return parts.own_name;
  std::string name = without(parts.function, "at::native::");
  return parts.functor.empty() ? name : name.append("<").append(parts.functor).append(">");
}

std::vector<std::string> short_names(std::span<const std::string_view> names) {
  std::vector<std::string> shown;
  std::vector<std::vector<std::string>> words;
  std::map<std::string, std::vector<size_t>> alike;
  for (const std::string_view name : names) {
    const std::string readable = readable_kernel_name(name);
    const bool is_kernel = readable.starts_with("void ") ||
                           readable.starts_with("std::enable_if") || has_cpp_parameters(readable);
    shown.push_back(is_kernel ? short_kernel_name(name) : std::string(name));
    words.push_back(words_of(name));
    alike[shown.back()].push_back(shown.size() - 1);
  }
  std::vector<std::string> differences(names.size());
  for (const auto& [name, group] : alike) add_differences(group, words, 0, differences);
  for (size_t at = 0; at < shown.size(); ++at)
    if (!differences[at].empty()) shown[at] += " [" + differences[at] + "]";
  return shown;
}

}  // namespace kinetrace
