// The only code that sees PyTorch's C++. It is shipped as source, and compiled against the user's
// PyTorch by python/kinetrace/profiler/_shim.py. Once loaded it must stay: the end callback of an
// open region still runs after the callbacks are removed.

#include <ATen/core/Tensor.h>
#include <ATen/core/function_schema.h>
#include <ATen/record_function.h>
#include <torch/csrc/profiler/orchestration/observer.h>
#include <torch/csrc/profiler/util.h>

#include <atomic>
#include <mutex>
#include <span>
#include <sstream>
#include <torch/csrc/distributed/c10d/ParamCommsUtils.hpp>
#include <unordered_set>

#include "record/kinetrace_recorder.h"
#include "record/recording_layout.h"

namespace {

using namespace kinetrace::recording;
namespace profiler = torch::profiler::impl;

// The same as Want in _shim.py.
enum Want : uint32_t {
  kTimeline = 1,
  kExecutionTrace = 2,
  kShapes = 4,
  kFlops = 8,
  kMemory = 16,
  kProfilerState = 32,
  kRanges = 64,
  kOpStack = 128,
};
static_assert(kTimeline == 1 << KT_TIMELINE && kExecutionTrace == 1 << KT_EXECUTION_TRACE);

// PyTorch's own limits on the lists that it shows.
constexpr size_t kLongestTimelineList = 30;
constexpr size_t kLongestExecutionTraceList = 4097;

using Names = std::unordered_set<std::string>;

const KtRecorder* recorder = nullptr;
std::atomic<uint32_t> wants = 0;
std::atomic<bool> is_quiet = false;
std::atomic<const Names*> ops_with_data = nullptr;
std::atomic<uint32_t> execution_trace_windows = 0;
std::atomic<uint64_t> latest_op = 0;

void note(int channel, NoteKind kind, std::string_view name, std::string_view text) {
  recorder->note(channel, static_cast<int>(kind), name.data(), name.size(), text.data(),
                 text.size());
}

bool write(int channel, std::string_view record, bool may_drop) {
  return recorder->write(channel, record.data(), record.size(), may_drop ? 1 : 0) != 0;
}

// With `kWhole`, all that an execution trace holds; else what a timeline shows.
template <bool kWhole>
class ValueWriter {
 public:
  explicit ValueWriter(Encoder& out) : out_(out) {}

  void values(std::span<const c10::IValue> list, int depth = 0) {
    out_.number(list.size());
    for (const c10::IValue& one : list) value(one, depth);
  }

  void value(const c10::IValue& one, int depth = 0) {
    if (one.isTensor()) {
      tensor(one.toTensor());
    } else if (one.isInt()) {
      out_.byte(ValueTag::integer);
      out_.signed_number(one.toInt());
    } else if (one.isNone()) {
      out_.byte(ValueTag::none);
    } else if (one.isBool()) {
      out_.byte(ValueTag::boolean);
      out_.byte(one.toBool());
    } else if (one.isDouble()) {
      out_.byte(ValueTag::real);
      out_.real(one.toDouble());
    } else if (one.isList() && depth < kMostValueDepth) {
      list(one, depth);
    } else {
      rare_value(one, depth);
    }
  }

 private:
  void list(const c10::IValue& one, int depth) {
    const c10::ArrayRef<c10::IValue> items = one.toListRef();
    out_.byte(ValueTag::list);
    out_.byte((items.empty() || items[0].isTensor()) && one.isTensorList());
    out_.number(items.size());
    const size_t shown = items.size() > kLongestTimelineList ? 0 : items.size();
    values({items.data(), kWhole ? std::min(items.size(), kLongestExecutionTraceList) : shown},
           depth + 1);
  }

