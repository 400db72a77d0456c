#include <cupti.h>
#include <sys/wait.h>
#include <unistd.h>

#include "collectors/collection.h"
#include "platform/process.h"

namespace kinetrace::test {
namespace {

using testing::AllOf;
using testing::Contains;
using testing::Each;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsSupersetOf;
using testing::Not;
using testing::SizeIs;
using testing::UnorderedElementsAre;

// The newest layouts that the headers have, where the collector reads the oldest.
#if CUPTI_API_VERSION >= 130000
using Kernel = CUpti_ActivityKernel10;
using Copy = CUpti_ActivityMemcpy6;
using Sync = CUpti_ActivitySynchronization2;
using DeviceEvent = CUpti_ActivityCudaEvent2;
using Overhead = CUpti_ActivityOverhead3;
#else
using Kernel = CUpti_ActivityKernel9;
using Copy = CUpti_ActivityMemcpy5;
using Sync = CUpti_ActivitySynchronization;
using DeviceEvent = CUpti_ActivityCudaEvent;
using Overhead = CUpti_ActivityOverhead;
#endif

constexpr uint32_t kGraphLaunch = CUPTI_RUNTIME_TRACE_CBID_cudaGraphLaunch_v10000;
constexpr uint32_t kLaunch = CUPTI_RUNTIME_TRACE_CBID_cudaLaunchKernel_v7000;

class Cupti : public Collection {
 protected:
  Cupti() {
    reset(fake, "130001");
    fake_cuda() = {};
  }

  // The collector itself, to call it as the host's own thread would.
  static const KtCollector& collector() {
    const LibraryFunction found =
        load_function(COLLECTORS_DIR "/libcupti_collector.so", "kinetrace_collector");
    return *reinterpret_cast<decltype(&kinetrace_collector)>(found.address)();
  }

  // A whole cycle, in which one op launches one kernel.
  void run_cycle(uint32_t id) {
    start_ours("cupti");
    kernel_count_ = 0;
    VendorBuffer calls;
    in_op(id, "aten::mm", [&] { calls.add(call(kLaunch, id)); });
    fake.late_buffers = {calls, VendorBuffer(kernel("gemm", id, 10))};
    messages += collector_host::stop();
  }

  template <class Record>
  Record kernel(CUpti_ActivityKind kind, uint32_t correlation, uint64_t duration) {
    Record record{};
    record.kind = kind;
    record.start = busy_until_ = std::max(busy_until_, cupti_kernel_time(kernel_count_++));
    record.end = busy_until_ += duration;
    record.deviceId = 3;
    record.contextId = 1;
    record.streamId = 7;
    record.correlationId = correlation;
    return record;
  }

  Kernel kernel(const char* name, uint32_t correlation, uint64_t duration, uint32_t graph = 0) {
    auto record = kernel<Kernel>(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL, correlation, duration);
    record.name = name;
    record.gridX = 4;
    record.gridY = record.gridZ = 1;
    record.graphId = graph;
    record.graphNodeId = uint64_t{graph} << 32 | 2;
    return record;
  }

  CUpti_ActivityAPI call(uint32_t id, uint32_t correlation,
                         CUpti_ActivityKind kind = CUPTI_ACTIVITY_KIND_RUNTIME) {
    if (!fake.op_stack.empty())
      links.add(CUpti_ActivityExternalCorrelation{CUPTI_ACTIVITY_KIND_EXTERNAL_CORRELATION,
                                                  CUPTI_EXTERNAL_CORRELATION_KIND_CUSTOM0,
                                                  fake.op_stack.back(), correlation});
    return {kind, id, cupti_call_time(), cupti_call_time(), process_id(), thread_id(), correlation};
  }

  static Sync sync(CUpti_ActivitySynchronizationType type, uint32_t correlation, uint32_t stream) {
    return {CUPTI_ACTIVITY_KIND_SYNCHRONIZATION,
            type,
            cupti_call_time(),
            cupti_call_time(),
            correlation,
            1,
            stream,
            6};
  }

  FakeVendor& fake = fake_cupti();
  VendorBuffer links;

