#include "import/xplane/xplane_importer.h"

#include <fmt/core.h>
#include "base/error.h"
#include "import/common/file_processes.h"
#include "import/xplane/hlo_ops.h"
#include "import/xplane/plane.h"
#include "trace/problems.h"

namespace kinetrace {
namespace {

// Of a protobuf message.
constexpr uint64_t kMostXSpaceBytes = uint64_t{2} << 30;

// Far above the number of any GPU, which is the pid of its rows.
constexpr int64_t kHostPid = 1000;

// A plane's names come after its events, so the whole file must be at hand.
Column<char> read_whole(ImportSource& source) {
  Column<char> bytes;
  for (size_t fresh = source.chunk_bytes; fresh == source.chunk_bytes;) {
    const size_t known = bytes.size();
    if (known > std::min(kMostXSpaceBytes, source.limits.unpacked_bytes))
      throw Error(source.label, "past the limit: it is larger than the 2 GiB of a protobuf message",
                  "Record fewer steps");
    bytes.resize(known + source.chunk_bytes);
    fresh = source.bytes->read({&bytes[known], source.chunk_bytes});
    bytes.resize(known + fresh);
    source.report_progress();
  }
  return bytes;
}

// Of "/device:GPU:3".
Number device_after(std::string_view prefix, std::string_view plane) {
  if (!plane.starts_with(prefix)) return std::nullopt;
  return to_integer(parse_decimal(plane.substr(prefix.size()), 0));
}

// The value in "kind_src:pinned size:4096".
std::string_view detail_in(std::string_view details, std::string_view key) {
  const size_t at = details.find(key);
  if (at == std::string_view::npos) return {};
  details.remove_prefix(at + key.size());
  return details.substr(0, details.find(' '));
}

// "$train.py:12 step" as PyTorch writes a frame.
std::string frame_name_of(std::string_view text) {
  text.remove_prefix(1);
  const size_t space = text.rfind(' ');
  const size_t colon = text.rfind(':', space);
  if (space == std::string_view::npos || colon == std::string_view::npos) return std::string(text);
  return fmt::format("{}({}): {}", text.substr(0, colon), text.substr(colon + 1, space - colon - 1),
                     text.substr(space + 1));
}

std::string step_name(int64_t number) { return fmt::format("ProfilerStep#{}", number); }

class XSpaceReader {
 public:
  explicit XSpaceReader(FileProcesses& processes)
      : health_(processes.health), process_(processes.get(0, kHostPid)), ops_(process_) {}

  void read(std::string_view file) {
    RunInfo& run = process_.run;
    run.format = TraceFormat::xplane;
    run.counts_only_gpus = true;
    try {
      for_each_field(file, [&](const ProtobufField& field) {
        if (field.number == 1) if_sound([&] { planes_.emplace_back(field.bytes); });
        if (field.number == 4 && !run.host) run.host = field.bytes;
      });
    } catch (const protozero::end_of_buffer_exception&) {
      health_.add(problems::kCutFile, {1, file.size(), {}, "its last plane is lost"});
    } catch (const protozero::exception&) {
      health_.add(problems::kDamagedPart, {.detail = "and everything after it"});
    }
    read_base_time();
    for (const XPlane& plane : planes_)
      if (plane.name.starts_with("/device:")) if_sound([&] { read_device(plane); });
    for (const XPlane& plane : planes_)
      if (!plane.name.starts_with("/device:")) if_sound([&] { read_host(plane); });
    add_device_steps();
  }

 private:
  // What all events with the same XEvent::kind become.
  struct Meaning {
    ImportedEvent event;
    uint32_t op = HloOps::kNone;
    Number graph{}, step{};
  };
  struct DeviceStep {
    Number start, end;
    int64_t number;
  };

  template <class Read>
  void if_sound(Read read) try {
    read();
  } catch (const protozero::exception&) {
    health_.add(problems::kDamagedPart, {.detail = "a plane"});
  }

