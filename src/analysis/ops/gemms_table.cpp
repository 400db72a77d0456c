#include "analysis/ops/efficiency.h"
#include "analysis/ops/shape_groups.h"
#include "analysis/table_definition.h"
#include "link/serving_costs.h"
#include "semantics/categories.h"

namespace kinetrace {
namespace {

constexpr ColumnSpec kGemmsColumns[] = {
    kRankColumn,
    {"m", ColumnType::integer,
     "The rows of A in A × B, as PyTorch's op has them. Like `n`, `k` and `batch`, it is null "
     "without `record_shapes=True` or `--model`."},
    {"n", ColumnType::integer, "The columns of B in A × B."},
    {"k", ColumnType::integer, "The columns of A and rows of B, which are summed over."},
    {"batch", ColumnType::integer, "How many such products one call does; 1 unless it is batched."},
    kShapeDtypeColumn,
    kShapeCallsColumn,
    kDeviceTimeColumn,
    kRooflineColumn,
    kShapeKernelColumn,
    kShapeTflopsColumn,
    {"transposes", ColumnType::text,
     "A letter for A and one for B: `N` for row-major and `T` for a transposed view, so a Linear's "
     "forward pass is `NT`. BLAS is column-major, so kernel names have the two swapped."},
    kShapeModuleColumn,
    kShapeOpColumn,
    kShapeShareColumn,
    kBoundColumn,
    kRooflineNoteColumn,
    kShapeKernelNamesColumn,
};

struct Gemm {
  std::optional<int64_t> m, n, k, batch;
  std::optional<Transposes> transposes;

  std::optional<std::string> letters() const {
    if (!transposes) return std::nullopt;
    return std::string{transposes->left ? 'T' : 'N', transposes->right ? 'T' : 'N'};
  }
};

// Nothing for a matrix that is contiguous in neither direction.
std::optional<bool> is_transposed(const Argument& matrix) {
  const Shape& strides = matrix.strides;
  if (strides.size() < 2 || strides.size() != matrix.dims.size()) return std::nullopt;
  if (strides.back() == 1) return false;
  return strides[strides.size() - 2] == 1 ? std::optional(true) : std::nullopt;
}

Gemm gemm_of(const Analysis& analysis, const Owner& owner, uint32_t kernel) {
  Gemm gemm;
  if (const std::optional<Transposes> of_blas = analysis.meaning_of(kernel).transposes)
    gemm.transposes = {of_blas->right, of_blas->left};
  if (const auto* shape = shape_of<GemmShape>(owner)) {
    gemm = {shape->m, shape->n, shape->k, shape->batch, gemm.transposes};
    const OpCall call = call_of(analysis, owner);
    const std::optional<bool> left = is_transposed(call[shape->left]);
    const std::optional<bool> right = is_transposed(call[shape->left + 1]);
    if (left && right) gemm.transposes = {*left, *right};
  } else {
    const auto& sizes = analysis.shared<ServingCosts>().gemm_sizes;
    if (const auto found = sizes.find(kernel); found != sizes.end())
      gemm = {found->second[0], found->second[1], found->second[2], 1, gemm.transposes};
  }
  return gemm;
}

void fill_gemms(const Analysis& analysis, Table& table) {
  const auto sizes_of = [&](const Owner& call,
                            uint32_t kernel) -> std::optional<std::vector<int64_t>> {
    const auto [m, n, k, batch, transposes] = gemm_of(analysis, call, kernel);
    if (!m || !n || !k || !batch) return std::nullopt;
    return std::vector<int64_t>{*m,
                                *n,
                                *k,
                                *batch,
                                transposes.has_value(),
                                transposes && transposes->left,
                                transposes && transposes->right};
  };
  const auto is_gemm = [](std::string_view category) { return category == categories::kGemm; };
  for (const ShapeGroup& group : group_by_shape(analysis, {is_gemm, sizes_of})) {
    const Gemm gemm = gemm_of(analysis, *group.first, group.first_kernel);
    table.add_row(analysis.trace().rank, gemm.m, gemm.n, gemm.k, gemm.batch, group.dtype,
                  group.calls, group.time, group.roofline_percent, group.kernel, group.tflops_per_s,
                  gemm.letters(), group.module, group.op, group.percent_of_steps, group.bound,
                  group.note, group.kernel_names);
  }
}

}  // namespace

extern const TableDefinition kGemmsTable{
    {"gemms",
     "Matrix multiplications on the GPU: a row per op, shape and type, the most time first.",
     kGemmsColumns, /*has_row_per_event=*/false, "It needs GEMM kernels in the trace."},
    fill_gemms};

}  // namespace kinetrace
