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
  CreditChannel(const Device& device, const Placement& placement, std::size_t send_qps);

  [[nodiscard]] ibv_qp* qp() const { return queue_.qp(0); }
  [[nodiscard]] RemoteMemory inbox() const { return {inbox_->address(), inbox_->region().rkey}; }
  void set_peer_inbox(RemoteMemory peer_inbox) { peer_ = peer_inbox; }

  /// What the peer last told us about a lane.
  [[nodiscard]] std::uint64_t settled(std::size_t lane) const { return words_[2 * lane]; }
  [[nodiscard]] std::uint64_t announced(std::size_t lane) const { return words_[2 * lane + 1]; }

  /// Tell the peer. False if the line is busy, and the caller must try again later.
  bool settle(std::size_t lane, std::uint64_t count) { return write(2 * lane, count); }
  bool announce(std::size_t lane, std::uint64_t count) { return write(2 * lane + 1, count); }

  /// Takes the line's completions. Throws Failure if it is broken.
  void reap();

 private:
  bool write(std::size_t word, std::uint64_t count);

  std::unique_ptr<Buffer> inbox_;
  const volatile std::uint64_t* words_;
  QpSet queue_;
  RemoteMemory peer_;
  std::size_t in_flight_ = 0;
};

}  // namespace rdmabench
