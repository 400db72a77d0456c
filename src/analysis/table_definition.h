#pragma once

#include <optional>

#include "analysis/needs.h"
#include "link/analysis.h"
#include "trace/table.h"

namespace kinetrace {

struct Job;

// A table is only ever an output: no analysis reads one. It has either way of filling, or both.
struct TableDefinition {
  TableSchema schema;
  // Adds the rows of one trace, while that is in memory.
  void (*fill)(const Analysis& analysis, Table& table) = nullptr;
  // Comes after all those calls, and works from what is left of the traces.
  void (*fill_from_job)(const Job& job, Table& table) = nullptr;
  Needs needs{};  // What that has to find there.
};

inline std::optional<EventId> id_or_null(EventId span) {
  return span == kNoEvent ? std::nullopt : std::optional(span);
}

// Columns that mean the same in several tables.
inline constexpr ColumnSpec kRankColumn{
    "rank", ColumnType::integer,
    "The process's rank: from the trace's `distributedInfo`, else from the file name, else 0."};
inline constexpr ColumnSpec kDeviceColumn{
    "device", ColumnType::integer,
    "The GPU's number, which is the `pid` of its events; null if it has no number."};
inline constexpr ColumnSpec kOwnerNameColumn{
    "name", ColumnType::text,
    "The op that launched the kernels. Where no op did, the name of the kernel."};
inline constexpr ColumnSpec kCategoryColumn{
    "category", ColumnType::text,
    "The kind of op, such as `GEMM`, `CONV_fwd` or `SDPA_bwd`. If its calls differ, the category "
    "with the most time."};
inline constexpr ColumnSpec kCallCountColumn{
    "count", ColumnType::quantity,
    "How many op calls launched these kernels. Kernels without an op count once per launch."};
inline constexpr ColumnSpec kDeviceTimeColumn{"device_time_ns", ColumnType::quantity,
                                              "GPU time: the sum of the kernels' durations."};
inline constexpr ColumnSpec kPercentColumn{
    "percent", ColumnType::real, "`device_time_ns` as a share of the rank's total in this table."};
inline constexpr ColumnSpec kInStepsColumn{"in_steps_ns", ColumnType::quantity,
                                           "`device_time_ns` without the kernels that were "
                                           "launched outside the steps, as before the first."};
inline constexpr ColumnSpec kPercentOfStepsColumn{
    "percent_of_steps", ColumnType::real,
    "`in_steps_ns` as a share of the rank's GPU time in the steps."};
inline constexpr ColumnSpec kSyntheticColumn{"is_synthetic", ColumnType::boolean,
                                             "True where the kernels have no op, as in a graph "
                                             "replay, so that the row has a kernel's name."};
inline constexpr ColumnSpec kKernelCountColumn{"work_count", ColumnType::quantity,
                                               "How many kernels, copies and memsets ran."};
inline constexpr ColumnSpec kMeanColumn{"mean_ns", ColumnType::quantity,
                                        "`device_time_ns` divided by `count`, rounded."};
inline constexpr ColumnSpec kMinColumn{"min_ns", ColumnType::quantity,
                                       "The GPU time of the fastest call."};
inline constexpr ColumnSpec kMaxColumn{"max_ns", ColumnType::quantity,
                                       "The GPU time of the slowest call."};
inline constexpr ColumnSpec kInputDimsColumn{
    "input_dims", ColumnType::json,
    "The shape of each input; null without `record_shapes=True`, and for kernels without an op."};
inline constexpr ColumnSpec kInputTypesColumn{"input_types", ColumnType::json,
                                              "The type of each input."};
inline constexpr ColumnSpec kInputStridesColumn{"input_strides", ColumnType::json,
                                                "The strides of each input."};
inline constexpr ColumnSpec kConcreteInputsColumn{
    "concrete_inputs", ColumnType::json, "The values of scalar inputs, as PyTorch prints them."};
inline constexpr ColumnSpec kFamilyColumn{
    "family", ColumnType::text,
    "The kernel's role in a model, told from its name, such as `gemm`, `attention_decode` or "
    "`moe_routing`; `docs/attribution.md` lists them. Null for any other kernel."};
inline constexpr ColumnSpec kPhaseColumn{
    "phase", ColumnType::text,
    "`prefill`, `decode` or `mixed`; null unless the serving engine annotates its steps."};
inline constexpr ColumnSpec kClassColumn{
    "class", ColumnType::text, "The kind of GPU work: `compute`, `communication` or `memcpy`."};

}  // namespace kinetrace
