#include "record/collector_host.h"

#include <fmt/core.h>

#include <algorithm>
#include <atomic>
#include <condition_variable>
#include <cstdio>
#include <map>
#include <mutex>
#include <optional>
#include <set>
#include <thread>
#include <utility>

#include "platform/process.h"
#include "record/collected_records.h"
#include "record/kinetrace_recorder.h"

namespace kinetrace::collector_host {
namespace {

using recording::NoteKind;

constexpr std::chrono::milliseconds kFlushPeriod(250);
constexpr uint64_t kMostClockError = 100 * kMillisecond;
constexpr size_t kUuidBytes = 16;
constexpr size_t kMostWarnings = 100;

uint64_t now() {
  const auto time = std::chrono::steady_clock::now().time_since_epoch();
  return static_cast<uint64_t>(std::chrono::duration_cast<std::chrono::nanoseconds>(time).count());
}

// The receiving side of KtHost.
struct Inbox {
  void add_fact(NoteKind kind, const std::string& name, const char* text) {
    if (text == nullptr) return;
    facts[{kind, name}] = text;
    if (keeps_from) note_on_timeline(kind, name, text);
  }

  void warn(const std::string& message) {
    if (warnings.size() < kMostWarnings && warnings.insert(message).second)
      std::fprintf(stderr, "kinetrace: %s\n", message.c_str());
  }

  void report(KtEvent event) {
    if (!keeps_from) return;
    if (event.kind >= KT_KIND_COUNT) {
      warn(
          fmt::format("the device collector called report with the unknown kind {}. Such events "
                      "are left out, and `health` counts them.",
                      event.kind));
      return kinetrace_recorder()->count_lost(KT_TIMELINE, 1);
    }
    if ((request.kinds >> event.kind & 1) == 0) return;
    const bool has_times = event.start != 0 && event.end != 0;
    const bool is_possible =
        event.end + kMostClockError >= started_at && event.end <= now() + kMostClockError;
    if (has_times && !is_possible)
      warn(
          "the device collector reported an event that ends before the collector started, or in "
          "the future. Times must be those of KtHost.now; `health` counts such events as untimed.");
    if (!has_times || !is_possible)
      event.start = event.end = 0;
    else if (std::max(event.start, event.end) < *keeps_from)
      return;
    records.write_event(backend, event);
  }

  int64_t device_with_uuid(std::string_view uuid) {
    std::vector<std::string>& known = request.device_uuids;
    auto found = std::ranges::find(known, uuid);
    if (found == known.end()) found = known.emplace(found, uuid);
    return found - known.begin();
  }

  Request request;
  uint32_t backend = 0;
  uint64_t started_at = 0;
  std::optional<uint64_t> keeps_from;
  CollectedRecords records;
  std::map<std::pair<NoteKind, std::string>, std::string> facts;  // Told during the warm-up, too.
  std::set<std::string> warnings;
};

struct State {
  std::mutex inbox_mutex;  // Never held while the collector is called.
  Inbox inbox;

