#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "record/recording_layout.h"

// The chunks that a .ktrace file is made of; see docs/recording-format.md.
namespace kinetrace::recording {

constexpr std::string_view kMagic = "\x89KTR";
constexpr uint16_t kFormatVersion = 2;
constexpr size_t kChunkHeadBytes = 20;
constexpr size_t kMostChunkBytes = size_t{32} << 20;

enum class ChunkKind : uint16_t {
  start = 1,
  clock = 2,
  records = 3,
  note = 4,
  end = 5,
  // Only in a flight recorder's ring.
  ring = 6,
  ring_state = 7,
  ring_entry = 8
};

struct ChunkHead {
  uint16_t version;
  ChunkKind kind;
  uint32_t size;
  uint32_t checksum;
};

struct Chunk {
  ChunkKind kind;
  std::string payload;
};

uint32_t checksum_of(std::string_view bytes, uint32_t so_far = 0);

// Nothing unless the kChunkHeadBytes of `bytes` are a sound head.
std::optional<ChunkHead> parse_chunk_head(std::string_view bytes);

// The payload is `fields` and then `rest`.
void append_chunk(std::string& out, ChunkKind kind, std::string_view fields,
                  std::string_view rest = {});

// A long text goes into several notes of the same name.
void append_note(std::string& out, NoteKind kind, std::string_view name, std::string_view text);

}  // namespace kinetrace::recording
