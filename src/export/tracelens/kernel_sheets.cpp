#include <algorithm>
#include <map>
#include <numeric>

#include "analysis/time/busy_time.h"
#include "export/tracelens/calls.h"
#include "export/tracelens/projection.h"
#include "export/tracelens/python_text.h"
#include "link/kernels_by_device.h"
#include "semantics/precision.h"

namespace kinetrace::tracelens {
namespace {

constexpr size_t kBins = 100;

// A row for the kernels whose `key_of` gives the same cells, which `finish` adds their times to.
template <class KeyOf, class Finish>
Sheet sheet_of_kernels(std::string name, const Analysis& analysis,
                       const std::vector<uint32_t>& kernels, KeyOf key_of, Finish finish) {
  using Group = std::pair<uint32_t, Sample>;  // Its first kernel, and the durations of all.
  std::map<std::vector<Cell>, Group> by_key;
  for (const uint32_t index : kernels) {
    Row row = key_of(index);
    std::vector<Cell> key;
    key.reserve(row.cells.size());
    for (auto& [column, cell] : row.cells) key.push_back(std::move(cell));
    by_key.try_emplace(std::move(key), index, Sample())
        .first->second.second.add(
            micros(analysis.trace().spans.duration[analysis.linked().kernels[index].span]));
  }
  std::vector<Group> groups;
  std::vector<double> times;
  for (auto& [key, group] : by_key) {
    times.push_back(group.second.sum());
    groups.push_back(std::move(group));
  }
  return ranked_sheet(std::move(name), times, Percentages::none,
                      [all = std::move(groups), key_of, finish](size_t at) {
                        Row row = key_of(all[at].first);
                        finish(row, all[at].second);
                        return row;
                      });
}

Cell integer_or_blank(std::optional<int64_t> number) { return number ? Cell(*number) : Cell(); }

class KernelSheets : public std::enable_shared_from_this<KernelSheets> {
 public:
  explicit KernelSheets(const Analysis& analysis)
      : analysis_(analysis), trace_(analysis.trace()), owners_(analysis.owners_of_all_kernels()) {
    std::vector<uint32_t> all(analysis.linked().kernels.size());
    std::iota(all.begin(), all.end(), 0);
    total_time_ = all.empty() ? 0 : micros(BusyTime(analysis, all).total);
    for (const uint32_t index : all)
      if (trace_.type_of(kernel(index).span) == ActivityType::concurrent_kernel)
        kernels_.push_back(index);
  }

  Sheet summary() const {
    double sum = 0;
    for (const uint32_t index : kernels_) sum += duration_of(index);
    return sheet_of_kernels(
        "kernel_summary", analysis_, kernels_,
        [self = shared_from_this()](uint32_t index) { return self->summary_key(index); },
        [sum, total_time = total_time_](Row& row, const Sample& times) {
          const std::string column = "Kernel duration (µs)_";
          row.add(column, times, {"sum"})
              .add(column + "count", times.count())
              .add(column, times, {"mean", "min", "max"})
              .add("Percent of kernels time (%)", percent(times.sum(), sum))
              .add("Percent of total time (%)", percent(times.sum(), total_time));
        });
  }

  Sheet short_histogram() const {
    std::vector<double> times;
    for (const uint32_t index : kernels_)
      if (is_short_kernel(trace_, kernel(index).span)) times.push_back(duration_of(index));
    std::vector<Row> rows;
    if (times.empty()) return sheet_of_rows("short_kernel_histogram", rows);
    std::ranges::sort(times);
    const double margin = times.front() == times.back() ? 0.5 : 0;  // As NumPy has it.
    const double least = times.front() - margin;
    const double width = (times.back() + margin - least) / kBins;
    auto next = times.begin();
    for (size_t bin = 0; bin < kBins; ++bin) {
      const double end = least + width * static_cast<double>(bin + 1);
      const auto last = bin + 1 < kBins ? std::ranges::lower_bound(times, end) : times.end();
      rows.emplace_back()
          .add("bin_start", least + width * static_cast<double>(bin))
          .add("bin_end", end)
          .add("count", int64_t{last - next});
      next = last;
    }
    return sheet_of_rows("short_kernel_histogram", rows);
  }

