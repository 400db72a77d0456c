#pragma once

#include <array>
#include <string_view>
#include <vector>

#include "link/analysis.h"

namespace kinetrace {

// The time of each nn.Module and all below it.
struct ModuleTotals {
  struct Times {
    std::array<Nanos, 3> by_pass{};  // On the GPU, by TrainingPass.
    Nanos in_steps = 0;
    Nanos cpu = 0, cpu_backward = 0;

    Nanos gpu() const { return by_pass[0] + by_pass[1] + by_pass[2]; }
    Nanos backward() const { return by_pass[1] + by_pass[2]; }
    void add(const Times& other);
  };
  struct Node {
    std::string_view name;
    size_t parent = 0;
    int64_t calls = 0;
    Times own{};  // Outside the modules below it.
    Times total{};
    std::vector<size_t> children{};
  };

  explicit ModuleTotals(const Analysis& analysis);

  // Node 0 has what ran outside every module, and the roots as children. Empty without modules.
  std::vector<Node> nodes;
};

}  // namespace kinetrace
