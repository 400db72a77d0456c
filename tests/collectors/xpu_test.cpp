#include "collectors/collection.h"
#include "platform/process.h"
#include "platform/vendor_libraries.h"
#include "record/xpu/pti_records.h"

namespace kinetrace::test {
namespace {

using namespace xpu;
using testing::AllOf;
using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsSupersetOf;
using testing::Not;
using testing::UnorderedElementsAre;

constexpr uint32_t kLevelZero = 1, kSycl = 3, kSyclWithLevelZeroIds = 4;
constexpr uint64_t kCommunicator = 18'446'744'073'709'551'557U;

class Xpu : public Collection {
 protected:
  Xpu() {
    reset(fake, "1.0.1");
    fake_level_zero() = {};
  }

  template <class Record>
  Record kernel(View view, uint32_t correlation, uint64_t duration, uint8_t device = 'b') {
    Record record{};
    record.view = view;
    record.start = busy_until_ = std::max(busy_until_, now());
    record.end = busy_until_ += duration;
    std::ranges::fill(record.device, device);
    record.sycl_queue = 64;
    record.correlation = correlation;
    return record;
  }

  KernelRecord kernel(uint32_t correlation, uint64_t duration, uint8_t device = 'b') {
    auto record = kernel<KernelRecord>(View::kernel, correlation, duration, device);
    record.name = "gemm_kernel";
    return record;
  }

  static CallRecord call(uint32_t correlation, uint64_t start) {
    return {View::runtime_call, start, start + 100, kSycl, 17, 0, thread_id(), correlation};
  }

  static SyncRecord sync(uint32_t type, uint32_t api, uint64_t duration) {
    const uint64_t start = now();
    return {View::synchronization, type, nullptr, nullptr, &fake_pti(), start,     start + duration,
            thread_id(),           8,    2,       5,       api,         kLevelZero};
  }

  // As words, so that it does not share the collector's idea of the layouts.
  static VendorBuffer allreduce(bool has_two_sizes) {
    const uint64_t start = now();
    const auto name = reinterpret_cast<uint64_t>("allreduce");
    const uint64_t thread = uint64_t{thread_id()} << 32;
    const uint64_t before[] = {12, start, start + 900, thread, 16, kCommunicator, name};
    const uint64_t since[] = {12, start, start + 900, thread, 16, 32, kCommunicator, name};
    return has_two_sizes ? VendorBuffer(since) : VendorBuffer(before);
  }

  FakeVendor& fake = fake_pti();

