#include "node/session.hpp"

#include <fmt/format.h>

#include "base/errors.hpp"
#include "base/text.hpp"
#include "protocol/channel.hpp"
#include "protocol/wire.hpp"
#include "system/host.hpp"

namespace rdmabench {
namespace {

/// The client has moved on, so the request at hand is dropped.
struct Superseded {};

/// The client is trusted to be rdmabench, but not to be right.
void check_job(const RepetitionSpec& spec) {
  const Cell& cell = spec.cell;
  for (const AxisInfo& row : all_axes()) {
    if (cell[row.axis] > row.max) throw Unsupported(fmt::format("{} is out of range", row.name));
  }
  if (with_defaults(cell) != cell) throw Unsupported("the cell leaves settings open");
  if (const auto reason = skip_reason(cell)) throw Unsupported(reason->code(), reason->what());
}

class Session {
 public:
  Session(Channel& channel, NodeOptions options, std::stop_token stop, const Log& log,
          const ServerHooks& hooks)
      : channel_(channel),
        options_(std::move(options)),
        stop_(std::move(stop)),
        log_(log),
        hooks_(hooks) {}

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
        } else if (hooks_.on_result_text) {
          hooks_.on_result_text(request.at("text"));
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
    if (endpoint_) endpoint_->poll_events();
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
  FdWaiter waiter() {
    return [this, told = Clock::now()](int fd) mutable {
      wait(fd);
      if (!channel_.next_type().empty()) throw Superseded();
      if (Clock::now() - told < 5 * Channel::kPollInterval) return;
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
    Facts facts = endpoint_->facts(hooks_.gpu || request.at("gpu").get<bool>());
    facts.insert(hooks_.extra_facts.begin(), hooks_.extra_facts.end());
    return {{"type", "opened"},
            {"boot", boot_id()},
            {"facts", facts},
            {"address", address ? Json(address->bytes()) : Json()}};
  }

  Json answer(const Json& request) {
    const std::string type = request.at("type");
    if (type == "open") return open(request);
    if (type == "prepare") {
      const RepetitionSpec spec = request.at("job");
      check_job(spec);
      return {{"type", "prepared"}, {"offer", endpoint().prepare(spec)}};
    }
    if (type == "connect") {
      return {{"type", "connected"},
              {"outcome", endpoint().connect(request.at("offer"), std::nullopt, waiter())}};
    }
    if (type == "start") {
      const PhaseSpec phase = request.at("order");
      endpoint().arm(phase);
      endpoint().start(phase);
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
  const ServerHooks& hooks_;
  bool began_ = false;
  std::optional<Endpoint> endpoint_;
};

}  // namespace

bool serve_session(Channel& channel, const NodeOptions& options, const std::stop_token& stop,
                   const Log& log, const ServerHooks& hooks) {
  Session session(channel, options, stop, log, hooks);
  try {
    session.run();
  } catch (const std::exception& error) {
    log("the sweep ended early: " + printable(error.what()));
  }
  return session.began();
}

}  // namespace rdmabench