  // Older files have the whole time in each line.
  void read_base_time() {
    Nanos latest = 0;
    Nanos start = 0;
    for (const XPlane& plane : planes_) {
      start = ArgValue(plane.stats)["profile_start_time"].integer().value_or(start);
      for (const XLine& line : plane.lines) latest = std::max(latest, line.timestamp);
    }
    if (latest < start / 2) process_.run.base_time = start;
  }

  // Calls `visit` with each event and its Meaning, which `interpret` makes once for each kind.
  template <class Interpret, class Visit>
  void for_each_meaning(const XPlane& plane, const XLine& line, Interpret interpret, Visit visit) {
    Dictionary<Meaning> meanings;
    plane.for_each_event(line, [&](XEvent& event) {
      if (!event.start)
        return health_.add(problems::kUnreadRecords, {.detail = "events without a time"});
      meanings.clear_if_large();
      const std::optional<uint32_t> entry = meanings.find_or_add(event.kind, [&] {
        const XEventKind kind = plane.decode(event.kind);
        if (!kind.name) health_.add(problems::kMissingName);
        return std::optional(
            interpret(kind.name ? std::string(*kind.name) : fmt::format("unknown {}", kind.name_id),
                      ArgValue(kind.stats), event));
      });
      visit(event, meanings[entry.value_or(0)]);
    });
  }

  void read_device(const XPlane& plane) {
    const Number gpu = device_after("/device:GPU:", plane.name);
    const Number tpu = device_after("/device:TPU:", plane.name);
    const ArgValue stats(plane.stats);
    RunInfo& run = process_.run;
    if (gpu || tpu) {
      run.stated_backend = tpu ? kTpu : stats["device_vendor"].text() == "AMD" ? kRocm : kCuda;
      const ArgValue name = stats[gpu ? "gpu_device_name" : "device_type_string"];
      run.devices.push_back({gpu ? gpu : tpu, name ? std::optional(name.text()) : std::nullopt,
                             stats["memory_size"].integer(), stats["compute_cap_major"].integer(),
                             stats["compute_cap_minor"].integer(), stats["core_count"].integer()});
    }
    for (const XLine& line : plane.lines) {
      if (gpu && line.name.starts_with("Stream #"))
        read_stream(plane, line, *gpu);
      else if (tpu && line.name == "XLA Ops")
        read_tpu_ops(plane, line, *tpu);
      else
        read_derived_line(plane, line,
                          gpu || tpu ? PidOrTid::of(gpu.value_or(tpu.value_or(0)))
                                     : PidOrTid{{}, valid_utf8(plane.name)});
    }
  }

  Meaning meaning_on_stream(std::string name, ArgValue stats, uint32_t row) {
    const std::string details = stats["memcpy_details"].text() + stats["memset_details"].text();
    ArgsBuilder args;
    args.begin_object();
    // For the kernels of a graph, older versions name only the whole graph as the op.
    for (const auto& [key, value] : stats.members())
      args.key(key == "hlo_op" && value.text().starts_with("command_buffer") ? "hlo_graph" : key)
          .value(value);
    for (const std::string_view key : {"size:", "num_bytes:"})
      if (const Number bytes = to_integer(parse_decimal(detail_in(details, key), 0)))
        args.key("bytes").integer(*bytes);
    if (contains(details, ":pageable")) name += " (Pageable)";
    const ActivityType type =
        stats["kernel_details"]   ? ActivityType::concurrent_kernel
        : stats["memcpy_details"] ? ActivityType::gpu_memcpy
        : stats["memset_details"] ? ActivityType::gpu_memset
        : stats["memalloc_details"] || stats["memfree_details"] || stats["memory_residency_details"]
            ? ActivityType::gpu_user_annotation
            : ActivityType::concurrent_kernel;
    Meaning meaning{ProcessEvents::span(type, process_.name(name), row,
                                        process_.args(args.end_object().result()))};
    if (type == ActivityType::concurrent_kernel) kernel_names_.insert(meaning.event.name);
    if (stats["cuda_graph_id"].integer() > 0)
      meaning.graph = stats["cuda_graph_id"].integer();
    else
      meaning.op = ops_.op_in(stats);
    return meaning;
  }

