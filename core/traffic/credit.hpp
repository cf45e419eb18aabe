#pragma once

#include <cstdint>
#include <memory>

#include "memory/buffer.hpp"
#include "verbs/qp_set.hpp"

namespace rdmabench {

/// Memory at the other end.
struct RemoteMemory {
  std::uint64_t address = 0;
  std::uint32_t rkey = 0;
};

/// Flow control for two-sided bandwidth, over an RC QP of its own. A sender stays within a window
/// of what the receiver has settled, so receives never run dry, however late the receiver is.
///
/// A lost UC or UD message uses up credit and no receive. A sender that runs out therefore
/// announces how many messages have left, and the receiver, once idle, settles them all.
class CreditChannel {
 public:
  CreditChannel(const Device& device, const Placement& placement, std::size_t qp_count);

  [[nodiscard]] ibv_qp* qp() const { return qp_set_.qp(0); }
  [[nodiscard]] RemoteMemory inbox() const { return {inbox_->address(), inbox_->region().rkey}; }
  void set_peer_inbox(RemoteMemory peer_inbox) { peer_ = peer_inbox; }

  /// What the peer last told us about a lane.
  [[nodiscard]] std::uint64_t peer_consumed(std::size_t qp_index) const {
    return counters_[2 * qp_index];
  }
  [[nodiscard]] std::uint64_t peer_sent(std::size_t qp_index) const {
    return counters_[2 * qp_index + 1];
  }

  /// Tell the peer. False if the line is busy, and the caller must try again later.
  bool report_consumed(std::size_t qp_index, std::uint64_t count) {
    return write_counter(2 * qp_index, count);
  }
  bool report_sent(std::size_t qp_index, std::uint64_t count) {
    return write_counter(2 * qp_index + 1, count);
  }

  /// Takes the line's completions. Throws Failure if it is broken.
  void poll_send_cq();

 private:
  bool write_counter(std::size_t counter, std::uint64_t count);

  std::unique_ptr<Buffer> inbox_;
  const volatile std::uint64_t* counters_;
  QpSet qp_set_;
  RemoteMemory peer_;
  std::size_t in_flight_ = 0;
};

}  // namespace rdmabench