  void rare_value(const c10::IValue& one, int depth) {
    if (one.isComplexDouble()) {
      out_.byte(ValueTag::complex);
      out_.real(one.toComplexDouble().real());
      out_.real(one.toComplexDouble().imag());
    } else if (kWhole && one.isString()) {
      out_.byte(ValueTag::text);
      out_.text(one.toStringRef());
    } else if (kWhole && one.isDevice()) {
      out_.byte(ValueTag::device);
      device(one.toDevice());
    } else if (kWhole && one.isTuple() && depth < kMostValueDepth) {
      const c10::ArrayRef<c10::IValue> items = one.toTupleRef().elements().asArrayRef();
      out_.byte(ValueTag::tuple);
      values({items.data(), items.size()}, depth + 1);
    } else {
      out_.byte(ValueTag::other);
      out_.text(kWhole ? one.tagKind() : "");
    }
  }

  void device(c10::Device where) {
    out_.number(static_cast<uint64_t>(where.type()));
    out_.signed_number(where.index());
  }

  // Nested and compressed sparse tensors throw when asked for what they lack.
  [[gnu::flatten]] void tensor(const at::Tensor& one) {
    const c10::TensorImpl& impl = *one.unsafeGetTensorImpl();
    const bool has_sizes = one.defined() && !impl.has_symbolic_sizes_strides() && !one.is_nested();
    const bool has_strides = has_sizes && one.layout() == c10::kStrided;
    const bool has_storage = kWhole && has_strides && one.has_storage();
    out_.byte(ValueTag::tensor);
    out_.byte((one.defined() ? kElementType : 0) | (has_sizes ? kSizes : 0) |
              (has_strides ? kStrides : 0) | (kWhole ? kAddress : 0) |
              (has_storage ? kStorage : 0));
    if (one.defined()) out_.number(static_cast<uint64_t>(one.scalar_type()));
    if (has_sizes) {
      const c10::IntArrayRef sizes = one.sizes();
      out_.number(sizes.size());
      for (const int64_t size : sizes) out_.signed_number(size);
    }
    if (has_strides)
      for (const int64_t stride : one.strides()) out_.signed_number(stride);
    if (kWhole) out_.number(reinterpret_cast<uintptr_t>(&impl));
    if (!has_storage) return;
    // The checked accessors throw for a fake tensor, and copy a shared one.
    const void* data =
        impl.unsafe_storage().unsafeGetStorageImpl()->_mutable_data_ptr_no_checks().get();
    out_.number(reinterpret_cast<uintptr_t>(data));
    out_.signed_number(one.storage_offset());
    device(one.device());
  }

  Encoder& out_;
};

using NamedValues = std::vector<std::pair<std::string, c10::IValue>>;

std::string list_text(const std::vector<int64_t>& numbers) {
  std::string text;
  for (const int64_t number : numbers) text += (text.empty() ? "" : ", ") + std::to_string(number);
  return "[" + text + "]";
}

// Under the keys of Kineto's export. A template, as older PyTorch lacks some of the methods.
template <class Info>
void add_collective(NamedValues& named, const Info& info) {
  const std::string name = info.getCollectiveName();
  named.insert(named.end(), {{"Collective name", name},
                             {"dtype", std::string(c10::toString(info.getDType()))},
                             {"In msg nelems", info.getInMessageNelems()},
                             {"Out msg nelems", info.getOutMessageNelems()},
                             {"In split size", list_text(info.getInputSplitSizes())},
                             {"Out split size", list_text(info.getOutputSplitSizes())},
                             {"Global rank start", info.getGlobalRankStart()},
                             {"Global rank stride", info.getGlobalRankStride()},
                             {"Group size", info.getWorldSize()},
                             {"Process Group Name", info.getProcessGroupName()},
                             {"Process Group Description", info.getProcessGroupDesc()},
                             {"Process Group Ranks", list_text(info.getGroupRanks())},
                             {"Rank", info.getRank()}});
  // For these two, the rank is the peer's, within the group.
  const auto peer = static_cast<size_t>(info.getRank());
  if ((name == "send" || name == "recv") && peer < info.getGroupRanks().size())
    named.emplace_back(name == "send" ? "Dst Rank" : "Src Rank", info.getGroupRanks()[peer]);
  if constexpr (requires { info.getSequenceNumber(); })
    if (info.getSequenceNumber() >= 0) named.emplace_back("Seq", info.getSequenceNumber());
  if constexpr (requires { info.isAsynchronizedOp(); })
    named.emplace_back("Is asynchronized op", int64_t{info.isAsynchronizedOp()});
}

NamedValues named_values_of(const at::RecordFunction& op, uint32_t wanted) {
  NamedValues named;
  if (op.needsInputs())
    for (auto& [key, value] : op.kwinputs()) named.emplace_back(key, std::move(value));
  if (op.isNcclMeta())
    if (const auto* info = dynamic_cast<const torch::ParamCommsDebugInfo*>(
            c10::ThreadLocalDebugInfo::get(c10::DebugInfoKind::PARAM_COMMS_INFO)))
      add_collective(named, *info);
  if ((wanted & kFlops) != 0 && op.needsInputs()) {
    const auto facts = profiler::saveExtraArgs(op);
    const uint64_t flops = facts.empty() ? 0 : profiler::computeFlops(op.name(), facts);
    if (flops > 0) named.emplace_back("Flops", static_cast<int64_t>(flops));
  }
  return named;
}

// The values inside the integer inputs of one op, on request.
class IntegerInputs {
 public:
  IntegerInputs(const at::RecordFunction& op, bool wants_ranges)
      : op_(op), wants_ranges_(wants_ranges) {
    const Names* names = ops_with_data.load(std::memory_order_acquire);
    wants_data_ = names != nullptr && names->contains(op.name());
    if (!wants_ranges_ && !wants_data_) return;
    const at::DisableRecordFunctionGuard unrecorded;
    for (const c10::IValue& input : op.inputs()) visit(input, 0);
  }