  void read_stream(const XPlane& plane, const XLine& line, int64_t gpu) {
    const std::string_view label = line.name.substr(line.name.find('#') + 1);
    const int64_t stream =
        to_integer(parse_decimal(label.substr(0, label.find_first_not_of("0123456789")), 0))
            .value_or(line.id);
    const uint32_t row = process_.stream(gpu, stream);
    for_each_meaning(
        plane, line,
        [&](std::string name, ArgValue stats, const XEvent&) {
          return meaning_on_stream(std::move(name), stats, row);
        },
        [&](const XEvent& event, const Meaning& meaning) {
          IdValues ids;
          set_id(ids, IdArg::correlation, event.correlation);
          set_id(ids, IdArg::stream, stream);
          set_id(ids, IdArg::graph_id, meaning.graph);
          if (event.correlation) ops_.note_kernel(*event.correlation, meaning.op);
          process_.add(meaning.event, event.start, event.end, ids);
        });
  }

  auto as_plain_span(ActivityType type, uint32_t row) {
    return [=, this](const std::string& name, ArgValue stats, const XEvent&) {
      const Number step =
          stats["step_num"] ? stats["step_num"].integer() : to_integer(parse_decimal(name, 0));
      return Meaning{
          .event = ProcessEvents::span(type, process_.name(name), row, process_.args(stats)),
          .step = step};
    };
  }

  // A loop or a call holds the ops that it runs, and only those are work.
  void read_tpu_ops(const XPlane& plane, const XLine& line, int64_t tpu) {
    struct Op {
      Nanos start, end;
      uint32_t name, args;
    };
    const uint32_t row = process_.stream(tpu, 0);
    Column<Op> ops;
    for_each_meaning(plane, line, as_plain_span(ActivityType::concurrent_kernel, row),
                     [&](const XEvent& event, const Meaning& meaning) {
                       ops.push_back({event.start.value_or(0), event.end.value_or(0),
                                      meaning.event.name, meaning.event.args});
                     });
    std::ranges::stable_sort(ops, [](const Op& a, const Op& b) {
      return std::tie(a.start, b.end) < std::tie(b.start, a.end);
    });
    for (const Op* op = ops.begin(); op != ops.end(); ++op) {
      const Op* next = std::find_if(op + 1, op->end > op->start ? ops.end() : op + 1,
                                    [](const Op& other) { return other.end > other.start; });
      const bool holds_others =
          op->end > op->start && next != ops.end() && next->start < op->end && next->end <= op->end;
      process_.add(ProcessEvents::span(holds_others ? ActivityType::gpu_user_annotation
                                                    : ActivityType::concurrent_kernel,
                                       op->name, row, op->args),
                   op->start, op->end);
    }
  }

  // Such a line shows the streams' time again, so it is no work.
  void read_derived_line(const XPlane& plane, const XLine& line, const PidOrTid& pid) {
    const uint32_t row = process_.row({pid, {{}, valid_utf8(line.name)}});
    const bool takes_steps = line.name == "Steps" && device_steps_.empty();
    for_each_meaning(
        plane, line, as_plain_span(ActivityType::gpu_user_annotation, row),
        [&](const XEvent& event, const Meaning& meaning) {
          process_.add(meaning.event, event.start, event.end);
          if (takes_steps)
            device_steps_.push_back(
                {event.start, event.end, meaning.step.value_or(std::ssize(device_steps_))});
        });
  }

