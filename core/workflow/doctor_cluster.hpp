#pragma once

#include <string>
#include <vector>

#include "doctor/check.hpp"

namespace rdmabench::doctor {

struct ClusterRequest {
  std::string program;                   ///< empty for kubectl, or oc if kubectl is not installed
  std::string context;                   ///< empty for the current one
  std::vector<std::string> name_spaces;  ///< empty for all
};

/// Reads the GPU and Network Operators' objects, with `get` and `logs` only, and runs every check
/// on them. Throws CannotRun if the cluster does not answer.
std::vector<Check> diagnose_cluster(const ClusterRequest& request);

}  // namespace rdmabench::doctor
