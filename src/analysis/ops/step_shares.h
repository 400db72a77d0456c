#pragma once

#include <span>
#include <vector>

#include "graph/ranks/rank_digest.h"
#include "link/analysis.h"

namespace kinetrace {

// Where the GPU time of a trace's steps went, as a summary shows it. Work outside the steps is kept
// apart, since it would make every share look smaller.
struct StepShares {
  struct Share {
    StringId name{};
    StringId category{};
    bool is_without_op = false;
    int64_t calls = 0;
    Nanos time = 0;
  };
  struct Annotation {
    StringId name{};
    int64_t calls = 0;
    Nanos cpu_time = 0;
    Nanos gpu_time = 0;
  };
  // A row of `collectives_by_kind`.
  struct Collectives {
    StringId kind{};
    int64_t calls = 0;
    Nanos device_time = 0;
    Nanos time_in_steps = 0;
  };

  // They add up to the time in the steps. A collective stands under its kind, because PyTorch
  // launches all kinds in one op, record_param_comms.
  std::vector<Share> ops;
  std::vector<Annotation> annotations;   // Only the user's own.
  std::vector<Collectives> collectives;  // Most time first.
  Nanos time_before_steps = 0;
  Nanos time_after_steps = 0;  // Or between two.

  template <class Move>
  void move_strings(Move move) {
    for (Share& share : ops) {
      move(share.name);
      move(share.category);
    }
    for (Annotation& annotation : annotations) move(annotation.name);
    for (Collectives& kind : collectives) move(kind.kind);
  }
};

// `calls` are the trace's, with their names in `strings`.
StepShares step_shares(const Analysis& analysis, std::span<const CollectiveCall> calls,
                       StringPool& strings);

}  // namespace kinetrace