 private:
  uint64_t busy_until_ = 0;
  int kernel_count_ = 0;
};

TEST_F(Cupti, EveryKindOfKernelFindsItsOpThoughBuffersComeLateAndOutOfOrder) {
  start_ours("cupti");
  VendorBuffer calls;
  in_op(11, "aten::mm", [&] { calls.add(call(kLaunch, 1)); });
  in_op(12, "aten::copy_", [&] {
    for (const uint32_t id : {2U, 3U, 4U}) calls.add(call(41, id));
  });
  in_op(13, "triton_poi", [&] { calls.add(call(307, 5, CUPTI_ACTIVITY_KIND_DRIVER)); });
  in_op(
      14, "record_param_comms", [&] { calls.add(call(kLaunch, 6)); }, "allreduce");
  calls.add(call(kGraphLaunch, 7));

  auto copy = kernel<Copy>(CUPTI_ACTIVITY_KIND_MEMCPY, 2, 200);
  copy.copyKind = CUPTI_ACTIVITY_MEMCPY_KIND_HTOD;
  copy.srcKind = CUPTI_ACTIVITY_MEMORY_KIND_PAGEABLE;
  copy.dstKind = CUPTI_ACTIVITY_MEMORY_KIND_DEVICE;
  copy.bytes = 1000;
  auto peer = kernel<CUpti_ActivityMemcpyPtoP4>(CUPTI_ACTIVITY_KIND_MEMCPY2, 3, 30);
  peer.copyKind = CUPTI_ACTIVITY_MEMCPY_KIND_PTOP;
  peer.srcKind = peer.dstKind = CUPTI_ACTIVITY_MEMORY_KIND_DEVICE;
  auto fill = kernel<CUpti_ActivityMemset4>(CUPTI_ACTIVITY_KIND_MEMSET, 4, 4);
  fill.memoryKind = 200;
  fake.deliver(VendorBuffer(kernel("replayed", 7, 70, 9), kernel("replayed", 7, 7, 9), copy, peer));
  fake.late_buffers = {VendorBuffer(kernel("_Z4gemmIfEvPT_", 1, 5000), kernel("f", 5, 50), fill),
                       VendorBuffer(kernel("ncclDevKernel_AllReduce", 6, 600)), links, calls};

  EXPECT_THAT(
      table("device_events", "name device stream duration_ns link owner_name"),
      UnorderedElementsAre("void gemm<float>(float*)|3|7|5000|op|aten::mm",
                           "Memcpy HtoD (Pageable -> Device)|3|7|200|op|aten::copy_",
                           "Memcpy PtoP (Device -> Device)|3|7|30|op|aten::copy_",
                           "Memset (Unknown)|3|7|4|op|aten::copy_", "f|3|7|50|op|triton_poi",
                           "ncclDevKernel_AllReduce|3|7|600|op|record_param_comms",
                           "replayed|3|7|70|graph|replayed", "replayed|3|7|7|graph|replayed"));
  EXPECT_THAT(args_of("ncclDevKernel_AllReduce"),
              AllOf(HasSubstr(R"("Collective name":"allreduce")"), Not(HasSubstr("Rank")),
                    HasSubstr(R"("External id":14)"), HasSubstr(R"("grid":[4,1,1])")));
  EXPECT_THAT(args_of("replayed"), HasSubstr(R"("graph node id":38654705666)"));
  EXPECT_THAT(args_of("Memcpy HtoD (Pageable -> Device)"), HasSubstr(R"x((GB/s)":5.0)x"));
  EXPECT_THAT(finish(), HasSubstr(R"("cupti_version": 130001)"));
  EXPECT_THAT(problems_of(finish()), ElementsAre("graph_replay|2"));
  EXPECT_EQ(messages, "");
}

TEST_F(Cupti, SyncsLearnTheirDeviceAndEventFromLaterBuffers) {
  start_ours("cupti");
  const auto recorded = [](uint32_t correlation, uint32_t stream) {
    return DeviceEvent{CUPTI_ACTIVITY_KIND_CUDA_EVENT, correlation, 1, stream, 6};
  };
  Overhead overhead{CUPTI_ACTIVITY_KIND_OVERHEAD, CUPTI_ACTIVITY_OVERHEAD_CUPTI_BUFFER_FLUSH};
  overhead.start = overhead.end = cupti_call_time();
  fake.deliver(VendorBuffer(sync(CUPTI_ACTIVITY_SYNCHRONIZATION_TYPE_STREAM_WAIT_EVENT, 4, 20),
                            sync(CUPTI_ACTIVITY_SYNCHRONIZATION_TYPE_CONTEXT_SYNCHRONIZE, 6, ~0U),
                            call(147, 4), call(135, 3), overhead));
  fake.deliver(VendorBuffer(recorded(5, 9), recorded(3, 7), recorded(2, 8), kernel("k", 1, 10)));
  EXPECT_THAT(table("events", "name category flow_id flow_start"),
              IsSupersetOf({"Stream Wait Event|cuda_sync|4|false", "Buffer Flush|overhead|0|false",
                            "cudaStreamWaitEvent|cuda_runtime|4|true",
                            "cudaEventRecord|cuda_runtime|3|false"}));
  EXPECT_THAT(args_of("Stream Wait Event"),
              AllOf(HasSubstr(R"("device":3)"), HasSubstr(R"("wait_on_stream":7)"),
                    HasSubstr(R"("wait_on_cuda_event_record_corr_id":3)")));
  EXPECT_THAT(table("syncs", "kind side"),
              UnorderedElementsAre("Stream Wait Event|device", "Context Sync|host"));
  EXPECT_THAT(table("ops_summary", "device_time_ns"), ElementsAre("10"));
}

TEST_F(Cupti, HidesOnlyCallsThatSayNothing) {
  start_ours("cupti");
  fake.deliver(VendorBuffer(call(17, 1), call(9999, 2), call(243, 3, CUPTI_ACTIVITY_KIND_DRIVER),
                            call(304, 4, CUPTI_ACTIVITY_KIND_DRIVER)));
  EXPECT_THAT(fake.muted, ElementsAre("cudaGetDevice_v3020"));
  EXPECT_THAT(table("events", "name"),
              UnorderedElementsAre("unknown call 9999", "cuMemAlloc_v2", "PyTorch Profiler (0)"));
}

TEST_F(Cupti, CountsDropsUnknownKindsAndUnfinishedKernels) {
  fake.dropped = 40;
  start_ours("cupti");
  Kernel unfinished = kernel("unfinished", 1, 0);
  unfinished.start = unfinished.end = 0;
  const CUpti_Activity unknown{CUPTI_ACTIVITY_KIND_ENVIRONMENT};
  fake.late_buffers = {VendorBuffer(unknown, unfinished, unknown, call(kLaunch, 1))};
  EXPECT_THAT(problems_of(finish()), IsSupersetOf({"dropped_records|42", "untimed_event|1"}));
  EXPECT_THAT(messages, HasSubstr("cuptiActivityGetNextRecord gave the unknown kind 20"));
  EXPECT_EQ(std::ranges::count(messages, '\n'), 1);
}

TEST_F(Cupti, LeavesTheLibraryAsItFoundIt) {
  fake.version = "24";
  start_ours("cupti", {.kinds = 1U << KT_KERNEL | 1U << KT_SYNC});
  EXPECT_THAT(fake.enabled, ElementsAre(4, 5, 10, 38, 39));
  EXPECT_TRUE(fake.has_client && fake.has_system_thread_ids);
  finish();
  EXPECT_FALSE(fake.has_client || fake.has_system_thread_ids || !fake.enabled.empty());
  EXPECT_EQ(fake.clock, nullptr);
}

TEST_F(Cupti, LendsABoundedNumberOfBuffers) {
  start_ours("cupti");
  std::vector<uint8_t*> lent;
  while (lent.size() < 1000 && (lent.empty() || lent.back() != nullptr))
    lent.push_back(fake.borrow());
  EXPECT_EQ(lent.size(), 129);
  for (uint8_t* buffer : lent) fake.give_back(buffer, 0);
}

TEST_F(Cupti, RefusesToRunBesideAnotherClient) {
  fake.has_client = true;
  start_ours("cupti");
  EXPECT_THAT(messages, AllOf(HasSubstr("cuptiSubscribe failed"), HasSubstr("torch.profiler")));
  EXPECT_TRUE(fake.has_client && fake.clock == nullptr && fake.enabled.empty());
}

TEST_F(Cupti, WithoutADeviceItNeverCallsCupti) {
  fake_cuda().has_device = false;
  start_ours("cupti");
  EXPECT_THAT(messages, HasSubstr("cuDeviceGetCount found no GPU"));
  EXPECT_THAT(problems_of(finish()), Contains("lost_collection|1"));
}

TEST_F(Cupti, StartsWithoutStartingTheDriver) {
  fake_cuda().is_started = false;
  start_ours("cupti");
  EXPECT_TRUE(fake.has_client);
  EXPECT_FALSE(fake_cuda().is_started);
}

TEST_F(Cupti, RefusesToStartInAForkedChild) {
  run_cycle(1);
  const KtCollector& ours = collector();
  const pid_t child = ::fork();
  if (child == 0) {
    const char* failure = ours.start(nullptr, ~0U);
    ::_exit(failure != nullptr && std::strstr(failure, "forked") != nullptr ? 0 : 1);
  }
  int status = -1;
  ::waitpid(child, &status, 0);
  EXPECT_EQ(status, 0);
}

TEST_F(Cupti, KernelsOfEveryCycleKeepTheirTimes) {
  for (const uint32_t id : {1U, 2U, 3U}) run_cycle(id);
  EXPECT_THAT(table("device_events", "duration_ns owner_name"),
              AllOf(SizeIs(3), Each("10|aten::mm")));
  EXPECT_EQ(messages, "");
}

TEST_F(Cupti, AnotherClockIsReplacedOnceAndBeforeSubscribing) {
  fake.clock = [] { return now() * 3; };  // Like the processor's counter, which Kineto registers.
  for (const uint32_t id : {1U, 2U, 3U}) run_cycle(id);
  EXPECT_THAT(table("device_events", "duration_ns owner_name"),
              AllOf(SizeIs(3), Each("10|aten::mm")));
  EXPECT_EQ(messages, "");
}

TEST_F(Cupti, AReplayedKernelWithAWrongIdGoesToNoOtherOp) {
  run_cycle(1);
  start_ours("cupti");
  VendorBuffer calls(call(kGraphLaunch, 2), call(kGraphLaunch, 4));
  in_op(7, "aten::add", [&] { calls.add(call(kLaunch, 3)); });
  fake.deliver(VendorBuffer(kernel("wrong", 3, 10, 9), kernel("right", 4, 10, 9)));
  fake.late_buffers = {links, calls};
  EXPECT_THAT(table("events", "name flow_id"), IsSupersetOf({"wrong|0", "right|4"}));
  EXPECT_THAT(table("device_events", "name owner_name"),
              AllOf(SizeIs(3), Not(Contains("wrong|aten::add"))));
  EXPECT_THAT(messages, HasSubstr("a correlation id that matches no graph launch"));
}

TEST_F(Cupti, ReplayedKernelsAreTrustedOnceCuptiIsRepaired) {
  fake.version = "130101";
  start_ours("cupti");
  fake.deliver(VendorBuffer(kernel("replayed", 3, 10, 9)));
  EXPECT_THAT(args_of("replayed"), HasSubstr(R"("correlation":3)"));
  EXPECT_EQ(messages, "");
}

TEST_F(Cupti, AFlushIsForcedOnlyWhenKernelsHaveStoppedComing) {
  KtCollector without_thread = collector();
  const auto flush = std::exchange(without_thread.flush, nullptr);
  keep(collector_host::start(without_thread, {}));
  Kernel hung = kernel("hung", 2, 0);
  hung.start = hung.end = 0;
  fake.late_buffers = {VendorBuffer(kernel("before the hang", 1, 10), hung)};
  for (uint32_t id = 10; id < 510; ++id) {
    fake.deliver(VendorBuffer(kernel("on another stream", id, 1)));
    flush();
  }
  EXPECT_THAT(fake.late_buffers, SizeIs(1));
  for (int count = 0; count < 240; ++count) {
    fake.deliver(VendorBuffer(call(131, 1000)));  // As from NCCL's watchdog.
    flush();
  }
  EXPECT_THAT(fake.late_buffers, SizeIs(0));
  EXPECT_THAT(table("device_events", "name"), Contains("before the hang"));
  EXPECT_THAT(problems_of(finish()), Contains("untimed_event|1"));
}

TEST_F(Cupti, RefusesAnUnknownVersion) {
  fake.version = "18";
  start_ours("cupti");
  EXPECT_THAT(messages, HasSubstr("cuptiGetVersion gave 18"));
}

TEST_F(Cupti, AFailedStartIsUndoneAndTheHostGoesOn) {
  fake.refused_kind = CUPTI_ACTIVITY_KIND_RUNTIME;
  start_ours("cupti");
  in_op(1, "aten::add", [] {});
  EXPECT_THAT(table("host_ops", "name"), ElementsAre("aten::add"));
  EXPECT_THAT(problems_of(finish()), Contains("lost_collection|1"));
  EXPECT_THAT(messages, HasSubstr("cuptiActivityEnable failed"));
  EXPECT_TRUE(!fake.has_client && fake.enabled.empty());
}

TEST_F(Cupti, AFailedFlushIsSaidAndFlagged) {
  fake.failing_call = "cuptiActivityFlushAll";
  start_ours("cupti");
  EXPECT_THAT(problems_of(finish()), Contains("lost_collection|1"));
  EXPECT_THAT(messages, HasSubstr("cuptiActivityFlushAll failed with CUPTI_ERROR_UNKNOWN (999)."));
  EXPECT_FALSE(fake.has_client);
}

}  // namespace
}  // namespace kinetrace::test
