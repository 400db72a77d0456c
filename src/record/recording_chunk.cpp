#include "record/recording_chunk.h"

#include <isa-l/crc.h>

#include <cstring>

namespace kinetrace::recording {
namespace {

constexpr size_t kCheckedHeadBytes = kChunkHeadBytes - sizeof(uint32_t);
static_assert(kMagic.size() + sizeof(ChunkHead) == kCheckedHeadBytes);

template <class Plain>
void append_plain(std::string& out, const Plain& value) {
  out.append(reinterpret_cast<const char*>(&value), sizeof value);
}

}  // namespace

uint32_t checksum_of(std::string_view bytes, uint32_t so_far) {
  return crc32_gzip_refl(so_far, reinterpret_cast<const uint8_t*>(bytes.data()), bytes.size());
}

std::optional<ChunkHead> parse_chunk_head(std::string_view bytes) {
  if (!bytes.starts_with(kMagic)) return std::nullopt;
  uint32_t checksum = 0;
  std::memcpy(&checksum, bytes.data() + kCheckedHeadBytes, sizeof checksum);
  if (checksum != checksum_of(bytes.substr(0, kCheckedHeadBytes))) return std::nullopt;
  ChunkHead head{};
  std::memcpy(&head, bytes.data() + kMagic.size(), sizeof head);
  return head;
}

void append_chunk(std::string& out, ChunkKind kind, std::string_view fields,
                  std::string_view rest) {
  const size_t start = out.size();
  out += kMagic;
  append_plain(out,
               ChunkHead{kFormatVersion, kind, static_cast<uint32_t>(fields.size() + rest.size()),
                         checksum_of(rest, checksum_of(fields))});
  append_plain(out, checksum_of(std::string_view(out).substr(start)));
  out.append(fields).append(rest);
}

void append_note(std::string& out, NoteKind kind, std::string_view name, std::string_view text) {
  constexpr size_t kPieceBytes = size_t{4} << 20;
  do {
    const std::string_view piece = text.substr(0, kPieceBytes);
    text.remove_prefix(piece.size());
    Encoder fields;
    fields.byte(kind);
    fields.byte(!text.empty());
    fields.text(name);
    append_chunk(out, ChunkKind::note, fields.bytes(), piece);
  } while (!text.empty());
}

}  // namespace kinetrace::recording
