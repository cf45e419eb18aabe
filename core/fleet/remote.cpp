#include "fleet/remote.hpp"

#include <fmt/format.h>

#include <csignal>

#include "base/errors.hpp"
#include "base/text.hpp"
#include "base/version.hpp"

namespace rdmabench {
namespace {

constexpr Nanoseconds kTimeToLeave = std::chrono::seconds(10);
constexpr Nanoseconds kTimeToCancel = std::chrono::seconds(2);

/// srun and kubectl end with a line of their own about the status; the cause comes before it.
std::string last_words(const ProcessResult& result) {
  std::vector<std::string> lines;
  for (const std::string& line : split(result.err, '\n')) {
    if (!trimmed(line).empty()) lines.push_back(last_line(line));
  }
  return joined(std::span(lines).last(std::min<std::size_t>(lines.size(), 2)), "; ");
}

}  // namespace

RemoteAgent::RemoteAgent(const std::vector<std::string>& command, Nanoseconds timeout)
    : process_(command, {}, true), launcher_(command[0]), timeout_(timeout) {
  if (process_.ended()) throw CannotRun(process_.result().error);
}

void RemoteAgent::shut_down() {
  process_.close_input();
  if (!hello_.empty() && error_.empty()) wait_for_end(kTimeToLeave);
  process_.signal(SIGTERM);  // which srun passes on, as it could not SIGKILL
  wait_for_end(kTimeToCancel);
  read_lines();
}

void RemoteAgent::wait_for_end(Nanoseconds timeout) {
  const auto deadline = Clock::now() + timeout;
  while (!process_.ended() && Clock::now() < deadline) process_.pump(std::chrono::milliseconds(20));
}

void RemoteAgent::read_lines() {
  while (const auto line = process_.take_line()) {
    auto message = parse_agent_message(*line);
    if (message && message->kind == AgentMessage::Kind::kHello) {
      hello_ = message->facts;
      if (fact(hello_, "version") != kVersion) {
        error_ = fmt::format("it has rdmabench {}, and this is {}; see --program",
                             fact(hello_, "version"), kVersion);
      }
    } else if (message) {
      messages_.push_back(std::move(*message));
    }
    if (!hello_.empty()) heard_ = Clock::now();
  }
}

void RemoteAgent::poll_events(Nanoseconds moment) {
  if (Clock::now() - beaten_ >= kAgentHeartbeat) {
    process_.send("\n");
    beaten_ = Clock::now();
  }
  process_.pump(moment);
  read_lines();
  if (!error_.empty()) return;
  if (process_.ended()) {
    error_ = fmt::format("{} ended with status {}", launcher_, process_.result().status);
  } else if (Clock::now() - heard_ > timeout_) {
    error_ =
        fmt::format("{} through {} for {} (see --timeout)",
                    hello_.empty() ? "no answer" : "silence", launcher_, format_duration(timeout_));
  } else {
    return;
  }
  if (const std::string said = last_words(process_.result()); !said.empty()) error_ += ": " + said;
}

std::optional<AgentMessage> RemoteAgent::take_message() {
  if (messages_.empty()) return std::nullopt;
  AgentMessage message = std::move(messages_.front());
  messages_.pop_front();
  return message;
}

}  // namespace rdmabench
