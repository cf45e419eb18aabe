#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "model/result.hpp"
#include "system/network.hpp"

/// What `fleet` and its agents say over the launcher's standard input and output: a JSON object on
/// each line, and an empty line as a heartbeat. The end of its input tells an agent to leave.
namespace rdmabench {

constexpr Nanoseconds kAgentHeartbeat = std::chrono::milliseconds(500);

/// The one message to an agent.
struct AgentRequest {
  End end = End::kClient;
  HostPort address;   ///< the server's for a client, and where to listen for a server
  std::string token;  ///< empty for the node's own
  std::string rail;
  Facts options;          ///< as on the command line of `run` and `serve`
  Nanoseconds timeout{};  ///< it leaves after so long a silence
  Run plan;               ///< for a client: scenarios and cells
};

// NOLINTBEGIN(readability-redundant-member-init): without {} GCC warns of each field left out
struct AgentMessage {
  enum class Kind { kHello, kListening, kStarted, kCell, kFinished, kError };

  Kind kind = Kind::kHello;
  /// hello: `version`, `host`, `ssh_address`. listening: `port`. begun: the client's environment.
  /// error: `reason`.
  Facts facts{};
  Facts server{};            ///< begun: the server's environment
  std::size_t position = 0;  ///< cell: its place in the plan
  CellResult result{};       ///< cell: its state, with the new repetition alone
};
// NOLINTEND(readability-redundant-member-init)

/// Each with its line end.
std::string to_line(const AgentRequest& request);
std::string to_line(const AgentMessage& message);

/// Throws InputError.
AgentRequest parse_agent_request(std::string_view line);
/// Nothing for other lines: a login script may print what it likes.
std::optional<AgentMessage> parse_agent_message(std::string_view line);

}  // namespace rdmabench
