#include "semantics/cpu_categories.h"

#include "semantics/categories.h"

namespace kinetrace {
namespace {

constexpr Rule<std::string_view> kCpuOpRules[] = {
    {"^aten::(to|_to_copy|copy_|clone|contiguous|cat|stack|repeat|type_as)$", "copies and casts",
     "aten::_to_copy"},
    {"^aten::((new_)?empty\\w*|resize_|as_strided_?|(_unsafe_)?view\\w*|_?reshape\\w*|t|transpose_?"
     "|permute|expand(_as)?|select|slice|narrow|(un)?squeeze_?|(un)?flatten|detach_?|alias|chunk|"
     "split\\w*|unbind|lift_fresh|resolve_(conj|neg))$",
     "views and allocation", "aten::empty_strided"},
    {"^aten::(sum|mean|a?max|a?min|argm(ax|in)|all|any|prod|std|var|(linalg_vector_)?norm)$",
     categories::kReduce, "aten::sum"},
    {"^aten::(index\\w*|_index_put_impl_|gather|scatter\\w*|masked_select|nonzero)$", "indexing",
     "aten::index_select"},
    {"^aten::(relu6?_?|dropout_?|zero_|fill_|(zeros|ones|full)(_like)?)$", categories::kElementwise,
     "aten::relu"},
    {"^aten::(linear|matmul|einsum)$", categories::kGemm, "aten::linear"},
    {"^autograd::engine::|^torch::autograd::AccumulateGrad$|Backward\\d+$", "autograd",
     "MmBackward0"},
    {"^c10d::|^record_param_comms$", categories::kCommunication, "c10d::allreduce_"},
};
const FirstMatch<std::string_view> kCpuOps("category on the CPU", kCpuOpRules);

}  // namespace

std::optional<std::string_view> category_of_cpu_op(std::string_view name) {
  return kCpuOps.find(name);
}

}  // namespace kinetrace
