#include "record/ring_file.h"

#include <fmt/core.h>
#include <algorithm>
#include <atomic>
#include <filesystem>
#include "base/error.h"
#include "platform/system.h"
#include "record/recording_chunk.h"
#include "record/segment.h"

namespace kinetrace {

std::string first_free_name(const std::string& path) {
  for (int number = 1;; ++number) {
    std::filesystem::path name = path;
    name.replace_extension(fmt::format(".{}{}", number, name.extension().string()));
    std::error_code unknown;  // Opening it will say what is wrong.
    if (!std::filesystem::exists(name, unknown)) return name.string();
  }
}

RingFile::RingFile(std::string path, const std::string& start_chunk, size_t ring_bytes)
    : path_(std::move(path)), ring_bytes_(ring_bytes) {
  std::string head = start_chunk;
  recording::append_chunk(head, recording::ChunkKind::ring, "");
  const size_t size = head.size() + 2 * kStateBytes + ring_bytes;
  try {
    map_file(size);
  } catch (const Error& error) {
    failure_ = error.what();
    memory_.reset(new char[size]);
    bytes_ = {memory_.get(), size};
  }
  std::ranges::copy(head, bytes_.begin());
}

// A job that is restarted after a crash must not wipe out what the crash left.
void RingFile::map_file(size_t size) {
  namespace fs = std::filesystem;
  std::error_code code;
  if (fs::exists(path_, code) && !fs::is_regular_file(path_, code))
    throw Error(path_, "is not a regular file", "Choose another name");
  if (fs::exists(path_, code) && !fs::is_empty(path_, code)) {
    const auto locked = open_recording(path_, /*appends=*/true);
    fs::rename(path_, first_free_name(path_), code);
    if (code) throw_write_error(path_, code);
  }
  auto file =
      std::make_unique<GrowingFile>(path_, /*keeps_content=*/false, /*will_be_mapped=*/true);
  try {
    bytes_ = file->map_beginning(size);
  } catch (const Error&) {
    fs::remove(path_, code);
    throw;
  }
  file_ = std::move(file);
}

// If the file was deleted or renamed, another process may have its ring under that name by now.
RingFile::~RingFile() {
  if (!file_) return;
  const std::span<const char> our_head =
      bytes_.first(bytes_.size() - 2 * kStateBytes - ring_bytes_);
  if (!std::ranges::equal(head_of(path_, our_head.size()), our_head)) return;
  std::error_code ignored;
  if (std::filesystem::remove(path_, ignored)) return;
  file_.reset();  // Windows removes no file that is mapped.
  std::filesystem::remove(path_, ignored);
}

void RingFile::write_state(std::string_view chunk) {
  char* slot = ring().data() - (1 + states_written_++ % 2) * kStateBytes;
  // Another process may be reading, and Arm lets it see stores out of order. A state must appear
  // after the entries that it names, and before those that it gives up are overwritten.
  std::atomic_thread_fence(std::memory_order_release);
  std::ranges::copy(chunk.substr(0, kStateBytes), slot);
  std::atomic_thread_fence(std::memory_order_release);
}

bool RingFile::add_notes(std::string_view chunks) {
  if (!failure_.empty()) return true;
  try {
    file_->append(chunks);
  } catch (const Error& error) {
    failure_ = error.what();
  }
  return failure_.empty();
}

}  // namespace kinetrace
