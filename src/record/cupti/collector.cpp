// NVIDIA GPUs, through CUPTI's activity interface.

#include <atomic>
#include <mutex>
#include <vector>

#include "record/cupti/clock.h"
#include "record/cupti/driver.h"
#include "record/cupti/records.h"
#include "record/vendor/buffers.h"

namespace kinetrace::cupti {
namespace {

constexpr uint32_t kCuda12 = 19;
constexpr uint32_t kFirstThatTakesRefusal = 27;  // Earlier ones can crash if given no buffer.
constexpr uint32_t kCuda13 = 130000;
constexpr uint32_t kFirstWithRightReplayIds = 130101;
constexpr uint32_t kCuda14 = 140000;
constexpr size_t kMostBuffers = 128;
constexpr uint32_t kFlushesUntilHung = 240;  // A minute.

class Collector {
 public:
  explicit Collector(const KtHost& host)
      : host_(host), clock_(cupti_, host), records_(cupti_, host, clock_) {}

  const Cupti& cupti() const { return cupti_; }

  void start(uint32_t kinds);
  void stop();

  void flush_periodically();

  uint8_t* lend_buffer() {
    return buffers_.lend(version_ >= kFirstThatTakesRefusal ? kMostBuffers : SIZE_MAX);
  }

  void take_buffer(uint8_t* buffer, size_t used_bytes) {
    if (const char* failure = vendor::failure_of([&] { read_buffer(buffer, used_bytes); })) {
      host_.count_dropped(1);  // At least.
      host_.warn(failure);
    }
    buffers_.take_back(buffer);
  }

 private:
  void flush(uint32_t flag) {
    cupti_.must(cupti_.flush_all, flag);
    count_dropped();
  }

  void enable_kinds(uint32_t kinds);
  void mute_hidden_calls(const Function<EnableApi>& enable, CUpti_CallbackDomain domain,
                         CUpti_CallbackId count);
  void read_buffer(uint8_t* buffer, size_t used_bytes);

  // Reading the count resets it. No lock may be held that the buffer callbacks take.
  void count_dropped() const {
    size_t dropped = 0;
    cupti_.must(cupti_.get_dropped, nullptr, 0U, &dropped);
    host_.count_dropped(dropped);
  }

