#pragma once

#include <cupti.h>

#include <array>
#include <string>

#include "record/vendor/library.h"

namespace kinetrace::cupti {

using vendor::Function;
using vendor::Need;

// Declared here, as the headers of early CUDA 12 lack them.
using EnableApi = CUptiResult(CUpti_CallbackId, uint8_t);

struct Cupti {
  vendor::Library library{std::array{"libcupti.so.13", "libcupti.so.12"},
                          "Use a build of PyTorch for CUDA 12 or 13."};

  Function<decltype(cuptiGetVersion)> get_version{library, "cuptiGetVersion"};
  Function<decltype(cuptiGetResultString)> get_result_string{library, "cuptiGetResultString"};
  Function<decltype(cuptiGetCallbackName)> get_callback_name{library, "cuptiGetCallbackName"};
  Function<decltype(cuptiGetTimestamp)> get_time{library, "cuptiGetTimestamp"};
  Function<decltype(cuptiSubscribe)> subscribe{library, "cuptiSubscribe"};
  Function<decltype(cuptiUnsubscribe)> unsubscribe{library, "cuptiUnsubscribe"};
  Function<decltype(cuptiSetThreadIdType)> set_thread_id_type{library, "cuptiSetThreadIdType"};
  Function<decltype(cuptiActivityRegisterTimestampCallback)> set_clock{
      library, "cuptiActivityRegisterTimestampCallback"};
  Function<decltype(cuptiActivityRegisterCallbacks)> set_callbacks{
      library, "cuptiActivityRegisterCallbacks"};
  Function<decltype(cuptiActivityEnable)> enable{library, "cuptiActivityEnable"};
  Function<decltype(cuptiActivityDisable)> disable{library, "cuptiActivityDisable"};
  Function<EnableApi> enable_runtime_api{library, "cuptiActivityEnableRuntimeApi", Need::optional};
  Function<EnableApi> enable_driver_api{library, "cuptiActivityEnableDriverApi", Need::optional};
  Function<decltype(cuptiActivityFlushAll)> flush_all{library, "cuptiActivityFlushAll"};
  Function<decltype(cuptiActivityGetNextRecord)> get_next_record{library,
                                                                 "cuptiActivityGetNextRecord"};
  Function<decltype(cuptiActivityGetNumDroppedRecords)> get_dropped{
      library, "cuptiActivityGetNumDroppedRecords"};
  Function<decltype(cuptiActivityPushExternalCorrelationId)> push_id{
      library, "cuptiActivityPushExternalCorrelationId"};
  Function<decltype(cuptiActivityPopExternalCorrelationId)> pop_id{
      library, "cuptiActivityPopExternalCorrelationId"};

  std::string describe(const char* function, CUptiResult result) const {
    const char* name = nullptr;
    if (get_result_string.call(result, &name) != CUPTI_SUCCESS || name == nullptr)
      name = "an error";
    std::string message =
        std::string(function) + " failed with " + name + " (" + std::to_string(result) + ").";
    if (result == CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED)
      message +=
          " CUPTI allows one client and already has one: Nsight, cuda-gdb, or torch.profiler, "
          "which keeps it once used. Run without that tool.";
    return message;
  }

  template <class Signature, class... Arguments>
  void must(const Function<Signature>& function, Arguments... arguments) const {
    const CUptiResult result = function.call(arguments...);
    if (result != CUPTI_SUCCESS) throw std::runtime_error(describe(function.name, result));
  }
};

}  // namespace kinetrace::cupti
