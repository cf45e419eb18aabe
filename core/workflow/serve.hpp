#pragma once

#include <span>

#include "node/server.hpp"

namespace rdmabench::workflow {

/// The server for one of a node's NICs.
struct RailServer {
  FileDescriptor listener;
  ServerOptions options;
};

/// Runs the servers side by side until a stop signal. If one throws, the others stop too.
void serve_rails(std::span<const RailServer> rails);

}  // namespace rdmabench::workflow
