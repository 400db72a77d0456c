#include <fmt/format.h>
#include <fmt/ranges.h>

#include "analysis/ops/efficiency.h"
#include "analysis/ops/shape_groups.h"
#include "analysis/table_definition.h"
#include "semantics/categories.h"

namespace kinetrace {
namespace {

constexpr ColumnSpec kConvolutionsColumns[] = {
    kRankColumn,
    kPassColumn,
    {"input_shape", ColumnType::json,
     "The input's batch, channels and spatial sizes. Like the other sizes, it is null without "
     "`record_shapes=True`, and in traces that lack the values of scalar arguments."},
    {"weight_shape", ColumnType::json,
     "The weight's shape, as PyTorch has it: two numbers of channels, then the filter's sizes."},
    kShapeCallsColumn,
    kDeviceTimeColumn,
    kRooflineColumn,
    kShapeDtypeColumn,
    {"stride", ColumnType::json, "The filter's stride along each spatial axis."},
    kShapeKernelColumn,
    {"padding", ColumnType::json, "The padding along each spatial axis."},
    {"dilation", ColumnType::json, "The filter's dilation along each spatial axis."},
    {"groups", ColumnType::integer, "Into how many groups the channels are split."},
    {"is_transposed", ColumnType::boolean, "True for a transposed convolution."},
    kShapeTflopsColumn,
    kShapeModuleColumn,
    kShapeOpColumn,
    kShapeShareColumn,
    kBoundColumn,
    kRooflineNoteColumn,
    kShapeKernelNamesColumn,
};

// The input, the weight, the stride, the padding and the dilation.
using Lists = std::array<Shape, 5>;

Lists lists_of(const Analysis& analysis, const Owner& owner, const ConvolutionShape& shape) {
  const OpCall call = call_of(analysis, owner);
  return {call[shape.input].dims, call[shape.input + 1].dims, shape.stride, shape.padding,
          shape.dilation};
}

void fill_convolutions(const Analysis& analysis, Table& table) {
  const auto sizes_of = [&](const Owner& owner,
                            uint32_t /*kernel*/) -> std::optional<std::vector<int64_t>> {
    const auto* shape = shape_of<ConvolutionShape>(owner);
    if (shape == nullptr) return std::nullopt;
    std::vector<int64_t> sizes{shape->groups, shape->is_transposed};
    for (const Shape& list : lists_of(analysis, owner, *shape)) {
      sizes.push_back(std::ssize(list));
      sizes.insert(sizes.end(), list.begin(), list.end());
    }
    return sizes;
  };
  for (const ShapeGroup& group : group_by_shape(analysis, {is_convolution_category, sizes_of})) {
    const Owner& owner = *group.first;
    const auto* shape = shape_of<ConvolutionShape>(owner);
    const Lists lists = shape != nullptr ? lists_of(analysis, owner, *shape) : Lists();
    const auto if_known = [&](auto value) {
      return shape != nullptr ? std::optional(std::move(value)) : std::nullopt;
    };
    const auto json_of = [&](const Shape& list) {
      return if_known(fmt::format("[{}]", fmt::join(list, ",")));
    };
    const auto& [input, weight, stride, padding, dilation] = lists;
    table.add_row(analysis.trace().rank,
                  std::string_view(is_backward_category(owner.category) ? "backward" : "forward"),
                  json_of(input), json_of(weight), group.calls, group.time, group.roofline_percent,
                  group.dtype, json_of(stride), group.kernel, json_of(padding), json_of(dilation),
                  if_known(shape != nullptr ? shape->groups : 0),
                  if_known(shape != nullptr && shape->is_transposed), group.tflops_per_s,
                  group.module, group.op, group.percent_of_steps, group.bound, group.note,
                  group.kernel_names);
  }
}

}  // namespace

extern const TableDefinition kConvolutionsTable{
    {"convolutions", "Convolutions on the GPU: a row per op, shape and type, the most time first.",
     kConvolutionsColumns, /*has_row_per_event=*/false,
     "It needs convolution kernels in the trace."},
    fill_convolutions};

}  // namespace kinetrace
