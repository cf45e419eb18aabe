#pragma once

#include <memory>
#include <string>

#include "base/errors.hpp"
#include "system/network.hpp"

namespace rdmabench {

class Channel;

/// The server is in another client's sweep.
struct Busy : Lost {
  using Lost::Lost;
};

/// One attempt to be let in. Throws Lost if another could succeed, and CannotRun if not.
std::unique_ptr<Channel> dial(const HostPort& server, const std::string& token);

}  // namespace rdmabench
