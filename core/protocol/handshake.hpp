#pragma once

#include <memory>
#include <string>

#include "base/errors.hpp"
#include "protocol/channel.hpp"
#include "protocol/features.hpp"
#include "system/network.hpp"

/// The client's half of the handshake. The server's is in node/server.cpp.
namespace rdmabench {

/// The server is in another client's sweep.
struct Busy : Lost {
  using Lost::Lost;
};

/// A control connection that the server has admitted.
struct ServerConnection {
  std::unique_ptr<Channel> channel;
  Features features;
};

/// Tries once. Throws Lost if another try could succeed, and CannotRun if not.
ServerConnection connect_to_server(const HostPort& server, const std::string& token);

/// Whether an rdmabench server greets us there. It is told nothing, and no sweep begins.
bool server_is_listening(const HostPort& server);

}  // namespace rdmabench