  // An index, a least and a greatest value for each.
  const std::vector<int64_t>& ranges() const { return ranges_; }

 private:
  void visit(const c10::IValue& input, int depth) {
    if (input.isTensor()) visit(input.toTensor(), tensor_count_++);
    if (depth >= kMostValueDepth) return;
    if (input.isList())
      for (const c10::IValue& item : input.toListRef()) visit(item, depth + 1);
    if (input.isTuple())
      for (const c10::IValue& item : input.toTupleRef().elements()) visit(item, depth + 1);
  }

  void visit(const at::Tensor& tensor, int64_t index) {
    const bool has_values = tensor.defined() && tensor.has_storage() && !tensor.is_nested() &&
                            !tensor.is_meta() && !tensor.key_set().has(c10::DispatchKey::Python);
    if (!has_values || !c10::isIntegralType(tensor.scalar_type(), false) || tensor.numel() == 0)
      return;
    if (wants_ranges_) {
      const auto [least, greatest] = tensor.to(c10::kLong).aminmax();
      ranges_.insert(ranges_.end(), {index, least.item<int64_t>(), greatest.item<int64_t>()});
    }
    if (!wants_data_) return;
    const at::Tensor dense = tensor.cpu().contiguous();
    note(KT_EXECUTION_TRACE, NoteKind::tensor_data,
         std::to_string(op_.handle()) + " " + std::to_string(index),
         {static_cast<const char*>(dense.const_data_ptr()), dense.nbytes()});
  }

