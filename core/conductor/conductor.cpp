#include "conductor/conductor.hpp"

#include <fmt/format.h>
#include <poll.h>

#include "base/hash.hpp"
#include "base/text.hpp"
#include "conductor/figures.hpp"
#include "protocol/channel.hpp"
#include "protocol/dial.hpp"
#include "protocol/secrets.hpp"
#include "protocol/wire.hpp"
#include "system/host.hpp"

namespace rdmabench {
namespace {

/// Starting CUDA on a large node takes tens of seconds.
constexpr Nanoseconds kTimeToOpen = std::chrono::minutes(2);
/// However short a scenario's timeout, the server gets this long to answer.
constexpr Nanoseconds kMinTimeout = std::chrono::seconds(2);

void add_method(Facts& method, End end, const Facts& theirs, bool pinned) {
  for (const auto& [name, value] : theirs) {
    if (pinned || name != "cpus") method[name_of(end) + "_" + name] = value;
  }
}

}  // namespace

ControlSession::ControlSession(const ClientOptions& options)
    : salt_(hash_text(0, random_hex())), timeout_(kTimeToOpen) {
  if (options.server) {
    channel_ = dial(*options.server, options.token);
  } else {
    start_own_server(options.node);
  }
  try {
    open(options);
  } catch (const PeerLost&) {
    throw;
  } catch (const Lost& error) {
    throw Lost(fmt::format("{}: {}", server_spoke_ ? "server" : "client", error.what()));
  } catch (const CannotRun& error) {
    throw Lost(fmt::format("client: {}", error.what()));  // a link that is down may come up
  } catch (const Json::exception& error) {
    throw CannotRun(fmt::format("the server's answer makes no sense: {}", error.what()));
  }
}

ControlSession::~ControlSession() {
  endpoint_ = nullptr;
  try {
    channel_->send({{"type", "bye"}});
  } catch (const std::exception&) {
    return;  // it has gone already
  }
}

void ControlSession::send_result_text(const std::string& text) {
  try {
    channel_->send({{"type", "tell"}, {"text", text}});
  } catch (const PeerLost&) {
    return;
  }
}

void ControlSession::start_own_server(const NodeOptions& node) {
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) {
    throw CannotRun("socketpair: " + errno_text(errno));
  }
  channel_ = std::make_unique<Channel>(FileDescriptor(ends[0]), "the server");
  channel_->admit();
  own_server_ =
      std::jthread([node, socket = FileDescriptor(ends[1])](const std::stop_token& stop) mutable {
        Channel channel(std::move(socket), "the client");
        channel.admit();
        serve_session(channel, node, stop, [](const std::string& /*the client reports it*/) {});
      });
}

void ControlSession::open(const ClientOptions& options) {
  const Nonce nonce = random_nonce();
  channel_->send(
      {{"type", "open"},
       {"nonce", nonce},
       {"gpu", options.gpu},
       {"classic_verbs", options.node.classic_verbs},
       {"rdma_address", options.rdma_address ? Json(options.rdma_address->bytes()) : Json()}});
  const Json opened = receive("opened");
  opened.at("facts").get_to(server_facts_);
  same_node_ = opened.at("boot") == boot_id();
  std::optional<Address> hint = local_address_of(channel_->fd());
  if (const Json& address = opened.at("address"); !address.is_null()) {
    server_address_ = Address(address.get<Address::Bytes>());
    hint = source_address_for(*server_address_).value_or(*server_address_);
  }
  endpoint_ = std::make_unique<Endpoint>(options.node, End::kClient, hint, nonce);
  client_facts_ = endpoint_->facts(options.gpu);
}

void ControlSession::wait(int fd) {
  channel_->wait(fd);
  check_for_stop_signal();
  while (channel_->next_type() == "working") {
    channel_->take();
    deadline_ = Clock::now() + timeout_;
  }
  if (channel_->next_type() == "error") {
    const Json error = channel_->take();
    const std::string reason = printable(error.at("reason").get<std::string>());
    server_spoke_ = true;
    if (error.at("kind") == "unsupported") throw Unsupported(reason);
    if (error.at("kind") == "lost") throw Lost(reason);
    throw Failure(reason);
  }
  if (endpoint_) endpoint_->poll_events();
  // A reply can come before our own half is done. The channel then has no reason to block.
  if (fd >= 0 && !channel_->next_type().empty())
    wait_until_ready(fd, POLLIN, Channel::kPollInterval);
}

/// Skips other replies: after an error, those to earlier requests may still be on their way.
Json ControlSession::receive(std::string_view type) {
  deadline_ = Clock::now() + timeout_;
  for (;;) {
    wait(-1);
    if (!channel_->next_type().empty()) {
      if (Json reply = channel_->take(); reply.at("type") == type) return reply;
    }
    if (Clock::now() > deadline_) {
      throw PeerLost(fmt::format(
          "the server is alive but has not answered for {}; if it is just slow, raise \"timeout\"",
          format_duration(timeout_)));
    }
  }
}

