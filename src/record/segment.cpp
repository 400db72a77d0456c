#include "record/segment.h"

#include <chrono>
#include <filesystem>

#include "base/error.h"
#include "platform/system.h"

namespace kinetrace {
namespace {

using namespace recording;

template <class Clock>
Nanos now() {
  return std::chrono::duration_cast<std::chrono::nanoseconds>(Clock::now().time_since_epoch())
      .count();
}

// What an exported `ts` counts from. Like Kineto's it moves on every quarter of a year, so the
// ranks of a job share it and a double keeps the nanoseconds. All segments of a file must agree.
Nanos base_time() {
  constexpr Nanos kPeriod = 7'889'238 * kSecond;
  static const Nanos base = now<std::chrono::system_clock>() / kPeriod * kPeriod;
  return base;
}

struct Moment {
  uint64_t ticks;
  Nanos steady_time;
};

// The tightest of a few tries, in case the thread is put aside during one.
Moment read_both_clocks() {
  Moment best{};
  uint64_t least_gap = UINT64_MAX;
  for (int attempt = 0; attempt < 5; ++attempt) {
    const uint64_t before = read_ticks();
    const Nanos time = now<std::chrono::steady_clock>();
    const uint64_t gap = read_ticks() - before;
    if (gap >= least_gap) continue;
    least_gap = gap;
    best = {before + gap / 2, time};
  }
  return best;
}

}  // namespace

std::unique_ptr<GrowingFile> open_recording(const std::string& path, bool appends) {
  std::error_code missing;
  if (std::filesystem::is_regular_file(path, missing) &&
      !kMagic.starts_with(head_of(path, kMagic.size())))
    throw Error(path, "is not a recording, and recording would replace it", "Choose another name");
  return std::make_unique<GrowingFile>(path, appends);
}

Segment::Segment()
    : steady_to_wall_(now<std::chrono::system_clock>() - now<std::chrono::steady_clock>()) {
  const Moment start = read_both_clocks();
  Encoder fields;
  fields.number(start.ticks);
  fields.signed_number(start.steady_time + steady_to_wall_);
  fields.signed_number(start.steady_time);
  fields.signed_number(base_time());
  fields.number(process_id());
  append_chunk(start_chunk_, ChunkKind::start, fields.bytes());
}

Segment::ClockReading Segment::read_clock(uint64_t lost_records) const {
  const Moment moment = read_both_clocks();
  // A tick can last 40 ns. Whatever is recorded from here on must have a later one than this clock.
  while (read_ticks() == moment.ticks) {
  }
  return {moment.ticks, moment.steady_time, moment.steady_time + steady_to_wall_, lost_records};
}

std::string Segment::clock_fields(const ClockReading& clock) {
  Encoder fields;
  fields.number(clock.ticks);
  fields.signed_number(clock.time);
  fields.number(clock.lost_records);
  return std::string(fields.bytes());
}

std::string Segment::clock_chunk(const ClockReading& clock) {
  std::string chunk;
  append_chunk(chunk, ChunkKind::clock, clock_fields(clock));
  return chunk;
}

std::string Segment::records_fields(const ThreadBuffers::Piece& piece) {
  Encoder fields;
  fields.number(piece.thread);
  fields.text(piece.thread_name);
  return std::string(fields.bytes());
}

void Segment::append_records(std::string& out, const ThreadBuffers::Piece& piece) {
  append_chunk(out, ChunkKind::records, records_fields(piece), piece.records);
}

std::string Segment::end_chunk() {
  std::string chunk;
  append_chunk(chunk, ChunkKind::end, "");
  return chunk;
}

}  // namespace kinetrace