  const at::RecordFunction& op_;
  bool wants_ranges_;
  bool wants_data_ = false;
  int64_t tensor_count_ = 0;
  std::vector<int64_t> ranges_;
};

// Asking for a schema copies it, so each thread does that once per overload.
void note_schema_once(const at::RecordFunction& op, std::string_view name,
                      std::string_view overload) {
  constexpr size_t kSlots = 2048;
  struct Noted {
    uint32_t window;
    size_t hashes[kSlots];
  };
  thread_local Noted noted;
  const uint32_t window = execution_trace_windows.load(std::memory_order_relaxed);
  if (noted.window != window) noted = {window, {}};
  const std::hash<std::string_view> hash_of;
  const size_t hash = hash_of(name) * 31 + hash_of(overload);
  // Two slots to choose from: ops that share one would else push each other out for ever.
  size_t* slot = &noted.hashes[hash % kSlots & ~size_t{1}];
  if (slot[0] == hash || slot[1] == hash) return;
  slot[1] = std::exchange(slot[0], hash);
  if (const auto schema = op.operator_schema())
    note(KT_EXECUTION_TRACE, NoteKind::op_schema, std::string(name) + "." + std::string(overload),
         c10::toString(*schema));
}

void encode_head(Encoder& out, const at::RecordFunction& op, std::string_view name) {
  out.begin_record();
  out.numbers(op.handle(), static_cast<uint64_t>(op.scope()), Encoder::folded(op.seqNr()),
              op.threadId(), op.forwardThreadId(), uint64_t{name.size()});
  out.raw(name);
}

// The usual op of a recording without shapes, with no call of ours inside.
[[gnu::flatten]] std::string_view encode_plain_begin(Encoder& out, const at::RecordFunction& op) {
  encode_head(out, op, op.name());
  out.text("");  // Its overload.
  out.byte(0);   // Its parts.
  return out.end_record(RecordKind::op_begin, read_ticks());
}

template <bool kWhole>
std::string_view encode_begin(Encoder& out, const at::RecordFunction& op) {
  const bool may_have_named = op.needsInputs() || op.isNcclMeta();
  if (!kWhole && !may_have_named) return encode_plain_begin(out, op);
  const uint32_t wanted = wants.load(std::memory_order_relaxed);
  const std::string_view name = op.name();
  const std::string_view overload = kWhole ? op.overload_name() : "";
  const bool has_inputs = op.needsInputs() && (kWhole || (wanted & kShapes) != 0);
  const NamedValues named = may_have_named ? named_values_of(op, wanted) : NamedValues();
  std::vector<int64_t> ranges;
  if constexpr (kWhole) {
    if (op.scope() == at::RecordScope::FUNCTION) note_schema_once(op, name, overload);
    ranges = IntegerInputs(op, (wanted & kRanges) != 0).ranges();
  }

  encode_head(out, op, name);
  out.text(overload);
  out.byte((has_inputs ? kInputs : 0) | (named.empty() ? 0 : kNamedValues) |
           (ranges.empty() ? 0 : kTensorRanges));
  if (has_inputs) ValueWriter<kWhole>(out).values({op.inputs().data(), op.inputs().size()});
  if (!named.empty()) out.number(named.size());
  for (const auto& [key, value] : named) {
    out.text(key);
    ValueWriter<true>(out).value(value);
  }
  if (!ranges.empty()) out.number(ranges.size() / 3);
  for (const int64_t number : ranges) out.signed_number(number);
  return out.end_record(RecordKind::op_begin, read_ticks());  // Our own time stays outside the op.
}

// The context of an op that some channel did not keep. The usual op has none, and allocates
// nothing.
struct Dropped : at::ObserverContext {
  explicit Dropped(uint32_t bits) : channels(bits) {}
  uint32_t channels;
};

// Annotations and asynchronous ops can end on another thread, or out of turn.
bool nests_on_its_thread(const at::RecordFunction& op) {
  return !op.isAsync() && (op.scope() == at::RecordScope::FUNCTION ||
                           op.scope() == at::RecordScope::BACKWARD_FUNCTION);
}

// PyTorch pairs an end callback with the begin callback that ran, so these two agree on the
// channels, and on kOpStack among them, even if the wants change in between.
template <uint32_t kChannels>
std::unique_ptr<at::ObserverContext> on_begin(const at::RecordFunction& op) {
  if (is_quiet.load(std::memory_order_relaxed)) return nullptr;
  latest_op.store(op.handle(), std::memory_order_relaxed);
  if ((kChannels & kOpStack) != 0 && nests_on_its_thread(op)) recorder->push_op(op.handle());
  Encoder out;
  std::string_view record;
  try {
    record = encode_begin<(kChannels & kExecutionTrace) != 0>(out, op);
  } catch (const std::exception&) {
    record = {};
  }
  uint32_t dropped = 0;
  for (int channel = 0; channel < KT_CHANNEL_COUNT; ++channel) {
    if ((kChannels >> channel & 1) == 0) continue;
    if (record.empty()) recorder->count_lost(channel, 1);
    if (record.empty() || !write(channel, record, /*may_drop=*/true)) dropped |= 1U << channel;
  }
  return dropped == 0 ? nullptr : std::make_unique<Dropped>(dropped);
}

template <uint32_t kChannels>
void on_end(const at::RecordFunction& op, at::ObserverContext* context) {
  const uint64_t ticks = read_ticks();
  if (is_quiet.load(std::memory_order_relaxed)) return;
  if ((kChannels & kOpStack) != 0 && nests_on_its_thread(op)) recorder->pop_op();
  const uint32_t kept =
      context == nullptr ? kChannels : kChannels & ~static_cast<Dropped*>(context)->channels;
  Encoder out;
  out.begin_record();
  out.number(op.handle());
  if constexpr ((kChannels & kExecutionTrace) != 0) {
    try {
      ValueWriter<true>(out).values(op.outputs());
    } catch (const std::exception&) {
      recorder->count_lost(KT_EXECUTION_TRACE, 1);
      out.begin_record();
      out.number(op.handle());
    }
  }
  const std::string_view record = out.end_record(RecordKind::op_end, ticks);
  for (int channel = 0; channel < KT_CHANNEL_COUNT; ++channel)
    if ((kept >> channel & 1) != 0) write(channel, record, /*may_drop=*/false);
}

// While a thread has a profiler state, the allocators report to it, Inductor's kernels announce
// themselves, and PyTorch's own profiler refuses to start.
class State : public profiler::ProfilerStateBase {
 public:
  State() : ProfilerStateBase(profiler::ProfilerConfig(profiler::ProfilerState::KINETO)) {}

