#include "protocol/lines.hpp"

#include <nlohmann/json.hpp>
#include <utility>

namespace rdmabench {

std::string to_line(const Json& message) { return json_text(message) + "\n"; }

std::string type_of(const Json& message) {
  const auto type = message.find("type");
  return type != message.end() && type->is_string() ? type->get<std::string>() : "";
}

std::vector<std::string> LineSplitter::feed(std::string_view bytes) {
  std::vector<std::string> lines;
  for (auto end = bytes.find('\n'); end != std::string_view::npos; end = bytes.find('\n')) {
    partial_ += bytes.substr(0, end);
    if (!partial_.empty()) lines.push_back(std::exchange(partial_, {}));
    bytes.remove_prefix(end + 1);
  }
  partial_ += bytes;
  return lines;
}

}  // namespace rdmabench
