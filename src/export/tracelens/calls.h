#pragma once

#include <string>
#include <vector>

#include "export/tracelens/sheet.h"
#include "link/analysis.h"

namespace kinetrace::tracelens {

inline double micros(Nanos time) { return static_cast<double>(time) / 1e3; }

// An owner of ours, with the kernels that TraceLens's sheets count.
struct Call {
  const Owner* owner;
  std::string name;
  std::string category;
  EventId host;                   // The op, else the launch call, else kNoEvent.
  std::vector<uint32_t> kernels;  // Positions in LinkedTrace::kernels.
  double time;                    // Their union, in µs.
  int64_t uid;
};

using CallGroup = std::vector<const Call*>;

class Calls {
 public:
  // `is_counted` is for each of LinkedTrace::kernels.
  Calls(const Analysis& analysis, bool is_unified, const std::vector<bool>& is_counted);

  const Trace& trace() const { return analysis_.trace(); }
  const Analysis& analysis() const { return analysis_; }
  const std::vector<Call>& all() const { return calls_; }
  const OpInputs& inputs_of(const Call& call) const { return owners_.inputs[call.owner->inputs]; }
  std::string_view kernel_name(uint32_t kernel) const;

  // By the columns of key_of().
  std::vector<CallGroup> by_key() const;
  Row key_of(const Call& call) const;
  Row& add_thread(Row& row, const Call& call, const std::string& suffix) const;
  // The records of a group's kernels, whole and shortened.
  Row& add_kernel_details(Row& row, const CallGroup& group, const std::string& column) const;

 private:
  const Analysis& analysis_;
  const Attribution& owners_;
  std::vector<Call> calls_;
};

// A row for each group, the most time first.
Sheet sheet_of_groups(std::string name, std::vector<CallGroup> groups, Percentages percentages,
                      std::function<Row(const CallGroup&)> row_of);

// In µs. `kernels` are in order.
double union_of(const LinkedTrace& linked, const std::vector<uint32_t>& kernels);

std::string category_for_sheet(const Analysis& analysis, const Attribution& owners,
                               const Owner& owner);

}  // namespace kinetrace::tracelens
