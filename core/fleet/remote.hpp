#pragma once

#include <deque>

#include "fleet/messages.hpp"
#include "system/process.hpp"

namespace rdmabench {

/// An agent on another node, as seen through its launcher.
class RemoteAgent {
 public:
  /// `timeout` is for its first word, and for any silence after. Throws CannotRun if the launcher
  /// itself cannot be started.
  RemoteAgent(const std::vector<std::string>& command, Nanoseconds timeout);

  void send_request(const AgentRequest& request) { process_.send(to_line(request)); }
  /// Keeps the line alive and gathers news, waiting at most this long.
  void poll_events(Nanoseconds moment);
  std::optional<AgentMessage> take_message();
  /// Tells it to leave, and gathers its last news. A launcher that stays is killed with this
  /// object.
  void shut_down();

  /// Its greeting. Empty until that has come.
  [[nodiscard]] const Facts& hello() const { return hello_; }
  /// Why no more will come from it. Empty while all is well.
  [[nodiscard]] const std::string& error() const { return error_; }

 private:
  void read_lines();
  void wait_for_end(Nanoseconds timeout);

  Subprocess process_;
  std::string launcher_;
  Nanoseconds timeout_;
  Clock::time_point heard_ = Clock::now();
  Clock::time_point beaten_ = heard_;
  std::deque<AgentMessage> messages_;
  Facts hello_;
  std::string error_;
};

}  // namespace rdmabench