  const KtHost& host_;
  const vendor::OwningProcess process_;
  const Cupti cupti_;
  std::atomic<uint32_t> version_ = 0;
  CUpti_SubscriberHandle subscriber_ = nullptr;
  std::vector<CUpti_ActivityKind> enabled_;
  vendor::LentBuffers buffers_;
  std::mutex records_mutex_;  // Also of the two before records_.
  uint32_t flushes_without_kernel_ = 0;
  Clock clock_;
  Records records_;
};

// Never destroyed: CUPTI's threads can call back while the process exits.
Collector* collector = nullptr;

void CUPTIAPI on_buffer_wanted(uint8_t** buffer, size_t* size, size_t* most_records) {
  *buffer = collector->lend_buffer();
  *size = *buffer != nullptr ? vendor::LentBuffers::kBytes : 0;
  *most_records = 0;
}

void CUPTIAPI on_buffer_full(CUcontext, uint32_t, uint8_t* buffer, size_t, size_t used_bytes) {
  collector->take_buffer(buffer, used_bytes);
}

void CUPTIAPI ignore_callback(void*, CUpti_CallbackDomain, CUpti_CallbackId, const void*) {}

// All these settings are the process's, and torch.profiler changes them, so each start sets them.
void Collector::start(uint32_t kinds) {
  process_.require_not_forked();
  require_device();
  uint32_t version = 0;
  cupti_.must(cupti_.get_version, &version);
  if (version < kCuda12 || version >= kCuda14)
    throw std::runtime_error("cuptiGetVersion gave " + std::to_string(version) +
                             ", which is neither CUDA 12 nor 13. Use device_collector=\"torch\".");
  version_ = version;
  clock_.ensure_real_time();
  {
    const std::lock_guard lock(records_mutex_);
    clock_.measure_offset();
    records_.begin_cycle(/*doubts_replays=*/version < kFirstWithRightReplayIds);
    flushes_without_kernel_ = 0;
  }
  // NVIDIA asks every client to subscribe, as a lock.
  cupti_.must(cupti_.subscribe, &subscriber_, ignore_callback, nullptr);
  try {
    cupti_.must(cupti_.set_thread_id_type, CUPTI_ACTIVITY_THREAD_ID_TYPE_SYSTEM);
    cupti_.must(cupti_.set_callbacks, on_buffer_wanted, on_buffer_full);
    enable_kinds(kinds);
  } catch (const std::exception&) {
    vendor::failure_of([&] { stop(); });  // The first failure is the one to tell.
    throw;
  }
  host_.name_version(std::to_string(version).c_str());
}

void Collector::enable_kinds(uint32_t kinds) {
  const auto wants = [&](KtKind kind) { return (kinds >> kind & 1) != 0; };
  // Calls stay on in any case: only they bring the records that name the op. Before CUDA 13, asking
  // for event records can make the device time each event.
  const std::pair<CUpti_ActivityKind, bool> choices[] = {
      {CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL, wants(KT_KERNEL)},
      {CUPTI_ACTIVITY_KIND_MEMCPY, wants(KT_COPY)},
      {CUPTI_ACTIVITY_KIND_MEMCPY2, wants(KT_COPY)},
      {CUPTI_ACTIVITY_KIND_MEMSET, wants(KT_FILL)},
      {CUPTI_ACTIVITY_KIND_EXTERNAL_CORRELATION, true},
      {CUPTI_ACTIVITY_KIND_RUNTIME, true},
      {CUPTI_ACTIVITY_KIND_DRIVER, true},
      {CUPTI_ACTIVITY_KIND_SYNCHRONIZATION, wants(KT_SYNC)},
      {CUPTI_ACTIVITY_KIND_CUDA_EVENT, wants(KT_SYNC) && version_ >= kCuda13},
      {CUPTI_ACTIVITY_KIND_OVERHEAD, wants(KT_OVERHEAD)}};
  for (const auto& [kind, is_wanted] : choices) {
    if (!is_wanted) continue;
    cupti_.must(cupti_.enable, kind);
    enabled_.push_back(kind);
  }
  mute_hidden_calls(cupti_.enable_runtime_api, CUPTI_CB_DOMAIN_RUNTIME_API,
                    CUPTI_RUNTIME_TRACE_CBID_SIZE);
  mute_hidden_calls(cupti_.enable_driver_api, CUPTI_CB_DOMAIN_DRIVER_API,
                    CUPTI_DRIVER_TRACE_CBID_SIZE);
}

// It only saves time, so it may fail.
void Collector::mute_hidden_calls(const Function<EnableApi>& enable, CUpti_CallbackDomain domain,
                                  CUpti_CallbackId count) {
  const auto is_hidden = [&](CUpti_CallbackId id) {
    const std::lock_guard lock(records_mutex_);
    return records_.name_of_call(domain, id).empty();
  };
  for (CUpti_CallbackId id = 1; id < count && enable.call != nullptr; ++id)
    if (is_hidden(id)) enable.call(id, 0);
}

// A plain flush keeps back each buffer that has an unfinished record, so a kernel that hangs would
// hide the kernels before it. A forced one hands over all, but unfinished kernels never get their
// times. So it is used only when no kernel has come for long.
void Collector::flush_periodically() {
  flush(0);
  {
    const std::lock_guard lock(records_mutex_);
    records_.report_waiting(/*even_if_incomplete=*/false);
    if (records_.take_finished_count() > 0) flushes_without_kernel_ = 0;
    if (++flushes_without_kernel_ <= kFlushesUntilHung) return;
    flushes_without_kernel_ = 0;
  }
  flush(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
  const std::lock_guard lock(records_mutex_);
  records_.report_waiting(/*even_if_incomplete=*/true);
}

// The next client must find CUPTI as it expects.
void Collector::stop() {
  vendor::Attempts attempts;
  for (const CUpti_ActivityKind kind : enabled_)
    attempts.make([&] { cupti_.must(cupti_.disable, kind); });
  enabled_.clear();
  attempts.make([&] { flush(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED); });
  attempts.make([&] {
    const std::lock_guard lock(records_mutex_);
    records_.report_waiting(/*even_if_incomplete=*/true);
  });
  attempts.make(
      [&] { cupti_.must(cupti_.set_thread_id_type, CUPTI_ACTIVITY_THREAD_ID_TYPE_DEFAULT); });
  attempts.make([&] { cupti_.must(cupti_.unsubscribe, subscriber_); });
  attempts.throw_first_failure();
}

void Collector::read_buffer(uint8_t* buffer, size_t used_bytes) {
  if (used_bytes == 0) return;
  const std::lock_guard lock(records_mutex_);
  if (clock_.measure_offset())
    host_.warn(
        "the system clock was changed while recording. Kernels and CUDA calls from just before the "
        "change are shifted by the same amount.");
  CUpti_Activity* record = nullptr;
  CUptiResult result = CUPTI_SUCCESS;
  while ((result = cupti_.get_next_record.call(buffer, used_bytes, &record)) == CUPTI_SUCCESS)
    records_.report(*record);
  records_.report_waiting(/*even_if_incomplete=*/false);
  if (result != CUPTI_ERROR_MAX_LIMIT_REACHED)
    throw std::runtime_error(cupti_.describe(cupti_.get_next_record.name, result));
}

constexpr KtCollector kCollector{
    .version = KT_COLLECTOR_VERSION,
    .backend = KT_CUDA,
    .start =
        [](const KtHost* host, uint32_t kinds) {
          return vendor::failure_of([&] {
            if (collector == nullptr) collector = new Collector(*host);
            collector->start(kinds);
          });
        },
    .stop = [] { return vendor::failure_of([] { collector->stop(); }); },
    .flush = [] { return vendor::failure_of([] { collector->flush_periodically(); }); },
    // A failure here costs an `External id`. A kernel still finds its op through its call.
    .push_op = [](uint64_t op) { collector->cupti().push_id.call(kOpStack, op); },
    .pop_op =
        [] {
          uint64_t op = 0;
          collector->cupti().pop_id.call(kOpStack, &op);
        },
};

}  // namespace
}  // namespace kinetrace::cupti

const KtCollector* kinetrace_collector() { return &kinetrace::cupti::kCollector; }
