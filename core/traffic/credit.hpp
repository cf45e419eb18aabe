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

/// Flow control for two-sided bandwidth, over an RC QP of its own. The receiver reports how many
/// messages it has consumed, and the sender stays within a window of that count. So receives never
/// run dry, however late the receiver is.
///
/// A lost UC or UD message uses up credit but no receive. A sender that runs out of credit
/// therefore reports how many messages it has sent. The receiver, once its CQ is empty, counts the
/// missing ones as consumed too.
///
/// Each report is an RDMA write of one counter into the peer's inbox.
class CreditChannel {
 public:
  CreditChannel(const Device& device, const Placement& placement, std::size_t qp_count);

  [[nodiscard]] ibv_qp* qp() const { return qp_set_.qp(0); }
  [[nodiscard]] RemoteMemory inbox() const { return {inbox_->address(), inbox_->region().rkey}; }
  void set_peer_inbox(RemoteMemory peer_inbox) { peer_ = peer_inbox; }

  /// The counts that the peer last reported for one of this thread's QPs.
  [[nodiscard]] std::uint64_t peer_consumed(std::size_t qp_index) const {
    return counters_[2 * qp_index];
  }
  [[nodiscard]] std::uint64_t peer_sent(std::size_t qp_index) const {
    return counters_[2 * qp_index + 1];
  }

  /// These write a count to the peer. They return false if the channel's send queue is full, and
  /// the caller must then try again later.
  bool report_consumed(std::size_t qp_index, std::uint64_t count) {
    return write_counter(2 * qp_index, count);
  }
  bool report_sent(std::size_t qp_index, std::uint64_t count) {
    return write_counter(2 * qp_index + 1, count);
  }

  /// Takes the completions of the reports. Throws Failure if one of them failed.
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