  Sheet short_summary() const {
    std::vector<uint32_t> short_ones = kernels_;
    std::erase_if(short_ones,
                  [&](uint32_t index) { return !is_short_kernel(trace_, kernel(index).span); });
    return sheet_of_kernels(
        "short_kernels_summary", analysis_, short_ones,
        [self = shared_from_this()](uint32_t index) { return self->short_kernel_key(index); },
        [total_time = total_time_](Row& row, const Sample& times) {
          const std::string column = "Short Kernel duration (µs) ";
          row.add(column, times, {"sum"})
              .add("Short Kernel count", times.count())
              .add(column, times, {"mean"})
              .add(column + "percent of total time", percent(times.sum(), total_time));
        });
  }

  Sheet collectives() const {
    std::vector<uint32_t> communicating = kernels_;
    std::erase_if(communicating, [&](uint32_t index) {
      return analysis_.class_of(index) != KernelClass::communication;
    });
    return sheet_of_kernels(
        "coll_analysis", analysis_, communicating,
        [self = shared_from_this()](uint32_t index) {
          return self->collective_key(self->kernel(index).span);
        },
        [](Row& row, const Sample& times) {
          row.add("dur_", times, {"sum", "mean", "std", "min", "max"})
              .add("operation_count", times.count());
        });
  }

 private:
  const Kernel& kernel(uint32_t index) const { return analysis_.linked().kernels[index]; }
  const Owner& owner_of(uint32_t index) const { return owners_.owner_of(index); }
  double duration_of(uint32_t index) const {
    return micros(trace_.spans.duration[kernel(index).span]);
  }

  Cell parent_of(uint32_t index) const {
    if (!owner_of(index).is_synthetic()) return std::string(owners_.names[owner_of(index).name]);
    const EventId launch = kernel(index).launch;
    return launch != kNoEvent ? Cell(std::string(trace_.name_of(launch))) : Cell();
  }

  Row summary_key(uint32_t index) const {
    const Owner& owner = owner_of(index);
    Cell category;
    if (kernel(index).launch != kNoEvent)
      category = kernel(index).link == Link::graph ? "graph" : "runtime";
    if (!owner.is_synthetic()) category = category_for_sheet(analysis_, owners_, owner);
    Row key;
    key.add("Parent op category", category)
        .add("Parent cpu_op", parent_of(index))
        .add("Kernel name", std::string(trace_.name_of(kernel(index).span)))
        .add("Kernel stream", integer_or_blank(stream_of(trace_, kernel(index).span)));
    return key;
  }

  Row short_kernel_key(uint32_t index) const {
    const OpInputs& inputs = owners_.inputs[owner_of(index).inputs];
    Row key;
    key.add("Parent cpu_op", parent_of(index))
        .add("Input dims", python_from_args(inputs.dims))
        .add("Input strides", python_from_args(inputs.strides))
        .add("Concrete Inputs", python_from_args(inputs.values))
        .add("Kernel name", std::string(trace_.name_of(kernel(index).span)));
    return key;
  }

  Row collective_key(EventId kernel) const {
    const ArgValue args = trace_.args_of(kernel);
    Row key;
    key.add("rank", trace_.rank);
    for (const std::string_view name :
         {"Process Group Name", "Process Group Ranks", "Collective name", "Group size", "dtype",
          "In msg nelems", "Out msg nelems", "In split size", "Out split size"}) {
      if (name == "Group size" || name == "In msg nelems" || name == "Out msg nelems")
        key.add(std::string(name), integer_or_blank(args[name].integer()));
      else
        key.add(std::string(name), args[name] ? Cell(args[name].text()) : Cell());
    }
    key.add("stream", integer_or_blank(stream_of(trace_, kernel)));
    const std::optional<int> bytes = bytes_of_scalar_type(args["dtype"].text());
    for (const std::string side : {"In", "Out"}) {
      const std::optional<int64_t> count = args[side + " msg nelems"].integer();
      key.add(side + " msg size (MB)_first",
              count && bytes ? Cell(static_cast<double>(*count) * *bytes / (1 << 20)) : Cell());
    }
    return key;
  }

  const Analysis& analysis_;
  const Trace& trace_;
  const Attribution& owners_;
  double total_time_;
  std::vector<uint32_t> kernels_;
};

}  // namespace

void add_kernel_sheets(const Analysis& analysis, const Flags& flags, Sheets& sheets) {
  const auto kernels = std::make_shared<const KernelSheets>(analysis);
  if (flags.enable_kernel_summary) sheets.add(kernels->summary());
  if (flags.short_kernel_study) {
    sheets.add(kernels->short_histogram());
    sheets.add(kernels->short_summary());
  }
  if (!flags.disable_coll_analysis) sheets.add(kernels->collectives());
}

}  // namespace kinetrace::tracelens
