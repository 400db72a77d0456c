#include "import/perfetto/perfetto_importer.h"

#include <absl/container/inlined_vector.h>
#include <fmt/core.h>
#include "import/common/read_in_pieces.h"
#include "import/file_kind.h"
#include "import/perfetto/perfetto_schema.h"
#include "import/perfetto/sequence.h"
#include "import/perfetto/tracks.h"
#include "trace/problems.h"

namespace kinetrace {
namespace {

// Pairs the beginnings and ends of slices, in the order of the file.
class SlicePairs {
 public:
  struct Begun {
    Slice slice;
    Nanos start = 0, end = 0;
    std::vector<Flow> flows{};
    // Those that started with it wait here: of two equal spans, the earlier is taken as the outer.
    size_t first_waiting = 0;
  };

  Begun& begin(uint64_t track, const Slice& slice, Nanos time) {
    OnTrack& on = tracks_[track];
    return on.open.emplace_back(Begun{slice, time, 0, {}, on.waiting.size()});
  }

  // False if no slice that began by then is open.
  bool end(uint64_t track, Nanos time) {
    OnTrack& on = tracks_[track];
    if (on.open.empty() || on.open.back().start > time) return false;
    Begun& ended = on.open.back();
    ended.end = time;
    if (on.open.size() > 1 && on.open[on.open.size() - 2].start == ended.start) {
      on.waiting.push_back(std::move(ended));
    } else {
      add(ended);
      for (; on.waiting.size() > ended.first_waiting; on.waiting.pop_back()) add(on.waiting.back());
    }
    on.open.pop_back();
    return true;
  }

  // The sink pairs what is left by time, and counts what stays alone.
  void finish() {
    for (const auto& [track, on] : tracks_) {
      for (const Begun& open : on.open)
        open.slice.process->add_at(EventKind::span_begin, open.slice.event, open.start,
                                   open.slice.ids);
      std::for_each(on.waiting.rbegin(), on.waiting.rend(), add);
    }
  }

 private:
  struct OnTrack {
    std::vector<Begun> open, waiting;
  };

  static void add(const Begun& whole) {
    const Slice& slice = whole.slice;
    slice.process->add(slice.event, whole.start, whole.end, slice.ids);
    for (const Flow& flow : whole.flows)
      slice.process->add_at(flow.is_start ? EventKind::flow_start : EventKind::flow_end,
                            {.id = flow.id, .thread = slice.event.thread, .flow_type = flow.type},
                            whole.start);
  }

  std::map<uint64_t, OnTrack> tracks_;
};

class PacketReader {
 public:
  explicit PacketReader(FileProcesses& processes) : health_(processes.health), tracks_(processes) {}

  // Returns how much it used.
  size_t read(std::string_view bytes, uint64_t offset) {
    protozero::pbf_reader file(bytes.data(), bytes.size());
    while (file.length() > 0 && !has_lost_place_) {
      const size_t at = bytes.size() - file.length();
      ProtobufField packet{0};
      try {
        packet = next_field(file);
      } catch (const protozero::end_of_buffer_exception&) {
        return at;
      } catch (const protozero::exception&) {
        packet.number = 0;
      }
      has_lost_place_ = packet.number != perfetto::kPacket;
      if (has_lost_place_)
        health_.add(problems::kDamagedPart, {1, offset + at, {}, "and everything after it"});
      try {
        read_packet(packet.number == perfetto::kPacket ? packet.bytes : "");
      } catch (const protozero::exception&) {
        health_.add_at(problems::kDamagedPart, offset + at);
      }
    }
    return bytes.size();
  }

  void finish() { pairs_.finish(); }
  bool has_seen_tracks() const { return has_seen_tracks_; }

 private:
  struct Writer {
    PacketSequence state;
    Dictionary<Slice> slices;  // By what an event says but for its ids and times.
  };

  // The fields of a TrackEvent that differ from slice to slice. The others are in `kind_`.
  struct EventFields {
    uint64_t type = 0, track = 0;
    IdValues ids;
    absl::InlinedVector<std::pair<uint64_t, bool>, 2> flows{};  // With whether each ends there.
    ProtobufField counter_value{0};
  };