 private:
  uint64_t busy_until_ = 0;
};

TEST_F(Xpu, EveryKindOfKernelFindsItsOpThoughBuffersComeLateAndOutOfOrder) {
  start_ours("xpu", {.device_uuids = {std::string(16, 'a'), std::string(16, 'b')}});
  VendorBuffer calls;
  in_op(21, "aten::mm", [&] {
    const uint64_t start = fake.clock();
    calls.add(CallRecord{View::driver_call, start + 10, start + 20, kSyclWithLevelZeroIds, 61, 0,
                         thread_id(), 1});
    for (const uint32_t id : {1U, 2U, 3U, 4U, 5U}) calls.add(call(id, start + (id - 1) * 200));
    calls.add(ExternalCorrelationRecord{View::external_correlation, 1, fake.op_stack.back(), 2});
  });
  auto copy = kernel<CopyRecord>(View::copy, 2, 200);
  copy.copy_type = copy.target_memory = 2;
  auto peer = kernel<PeerCopyRecord>(View::peer_copy, 3, 30);
  peer.copy_type = 10;
  peer.source_memory = peer.target_memory = 2;
  auto fill = kernel<MemsetRecord>(View::fill, 4, 4);
  fill.memory = 3;
  fill.sycl_queue = kNoQueue;
  fake.deliver(VendorBuffer(fill, peer, kernel(1, 5000), kernel(5, 7, 'z')));
  fake.late_buffers = {
      VendorBuffer(OverheadRecord{View::overhead, now(), now(), 1, 0, 3, 40, 5}, copy), calls};

  EXPECT_THAT(table("device_events", "name device duration_ns owner_name"),
              UnorderedElementsAre("gemm_kernel|1|5000|aten::mm", "gemm_kernel|3|7|aten::mm",
                                   "Memcpy M2D (Host (User Allocated) -> Device)|1|200|aten::mm",
                                   "Memcpy D2D (Device -> Device)|1|30|aten::mm",
                                   "Memset (0 -> Shared)|1|4|aten::mm"));
  EXPECT_THAT(table("events", "name category flow_id flow_start"),
              IsSupersetOf({"urEnqueueKernelLaunch|xpu_runtime|1|true",
                            "zeCommandListAppendLaunchKernel|xpu_driver|1|false",
                            "Instrumentation|overhead|0|false"}));
  EXPECT_THAT(args_of("gemm_kernel"), HasSubstr(R"("External id":21)"));
  EXPECT_THAT(finish(), HasSubstr(R"("xpupti_version": "1.0.1")"));
  EXPECT_THAT(problems_of(finish()), ElementsAre());
  EXPECT_EQ(messages, "");
}

TEST_F(Xpu, SyncsKeepAllTheirFieldsAndBarriersAreNotBusyTime) {
  start_ours("xpu");
  SyncRecord wait = sync(4, 84, 300);
  wait.event = reinterpret_cast<const void*>(0xabc);  // NOLINT(performance-no-int-to-ptr)
  fake.deliver(VendorBuffer(wait, sync(1, 60, 20), sync(9, 777, 1), kernel(1, 10)));
  EXPECT_THAT(finish(), HasSubstr(R"("args":{"Type":"HOST_EVENT",)"
                                  R"("Context_handle":"0x0000000000000000",)"
                                  R"("Queue_handle":"0x0000000000000000",)"
                                  R"("Event_handle":"0x0000000000000abc",)"
                                  R"("Number_wait_events":2,"Return_code":5,"correlation":8})"));
  EXPECT_THAT(table("events", "name category pid flow_type"),
              IsSupersetOf({"zeEventHostSynchronize|xpu_sync|-1|0",
                            "unknown call 777 of group 1|xpu_sync|-1|0"}));
  EXPECT_THAT(
      table("syncs", "kind side time_ns"),
      ElementsAre("HOST_EVENT|host|300", "GPU_BARRIER_EXECUTION|device|20", "UNKNOWN_9|host|1"));
  EXPECT_THAT(table("ops_summary", "device_time_ns"), ElementsAre("10"));
}

class XpuVersion : public Xpu, public testing::WithParamInterface<std::string> {};

TEST_P(XpuVersion, ChoosesTheLayoutOfCommunication) {
  if (!vendor::kHasOneCcl) GTEST_SKIP() << "oneCCL is for Linux only";
  fake.version = GetParam();
  start_ours("xpu");
  fake.deliver(allreduce(GetParam().starts_with("1")));
  EXPECT_THAT(table("events", "name category duration_ns"),
              Contains("xccl::allreduce|collective_comm|900"));
  EXPECT_THAT(args_of("xccl::allreduce"), HasSubstr(R"("Communicator_id":18446744073709551557)"));
  EXPECT_EQ(messages, "");
}

INSTANTIATE_TEST_SUITE_P(Pti, XpuVersion, testing::Values("0.17.0", "1.0.1", "1.2.0"));

TEST_F(Xpu, SyncsAndCollectivesAreSwitchedOnIndependently) {
  start_ours("xpu", {.kinds = 1U << KT_SYNC});
  EXPECT_THAT(fake.enabled, AllOf(Contains(11), Not(Contains(12))));
  start_ours("xpu", {.kinds = 1U << KT_COLLECTIVE});
  EXPECT_THAT(fake.enabled, Not(Contains(11)));
  EXPECT_EQ(fake.enabled.contains(12), vendor::kHasOneCcl);
}

TEST_F(Xpu, WithoutTheCommunicationViewThereIsOneWarningAndAllElse) {
  if (!vendor::kHasOneCcl) GTEST_SKIP() << "oneCCL is for Linux only";
  fake.version = "0.16.0";
  start_ours("xpu");
  start_ours("xpu");
  EXPECT_THAT(fake.enabled, ElementsAre(1, 3, 5, 6, 7, 8, 9, 10, 11));
  finish();
  EXPECT_THAT(messages, HasSubstr("no communication view in PTI 0.16.0"));
  EXPECT_EQ(std::ranges::count(messages, '\n'), 1);
}

TEST_F(Xpu, ARefusedCommunicationViewIsTheSame) {
  if (!vendor::kHasOneCcl) GTEST_SKIP() << "oneCCL is for Linux only";
  fake.refused_kind = 12;
  start_ours("xpu");
  const CallRecord launch = call(1, now());
  fake.deliver(VendorBuffer(launch, kernel(1, 10)));
  EXPECT_THAT(table("ops_summary", "device_time_ns"), ElementsAre("10"));
  EXPECT_THAT(problems_of(finish()), ElementsAre());
  EXPECT_EQ(messages,
            "kinetrace: ptiViewEnable failed with PTI_ERROR_NOT_IMPLEMENTED (2). oneCCL calls are "
            "not recorded, but everything else is.\n");
}

TEST_F(Xpu, WithoutADeviceItNeverCallsPti) {
  fake_level_zero().has_device = false;
  start_ours("xpu");
  EXPECT_THAT(messages, HasSubstr("zeInit found no GPU"));
  EXPECT_THAT(problems_of(finish()), Contains("lost_collection|1"));
}

TEST_F(Xpu, CountsAnUnknownKind) {
  start_ours("xpu");
  const CallRecord launch = call(1, now());
  fake.deliver(VendorBuffer(uint64_t{44}, launch, kernel(1, 10)));
  EXPECT_THAT(problems_of(finish()), ElementsAre("dropped_records|1"));
  EXPECT_THAT(messages, HasSubstr("ptiViewGetNextRecord gave the unknown kind 44"));
}

TEST_F(Xpu, AFailedStartNamesTheCallAndIsUndone) {
  fake.failing_call = "ptiViewEnableRuntimeApiClass";
  start_ours("xpu");
  EXPECT_EQ(messages, "ptiViewEnableRuntimeApiClass failed with PTI_ERROR_BAD_ARGUMENT (3).");
  EXPECT_THAT(fake.enabled, ElementsAre());
}

}  // namespace
}  // namespace kinetrace::test
