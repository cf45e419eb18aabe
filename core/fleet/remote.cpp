#include "fleet/remote.hpp"

#include <fmt/format.h>

#include <csignal>

#include "model/errors.hpp"
#include "model/text.hpp"
#include "model/version.hpp"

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

RemoteAgent::RemoteAgent(const std::vector<std::string>& command, Nanoseconds patience)
    : process_(command, {}, true), launcher_(command[0]), patience_(patience) {
  if (process_.ended()) throw CannotRun(process_.result().problem);
}

void RemoteAgent::dismiss() {
  process_.close_input();
  if (!hello_.empty() && trouble_.empty()) wait_for_end(kTimeToLeave);
  process_.signal(SIGTERM);  // which srun passes on, as it could not SIGKILL
  wait_for_end(kTimeToCancel);
  read_lines();
}

void RemoteAgent::wait_for_end(Nanoseconds patience) {
  const auto deadline = Clock::now() + patience;
  while (!process_.ended() && Clock::now() < deadline) process_.pump(std::chrono::milliseconds(20));
}

void RemoteAgent::read_lines() {
  while (const auto line = process_.take_line()) {
    auto news = parse_agent_news(*line);
    if (news && news->kind == AgentNews::Kind::kHello) {
      hello_ = news->facts;
      if (fact(hello_, "version") != kVersion) {
        trouble_ = fmt::format("it has rdmabench {}, and this is {}; see --program",
                               fact(hello_, "version"), kVersion);
      }
    } else if (news) {
      news_.push_back(std::move(*news));
    }
    if (!hello_.empty()) heard_ = Clock::now();
  }
}

void RemoteAgent::tend(Nanoseconds moment) {
  if (Clock::now() - beaten_ >= kAgentHeartbeat) {
    process_.send("\n");
    beaten_ = Clock::now();
  }
  process_.pump(moment);
  read_lines();
  if (!trouble_.empty()) return;
  if (process_.ended()) {
    trouble_ = fmt::format("{} ended with status {}", launcher_, process_.result().status);
  } else if (Clock::now() - heard_ > patience_) {
    trouble_ = fmt::format("{} through {} for {} (see --timeout)",
                           hello_.empty() ? "no answer" : "silence", launcher_,
                           format_duration(patience_));
  } else {
    return;
  }
  if (const std::string said = last_words(process_.result()); !said.empty())
    trouble_ += ": " + said;
}

std::optional<AgentNews> RemoteAgent::take_news() {
  if (news_.empty()) return std::nullopt;
  AgentNews news = std::move(news_.front());
  news_.pop_front();
  return news;
}

}  // namespace rdmabench