  Meaning meaning_on_host(const std::string& recorded_name, ArgValue stats, bool is_call,
                          uint32_t row) {
    std::string name = recorded_name;
    ActivityType type = ActivityType::user_annotation;
    if (is_call) {
      type = ActivityType::cuda_runtime;
      // XLA names a launch after its kernel.
      if (kernel_names_.contains(process_.name(name)))
        name = process_.run.stated_backend == kRocm ? "hipLaunchKernel" : "cuLaunchKernel";
    } else if (name.starts_with('$')) {
      type = ActivityType::python_function;
      name = frame_name_of(name);
    } else if (const Number step = stats["step_num"].integer();
               step && process_.run.stated_backend != kTpu) {
      name = step_name(*step);
      has_host_steps_ = true;
    } else if (stats["hlo_op"] || !tensorflow_op_type(name).empty()) {
      type = ActivityType::cpu_op;
      name = stats["hlo_op"] ? stats["hlo_op"].text() : std::string(tensorflow_op_type(name));
    }
    return {ProcessEvents::span(type, process_.name(name), row, process_.args(stats))};
  }

  void read_host(const XPlane& plane) {
    for (const XLine& line : plane.lines) {
      const uint32_t row = process_.thread(line.id);
      const auto interpret = [&](const std::string& name, ArgValue stats, const XEvent& event) {
        return meaning_on_host(name, stats, event.correlation.has_value(), row);
      };
      for_each_meaning(plane, line, interpret, [&](const XEvent& event, const Meaning& meaning) {
        const Nanos start = event.start.value_or(0);
        const Nanos end = event.end.value_or(0);
        const Role role = meaning.event.role;
        if (role == Role::api_call)
          return ops_.hold_call(meaning.event, start, end, event.correlation.value_or(-1));
        if (start == end && role == Role::annotation)
          return process_.add_at(EventKind::instant, meaning.event, start);
        if (role != Role::frame) ops_.note_span(start, end, role == Role::op);
        process_.add(meaning.event, start, end);
      });
      ops_.end_thread(row);
      process_.add_name(EventKind::thread_name, row, line.name);
      process_.add_name(EventKind::process_name, row, "host");
    }
  }

  // A TPU's ops have no launches that would tie them to the host's steps.
  void add_device_steps() {
    if (has_host_steps_) return;
    for (const DeviceStep& step : device_steps_)
      process_.add(
          ProcessEvents::span(ActivityType::user_annotation, process_.name(step_name(step.number)),
                              process_.row({PidOrTid::of(kHostPid), {{}, "Steps"}})),
          step.start, step.end);
  }

  Health& health_;
  ProcessEvents& process_;
  HloOps ops_;
  std::vector<XPlane> planes_;
  std::set<uint32_t> kernel_names_;
  std::vector<DeviceStep> device_steps_;
  bool has_host_steps_ = false;
};

}  // namespace

// Its first field is a plane, which begins with its name, perhaps after its id.
bool is_xplane(std::string_view head) try {
  if (!head.starts_with('\n')) return false;
  const char* end = head.data() + head.size();
  const char* at = head.data() + 1;
  protozero::skip_varint(&at, end);
  protozero::pbf_reader plane(at, static_cast<size_t>(end - at));
  for (int fields = 0; fields < 2 && plane.length() > 0; ++fields) {
    const ProtobufField field = next_field(plane);
    if (field.number == 2)
      return field.bytes.starts_with("/host:") || field.bytes.starts_with("/device:") ||
             field.bytes == "Task Environment" || field.bytes == "Host CPUs";
  }
  return false;
} catch (const protozero::exception&) {
  return false;
}

void import_xplane(ImportSource source, TraceSink& sink) {
  FileProcesses processes(source, sink);
  {
    const Column<char> file = read_whole(source);
    XSpaceReader(processes).read({file.data(), file.size()});
  }
  processes.finish("Record with jax.profiler.trace around at least one step");
}

}  // namespace kinetrace
