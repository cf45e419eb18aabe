#pragma once

#include <cstdint>
#include <vector>

#include "model/cell.hpp"
#include "model/settings.hpp"

namespace rdmabench {

using FlowId = std::uint32_t;

/// One cell's traffic between two ports.
struct Flow {
  FlowId id = 0;
  Cell cell;
  std::size_t client = 0;  ///< its two ends, as places in the conductor's list of peers
  std::size_t server = 0;

  [[nodiscard]] std::size_t peer_at(End end) const { return end == End::kClient ? client : server; }
};

/// Flows that run together. A repetition of a cell is a window of one flow.
struct Window {
  std::vector<Flow> flows;
  RunSettings settings;
  bool reuse_qps = false;  ///< the flows may run on the QPs of the window before
};

}  // namespace rdmabench
