#pragma once

#include <vector>

#include "conductor/peer_group.hpp"
#include "conductor/repetition.hpp"
#include "model/window.hpp"

namespace rdmabench {

/// Leads the ends of a window's flows through set-up, connection, warm-up, measurement and
/// verification. Each step goes to all ends, and the next begins when all have answered.
class Conductor {
 public:
  explicit Conductor(PeerGroup& peers);

  /// A result for each flow. An error at any end ends the whole window, and the ends are reset for
  /// the next one. After a result with an outage, the peers are of no more use. Throws only
  /// Interrupted.
  std::vector<RepetitionResult> run(const Window& window);

 private:
  PeerGroup& peers_;
  std::uint64_t salt_;
};

}  // namespace rdmabench
