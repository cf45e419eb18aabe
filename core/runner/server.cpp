#include "runner/server.hpp"

#include <fmt/format.h>
#include <poll.h>

#include <list>

#include "model/errors.hpp"
#include "runner/channel.hpp"
#include "runner/secrets.hpp"
#include "runner/wire.hpp"
#include "system/host.hpp"

namespace rdmabench {
namespace {

constexpr std::size_t kMostVisitors = 64;
constexpr Nanoseconds kTimeToGreet = std::chrono::seconds(5);

/// A connection that has not been let in.
struct Visitor {
  std::unique_ptr<Channel> channel;
  Address address;
  std::string challenge;  ///< empty if it needs no token
  Clock::time_point deadline;
};

class Doorkeeper {
 public:
  Doorkeeper(const Descriptor& listener, const ServerOptions& options, const Hosting& hosting)
      : listener_(listener), options_(options), hosting_(hosting) {}

  void run(const std::stop_token& stop) {
    while (!stop.stop_requested() && stop_signal() == 0 && (busy_ || taking_more())) {
      std::vector<pollfd> watched{{listener_.get(), POLLIN, 0}, {ended_.fd(), POLLIN, 0}};
      for (const Visitor& visitor : visitors_)
        watched.push_back({visitor.channel->fd(), POLLIN, 0});
      poll(watched.data(), watched.size(), 200);
      ended_.silence();
      visitors_.remove_if([&](Visitor& visitor) { return settled(visitor); });
      if (Descriptor socket = accept_from(listener_.get())) greet(std::move(socket));
    }
  }

 private:
  [[nodiscard]] bool taking_more() const { return !options_.once || !served_; }

  void greet(Descriptor socket) {
    const auto address = peer_address_of(socket.get());
    if (!address) return;
    if (visitors_.size() == kMostVisitors) visitors_.pop_front();
    const bool trusted = options_.token.empty() || (options_.trust_loopback && address->loopback());
    Visitor visitor{std::make_unique<Channel>(std::move(socket), "the client"), *address,
                    trusted ? "" : random_word(), Clock::now() + kTimeToGreet};
    Json hello = greeting();
    hello["challenge"] = visitor.challenge;
    try {
      visitor.channel->send(hello);
      visitors_.push_back(std::move(visitor));
    } catch (const PeerLost&) {
      return;  // a port probe
    }
  }

  /// Whether the visitor has now been let in or sent away.
  bool settled(Visitor& visitor) {
    try {
      visitor.channel->pump();
      if (visitor.channel->next_type().empty()) {
        if (Clock::now() > visitor.deadline) throw PeerLost("no greeting came in time");
        return false;
      }
      decide(visitor, visitor.channel->take());
    } catch (const PeerLost& error) {
      refuse(visitor, error.what());
    }
    return true;
  }

  void decide(Visitor& visitor, const Json& hello) {
    const Json answer = hello.value("answer", Json());
    if (const std::string mismatch = protocol_mismatch(hello, End::kClient); !mismatch.empty()) {
      refuse(visitor, mismatch);
    } else if (!visitor.challenge.empty() &&
               !(answer.is_string() &&
                 answers(answer.get<std::string>(), visitor.challenge, options_.token))) {
      refuse(visitor,
             answer.is_string()
                 ? "the token is wrong; use the server's"
                 : "a token is needed; give the server's in RDMABENCH_TOKEN or with --token-file");
    } else if (busy_ || !taking_more()) {
      visitor.channel->send({{"type", "busy"}, {"client", client_}});
    } else {
      visitor.channel->send({{"type", "welcome"}});
      admit(visitor);
    }
  }

  void refuse(const Visitor& visitor, const std::string& reason) const {
    options_.log(fmt::format("refused {}: {}", visitor.address.host(), reason));
    try {
      visitor.channel->send({{"type", "refused"}, {"reason", reason}});
    } catch (const PeerLost&) {
      return;  // it has gone already
    }
  }

  void admit(Visitor& visitor) {
    client_ = visitor.address.host();
    options_.log("serving " + client_);
    busy_ = true;
    session_ = std::jthread([this, client = client_, channel = std::move(visitor.channel)](
                                const std::stop_token& stop) mutable {
      channel->admit();
      served_ = serve_session(*channel, options_.node, stop, options_.log, hosting_);
      channel.reset();
      options_.log("finished with " + client);
      busy_ = false;
      ended_.ring();
    });
  }

  const Descriptor& listener_;
  const ServerOptions& options_;
  const Hosting& hosting_;
  std::list<Visitor> visitors_;
  std::string client_;
  std::atomic<bool> served_ = false;
  std::atomic<bool> busy_ = false;
  Bell ended_;
  std::jthread session_;
};

}  // namespace

void serve(const Descriptor& listener, const ServerOptions& options, const std::stop_token& stop,
           const Hosting& hosting) {
  Doorkeeper(listener, options, hosting).run(stop);
}

}  // namespace rdmabench
