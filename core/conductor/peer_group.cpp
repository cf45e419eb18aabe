#include "conductor/peer_group.hpp"

#include <fmt/format.h>
#include <poll.h>

#include "protocol/channel.hpp"
#include "system/host.hpp"

namespace rdmabench {

PeerError::PeerError(std::size_t peer_index, const CellError& error)
    : std::runtime_error(error.what()),
      peer(peer_index),
      code(error.code()),
      skip(dynamic_cast<const Unsupported*>(&error) != nullptr),
      outage(dynamic_cast<const Lost*>(&error) != nullptr) {}

std::size_t PeerGroup::add(std::unique_ptr<Peer> peer, const message::Open& open) {
  const std::size_t index = peers_.size();
  peers_.push_back(std::move(peer));
  send(index, {0, open});
  opened_.push_back(receive<message::Opened>(index, 0));
  return index;
}

void PeerGroup::send(std::size_t index, const Request& request) const {
  on_behalf_of(index, [&] { peer(index).send(request); });
}

Reply PeerGroup::receive(std::size_t index, FlowId flow, bool (*wanted)(const Reply&)) {
  const FdWaiter waiter = [this](int fd) { wait(fd); };
  auto deadline = Clock::now() + reply_timeout_;
  for (;;) {
    while (auto reply = on_behalf_of(index, [&] { return peer(index).take_reply(waiter); })) {
      if (reply->flow == flow && wanted(*reply)) return std::move(*reply);
      if (is<message::Working>(*reply)) deadline = Clock::now() + reply_timeout_;
    }
    if (Clock::now() > deadline) {
      throw PeerError(index, PeerLost(fmt::format("it is alive but has not answered for {}; if it "
                                                  "is just slow, raise \"timeout\"",
                                                  format_duration(reply_timeout_))));
    }
    wait(-1);
  }
}

void PeerGroup::wait(int fd) const {
  std::vector<pollfd> watched{{fd, POLLIN, 0}};
  for (const auto& peer : peers_) watched.push_back({peer->fd(), POLLIN, 0});
  const Nanoseconds longest = std::min(kPollInterval, reply_timeout_);
  poll(watched.data(), watched.size(), static_cast<int>(longest / std::chrono::milliseconds(1)));
  check_for_stop_signal();
  for (std::size_t index = 0; index < peers_.size(); ++index)
    on_behalf_of(index, [&] { peer(index).poll_events(); });
}

}  // namespace rdmabench