  void follow(uint32_t wanted) {
    config_.report_input_shapes = (wanted & (kShapes | kExecutionTrace)) != 0;
    if ((wanted & kProfilerState) == 0) config_.state = profiler::ProfilerState::Disabled;
  }

  // PyTorch casts a state of any other type to a class of its own.
  profiler::ActiveProfilerType profilerType() override {
    return profiler::ActiveProfilerType::NONE;
  }

  bool memoryProfilingEnabled() const override {
    return (wants.load(std::memory_order_relaxed) & kMemory) != 0;
  }

  void reportMemoryUsage(void* address, int64_t bytes, size_t allocated, size_t reserved,
                         c10::Device device) override {
    report(false, address, bytes, allocated, reserved, device);
  }

  void reportOutOfMemory(int64_t bytes, size_t allocated, size_t reserved,
                         c10::Device device) override {
    report(true, nullptr, bytes, allocated, reserved, device);
  }

 private:
  void report(bool has_failed, void* address, int64_t bytes, size_t allocated, size_t reserved,
              c10::Device device) const {
    if (!memoryProfilingEnabled()) return;
    Encoder out;
    out.begin_record();
    out.byte(has_failed);
    out.number(reinterpret_cast<uintptr_t>(address));
    out.signed_number(bytes);
    out.number(allocated);
    out.number(reserved);
    out.number(static_cast<uint64_t>(device.type()));
    out.signed_number(device.index());
    write(KT_TIMELINE, out.end_record(RecordKind::memory, read_ticks()), /*may_drop=*/true);
  }
};

void follow_with_state(uint32_t wanted) {
  static auto& state = *new std::shared_ptr<State>;
  if ((wanted & kProfilerState) != 0 && !state) {
    state = std::make_shared<State>();
    profiler::ProfilerStateBase::push(state);
  }
  if (!state) return;
  state->follow(wanted);
  if ((wanted & kProfilerState) != 0) return;
  // On another thread than the one that started, it stays where it is, disabled.
  if (c10::ThreadLocalDebugInfo::get(c10::DebugInfoKind::PROFILER_STATE) == state.get())
    profiler::ProfilerStateBase::pop(/*global=*/false);
  state.reset();
}

template <uint32_t kChannels>
at::CallbackHandle add_callbacks(uint32_t wanted) {
  if constexpr ((kChannels & kOpStack) == 0 && (kChannels & kTimeline) != 0)
    if ((wanted & kOpStack) != 0) return add_callbacks<kChannels | kOpStack>(wanted);
  return at::addGlobalCallback(at::RecordFunctionCallback(on_begin<kChannels>, on_end<kChannels>)
                                   .needsIds(true)
                                   .needsInputs((wanted & (kShapes | kExecutionTrace)) != 0)
                                   .needsOutputs((wanted & kExecutionTrace) != 0));
}

void follow_with_callbacks(uint32_t wanted) {
  static at::CallbackHandle handle = at::INVALID_CALLBACK_HANDLE;
  if (handle != at::INVALID_CALLBACK_HANDLE) at::removeCallback(handle);
  switch (wanted & (kTimeline | kExecutionTrace)) {
    case kTimeline: handle = add_callbacks<kTimeline>(wanted); break;
    case kExecutionTrace: handle = add_callbacks<kExecutionTrace>(wanted); break;
    case kTimeline | kExecutionTrace:
      handle = add_callbacks<kTimeline | kExecutionTrace>(wanted);
      break;
    default: handle = at::INVALID_CALLBACK_HANDLE;
  }
}

// Records hold PyTorch's numbers for these, which change from version to version.
void note_types(int channel) {
  for (int type = 0; type < static_cast<int>(c10::ScalarType::Undefined); ++type) {
    const auto meta = caffe2::TypeMeta::fromScalarType(static_cast<c10::ScalarType>(type));
    note(channel, NoteKind::element_type, std::to_string(type),
         std::to_string(meta.itemsize()) + " " + std::string(meta.name()));
  }
  for (int type = 0; type < c10::COMPILE_TIME_MAX_DEVICE_TYPES; ++type)
    if (c10::isValidDeviceType(static_cast<c10::DeviceType>(type)))
      note(channel, NoteKind::device_type, std::to_string(type),
           c10::DeviceTypeName(static_cast<c10::DeviceType>(type), /*lower_case=*/true));
}

// Never freed, as another thread may be looking at it.
const Names* names_in(const std::string& list) {
  auto* names = new Names;
  std::istringstream items(list);
  for (std::string name; std::getline(items, name, ',');) names->insert(name);
  return names;
}

}  // namespace

