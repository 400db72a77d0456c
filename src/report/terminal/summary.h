#pragma once

#include <string>
#include <string_view>

#include "analysis/distributed/job.h"

namespace kinetrace {

// What a job must have for its summary.
constexpr Needs kSummaryNeeds = Needs::steps | Needs::devices | Needs::op_totals |
                                Needs::host_op_totals | Needs::findings | Needs::predictions |
                                Needs::paths;

// One screen: what bounds the step, the time by category, what to fix, the GPUs' busy and idle
// time, the user's annotations, the top ops and the warnings. A lower screen has fewer details.
std::string summary_text(const Job& job, size_t width, bool has_color, size_t height = 0);

}  // namespace kinetrace