std::pair<EndReport, EndReport> ControlSession::step(const PhaseSpec& phase) {
  endpoint_->arm(phase);
  channel_->send({{"type", "start"}, {"order", phase}});
  receive("started");
  endpoint_->start(phase);
  endpoint_->finish_sending(waiter_);
  channel_->send({{"type", "stop"}});
  const EndReport theirs = receive("stopped").at("account");
  return {endpoint_->stop(waiter_), theirs};
}

void ControlSession::measure(const Cell& cell, const RunSettings& settings, bool reuse,
                             RepetitionResult& result) {
  phase_ = "set-up";
  const RepetitionSpec spec{cell, settings.verify, reuse, ++salt_, settings.timeout.count(), {}};
  RepetitionSpec theirs = spec;
  // The ends prepare at once, unless the server must know what CPUs and memory we have left it.
  if (!same_node_) channel_->send({{"type", "prepare"}, {"job", theirs}});
  const QpInfo qp_info = endpoint_->prepare(spec);
  theirs.taken_cpus = endpoint_->cpus();
  if (same_node_) channel_->send({{"type", "prepare"}, {"job", theirs}});
  const QpInfo server_offer = receive("prepared").at("offer");

  phase_ = "connection";
  channel_->send({{"type", "connect"}, {"offer", qp_info}});
  const ConnectResult ours = endpoint_->connect(server_offer, server_address_, waiter_);
  const ConnectResult server_outcome = receive("connected").at("outcome");
  if (ours.effective.mtu != server_outcome.effective.mtu) {
    throw Failure(fmt::format("the client's QPs have MTU {} and the server's {}",
                              ours.effective.mtu, server_outcome.effective.mtu));
  }
  result.effective = ours.effective;

  phase_ = "warm-up";
  step({settings.warmup, 0, false});
  phase_ = "measurement";
  const auto [client, server] = step({settings.duration, settings.iterations, true});
  result.sample = sample_from(cell, client, server);
  add_method(result.method, End::kClient, ours.method, client.pinned);
  add_method(result.method, End::kServer, server_outcome.method, server.pinned);
  if (!settings.verify) return;

  phase_ = "verification";
  channel_->send({{"type", "verify"}, {"sent", client.sent}});
  endpoint_->verify(server.sent);
  receive("verified");
}

void ControlSession::blame(RepetitionResult& result, const std::exception& error) const {
  const bool server = server_spoke_ || dynamic_cast<const PeerLost*>(&error) != nullptr;
  const std::string end = name_of(server ? End::kServer : End::kClient);
  const bool skipped = dynamic_cast<const Unsupported*>(&error) != nullptr;
  result.status = skipped ? Status::kSkipped : Status::kFailed;
  result.fault.text = skipped ? fmt::format("{}: {}", end, error.what())
                              : fmt::format("{}, during {}: {}", end, phase_, error.what());
  result.fault = fault_from_release_0_1(result.fault.text);
  result.cause = error.what();
  result.outage = dynamic_cast<const Lost*>(&error) != nullptr;
  result.data_missing = phase_ == "verification" && !result.outage;
}

/// A failed completion is often only the first sign of a lost peer or link, which shows here.
void ControlSession::clean_up(RepetitionResult& result) {
  (*endpoint_).reset();
  channel_->send({{"type", "reset"}});
  for (bool clean = false; !clean;) {
    try {
      server_spoke_ = false;
      receive("clean");
      clean = true;
    } catch (const Lost&) {
      throw;
    } catch (const Failure& error) {
      if (result.status == Status::kFailed && result.fault.text.starts_with("client")) {
        result.fault.text += fmt::format(". The server adds: {}", error.what());
      }
    } catch (const Unsupported&) {
      continue;  // the server's own reason for the same skip
    }
  }
  if (result.status == Status::kFailed) endpoint_->check_device();
}

RepetitionResult ControlSession::run_repetition(const Cell& cell, const RunSettings& settings,
                                                bool reuse) {
  RepetitionResult result;
  timeout_ = std::max(settings.timeout, kMinTimeout);
  server_spoke_ = false;
  const auto guarded = [&](const auto& work) {
    try {
      work();
    } catch (const Failure& error) {
      blame(result, error);
    } catch (const Unsupported& error) {
      blame(result, error);
    } catch (const Json::exception& error) {
      blame(result, PeerLost(fmt::format("its answer makes no sense: {}", error.what())));
    }
  };
  guarded([&] { measure(cell, settings, reuse, result); });
  if (result.status != Status::kOk && !result.outage) guarded([&] { clean_up(result); });
  return result;
}

}  // namespace rdmabench
