#pragma once

#include <atomic>
#include <mutex>
#include <optional>
#include <thread>

#include "base/units.hpp"
#include "protocol/lines.hpp"

namespace rdmabench {

/// An agent's connection to `fleet`: the line protocol on standard input and output.
///
/// Neither ssh nor kubectl stops a remote process when it is stopped itself. All that the agent
/// sees is the end of its input or, if the network is down, silence. Either must end the agent.
class StdioChannel {
 public:
  /// Ends any line that a login script has left unfinished.
  StdioChannel();

  /// Throws CannotRun.
  void send(const Json& message);

  /// The first line from `fleet`, or nothing if the connection breaks or a stop signal comes first.
  std::optional<std::string> wait_for_line();

  /// From here on, the end of the input or a silence of this length acts as SIGTERM.
  void stop_process_when_broken(Nanoseconds silence_timeout);
  [[nodiscard]] bool broken() const { return broken_; }

 private:
  /// Sends a heartbeat if one is due, and reads what has arrived. Returns false if the connection
  /// has broken.
  bool exchange(std::vector<std::string>& lines, Nanoseconds silence_timeout);
  void write(std::string_view text);

  LineSplitter splitter_;
  std::mutex writing_;
  std::atomic<bool> broken_ = false;
  Clock::time_point last_heard_ = Clock::now();
  Clock::time_point last_heartbeat_ = last_heard_;
  std::jthread watcher_;
};

}  // namespace rdmabench
