#pragma once

#include <functional>
#include <stop_token>
#include <string>

#include "node/node.hpp"

namespace rdmabench {

class Channel;

using Log = std::function<void(const std::string& line)>;

/// For a server that takes an interest in the sweep, as one started with perftest's flags does.
struct ServerHooks {
  Facts extra_facts;   ///< added to the facts that the client is told
  bool gpu = false;    ///< tell it about the GPU, whether or not it asks
  Log on_result_text;  ///< given what the client tells
};

/// The server's side of one sweep: does what an admitted client asks, until it leaves or `stop` is
/// requested. Everything that the sweep took is freed on return. Never throws.
/// Returns whether there was a sweep at all, and not just a failure to open the devices.
bool serve_session(Channel& channel, const NodeOptions& options, const std::stop_token& stop,
                   const Log& log, const ServerHooks& hooks = {});

}  // namespace rdmabench
