#include "fleet/pair.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.hpp"
#include "fleet/remote.hpp"
#include "model/fleet_tags.hpp"

namespace rdmabench {
namespace {

constexpr std::size_t kClientSide = 0;
constexpr std::size_t kServerSide = 1;
constexpr std::array kSides{kClientSide, kServerSide};

std::string time_now() { return format_timestamp(std::chrono::system_clock::now()); }

class PairDriver {
 public:
  PairDriver(const Launcher& launcher, const PairSettings& settings, const PairTask& task)
      : launcher_(launcher), settings_(settings), task_(task) {
    outcome_.run = settings.plan;
    outcome_.run.started = time_now();
    outcome_.node_errors = task.known_errors;
  }

  PairResult run(const std::stop_token& stop) {
    if (!troubled()) {
      start();
      while (!over() && !stop.stop_requested()) step();
      finish();
    }
    record();
    return std::move(outcome_);
  }

 private:
  [[nodiscard]] bool troubled() const {
    return !outcome_.node_errors[kClientSide].empty() || !outcome_.node_errors[kServerSide].empty();
  }

  /// Until each end has answered or failed to, it is not known which of them is dead.
  [[nodiscard]] bool starting() const {
    return std::ranges::any_of(kSides, [&](std::size_t side) {
      return agents_[side] && !outcome_.answered[side] && outcome_.node_errors[side].empty();
    });
  }

  [[nodiscard]] bool over() const {
    return !starting() && (troubled() || !outcome_.error.empty() || !outcome_.run.finished.empty());
  }

  void start() {
    const auto standing = launcher_.running_server(task_.nodes[kServerSide], task_.rail);
    for (const std::size_t side : kSides) {
      if (side == kServerSide && standing) continue;
      agents_[side] =
          std::make_unique<RemoteAgent>(launcher_.command(task_.nodes[side]), settings_.timeout);
    }
    if (standing) {
      request(kClientSide, *standing);
    } else {
      // A name may mean loopback on the node itself, and behind NAT an address is not its own.
      request(kServerSide,
              {settings_.address == "127.0.0.1" ? settings_.address : "", settings_.port});
    }
  }

  [[nodiscard]] std::string server_host() const {
    const Facts& hello = agents_[kServerSide]->hello();
    if (settings_.address.empty())
      return launcher_.address(fact(hello, "host"), fact(hello, "ssh_address"));
    constexpr std::string_view kMark = "{node}";
    std::string host = settings_.address;
    if (const auto at = host.find(kMark); at != std::string::npos)
      host.replace(at, kMark.size(), node_name(task_.nodes[kServerSide]));
    return host;
  }

  void request(std::size_t side, const HostPort& address) {
    AgentRequest request;
    request.end = side == kClientSide ? End::kClient : End::kServer;
    request.address = address;
    request.token = agents_[kServerSide] ? settings_.token : "";
    request.rail = task_.rail;
    request.options = settings_.plan.options;
    request.timeout = settings_.timeout;
    if (side == kClientSide) request.plan = settings_.plan;
    agents_[side]->send_request(request);
  }

  void step() {
    for (const std::size_t side : kSides) {
      if (!agents_[side]) continue;
      RemoteAgent& agent = *agents_[side];
      agent.poll_events(std::chrono::milliseconds(25));
      while (auto message = agent.take_message()) hear(side, std::move(*message));
      outcome_.answered[side] = !agent.hello().empty();
      if (!done_[side] && outcome_.run.finished.empty()) outcome_.node_errors[side] = agent.error();
    }
  }

  /// The client goes first, lest it take its server's leaving for a failure.
  void finish() {
    RemoteAgent& client = *agents_[kClientSide];
    client.shut_down();
    while (auto message = client.take_message()) {
      if (message->kind == AgentMessage::Kind::kCell ||
          message->kind == AgentMessage::Kind::kStarted)
        hear(kClientSide, std::move(*message));
    }
    if (agents_[kServerSide]) agents_[kServerSide]->shut_down();
  }

  void hear(std::size_t side, AgentMessage message) {
    Run& run = outcome_.run;
    using Said = AgentMessage::Kind;
    if (message.kind == Said::kListening) {
      request(kClientSide, {server_host(), parse_port(fact(message.facts, "port"))});
    } else if (message.kind == Said::kStarted) {
      run.client = std::move(message.facts);
      run.server = std::move(message.server);
    } else if (message.kind == Said::kCell && message.position < run.cells.size()) {
      CellResult& result = run.cells[message.position];
      message.result.samples.insert(message.result.samples.begin(), result.samples.begin(),
                                    result.samples.end());
      result = std::move(message.result);
      summarise(result);
    } else if (message.kind == Said::kFinished) {
      run.finished = time_now();
    } else if (message.kind == Said::kError) {
      done_[side] = true;
      if (outcome_.error.empty())
        outcome_.error = node_name(task_.nodes[side]) + ": " + fact(message.facts, "reason");
    }
  }

  /// In a pod the host's name is the pod's, and a virtual function's changes with each pod.
  std::string name_end(Facts& facts, std::size_t side) const {
    facts["host"] = node_name(task_.nodes[side]);
    std::string nic = task_.rail;
    if (nic.empty() && facts.contains("device"))
      nic = facts["device"] + (facts["port"] == "1" ? "" : ":" + facts["port"]);
    return facts["host"] + (nic.empty() ? "" : ":" + nic);
  }

  void record() {
    Run& run = outcome_.run;
    run.testbed = name_end(run.client, kClientSide) + "->" + name_end(run.server, kServerSide);
    if (!task_.rail.empty()) run.tags[kRailTag] = task_.rail;
    std::vector<std::string> names;
    std::vector<std::string> causes;
    for (const std::size_t side : kSides) {
      if (outcome_.node_errors[side].empty()) continue;
      names.push_back(node_name(task_.nodes[side]));
      causes.push_back(fmt::format("{}: {}", names.back(), outcome_.node_errors[side]));
    }
    if (!names.empty()) {
      run.tags[kUnreachableTag] = joined(names, ",");
      outcome_.error = joined(causes, "; ");
    }
    if (outcome_.error.empty()) return;
    for (CellResult& result : run.cells) {
      if (!result.pending || result.status == Status::kFailed) continue;
      result.status = Status::kFailed;
      result.fault.text = outcome_.error;
      result.verified.reset();
      summarise(result);
    }
  }

  const Launcher& launcher_;
  const PairSettings& settings_;
  const PairTask& task_;
  PairResult outcome_;
  std::array<bool, 2> done_{};  ///< it has said why it leaves
  std::array<std::unique_ptr<RemoteAgent>, 2> agents_;
};

}  // namespace

PairResult measure_pair(const Launcher& launcher, const PairSettings& settings,
                        const PairTask& task, const std::stop_token& stop) {
  return PairDriver(launcher, settings, task).run(stop);
}

}  // namespace rdmabench
