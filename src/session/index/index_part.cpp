#include "session/index/index_part.h"

#include <algorithm>

#include "record/recording_chunk.h"
#include "session/health_messages.h"
#include "session/index/stored_trace.h"
#include "session/summary_bytes.h"

namespace kinetrace {

template <>
struct Members<IndexPart::Contents> {
  static auto of(auto& v) {
    return std::tie(v.traces, v.left_out, v.engine_fingerprint, v.summary);
  }
};

IndexPart::IndexPart(std::string index_file, MappedPart mapped)
    : file_(std::move(index_file)), mapped_(std::move(mapped)) {
  try {
    contents_ = decode_message<Contents>(
        {mapped_.bytes.get() + mapped_.entry.column_bytes, mapped_.entry.message_bytes});
  } catch (const BadMessage&) {
    refuse();
  }
}

// Its checksum was right, so it is not damaged.
void IndexPart::refuse() const {
  throw Error(file_, "the index holds something that this version of kinetrace does not know",
              "Upgrade kinetrace, or make the index again with `kinetrace index`");
}

std::vector<Trace> IndexPart::traces() const try {
  std::vector<Trace> all;
  all.reserve(contents_.traces.size());
  for (const std::string& message : contents_.traces)
    all.push_back(restore_trace(message, mapped_));
  return all;
} catch (const BadMessage&) {
  refuse();
}

bool IndexPart::holds(const TableDefinition* table) {
  return std::ranges::count(question_for_workers().tables, table) > 0;
}

std::optional<FileSummary> IndexPart::summary(const Question& question) const {
  if (contents_.engine_fingerprint != kEngineFingerprint || !question.what_if.empty())
    return std::nullopt;
  const TableList held = question_for_workers().tables;
  FileSummary summary = summary_from_bytes(contents_.summary);
  for (TraceSummary& trace : summary.traces) {
    const std::vector<Table> stored = std::exchange(trace.tables, {});
    for (const TableDefinition* definition : question.tables) {
      Table& table = trace.tables.emplace_back(definition->schema);
      const auto at = static_cast<size_t>(std::ranges::find(held, definition) - held.begin());
      if (at < held.size()) table.append(stored[at], 0, stored[at].row_count());
    }
  }
  return summary;
}

IndexEntry IndexPart::write(const AnalyzedFile& file, std::string summary,
                            const std::function<void(std::string_view)>& write_bytes) {
  uint64_t size = 0;
  uint32_t checksum = 0;
  const auto write_padded = [&](std::string_view bytes) {
    const uint64_t offset = size;
    const std::string padding((kIndexAlignment - bytes.size() % kIndexAlignment) % kIndexAlignment,
                              '\0');
    for (const std::string_view piece : {bytes, std::string_view(padding)}) {
      write_bytes(piece);
      checksum = recording::checksum_of(piece, checksum);
      size += piece.size();
    }
    return offset;
  };
  Contents contents{{}, file.left_out, std::string(kEngineFingerprint), std::move(summary)};
  for (const std::shared_ptr<const Analysis>& analysis : file.traces)
    contents.traces.push_back(store_trace(analysis->trace(), write_padded));
  const std::string message = encode_message(contents);
  const uint64_t column_bytes = write_padded(message);
  return {0, column_bytes, message.size(), checksum};
}

}  // namespace kinetrace
