#include "session/index/index_file.h"

#include <fmt/core.h>
#include <zlib.h>

#include <charconv>
#include <cstring>
#include <filesystem>

#include "base/threads.h"
#include "import/file_kind.h"
#include "platform/system.h"
#include "record/recording_chunk.h"

namespace kinetrace {
namespace {

constexpr uint64_t kIndexFormat = 1;

struct Tail {
  uint64_t directory_offset = 0;
  uint32_t part_count = 0;
  uint32_t checksum = 0;  // Of the directory and the two members above.
};

template <class Plain>
std::string_view bytes_of(std::span<const Plain> values) {
  return {reinterpret_cast<const char*>(values.data()), values.size_bytes()};
}

template <class Plain>
void read_exactly(const InputFile& file, uint64_t offset, std::span<Plain> values) {
  if (file.read_at(offset, {reinterpret_cast<char*>(values.data()), values.size_bytes()}) <
      values.size_bytes())
    throw damaged_index_error(file.label());
}

std::vector<IndexEntry> read_directory(const InputFile& file) {
  uint64_t format = 0;
  read_exactly(file, kIndexMagic.size(), std::span(&format, 1));
  if (format > kIndexFormat)
    throw Error(file.label(),
                fmt::format("it is an index in format {}, and this kinetrace reads up to format {}",
                            format, kIndexFormat),
                "Upgrade kinetrace, or make the index again with `kinetrace index`");
  const uint64_t tail_offset = file.size().value_or(0) - sizeof(Tail);
  Tail tail;
  read_exactly(file, tail_offset, std::span(&tail, 1));
  if (format == 0 || tail.part_count == 0 || tail.directory_offset > tail_offset ||
      tail_offset - tail.directory_offset != uint64_t{tail.part_count} * sizeof(IndexEntry))
    throw damaged_index_error(file.label());
  std::vector<IndexEntry> entries(tail.part_count);
  read_exactly(file, tail.directory_offset, std::span(entries));
  if (!index_directory(entries, tail.directory_offset).ends_with(bytes_of<Tail>({&tail, 1})))
    throw damaged_index_error(file.label());
  for (const IndexEntry& entry : entries) {
    const uint64_t end = tail.directory_offset;
    if (std::max({entry.offset, entry.column_bytes, entry.message_bytes}) > end ||
        entry.offset + entry.column_bytes + entry.message_bytes > end)
      throw damaged_index_error(file.label());
  }
  return entries;
}

// Reading leaves the mapped pages untouched, so a question that needs no events takes no memory.
uint32_t checksum_in_parallel(const InputFile& file, ByteRange range) {
  constexpr size_t kTaskBytes = size_t{4} << 20;
  constexpr size_t kPieceBytes = size_t{128} << 10;
  const auto size_of_task = [&](size_t task) {
    return std::min<uint64_t>(kTaskBytes, range.size - task * kTaskBytes);
  };
  std::vector<uint32_t> checksums((range.size + kTaskBytes - 1) / kTaskBytes);
  for_each_in_parallel(checksums.size(), [&](size_t task) {
    std::string piece;
    for (uint64_t done = 0; done < size_of_task(task); done += piece.size()) {
      piece.resize(std::min<uint64_t>(kPieceBytes, size_of_task(task) - done));
      read_exactly(file, range.offset + task * kTaskBytes + done, std::span<char>(piece));
      checksums[task] = recording::checksum_of(piece, checksums[task]);
    }
  });
  uLong whole = 0;
  for (size_t task = 0; task < checksums.size(); ++task)
    whole = crc32_combine(whole, checksums[task], static_cast<z_off_t>(size_of_task(task)));
  return static_cast<uint32_t>(whole);
}

bool is_index_file(const std::filesystem::path& file) {
  std::error_code ignored;  // A pipe would lose what is read of it here.
  return std::filesystem::is_regular_file(file, ignored) &&
         begins_like_an_index(head_of(file, kIndexMagic.size()));
}

}  // namespace

std::string index_head() {
  return std::string(kIndexMagic).append(bytes_of<uint64_t>({&kIndexFormat, 1}));
}

std::string index_directory(std::span<const IndexEntry> entries, uint64_t offset) {
  Tail tail{offset, static_cast<uint32_t>(entries.size())};
  const std::string_view tail_bytes = bytes_of<Tail>({&tail, 1});
  tail.checksum = recording::checksum_of(tail_bytes.substr(0, offsetof(Tail, checksum)),
                                         recording::checksum_of(bytes_of(entries)));
  return std::string(bytes_of(entries)).append(tail_bytes);
}

Error damaged_index_error(const std::string& file) {
  return {file, "the index is damaged or cut off",
          "Copy it again in binary mode, or make it again from its trace with `kinetrace index`"};
}

std::optional<IndexPath> IndexPath::of(const std::string& path) {
  if (path == kStandardInput) return std::nullopt;
  if (is_index_file(path)) return IndexPath{path};
  const size_t slash = path.rfind('/');
  if (slash == std::string::npos) return std::nullopt;
  size_t part = 0;
  const char* end = path.data() + path.size();
  const auto [parsed_end, error] = std::from_chars(path.data() + slash + 1, end, part);
  if (error != std::errc() || parsed_end != end || !is_index_file(path.substr(0, slash)))
    return std::nullopt;
  return IndexPath{path.substr(0, slash), part};
}

std::vector<std::string> paths_of_parts(const std::string& file) try {
  const size_t count =
      file != kStandardInput && is_index_file(file) ? read_directory(InputFile(file)).size() : 1;
  if (count == 1) return {file};
  std::vector<std::string> paths(count);
  for (size_t part = 0; part < count; ++part) paths[part] = fmt::format("{}/{}", file, part);
  return paths;
} catch (const Error&) {
  return {file};  // Reading it will say what is wrong.
}

std::vector<MappedPart> map_parts(const IndexPath& path) {
  const InputFile file(path.file);
  std::vector<IndexEntry> entries = read_directory(file);
  if (path.part && *path.part >= entries.size())
    throw Error(path.file, fmt::format("it has no part {}", *path.part),
                fmt::format("Name one from 0 to {}", entries.size() - 1));
  if (path.part) entries = {entries[*path.part]};
  std::vector<MappedPart> parts;
  for (const IndexEntry& entry : entries) {
    const uint64_t size = entry.column_bytes + entry.message_bytes;
    const ByteRange padded{entry.offset,
                           (size + kIndexAlignment - 1) / kIndexAlignment * kIndexAlignment};
    if (checksum_in_parallel(file, padded) != entry.checksum) throw damaged_index_error(path.file);
    parts.push_back({file.map(padded), entry});
  }
  return parts;
}

}  // namespace kinetrace
