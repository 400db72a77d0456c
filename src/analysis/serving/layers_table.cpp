#include <algorithm>
#include <map>

#include "analysis/table_definition.h"
#include "base/statistics.h"
#include "link/layers.h"
#include "link/step_times.h"

namespace kinetrace {
namespace {

constexpr size_t kFewestLayers = 3;

constexpr ColumnSpec kLayersColumns[] = {
    kRankColumn,
    kPhaseColumn,
    {"layers", ColumnType::quantity, "How often the layer repeats in a step, or in a graph."},
    {"layer_ns", ColumnType::quantity, "The mean GPU time of one layer. `time_ns` adds up to it."},
    {"name", ColumnType::text,
     "The name of a kernel of the layer. Rows are in the order in which the kernels first run."},
    kFamilyColumn,
    {"count", ColumnType::real, "How often the kernel runs per layer, on average."},
    {"time_ns", ColumnType::quantity, "The kernel's GPU time per layer, on average."},
    {"percent", ColumnType::real, "`time_ns` as a share of `layer_ns`."},
};

// Where each layer has the same kernel: its attention, else one of those that are as frequent as
// the most others.
std::vector<size_t> marks_of_layers(const LinkedTrace& linked, const std::vector<uint32_t>& pass) {
  std::vector<size_t> marks;
  for (const AttentionRun& run : attention_runs(linked, pass)) marks.push_back(run.first);
  if (marks.size() >= kFewestLayers) return marks;
  std::map<StringId, std::vector<size_t>> places;
  for (size_t at = 0; at < pass.size(); ++at)
    places[linked.trace.spans.name[linked.kernels[pass[at]].span]].push_back(at);
  std::map<size_t, int> names_by_count;
  for (const auto& [name, all] : places) ++names_by_count[all.size()];
  const auto merit = [&](const std::vector<size_t>& all) {
    return std::tuple(names_by_count[all.size()], SIZE_MAX - all.size(), SIZE_MAX - all[0]);
  };
  marks.clear();
  for (const auto& entry : places) {
    const std::vector<size_t>& all = entry.second;
    const auto is_uneven = [&](size_t one, size_t next) { return next - one != all[1] - all[0]; };
    if (all.size() >= kFewestLayers && all[1] - all[0] > 1 &&
        std::ranges::adjacent_find(all, is_uneven) == all.end() &&
        (marks.empty() || merit(all) > merit(marks)))
      marks = all;
  }
  return marks;
}

class LayerSums {
 public:
  // Only the stretches between two marks are sure to hold one layer and nothing else. They are
  // shifted back to the norm before the mark, with which a layer begins.
  void add(const LinkedTrace& linked, const std::vector<uint32_t>& pass,
           const std::vector<size_t>& marks) {
    const Events& spans = linked.trace.spans;
    const auto family_at = [&](size_t at) {
      return linked.meanings.kernel(linked.kernels[pass[at]].span).family;
    };
    size_t start = marks[1];
    bool has_passed_gemm = false;
    for (size_t at = marks[1]; at-- > marks[0] && start == marks[1];) {
      if (has_passed_gemm && family_at(at) == KernelFamily::norm) start = at;
      has_passed_gemm |= family_at(at) == KernelFamily::gemm;
    }
    const auto add_kernels = [&](size_t first, size_t end) {
      for (size_t at = first; at < end; ++at) {
        const EventId span = linked.kernels[pass[at]].span;
        const auto [entry, is_new] = positions_.try_emplace(spans.name[span], kernels_.size());
        if (is_new) kernels_.emplace_back(span, TimeStats());
        kernels_[entry->second].second.add(spans.duration[span]);
      }
    };
    add_kernels(start, marks.back());
    add_kernels(marks[0], start);
    layers_ += std::ssize(marks) - 1;
  }

  void add_rows(const LinkedTrace& linked, std::optional<Phase> phase, int64_t repeats,
                Table& table) const {
    const auto in_one_layer = [&](Nanos time) { return (time + layers_ / 2) / layers_; };
    Nanos layer = 0;
    for (const auto& [span, times] : kernels_) layer += in_one_layer(times.total);
    for (const auto& [span, times] : kernels_)
      table.add_row(linked.trace.rank, phase_name(phase), repeats, layer,
                    linked.trace.name_of(span), family_name(linked.meanings.kernel(span).family),
                    static_cast<double>(times.count) / static_cast<double>(layers_),
                    in_one_layer(times.total), percent_of(in_one_layer(times.total), layer));
  }

 private:
  std::map<StringId, size_t> positions_;
  std::vector<std::pair<EventId, TimeStats>> kernels_;
  int64_t layers_ = 0;
};

void fill_layers(const Analysis& analysis, Table& table) {
  const LinkedTrace& linked = analysis.linked();
  const StepTimes& times = analysis.shared<ListedSteps>().times;
  const bool is_serving = std::ranges::any_of(
      times.steps, [](const Step& step) { return step.engine != Engine::unknown; });
  const auto passes = is_serving ? times.kernels_by_step() : kernels_of_replays(linked);
  std::map<std::pair<std::optional<Phase>, int64_t>, LayerSums> all;
  for (size_t at = 0; at < passes.size(); ++at) {
    if (is_serving && !times.steps[at].is_usable()) continue;
    if (const std::vector<size_t> marks = marks_of_layers(linked, passes[at]); !marks.empty())
      all[{is_serving ? times.steps[at].phase : std::nullopt, std::ssize(marks)}].add(
          linked, passes[at], marks);
  }
  for (const auto& [key, sums] : all) sums.add_rows(linked, key.first, key.second, table);
}

}  // namespace

extern const TableDefinition kLayersTable{
    {"layers", "The kernels of the layer that repeats in a serving step, or in a graph.",
     kLayersColumns},
    fill_layers};

}  // namespace kinetrace
