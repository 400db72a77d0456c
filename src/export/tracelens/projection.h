#pragma once

#include <optional>
#include <vector>

#include "export/tracelens/sheet.h"
#include "link/analysis.h"

// Our results under the sheets and columns of TraceLens; see docs/from-tracelens.md.
namespace kinetrace::tracelens {

struct Flags {
  bool include_unlinked_kernels = false;
  bool enable_kernel_summary = false;
  bool short_kernel_study = false;
  bool disable_coll_analysis = false;
  std::optional<double> micro_idle_thresh_us{};
};

// `analysis` must leave collectives out. Returns the unlinked kernels that the flags left out.
// `analysis` must outlive the sheets.
Occurrences project(const Analysis& analysis, const Flags& flags, Sheets& sheets);

// Its parts. `is_counted` is for each of LinkedTrace::kernels.
void add_op_sheets(const Analysis& analysis, const std::vector<bool>& is_counted, Sheets& sheets);
void add_model_sheets(const Analysis& analysis, const std::vector<bool>& is_counted,
                      Sheets& sheets);
void add_kernel_sheets(const Analysis& analysis, const Flags& flags, Sheets& sheets);

}  // namespace kinetrace::tracelens
