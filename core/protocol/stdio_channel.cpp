#include "protocol/stdio_channel.hpp"

#include <poll.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstdio>

#include "base/errors.hpp"
#include "protocol/agent_messages.hpp"
#include "protocol/channel.hpp"
#include "system/host.hpp"

namespace rdmabench {
namespace {

/// Applies until the request arrives, which names the timeout to use.
constexpr Nanoseconds kFirstLineTimeout = std::chrono::minutes(10);
/// After SIGTERM. A process that takes longer is stuck in a driver.
constexpr Nanoseconds kExitTimeout = std::chrono::seconds(5);

}  // namespace

StdioChannel::StdioChannel() { write(kHeartbeat); }

void StdioChannel::send(const Json& message) { write(to_line(message)); }

void StdioChannel::write(std::string_view text) {
  const std::scoped_lock lock(writing_);
  const bool written =
      std::fwrite(text.data(), 1, text.size(), stdout) == text.size() && std::fflush(stdout) == 0;
  // If `fleet` has gone, the next heartbeat finds that out and ends the agent.
  if (!written && errno != EPIPE)
    throw CannotRun("cannot write to standard output: " + errno_text(errno));
}

std::optional<std::string> StdioChannel::wait_for_line() {
  std::vector<std::string> lines;
  while (exchange(lines, kFirstLineTimeout) && stop_signal() == 0) {
    if (!lines.empty()) return lines.front();
  }
  return std::nullopt;
}

void StdioChannel::stop_process_when_broken(Nanoseconds silence_timeout) {
  watcher_ = std::jthread([this, silence_timeout](const std::stop_token& stop) {
    for (std::vector<std::string> ignored; exchange(ignored, silence_timeout);) {
      if (stop.stop_requested()) return;
    }
    broken_ = true;
    if (stop_signal() == 0) raise(SIGTERM);
    const auto deadline = Clock::now() + kExitTimeout;
    while (!stop.stop_requested()) {
      if (Clock::now() > deadline) raise(SIGKILL);
      poll(nullptr, 0, 10);
    }
  });
}

bool StdioChannel::exchange(std::vector<std::string>& lines, Nanoseconds silence_timeout) {
  if (Clock::now() - last_heartbeat_ >= kAgentHeartbeatInterval) {
    // A message that is waiting for room in the pipe must not keep us from reading.
    const std::unique_lock lock(writing_, std::try_to_lock);
    if (lock && wait_until_ready(STDOUT_FILENO, POLLOUT, {}) &&
        ::write(STDOUT_FILENO, kHeartbeat.data(), kHeartbeat.size()) < 0)
      return false;
    last_heartbeat_ = Clock::now();
  }
  if (!wait_until_ready(STDIN_FILENO, POLLIN, kPollInterval))
    return Clock::now() - last_heard_ < silence_timeout;
  std::array<char, 16384> block{};
  const ssize_t count = read(STDIN_FILENO, block.data(), block.size());
  if (count <= 0) return false;
  lines = splitter_.feed({block.data(), static_cast<std::size_t>(count)});
  last_heard_ = Clock::now();
  return true;
}

}  // namespace rdmabench
