#pragma once

#include <condition_variable>
#include <deque>
#include <mutex>
#include <nlohmann/json.hpp>
#include <optional>
#include <string>
#include <thread>

#include "model/json.hpp"
#include "system/file.hpp"

namespace rdmabench {

/// The control connection: one JSON object with a "type" on each line.
///
/// An empty line is a heartbeat. Heartbeats come from a thread of their own, so a peer that is
/// merely busy can be told from one that is frozen or cut off. All calls throw PeerLost when the
/// peer closes, falls silent or sends anything else.
class Channel {
 public:
  static constexpr std::size_t kMaxHelloBytes = 4096;
  static constexpr std::size_t kMaxMessageBytes = std::size_t{4} << 20U;
  static constexpr Nanoseconds kSilenceTimeout = std::chrono::seconds(6);
  /// The longest that `wait` blocks.
  static constexpr Nanoseconds kPollInterval = std::chrono::milliseconds(100);

  /// `peer` names the other end in errors: "the server".
  Channel(FileDescriptor socket, std::string peer);

  [[nodiscard]] int fd() const { return socket_.get(); }

  /// For a peer that has been let in: starts the heartbeat, and allows long messages.
  void admit();

  void send(const Json& message);

  /// Reads what has come. Blocks for a moment unless a message is waiting or `also` is readable.
  void wait(int also = -1);
  /// Reads what has come, and never blocks.
  void pump();

  /// The type of the next message, or an empty string.
  [[nodiscard]] std::string next_type() const;
  Json take();

 private:
  void read_available();
  void accept_line(std::string_view line);
  void beat(const std::stop_token& stop);

  FileDescriptor socket_;
  std::string peer_;
  std::size_t longest_ = kMaxHelloBytes;
  std::string partial_;
  std::deque<Json> inbox_;
  std::string closed_;  ///< why; reported once the inbox is empty
  Clock::time_point last_heard_ = Clock::now();
  std::mutex sending_;
  std::condition_variable_any tick_;
  std::jthread heart_;
};

}  // namespace rdmabench