// Records what `wanted` says from now on. `data_ops` names, with commas, the ops whose integer
// inputs are saved. Returns NULL, or what went wrong. Calls must not overlap.
extern "C" [[gnu::visibility("default")]] const char* kinetrace_shim_set(const KtRecorder* core,
                                                                         uint32_t wanted,
                                                                         const char* data_ops) {
  static std::string failure;
  try {
    if (core->version != KT_RECORDER_VERSION)
      return "the recorder's compiled library is from another release of kinetrace";
    if (recorder == nullptr) recorder = core;
    const uint32_t added = wanted & ~wants.exchange(wanted);
    if ((added & kTimeline) != 0) note_types(KT_TIMELINE);
    if ((added & kExecutionTrace) != 0) {
      note_types(KT_EXECUTION_TRACE);
      ++execution_trace_windows;
      ops_with_data = *data_ops == '\0' ? nullptr : names_in(data_ops);
    }
    is_quiet = false;
    follow_with_callbacks(wanted);
    follow_with_state(wanted);
    return nullptr;
  } catch (const std::exception& error) {
    failure = error.what();
    return failure.c_str();
  }
}

// Ids count up by one with each op that any thread records.
extern "C" [[gnu::visibility("default")]] uint64_t kinetrace_shim_latest_op() { return latest_op; }

// For the child of a fork, where one of PyTorch's locks may be held by a thread that is gone.
extern "C" [[gnu::visibility("default")]] void kinetrace_shim_go_quiet() {
  is_quiet = true;
  wants = 0;
  follow_with_state(0);
}
