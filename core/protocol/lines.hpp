#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "model/json.hpp"

/// The line protocol, which servers speak over TCP, and fleet agents over their launcher's standard
/// input and output. Each line is a JSON object with a "type". An empty line is a heartbeat. Each
/// side begins with a `hello`.
namespace rdmabench {

constexpr std::string_view kHeartbeat = "\n";

/// With its line end.
std::string to_line(const Json& message);

/// The message's "type", or an empty string if it is not an object that has one.
std::string type_of(const Json& message);

/// Cuts a stream of bytes into lines, and drops the heartbeats.
class LineSplitter {
 public:
  /// Returns the lines that these bytes complete, without their line ends.
  std::vector<std::string> feed(std::string_view bytes);
  /// The length of the line that is still incomplete.
  [[nodiscard]] std::size_t pending_bytes() const { return partial_.size(); }

 private:
  std::string partial_;
};

}  // namespace rdmabench