  std::mutex control_mutex;  // Of start and stop.
  std::atomic<const KtCollector*> running = nullptr;
  std::thread flusher;
  std::mutex flush_mutex;
  bool has_flush_failed = false;
  std::mutex flusher_mutex;
  std::condition_variable has_stopped;
};

// Never destroyed, and made anew in a forked child, for the same reasons as the recorders.
State& state() {
  static State* current = [] {
    call_after_fork([] { current = new State; });
    return new State;
  }();
  return *current;
}

// Running out of memory costs a record, not the program.
template <class Task>
void with_inbox(Task task) noexcept {
  try {
    const std::lock_guard lock(state().inbox_mutex);
    task(state().inbox);
  } catch (const std::exception&) {
    kinetrace_recorder()->count_lost(KT_TIMELINE, 1);
  }
}

constexpr KtHost kHost{
    .version = KT_COLLECTOR_VERSION,
    .now = now,
    .report = [](const KtEvent* event) { with_inbox([&](Inbox& to) { to.report(*event); }); },
    .link = CollectedRecords::write_link,
    .mark = CollectedRecords::write_marker,
    .name_device =
        [](int64_t device, const char* name) {
          with_inbox(
              [&](Inbox& to) { to.add_fact(NoteKind::device_name, std::to_string(device), name); });
        },
    .name_version =
        [](const char* version) {
          with_inbox([&](Inbox& to) {
            to.add_fact(NoteKind::vendor_version, std::to_string(to.backend), version);
          });
        },
    .device_with_uuid =
        [](const uint8_t* uuid) {
          int64_t device = -1;
          with_inbox([&](Inbox& to) {
            device = to.device_with_uuid({reinterpret_cast<const char*>(uuid), kUuidBytes});
          });
          return device;
        },
    .count_dropped = [](uint64_t count) { kinetrace_recorder()->count_lost(KT_TIMELINE, count); },
    .warn =
        [](const char* message) {
          if (message != nullptr) with_inbox([&](Inbox& to) { to.warn(message); });
        },
};

void flush_once(State& of, const KtCollector& collector) {
  const std::unique_lock only_one(of.flush_mutex, std::try_to_lock);
  if (!only_one) return;
  if (const char* failure = collector.flush()) {
    kHost.warn(failure);
    of.has_flush_failed = true;
  }
}

void flush_until_stopped(State& of, const KtCollector& collector) {
  become_background_thread("kinetrace-flush");
  std::unique_lock lock(of.flusher_mutex);
  while (!of.has_stopped.wait_for(lock, kFlushPeriod, [&] { return of.running == nullptr; })) {
    lock.unlock();
    flush_once(of, collector);
    lock.lock();
  }
}

std::string stop_running(State& of) {
  const KtCollector* collector = nullptr;
  {
    const std::lock_guard lock(of.flusher_mutex);
    collector = of.running.exchange(nullptr);
  }
  if (collector == nullptr) return "";
  of.has_stopped.notify_all();
  if (of.flusher.joinable()) of.flusher.join();
  const char* failure = collector->stop();
  bool was_keeping = false;
  bool is_said = false;
  with_inbox([&](Inbox& inbox) {
    was_keeping = std::exchange(inbox.keeps_from, {}).has_value();
    is_said = failure != nullptr && inbox.warnings.contains(failure);
  });
  if ((std::exchange(of.has_flush_failed, false) || failure != nullptr) && was_keeping)
    note_failure();
  return failure == nullptr || is_said ? "" : failure;
}

std::string fault_of(const KtCollector& collector) {
  if (collector.version != KT_COLLECTOR_VERSION)
    return fmt::format(
        "kinetrace_collector() has interface version {}, and this release needs {}. Build it again "
        "with this release's kinetrace_collector.h.",
        collector.version, KT_COLLECTOR_VERSION);
  if (collector.backend >= KT_BACKEND_COUNT)
    return fmt::format("kinetrace_collector() names the unknown back end {}. Use KT_PRIVATEUSE1.",
                       collector.backend);
  if (collector.start == nullptr || collector.stop == nullptr ||
      (collector.push_op == nullptr) != (collector.pop_op == nullptr))
    return "kinetrace_collector() lacks a function. It needs start and stop, and either both or "
           "neither of push_op and pop_op.";
  return "";
}

// The outermost op chooses the collector, so that each pop goes where its push went.
struct OpStack {
  const KtCollector* collector;
  uint64_t depth;
};
thread_local OpStack op_stack;

}  // namespace

std::string start(const KtCollector& collector, const Request& request) {
  State& of = state();
  const std::lock_guard control(of.control_mutex);
  stop_running(of);
  if (std::string fault = fault_of(collector); !fault.empty()) return fault;
  with_inbox([&](Inbox& inbox) {
    inbox.request = request;
    inbox.backend = collector.backend;
    inbox.started_at = now();
    inbox.facts.clear();
  });
  if (const char* failure = collector.start(&kHost, request.kinds))
    return *failure != '\0' ? failure : "its start function failed.";
  of.running = &collector;
  if (collector.flush != nullptr)
    of.flusher = std::thread(flush_until_stopped, std::ref(of), std::cref(collector));
  return "";
}

std::string load_and_start(const std::string& library, const Request& request) {
  const LibraryFunction found = load_function(library, "kinetrace_collector");
  if (found.address == nullptr)
    return found.failure + ". Name a shared library that exports kinetrace_collector().";
  const KtCollector* collector = reinterpret_cast<decltype(&kinetrace_collector)>(found.address)();
  if (collector == nullptr) return library + ": kinetrace_collector() returned NULL.";
  const std::string fault = fault_of(*collector);
  return fault.empty() ? start(*collector, request) : library + ": " + fault;
}

void begin_keeping() {
  if (state().running == nullptr) return;
  with_inbox([](Inbox& inbox) {
    inbox.keeps_from = now();
    inbox.records.forget_texts();
    for (const auto& [key, text] : inbox.facts) note_on_timeline(key.first, key.second, text);
  });
}

void flush() {
  State& of = state();
  const std::unique_lock control(of.control_mutex, std::try_to_lock);
  const KtCollector* collector = of.running;
  if (control && collector != nullptr && collector->flush != nullptr) flush_once(of, *collector);
}

std::string stop() {
  const std::lock_guard control(state().control_mutex);
  return stop_running(state());
}

void note_failure() { note_on_timeline(NoteKind::collector, "", recording::kCollectorFailed); }

void push_op(uint64_t op) {
  OpStack& stack = op_stack;
  if (stack.depth++ == 0) stack.collector = state().running.load(std::memory_order_acquire);
  if (stack.collector != nullptr && stack.collector->push_op != nullptr)
    stack.collector->push_op(op);
}

void pop_op() {
  OpStack& stack = op_stack;
  if (stack.depth == 0) return;
  --stack.depth;
  if (stack.collector != nullptr && stack.collector->pop_op != nullptr) stack.collector->pop_op();
}

}  // namespace kinetrace::collector_host