  void read_packet(std::string_view message) {
    namespace field = perfetto::packet;
    std::optional<uint64_t> timestamp;
    std::optional<uint64_t> clock;
    std::string_view event;
    uint64_t sequence = 0;
    bool has_more = false;
    for_each_field(message, [&](const ProtobufField& one) {
      switch (one.number) {
        case field::timestamp: timestamp = one.integer; break;
        case field::clock_id: clock = one.integer; break;
        case field::track_event: event = one.bytes; break;
        case field::sequence_id: sequence = one.integer; break;
        case field::sequence_flags: has_more |= (one.integer & field::kClearsState) != 0; break;
        default: has_more |= !one.bytes.empty() || one.number == field::state_cleared;
      }
    });
    Writer& writer = writers_[sequence];
    if (has_more) read_context(message, writer);
    const Nanos time =
        timestamp ? writer.state.time_of(*timestamp, clock, clock_offsets_) : kNoTime;
    if (!event.empty()) read_event(event, time, writer);
  }

  // All that is no track event.
  void read_context(std::string_view message, Writer& writer) {
    namespace field = perfetto::packet;
    if ((field_of(message, field::sequence_flags).integer & field::kClearsState) != 0 ||
        field_of(message, field::state_cleared).integer != 0)
      writer = {};
    for_each_field(message, [&](const ProtobufField& one) {
      switch (one.number) {
        case field::interned_data:
          if (writer.state.read_interned_data(one.bytes)) writer.slices = {};
          break;
        case field::defaults: writer.state.read_defaults(one.bytes); break;
        case field::clock_snapshot:
          writer.state.read_clock_snapshot(one.bytes, clock_offsets_);
          break;
        case field::track_descriptor:
          tracks_.read_descriptor(one.bytes);
          has_seen_tracks_ = true;
          break;
        case field::trace_stats: note_losses(one.bytes); break;
        case field::compressed_packets:
          health_.add(problems::kDamagedPart,
                      {.detail = "compressed packets",
                       .remedy = "Unpack them with Perfetto's `traceconv decompress_packets`"});
          break;
        default:
          if (!one.bytes.empty() && one.number != field::track_event &&
              (one.number == field::ftrace_events ||
               field_of(message, field::timestamp).number != 0))
            health_.add(problems::kUnreadRecords, {.detail = "packets that are not track events"});
      }
    });
  }

  // The counts are totals so far.
  void note_losses(std::string_view stats) {
    constexpr uint32_t kBuffer = 1, kChunksOverwritten = 3, kChunksDiscarded = 18;
    const std::string_view buffer = field_of(stats, kBuffer).bytes;
    if ((field_of(buffer, kChunksOverwritten).integer |
         field_of(buffer, kChunksDiscarded).integer) != 0 &&
        health_.count(problems::kDroppedRecords) == 0)
      health_.add(problems::kDroppedRecords,
                  {.detail = "possibly many more, as Perfetto's buffer was full",
                   .remedy = "Raise rocprofv3's --perfetto-buffer-size, or use its rocpd output"});
  }

  // Whether it is an id or a time, and so no part of the slice's kind.
  static bool take_varying(std::string_view annotation, PacketSequence& state, IdValues& ids) {
    namespace field = perfetto::annotation;
    ProtobufField name{0};
    ProtobufField value{0};
    for_each_field(annotation, [&](const ProtobufField& one) {
      (one.number == field::name_iid || one.number == field::name ? name : value) = one;
    });
    if (value.number != field::unsigned_integer &&
        (value.number != field::integer || value.as_signed() < 0))
      return false;
    const PacketSequence::AnnotationUse meaning = state.use_of(name);
    if (meaning.id_arg) ids.set(*meaning.id_arg, value.integer);
    return meaning.id_arg || meaning.repeats_times;
  }

  EventFields split_event(std::string_view message, PacketSequence& state) {
    namespace field = perfetto::event;
    EventFields fields;
    fields.track = state.default_track;
    kind_.clear();
    const char* run_start = message.data();
    for (protozero::pbf_reader reader(message.data(), message.size()); reader.length() > 0;) {
      const char* start = reader.data().data();
      const ProtobufField one = next_field(reader);
      switch (one.number) {
        case field::type: fields.type = one.integer; break;
        case field::track: fields.track = one.integer; break;
        case field::old_flow_id:
        case field::flow_id:
        case field::terminating_flow_id:
          fields.flows.emplace_back(one.integer, one.number == field::terminating_flow_id);
          break;
        case field::counter_value:
        case field::double_counter_value: fields.counter_value = one; break;
        case field::annotation:
          if (take_varying(one.bytes, state, fields.ids)) break;
          continue;
        case field::category_iid:
        case field::category:
        case field::name_iid:
        case field::name: continue;
        default: break;
      }
      if (start > run_start) kind_ += std::string_view(run_start, start);
      run_start = reader.data().data();
    }
    kind_ += std::string_view(run_start, message.data() + message.size());
    return fields;
  }

