#include "runner/session.hpp"

#include <fmt/format.h>

#include "model/errors.hpp"
#include "model/text.hpp"
#include "runner/channel.hpp"
#include "runner/wire.hpp"
#include "system/host.hpp"

namespace rdmabench {
namespace {

/// The client has moved on, so the request at hand is dropped.
struct Superseded {};

/// The client is trusted to be rdmabench, but not to be right.
void check_job(const Job& job) {
  const Cell& cell = job.cell;
  for (const AxisInfo& row : all_axes()) {
    if (cell[row.axis] > row.most) throw Unsupported(fmt::format("{} is out of range", row.name));
  }
  if (resolved(cell) != cell) throw Unsupported("the cell leaves settings open");
  if (const auto reason = obstacle(cell)) throw Unsupported(*reason);
}

class Session {
 public:
  Session(Channel& channel, NodeOptions options, std::stop_token stop, const Log& log,
          const Hosting& hosting)
      : channel_(channel),
        options_(std::move(options)),
        stop_(std::move(stop)),
        log_(log),
        hosting_(hosting) {}

  [[nodiscard]] bool began() const { return began_; }

  void run() {
    for (;;) {
      try {
        while (channel_.next_type().empty()) wait(-1);
        const Json request = channel_.take();
        began_ = began_ || request.at("type") != "open";
        if (request.at("type") == "bye") return;
        if (request.at("type") != "tell") {
          channel_.send(answer(request));
        } else if (hosting_.hear) {
          hosting_.hear(request.at("text"));
        }
      } catch (const Superseded&) {
        endpoint().reset();
      } catch (const PeerLost&) {
        throw;
      } catch (const Lost& error) {
        report("lost", error);
        return;
      } catch (const Unsupported& error) {
        report("unsupported", error);
      } catch (const Failure& error) {
        report("failure", error);
      }
    }
  }

 private:
  void wait(int fd) {
    channel_.wait(fd);
    if (stop_.stop_requested()) throw Interrupted();
    if (endpoint_) endpoint_->tend();
  }

  void report(std::string_view kind, const std::exception& error) {
    if (kind != "unsupported") log_(error.what());
    channel_.send({{"type", "error"}, {"kind", kind}, {"reason", error.what()}});
    if (endpoint_) endpoint_->reset();
  }

  Endpoint& endpoint() {
    if (!endpoint_) throw PeerLost("the client did not open a sweep first");
    return *endpoint_;
  }

  /// Our own waits have deadlines, so while in one we ask the client to extend its own.
  Waiter waiter() {
    return [this, told = Clock::now()](int fd) mutable {
      wait(fd);
      if (!channel_.next_type().empty()) throw Superseded();
      if (Clock::now() - told < 5 * Channel::kMoment) return;
      channel_.send({{"type", "working"}});
      told = Clock::now();
    };
  }

  Json open(const Json& request) {
    endpoint_.reset();
    NodeOptions options = options_;
    options.classic_verbs = options.classic_verbs || request.at("classic_verbs").get<bool>();
    try {
      if (const Json& address = request.at("rdma_address"); !address.is_null()) {
        options.device.source = Address(address.get<Address::Bytes>());
      }
      endpoint_.emplace(options, End::kServer, local_address_of(channel_.fd()),
                        request.at("nonce").get<Nonce>());
    } catch (const CannotRun& error) {
      throw Lost(error.what());
    }
    const auto& address = endpoint_->address();
    Facts facts = endpoint_->facts(hosting_.gpu || request.at("gpu").get<bool>());
    facts.insert(hosting_.announced.begin(), hosting_.announced.end());
    return {{"type", "opened"},
            {"boot", boot_id()},
            {"facts", facts},
            {"address", address ? Json(address->bytes()) : Json()}};
  }

  Json answer(const Json& request) {
    const std::string type = request.at("type");
    if (type == "open") return open(request);
    if (type == "prepare") {
      const Job job = request.at("job");
      check_job(job);
      return {{"type", "prepared"}, {"offer", endpoint().prepare(job)}};
    }
    if (type == "connect") {
      return {{"type", "connected"},
              {"outcome", endpoint().connect(request.at("offer"), std::nullopt, waiter())}};
    }
    if (type == "start") {
      const Order order = request.at("order");
      endpoint().get_set(order);
      endpoint().start(order);
      return {{"type", "started"}};
    }
    if (type == "stop") return {{"type", "stopped"}, {"account", endpoint().stop(waiter())}};
    if (type == "verify") {
      endpoint().verify(request.at("sent"));
      return {{"type", "verified"}};
    }
    if (type != "reset")
      throw PeerLost("the client sent a request that this release does not know");
    endpoint().reset();
    return {{"type", "clean"}};
  }

  Channel& channel_;
  NodeOptions options_;
  std::stop_token stop_;
  const Log& log_;
  const Hosting& hosting_;
  bool began_ = false;
  std::optional<Endpoint> endpoint_;
};

}  // namespace

bool serve_session(Channel& channel, const NodeOptions& options, const std::stop_token& stop,
                   const Log& log, const Hosting& hosting) {
  Session session(channel, options, stop, log, hosting);
  try {
    session.run();
  } catch (const std::exception& error) {
    log("the sweep ended early: " + printable(error.what()));
  }
  return session.began();
}

}  // namespace rdmabench
