#pragma once

#include <deque>
#include <functional>
#include <map>

#include "conductor/peer.hpp"

namespace rdmabench::test {

/// A node that answers at once with plausible replies, except where a test has scripted otherwise.
class ScriptedPeer : public Peer {
 public:
  /// Requests are added to `log` as "NAME TYPE".
  ScriptedPeer(std::string name, std::vector<std::string>& log)
      : machine(name), name_(std::move(name)), log_(log) {}

  [[nodiscard]] const Features& features() const override { return offered; }
  [[nodiscard]] bool local() const override { return is_local; }
  [[nodiscard]] int fd() const override { return -1; }

  void send(const Request& request) override {
    const std::string type(std::visit([](const auto& body) { return body.kType; }, request.body));
    log_.push_back(name_ + " " + type);
    if (const auto* prepare = std::get_if<message::Prepare>(&request.body)) spec = prepare->spec;
    if (const auto* connect = std::get_if<message::ConnectQps>(&request.body))
      peer_qp = connect->peer.qps.at(0);
    const auto script = scripts.find(type + " " + std::to_string(++seen_[type]));
    if (script != scripts.end()) {
      due_.push_back(script->second);
    } else {
      due_.emplace_back([reply = default_reply(request)] { return reply; });
    }
  }

  std::optional<Reply> take_reply(const FdWaiter& /*wait*/) override {
    if (due_.empty() || std::exchange(pausing_, false)) return std::nullopt;
    const Script next = due_.front();
    due_.pop_front();
    std::optional<Reply> reply = next();
    pausing_ = reply && is<message::Working>(*reply);
    if (pausing_) due_.push_front(next);
    return reply;
  }

  void poll_events() override {
    if (const auto event = std::exchange(on_next_poll, nullptr)) event();
  }
  void check_link() override {
    if (link_down) throw Lost("the link is down");
  }

  /// Gives the reply, or nothing for silence, or throws. After a `Working` and a pause, it is
  /// called again.
  using Script = std::function<std::optional<Reply>()>;
  /// By the request's type and number: "stop 2" is the second `stop`, which ends the measurement.
  std::map<std::string, Script> scripts;
  std::function<void()> on_next_poll;
  Features offered = Features::ours();
  std::string machine;
  AxisValue mtu = 4096;
  bool link_down = false;
  bool is_local = false;
  std::uint32_t peer_qp = 0;  ///< the latest that it was asked to connect to
  RepetitionSpec spec;        ///< the latest that it was asked to prepare

 private:
  [[nodiscard]] Reply default_reply(const Request& request) {
    if (is<message::Open>(request)) return {0, message::Opened{machine, {}, {}}};
    if (const auto* prepare = std::get_if<message::Prepare>(&request.body)) {
      end_ = prepare->end;
      message::Prepared prepared{{}, {7}};
      prepared.qp_info.qps = {static_cast<std::uint32_t>(prepare->spec.salt)};
      return {request.flow, prepared};
    }
    if (is<message::ConnectQps>(request))
      return {request.flow, message::Connected{{{.mtu = mtu}, {{"calls", name_}}}}};
    if (is<message::Arm>(request)) return {request.flow, message::Armed()};
    if (is<message::Go>(request)) return {request.flow, message::Started()};
    if (is<message::Drain>(request)) return {request.flow, message::Drained()};
    if (is<message::Verify>(request)) return {request.flow, message::Verified()};
    if (is<message::Reset>(request)) return {request.flow, message::Clean()};
    // A client has sent a million messages in one second.
    message::Stopped stopped;
    stopped.report.stats.seconds = 1;
    stopped.report.stats.sent = end_ == End::kClient ? 1'000'000 : 0;
    stopped.report.stats.slices.resize(TrafficStats::kSlices);
    return {request.flow, stopped};
  }

  std::string name_;
  std::vector<std::string>& log_;
  End end_ = End::kClient;
  std::map<std::string, int> seen_;
  std::deque<Script> due_;
  bool pausing_ = false;
};

}  // namespace rdmabench::test
