#include "fleet/pair.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "fleet/remote.hpp"
#include "fleet/tags.hpp"
#include "model/text.hpp"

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
    outcome_.troubles = task.obstacles;
  }

  PairOutcome run(const std::stop_token& stop) {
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
    return !outcome_.troubles[kClientSide].empty() || !outcome_.troubles[kServerSide].empty();
  }

  /// Until each end has answered or failed to, it is not known which of them is dead.
  [[nodiscard]] bool starting() const {
    return std::ranges::any_of(kSides, [&](std::size_t side) {
      return agents_[side] && !outcome_.answered[side] && outcome_.troubles[side].empty();
    });
  }

  [[nodiscard]] bool over() const {
    return !starting() &&
           (troubled() || !outcome_.problem.empty() || !outcome_.run.finished.empty());
  }

  void start() {
    const auto standing = launcher_.standing_server(task_.nodes[kServerSide], task_.rail);
    for (const std::size_t side : kSides) {
      if (side == kServerSide && standing) continue;
      agents_[side] =
          std::make_unique<RemoteAgent>(launcher_.command(task_.nodes[side]), settings_.patience);
    }
    if (standing) {
      order(kClientSide, *standing);
    } else {
      // A name may mean loopback on the node itself, and behind NAT an address is not its own.
      order(kServerSide,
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

  void order(std::size_t side, const HostPort& address) {
    AgentOrder order;
    order.end = side == kClientSide ? End::kClient : End::kServer;
    order.address = address;
    order.token = agents_[kServerSide] ? settings_.token : "";
    order.rail = task_.rail;
    order.options = settings_.plan.options;
    order.patience = settings_.patience;
    if (side == kClientSide) order.plan = settings_.plan;
    agents_[side]->give(order);
  }

  void step() {
    for (const std::size_t side : kSides) {
      if (!agents_[side]) continue;
      RemoteAgent& agent = *agents_[side];
      agent.tend(std::chrono::milliseconds(25));
      while (auto news = agent.take_news()) hear(side, std::move(*news));
      outcome_.answered[side] = !agent.hello().empty();
      if (!done_[side] && outcome_.run.finished.empty()) outcome_.troubles[side] = agent.trouble();
    }
  }

  /// The client goes first, lest it take its server's leaving for a failure.
  void finish() {
    RemoteAgent& client = *agents_[kClientSide];
    client.dismiss();
    while (auto news = client.take_news()) {
      if (news->kind == AgentNews::Kind::kCell || news->kind == AgentNews::Kind::kBegun)
        hear(kClientSide, std::move(*news));
    }
    if (agents_[kServerSide]) agents_[kServerSide]->dismiss();
  }

  void hear(std::size_t side, AgentNews news) {
    Run& run = outcome_.run;
    using Said = AgentNews::Kind;
    if (news.kind == Said::kListening) {
      order(kClientSide, {server_host(), parse_port(fact(news.facts, "port"))});
    } else if (news.kind == Said::kBegun) {
      run.client = std::move(news.facts);
      run.server = std::move(news.server);
    } else if (news.kind == Said::kCell && news.position < run.cells.size()) {
      CellResult& result = run.cells[news.position];
      news.result.samples.insert(news.result.samples.begin(), result.samples.begin(),
                                 result.samples.end());
      result = std::move(news.result);
      summarise(result);
    } else if (news.kind == Said::kFinished) {
      run.finished = time_now();
    } else if (news.kind == Said::kError) {
      done_[side] = true;
      if (outcome_.problem.empty())
        outcome_.problem = node_name(task_.nodes[side]) + ": " + fact(news.facts, "reason");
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
      if (outcome_.troubles[side].empty()) continue;
      names.push_back(node_name(task_.nodes[side]));
      causes.push_back(fmt::format("{}: {}", names.back(), outcome_.troubles[side]));
    }
    if (!names.empty()) {
      run.tags[kUnreachableTag] = joined(names, ",");
      outcome_.problem = joined(causes, "; ");
    }
    if (outcome_.problem.empty()) return;
    for (CellResult& result : run.cells) {
      if (!result.pending || result.status == Status::kFailed) continue;
      result.status = Status::kFailed;
      result.reason = outcome_.problem;
      result.verified.reset();
      summarise(result);
    }
  }

  const Launcher& launcher_;
  const PairSettings& settings_;
  const PairTask& task_;
  PairOutcome outcome_;
  std::array<bool, 2> done_{};  ///< it has said why it leaves
  std::array<std::unique_ptr<RemoteAgent>, 2> agents_;
};

}  // namespace

PairOutcome measure_pair(const Launcher& launcher, const PairSettings& settings,
                         const PairTask& task, const std::stop_token& stop) {
  return PairDriver(launcher, settings, task).run(stop);
}

}  // namespace rdmabench
