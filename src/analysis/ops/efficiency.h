#pragma once

#include <optional>
#include <string>

#include "cost/roofline.h"
#include "link/analysis.h"
#include "trace/table.h"

namespace kinetrace {

// How close calls like that of one owner came to the hardware. Whatever is unknown is empty.
struct Efficiency {
  Efficiency(const Analysis& analysis, const Owner& like, int64_t calls, Nanos total_time);

  std::optional<int64_t> flops, bytes;  // Of one call.
  std::optional<double> tflops_per_s, tb_per_s, percent;
  std::optional<Roofline> roofline;
  std::optional<std::string_view> bound;
  std::optional<Nanos> headroom;  // Of all the calls.
  std::optional<std::string> unit, note;
};

inline constexpr ColumnSpec kFlopsColumn{
    "flops", ColumnType::quantity,
    "The floating-point operations of one call; null if there is no formula for the op, or the "
    "trace lacks its shapes."};
inline constexpr ColumnSpec kBytesColumn{
    "bytes", ColumnType::quantity,
    "The bytes that one call must read and write, counting each operand once."};
inline constexpr ColumnSpec kTflopsColumn{"tflops_per_s", ColumnType::real,
                                          "`flops` divided by GPU time, in 10^12 a second."};
inline constexpr ColumnSpec kTbColumn{"tb_per_s", ColumnType::real,
                                      "`bytes` divided by GPU time, in 10^12 a second."};
inline constexpr ColumnSpec kRooflineColumn{
    "roofline_percent", ColumnType::real,
    "Percent of peak: the least time that the GPU's peak FLOP rate and bandwidth allow, as a share "
    "of the time taken. Null for an unknown GPU, for transfers, and where the cache or an estimate "
    "would put it above 100."};
inline constexpr ColumnSpec kBoundColumn{
    "bound", ColumnType::text, "Which of the GPU's peaks limits the op: `compute` or `memory`."};
inline constexpr ColumnSpec kHeadroomColumn{"roofline_saving_ns", ColumnType::quantity,
                                            "The GPU time that reaching the roofline would save."};
inline constexpr ColumnSpec kUnitColumn{
    "compute_unit", ColumnType::text,
    "The peak FLOP rate that applies, such as `matrix_bf16`, `matrix_tf32` or `vector_fp32`."};
inline constexpr ColumnSpec kRooflineNoteColumn{
    "roofline_note", ColumnType::text,
    "Why `roofline_percent` is null, above 100, or only an estimate."};

}  // namespace kinetrace
