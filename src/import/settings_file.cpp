#include "import/settings_file.h"

#include <fmt/core.h>
#include <simdjson.h>

#include <algorithm>

#include "base/error.h"
#include "base/real_number.h"
#include "base/text.h"
#include "platform/system.h"

namespace kinetrace {
namespace {

constexpr size_t kMostBytes = size_t{1} << 20;
constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";

}  // namespace

SettingsFile::SettingsFile(const std::string& path, std::string_view example)
    : path_(path), example_(example) {
  std::string content(kMostBytes + 1, '\0');
  InputFile file(path);
  size_t size = 0;
  while (const size_t count = file.read(std::span(content).subspan(size))) size += count;
  if (size > kMostBytes) refuse("it is over 1 MiB");
  content.resize(size);
  if (content.starts_with(kByteOrderMark)) content.erase(0, kByteOrderMark.size());
  simdjson::dom::parser parser;
  simdjson::dom::element root;
  if (const auto error = parser.parse(content).get(root))
    refuse(fmt::format("it is not JSON in UTF-8 ({})", simdjson::error_message(error)));
  json_ = simdjson::minify(root);
}

JsonObject SettingsFile::object(std::string_view json, const std::vector<std::string>& keys) const {
  if (!json.starts_with('{')) refuse(fmt::format("expected an object, but found {:.40}", json));
  JsonObject members(json);
  for (const auto& [key, value] : members.members())
    if (std::ranges::count(keys, key) == 0)
      throw Error(path_, fmt::format("the key \"{}\" is unknown", key),
                  (suggestion(key, keys) + " Write it like " + example_).substr(1));
  return members;
}

std::vector<std::string_view> SettingsFile::list(std::string_view json,
                                                 std::string_view key) const {
  if (!json.empty() && !json.starts_with('[')) refuse(fmt::format("\"{}\" is not a list", key));
  return json_elements(json);
}

std::string SettingsFile::text(std::string_view json, std::string_view key) const {
  if (!json.starts_with('"') || json.size() == 2)
    refuse(fmt::format("\"{}\" needs text that is not empty", key));
  return json_text(json);
}

double SettingsFile::positive_number(std::string_view json, std::string_view key) const {
  const double number = parse_real(json).value_or(0);
  if (!(number >= 1e-6 && number <= 1e12))
    refuse(fmt::format("\"{}\" needs a number above 0", key));
  return number;
}

void SettingsFile::refuse(const std::string& cause) const {
  throw Error(path_, cause, "Write it like " + example_);
}

}  // namespace kinetrace
