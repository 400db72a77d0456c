#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"

// The frame of an index: its head, and the directory of its parts. docs/index.md has the layout.
namespace kinetrace {

// A part is what one input file gave: columns, and after them a message that describes them.
struct IndexEntry {
  uint64_t offset = 0;
  uint64_t column_bytes = 0;
  uint64_t message_bytes = 0;
  uint64_t checksum = 0;
};

// Parts, and the columns in them, begin at multiples of this.
constexpr size_t kIndexAlignment = 8;

std::string index_head();
std::string index_directory(std::span<const IndexEntry> entries, uint64_t offset);

Error damaged_index_error(const std::string& file);

// The index of a job is read like a folder, with a path for each part: job.ktindex/0,
// job.ktindex/1.
struct IndexPath {
  std::string file;
  std::optional<size_t> part{};  // Nothing for all.

  // Nothing if `path` names neither an index nor a part of one.
  static std::optional<IndexPath> of(const std::string& path);
};

// The paths of its parts if `file` is a sound index with several, and else the file itself.
std::vector<std::string> paths_of_parts(const std::string& file);

struct MappedPart {
  std::shared_ptr<char> bytes;
  IndexEntry entry;
};

// Checks every byte of what it maps. Throws Error.
std::vector<MappedPart> map_parts(const IndexPath& path);

}  // namespace kinetrace
