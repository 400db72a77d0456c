// Intel GPUs, through the view interface of PTI.

#include <atomic>
#include <cstdio>
#include <mutex>
#include <vector>

#include "record/vendor/buffers.h"
#include "record/xpu/records.h"

namespace kinetrace::xpu {
namespace {

constexpr Version kOldest{0, 12};
constexpr Version kFirstWithCommunication{0, 17};
constexpr Version kFirstUnknown{2, 0};

constexpr uint32_t kCallsThatQueueKernels = 1;
constexpr uint32_t kEveryApiGroup = 0x7fffffff;

// Comes before any call of PTI. It starts Level Zero, as PTI would next.
void require_device() {
  constexpr uint32_t kGpusOnly = 1;
  const vendor::Library loader = vendor::Library::of_driver(vendor::kLevelZeroFile);
  const Function<uint32_t(uint32_t)> initialize{loader, "zeInit"};
  const Function<uint32_t(uint32_t*, void**)> list_drivers{loader, "zeDriverGet"};
  uint32_t count = 0;
  if (initialize.call(kGpusOnly) != 0 || list_drivers.call(&count, nullptr) != 0 || count == 0)
    throw std::runtime_error("zeInit found no GPU. Check xpu-smi and ZE_AFFINITY_MASK.");
}

class Collector {
 public:
  explicit Collector(const KtHost& host) : host_(host), records_(pti_, host) {}

  const Pti& pti() const { return pti_; }

  void start(uint32_t kinds);
  void stop();

  // PTI has no way to count what it drops for want of a buffer, so none is refused.
  uint8_t* lend_buffer() { return buffers_.lend(SIZE_MAX); }

  void take_buffer(uint8_t* buffer, size_t used_bytes) {
    if (const char* failure = vendor::failure_of([&] { read_buffer(buffer, used_bytes); })) {
      host_.count_dropped(1);  // At least.
      host_.warn(failure);
    }
    buffers_.take_back(buffer);
  }

 private:
  void enable_views(uint32_t kinds, const std::string& version_text);
  void enable_if_offered(View view, const std::string& what);
  void read_buffer(uint8_t* buffer, size_t used_bytes);

  const KtHost& host_;
  const vendor::OwningProcess process_;
  const Pti pti_;
  std::atomic<Version> version_;
  std::vector<View> enabled_;
  vendor::LentBuffers buffers_;
  std::mutex records_mutex_;
  Records records_;
};

// Never destroyed: PTI's thread can call back while the process exits.
Collector* collector = nullptr;

void on_buffer_wanted(unsigned char** buffer, size_t* size) {
  *buffer = collector->lend_buffer();
  *size = *buffer != nullptr ? vendor::LentBuffers::kBytes : 0;
}

void on_buffer_full(unsigned char* buffer, size_t, size_t used_bytes) {
  collector->take_buffer(buffer, used_bytes);
}

void Collector::start(uint32_t kinds) {
  process_.require_not_forked();
  require_device();
  const char* given = pti_.version_string.call();
  const std::string text = given != nullptr ? given : "";
  Version version;
  if (std::sscanf(text.c_str(), "%u.%u", &version.major, &version.minor) != 2 ||
      version < kOldest || version >= kFirstUnknown)
    throw std::runtime_error(
        "ptiVersionString gave \"" + text +
        "\", but only versions 0.12 to 1.x are supported. Use device_collector=\"torch\".");
  version_ = version;
  try {
    pti_.must(pti_.set_clock, host_.now);
    pti_.must(pti_.set_callbacks, on_buffer_wanted, on_buffer_full);
    enable_views(kinds, text);
  } catch (const std::exception&) {
    vendor::failure_of([&] { stop(); });  // The first failure is the one to tell.
    throw;
  }
  host_.name_version(text.c_str());
}

void Collector::enable_views(uint32_t kinds, const std::string& version_text) {
  const auto wants = [&](KtKind kind) { return (kinds >> kind & 1) != 0; };
  // Runtime calls stay on in any case: only they bring the records that name the op.
  const std::pair<View, bool> choices[] = {{View::kernel, wants(KT_KERNEL)},
                                           {View::copy, wants(KT_COPY)},
                                           {View::fill, wants(KT_FILL)},
                                           {View::external_correlation, true},
                                           {View::runtime_call, true},
                                           {View::driver_call, wants(KT_DRIVER_CALL)},
                                           {View::synchronization, wants(KT_SYNC)},
                                           {View::overhead, wants(KT_OVERHEAD)}};
  for (const auto& [view, is_wanted] : choices) {
    if (!is_wanted) continue;
    pti_.must(pti_.enable, view);
    enabled_.push_back(view);
  }
  pti_.must(pti_.enable_runtime_class, 1U, kCallsThatQueueKernels, kEveryApiGroup);
  if (wants(KT_COPY)) enable_if_offered(View::peer_copy, "Copies between devices");
  if (!vendor::kHasOneCcl || !wants(KT_COLLECTIVE)) return;
  if (version_.load() >= kFirstWithCommunication)
    return enable_if_offered(View::communication, "oneCCL calls");
  host_.warn(("ptiViewEnable has no communication view in PTI " + version_text +
              "; that needs 0.17. oneCCL calls are not recorded, but everything else is.")
                 .c_str());
}

void Collector::enable_if_offered(View view, const std::string& what) {
  const Result result = pti_.enable.call(view);
  if (result == kSuccess) return enabled_.push_back(view);
  host_.warn((pti_.describe(pti_.enable.name, result) + " " + what +
              " are not recorded, but everything else is.")
                 .c_str());
}

// The next client must find PTI as it expects.
void Collector::stop() {
  vendor::Attempts attempts;
  for (const View view : enabled_) attempts.make([&] { pti_.must(pti_.disable, view); });
  enabled_.clear();
  attempts.make([&] { pti_.must(pti_.flush_all); });
  attempts.make([&] { pti_.must(pti_.set_clock, vendor::real_time); });
  attempts.throw_first_failure();
}

void Collector::read_buffer(uint8_t* buffer, size_t used_bytes) {
  if (used_bytes == 0) return;
  const std::lock_guard lock(records_mutex_);
  View* record = nullptr;
  Result result = kSuccess;
  while ((result = pti_.get_next_record.call(buffer, used_bytes, &record)) == kSuccess)
    records_.report(*record, version_);
  if (result != kEndOfBuffer)
    throw std::runtime_error(pti_.describe(pti_.get_next_record.name, result));
}

constexpr KtCollector kCollector{
    .version = KT_COLLECTOR_VERSION,
    .backend = KT_XPU,
    .start =
        [](const KtHost* host, uint32_t kinds) {
          return vendor::failure_of([&] {
            if (collector == nullptr) collector = new Collector(*host);
            collector->start(kinds);
          });
        },
    .stop = [] { return vendor::failure_of([] { collector->stop(); }); },
    .flush = nullptr,  // PTI's own races with its writers, so only full buffers come before a stop.
    // A failure here costs an `External id`. A kernel still finds its op through its call.
    .push_op = [](uint64_t op) { collector->pti().push_id.call(kOpStack, op); },
    .pop_op = [] { collector->pti().pop_id.call(kOpStack, nullptr); },
};

}  // namespace
}  // namespace kinetrace::xpu

const KtCollector* kinetrace_collector() { return &kinetrace::xpu::kCollector; }
