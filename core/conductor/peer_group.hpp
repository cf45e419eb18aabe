#pragma once

#include <memory>
#include <stdexcept>
#include <vector>

#include "conductor/peer.hpp"

namespace rdmabench {

/// A CellError, with the peer that met it.
struct PeerError : std::runtime_error {
  PeerError(std::size_t peer_index, const CellError& error);

  std::size_t peer;
  FaultCode code;
  bool skip;    ///< it was Unsupported
  bool outage;  ///< it was Lost
};

/// The conductor's peers. While it waits for one of them it watches all, so that an error anywhere
/// ends the wait. Calls throw PeerError, or Interrupted on a stop signal.
class PeerGroup {
 public:
  /// Opens the peer's port, and returns its place in the group.
  std::size_t add(std::unique_ptr<Peer> peer, const message::Open& open);

  [[nodiscard]] Peer& peer(std::size_t index) const { return *peers_.at(index); }
  /// What the peer said when it was added.
  [[nodiscard]] const message::Opened& opened(std::size_t index) const { return opened_.at(index); }

  /// How long a peer may take to reply, unless it reports progress.
  void set_reply_timeout(Nanoseconds timeout) { reply_timeout_ = timeout; }

  void send(std::size_t index, const Request& request) const;

  /// Waits for this reply, and drops others: after an error, stale ones may still be on their way.
  template <class Message>
  Message receive(std::size_t index, FlowId flow) {
    const auto wanted = [](const Reply& reply) { return is<Message>(reply); };
    return std::get<Message>(receive(index, flow, wanted).body);
  }

  /// Calls `work`, and rethrows any CellError as this peer's.
  template <class Work>
  static auto on_behalf_of(std::size_t index, const Work& work) {
    try {
      return work();
    } catch (const CellError& error) {
      throw PeerError(index, error);
    }
  }

 private:
  Reply receive(std::size_t index, FlowId flow, bool (*wanted)(const Reply&));
  void wait(int fd) const;

  std::vector<std::unique_ptr<Peer>> peers_;
  std::vector<message::Opened> opened_;
  /// Opening may start CUDA, which takes tens of seconds on a large node.
  Nanoseconds reply_timeout_ = std::chrono::minutes(2);
};

}  // namespace rdmabench
