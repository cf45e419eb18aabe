#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace rdmabench {

/// The end of a message about a key that is not among the `valid` ones: our name for it, the part
/// of a scenario where it belongs, or the nearest spelling.
std::string key_hint(std::string_view key, const std::vector<std::string>& valid);

}  // namespace rdmabench
