#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "model/result.hpp"
#include "protocol/features.hpp"
#include "system/network.hpp"

/// What `fleet` and its agents say to each other, in the line protocol of protocol/lines.hpp.
namespace rdmabench {

constexpr Nanoseconds kAgentHeartbeatInterval = std::chrono::milliseconds(500);

/// The one message to an agent: be this end of a pair.
struct AgentRequest {
  End end = End::kClient;
  HostPort address;   ///< for a client, the server's; for a server, where to listen
  std::string token;  ///< empty for the node's own
  std::string rail;
  Facts options;          ///< as on the command line of `run` and `serve`
  Nanoseconds timeout{};  ///< the agent exits when `fleet` has been silent for this long
  Run plan;               ///< for a client: scenarios and cells
};

// NOLINTBEGIN(readability-redundant-member-init): without {} GCC warns of each field left out
struct AgentMessage {
  /// Release 0.1.0 sends and reads these as numbers, so new ones go at the end.
  enum class Kind { kHello, kListening, kStarted, kCell, kFinished, kError };

  Kind kind = Kind::kHello;
  /// kHello: `version`, `host` and `ssh_address`. kListening: `port`. kStarted: the client's
  /// environment. kError: `reason`.
  Facts facts{};
  Facts server{};            ///< kStarted: the server's environment
  std::size_t position = 0;  ///< kCell: its place in the plan
  CellResult result{};       ///< kCell: its state, with only the newest repetition
  int protocol = 0;          ///< kHello, once received; 0 if it is unknown
  Features features{};       ///< kHello, once received
};
// NOLINTEND(readability-redundant-member-init)

/// The message's "type".
constexpr std::string_view name_of(AgentMessage::Kind kind) {
  switch (kind) {
    case AgentMessage::Kind::kHello:
      return "hello";
    case AgentMessage::Kind::kListening:
      return "listening";
    case AgentMessage::Kind::kStarted:
      return "started";
    case AgentMessage::Kind::kCell:
      return "cell";
    case AgentMessage::Kind::kFinished:
      return "finished";
    case AgentMessage::Kind::kError:
      return "error";
  }
  return {};
}

Json encode_agent_request(const AgentRequest& request, const Features& agent);
Json encode_agent_message(const AgentMessage& message);

/// Throws InputError, or Unsupported for an axis or a value of a later release.
AgentRequest decode_agent_request(std::string_view line);
/// Gives nothing for a message of a later release, or for what a login script has printed.
std::optional<AgentMessage> decode_agent_message(std::string_view line);

}  // namespace rdmabench