  Slice decode_slice(std::string_view kind, uint64_t track, const PacketSequence& state) {
    namespace field = perfetto::event;
    std::string_view category;
    std::string name;
    ArgsBuilder args;
    args.begin_object();
    for_each_field(kind, [&](const ProtobufField& one) {
      if (one.number == field::category && category.empty()) category = one.bytes;
      if (one.number == field::category_iid && category.empty())
        category = state.text(perfetto::interned::categories, one.integer).value_or("");
      if (one.number == field::name) name = one.bytes;
      if (one.number == field::annotation) state.add_member(args, one.bytes);
      if (one.number != field::name_iid) return;
      const std::optional<std::string_view> text =
          state.text(perfetto::interned::names, one.integer);
      name = text ? *text : fmt::format("unknown {}", one.integer);
      if (!text) health_.add(problems::kMissingName);
    });
    return tracks_.interpret(track, category, name, args.end_object().result());
  }

  const Slice& slice_of(uint64_t track, Writer& writer) {
    const size_t length = kind_.size();
    kind_.append(reinterpret_cast<const char*>(&track), sizeof track);
    writer.slices.clear_if_large();
    const std::optional<uint32_t> entry = writer.slices.find_or_add(kind_, [&] {
      return std::optional(
          decode_slice(std::string_view(kind_).substr(0, length), track, writer.state));
    });
    return writer.slices[entry.value_or(0)];
  }

  void read_event(std::string_view message, Nanos time, Writer& writer) {
    namespace field = perfetto::event;
    has_seen_tracks_ = true;
    const EventFields fields = split_event(message, writer.state);
    if (fields.type == field::kEnd && pairs_.end(fields.track, time)) return;
    if (fields.type == field::kCounter) {
      const ProtobufField& value = fields.counter_value;
      return tracks_.add_counter(fields.track, time,
                                 value.number == field::double_counter_value
                                     ? fmt::format("{}", value.as_double())
                                     : std::to_string(value.as_signed()));
    }
    if (fields.type < field::kBegin || fields.type > field::kInstant)
      return health_.add(problems::kUnreadRecords, {.detail = "track events without a type"});
    const Slice& kind = slice_of(fields.track, writer);
    if (fields.type != field::kBegin)
      return kind.process->add_at(
          fields.type == field::kEnd ? EventKind::span_end : EventKind::instant, kind.event, time,
          fields.ids);
    if (kind.has_unknown_category) health_.add(problems::kUnknownSlices);
    SlicePairs::Begun& begun = pairs_.begin(fields.track, kind, time);
    IdValues& ids = begun.slice.ids;
    for (const auto& [id, is_end] : fields.flows) {
      // A call and its kernel share a flow, if not a corr_id.
      if (!tracks_.is_own_export())
        ids.set(IdArg::correlation, id);
      else
        begun.flows.push_back(
            {id >> 1, (id & 1) != 0 ? FlowType::forward_backward : FlowType::launch, !is_end});
    }
    fields.ids.for_each([&](IdArg arg, uint64_t id) {
      if (!kind.is_from_rocprof || arg == IdArg::correlation) ids.set(arg, id);
    });
  }

  Health& health_;
  PerfettoTracks tracks_;
  SlicePairs pairs_;
  std::map<uint64_t, Writer> writers_;
  ClockOffsets clock_offsets_;
  std::string kind_;
  bool has_lost_place_ = false;
  bool has_seen_tracks_ = false;
};

}  // namespace

void import_perfetto(ImportSource source, TraceSink& sink) {
  FileProcesses processes(source, sink);
  processes.run.format = TraceFormat::perfetto;
  PacketReader reader(processes);
  const std::optional<uint64_t> unused = read_in_pieces(
      source, [&](std::string_view bytes, uint64_t offset) { return reader.read(bytes, offset); });
  if (unused) processes.health.add_at(problems::kCutFile, *unused);
  // Any protobuf message can begin as a Perfetto trace does.
  if (!reader.has_seen_tracks() && !ends_with_any(source.label, {".pftrace", ".perfetto-trace"}))
    throw other_kind_error(source.label, "it is binary data, with no track of a Perfetto trace");
  reader.finish();
  processes.finish(
      "Record track events, as rocprofv3 --runtime-trace --output-format pftrace does");
}

}  // namespace kinetrace
