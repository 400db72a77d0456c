#include "analysis/ops/efficiency.h"
#include "analysis/ops/shape_groups.h"
#include "analysis/table_definition.h"
#include "semantics/categories.h"

namespace kinetrace {
namespace {

constexpr ColumnSpec kAttentionColumns[] = {
    kRankColumn,
    kPassColumn,
    {"batch", ColumnType::integer,
     "The sequences in a call; 1 where they are packed into one. Like the other sizes, it is null "
     "without `record_shapes=True`, and for a serving engine's paged attention."},
    {"heads", ColumnType::integer, "The number of query heads."},
    {"query_length", ColumnType::integer, "The queries in a sequence."},
    {"kv_length", ColumnType::integer, "The keys and values in a sequence."},
    {"head_dim", ColumnType::integer, "The size of a query's and a key's head."},
    kShapeCallsColumn,
    kDeviceTimeColumn,
    kRooflineColumn,
    kShapeKernelColumn,
    kShapeDtypeColumn,
    {"kv_heads", ColumnType::integer,
     "The number of key and value heads; fewer than `heads` in grouped-query attention."},
    {"value_head_dim", ColumnType::integer, "The size of a value's head."},
    {"is_causal", ColumnType::boolean, "Whether the op was asked for a causal mask."},
    kShapeTflopsColumn,
    kShapeModuleColumn,
    kShapeOpColumn,
    kShapeShareColumn,
    kBoundColumn,
    kRooflineNoteColumn,
    kShapeKernelNamesColumn,
};

std::optional<std::vector<int64_t>> attention_sizes(const Owner& owner, uint32_t /*kernel*/) {
  if (const auto* shape = shape_of<AttentionShape>(owner))
    return std::vector<int64_t>{shape->batch,      shape->queries,   shape->query_heads,
                                shape->keys,       shape->key_heads, shape->key_size,
                                shape->value_size, shape->is_causal};
  return std::nullopt;
}

void fill_attention(const Analysis& analysis, Table& table) {
  for (const ShapeGroup& group :
       group_by_shape(analysis, {is_attention_category, attention_sizes})) {
    const Owner& owner = *group.first;
    const auto* shape = shape_of<AttentionShape>(owner);
    const auto of_shape = [&](auto member) {
      return shape != nullptr ? std::optional(shape->*member) : std::nullopt;
    };
    const bool is_backward =
        is_backward_category(owner.category) ||
        (!owner.is_captured && analysis.meanings().op(owner.op).is_backward_flex_attention);
    table.add_row(analysis.trace().rank, std::string_view(is_backward ? "backward" : "forward"),
                  of_shape(&AttentionShape::batch), of_shape(&AttentionShape::query_heads),
                  of_shape(&AttentionShape::queries), of_shape(&AttentionShape::keys),
                  of_shape(&AttentionShape::key_size), group.calls, group.time,
                  group.roofline_percent, group.kernel, group.dtype,
                  of_shape(&AttentionShape::key_heads), of_shape(&AttentionShape::value_size),
                  of_shape(&AttentionShape::is_causal), group.tflops_per_s, group.module, group.op,
                  group.percent_of_steps, group.bound, group.note, group.kernel_names);
  }
}

}  // namespace

extern const TableDefinition kAttentionTable{
    {"attention", "Fused attention on the GPU: a row per op, shape and type, the most time first.",
     kAttentionColumns, /*has_row_per_event=*/false,
     "It needs attention kernels in the trace; attention that runs as plain matrix "
     "multiplications is in `gemms`."},
    fill_attention};

}  // namespace kinetrace
