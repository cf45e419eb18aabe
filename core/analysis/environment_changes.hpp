#pragma once

#include <string>
#include <vector>

#include "model/result.hpp"

namespace rdmabench {

struct FactChange {
  std::string name;  ///< `client firmware`, `tag commit`
  std::string before;
  std::string after;
};

/// What differs between two runs in the client's environment, the server's, and the tags.
std::vector<FactChange> environment_changes(const Run& before, const Run& after);

/// `client firmware: 28.39 → 28.40`, or a line saying that nothing stored has changed.
std::vector<std::string> change_lines(const std::vector<FactChange>& changes);

}  // namespace rdmabench
