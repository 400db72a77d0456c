#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "link/analysis.h"
#include "trace/table.h"

// What the tables of GEMMs, attention and convolutions have in common.
namespace kinetrace {

// The calls of one op that have the same sizes and type. Where those are unknown, an op's kernels
// need not be of one product, so each kernel is a call of its own.
struct ShapeGroup {
  const Owner* first;
  uint32_t first_kernel;
  std::optional<std::string_view> op{};
  std::string_view kernel{};
  int64_t kernel_names = 0;
  std::optional<std::string_view> dtype{};
  std::optional<std::string> module{};
  int64_t calls = 0;
  Nanos time = 0;
  Nanos time_in_steps = 0;
  std::optional<double> percent_of_steps{}, tflops_per_s{}, roofline_percent{};
  std::optional<std::string_view> bound{};
  std::optional<std::string> note{};
};

struct KindOfShapes {
  // Whether an op or kernel of this category belongs in the table, whatever is known of its shape.
  bool (*has_category)(std::string_view category);
  // All that tells the rows of a table apart; nothing for a call without a shape of this kind.
  // `kernel` is the call's longest.
  std::function<std::optional<std::vector<int64_t>>(const Owner& call, uint32_t kernel)> sizes_of;
};

// Most time in the steps first.
std::vector<ShapeGroup> group_by_shape(const Analysis& analysis, const KindOfShapes& kind);

// Null unless the call's FLOPs were counted from a shape of that kind.
template <class Kind>
const Kind* shape_of(const Owner& owner) {
  return owner.cost != nullptr ? std::get_if<Kind>(&owner.cost->shape) : nullptr;
}

// The arguments of a call that has an op and shapes.
OpCall call_of(const Analysis& analysis, const Owner& owner);

inline constexpr ColumnSpec kShapeDtypeColumn{
    "dtype", ColumnType::text,
    "The type in which it multiplies, such as `bf16`; `tf32` where fp32 inputs ran as that."};
inline constexpr ColumnSpec kShapeKernelColumn{
    "kernel", ColumnType::text,
    "The name of the kernel that does the math; of several, the one with the most time."};
inline constexpr ColumnSpec kShapeKernelNamesColumn{
    "kernel_names", ColumnType::quantity,
    "How many different kernels these calls ran, helpers included. `device_time_ns` has them all."};
inline constexpr ColumnSpec kShapeCallsColumn{
    "count", ColumnType::quantity,
    "How often the op was called; without its shapes, how often the kernel ran."};
inline constexpr ColumnSpec kShapeOpColumn{
    "op", ColumnType::text, "The op that launched the kernels; null where no op did."};
inline constexpr ColumnSpec kShapeModuleColumn{
    "module", ColumnType::text,
    "The class of the `nn.Module` that spent the most time on these calls, after that of its "
    "parent, as in `Qwen2MLP.Linear`. Null without `with_stack=True`."};
inline constexpr ColumnSpec kShapeShareColumn{
    "percent_of_steps", ColumnType::real,
    "The GPU time of these calls in the steps, as a share of the rank's."};
inline constexpr ColumnSpec kShapeTflopsColumn{
    "tflops_per_s", ColumnType::real,
    "The calls' floating-point operations divided by their GPU time, in 10^12 a second."};
inline constexpr ColumnSpec kPassColumn{"pass", ColumnType::text, "`forward` or `backward`."};

}  // namespace kinetrace
