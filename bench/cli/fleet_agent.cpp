#include "cli/fleet_agent.hpp"

#include <poll.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <csignal>
#include <mutex>

#include "base/text.hpp"
#include "base/version.hpp"
#include "cli/node_options.hpp"
#include "conductor/client.hpp"
#include "conductor/sweep.hpp"
#include "fleet/messages.hpp"
#include "fleet/rails.hpp"
#include "node/server.hpp"
#include "system/host.hpp"

namespace rdmabench {
namespace {

using Said = AgentMessage::Kind;

/// Before the order, which names the time to use.
constexpr Nanoseconds kFirstPatience = std::chrono::minutes(10);
constexpr Nanoseconds kTimeToFree = std::chrono::seconds(5);

/// The agent's line to `fleet`. Neither ssh nor kubectl stops a remote process when it is stopped
/// itself; all that arrives here is the end of the input or, with the network gone, nothing.
class StdioChannel {
 public:
  void tell(const AgentMessage& message) { write(to_line(message)); }

  /// Returns the order's line, or nothing if the lifeline broke first.
  std::string wait_for_order() {
    for (std::string text; exchange(text, kFirstPatience) && stop_signal() == 0;) {
      text.erase(0, text.find_first_not_of('\n'));
      if (const auto end = text.find('\n'); end != std::string::npos) return text.substr(0, end);
    }
    return "";
  }

  /// From here on, a broken lifeline acts as SIGTERM.
  void watch(Nanoseconds timeout) {
    watcher_ = std::jthread([this, timeout](const std::stop_token& stop) {
      for (std::string beats; exchange(beats, timeout); beats.clear()) {
        if (stop.stop_requested()) return;
      }
      broken_ = true;
      if (stop_signal() == 0) raise(SIGTERM);
      const auto deadline = Clock::now() + kTimeToFree;
      while (!stop.stop_requested()) {
        if (Clock::now() > deadline) raise(SIGKILL);  // stuck in a driver
        poll(nullptr, 0, 10);
      }
    });
  }

  [[nodiscard]] bool broken() const { return broken_; }

 private:
  void write(std::string_view text) {
    const std::scoped_lock lock(writing_);
    print_result(text);
  }

  /// Returns whether the line is still alive.
  bool exchange(std::string& heard, Nanoseconds timeout) {
    if (Clock::now() - beaten_ >= kAgentHeartbeat) {
      // A report that is waiting for room in the pipe must not stop the watch.
      const std::unique_lock lock(writing_, std::try_to_lock);
      if (lock && wait_until_ready(STDOUT_FILENO, POLLOUT, {}) &&
          ::write(STDOUT_FILENO, "\n", 1) < 0)
        return false;
      beaten_ = Clock::now();
    }
    if (!wait_until_ready(STDIN_FILENO, POLLIN, std::chrono::milliseconds(100)))
      return Clock::now() - heard_ < timeout;
    std::array<char, 16384> block{};
    const ssize_t count = read(STDIN_FILENO, block.data(), block.size());
    if (count <= 0) return false;
    heard.append(block.data(), static_cast<std::size_t>(count));
    heard_ = Clock::now();
    return true;
  }

  std::mutex writing_;
  std::atomic<bool> broken_ = false;
  Clock::time_point heard_ = Clock::now();
  Clock::time_point beaten_ = heard_;
  std::jthread watcher_;
};

Facts agent_greeting() {
  // The client's address and port, then ours.
  const char* connection = std::getenv("SSH_CONNECTION");
  const std::vector<std::string> words = split(connection == nullptr ? "" : connection, ' ');
  return {{"version", std::string(kVersion)},
          {"host", host_name()},
          {"ssh_address", words.size() == 4 ? words[2] : ""}};
}

void agent_serve(const AgentRequest& request, const NodeOptions& node, StdioChannel& channel) {
  require_device(node.device.name);
  const FileDescriptor listener = listen_on(request.address);
  const Address bound = local_address_of(listener.get()).value_or(Address(Address::Bytes{}));
  channel.tell({Said::kListening, {{"port", std::to_string(bound.port())}}});
  ServerOptions options;
  options.node = node;
  options.token = request.token;
  options.log = [](const std::string& /*the client reports it*/) {};
  serve(listener, options);
  check_for_stop_signal();
}

void agent_measure(AgentRequest& request, const NodeOptions& node, StdioChannel& channel) {
  ClientOptions options;
  options.node = node;
  options.server = request.address;
  options.token = request.token;
  options.gpu = std::ranges::any_of(
      request.plan.cells, [](const CellResult& result) { return result.cell.uses_gpu(); });
  options.log = print_note;
  Client client(std::move(options));
  channel.tell({Said::kStarted, client.facts(End::kClient), client.facts(End::kServer)});
  request.plan.client = client.facts(End::kClient);
  request.plan.server = client.facts(End::kServer);
  sweep(request.plan, client, [&](std::size_t position, const CellResult& result, bool measured) {
    AgentMessage message{.kind = Said::kCell, .position = position, .result = result};
    message.result.samples.clear();
    if (measured) message.result.samples.push_back(result.samples.back());
    channel.tell(message);
  });
  channel.tell({Said::kFinished});
}

}  // namespace

ExitStatus act_as_agent() {
  raise_resource_limits();
  catch_stop_signals();
  StdioChannel channel;
  print_result("\n");  // ends whatever a login script has begun
  channel.tell({Said::kHello, agent_greeting()});
  const std::string line = channel.wait_for_order();
  if (line.empty()) return ExitStatus::kOk;
  AgentRequest request = parse_agent_request(line);
  channel.watch(request.timeout);
  try {
    Arguments arguments({}, {});
    if (!request.rail.empty()) request.options.insert(option_for_rail(request.rail));
    for (const auto& [name, value] : request.options) arguments.set_default(name, value);
    if (request.token.empty()) request.token = token_option(arguments);
    if (request.end == End::kServer) {
      agent_serve(request, node_options(arguments), channel);
    } else {
      agent_measure(request, node_options(arguments), channel);
    }
  } catch (const Interrupted&) {
    if (!channel.broken()) throw;
  } catch (const std::exception& error) {
    // It has been reported, and a status would only make srun and kubectl complain too.
    channel.tell({Said::kError, {{"reason", error.what()}}});
  }
  return ExitStatus::kOk;
}

}  // namespace rdmabench
