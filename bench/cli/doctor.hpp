#pragma once

#include "cli/command.hpp"
#include "doctor/cluster.hpp"
#include "node/node.hpp"
#include "system/survey.hpp"

/// The parts of the `doctor` command.
namespace rdmabench::doctor {

/// Asks this node's CUDA, libibverbs and nvidia-smi, side by side. See system/answers.hpp.
Facts query_drivers(const std::string& device);
/// Moves data through each kind of memory, and times copies to and from the GPU.
Facts probe_this_node(const NodeOptions& options, bool with_gpu);

/// Only `get` and `logs` are run. Throws CannotRun if the cluster does not answer.
Cluster read_cluster(const Arguments& arguments);

/// `node` may be null.
std::string diagnosis_text(const std::vector<Check>& checks, const NodeSurvey* node);
std::string diagnosis_json(const std::vector<Check>& checks, const NodeSurvey* node);

}  // namespace rdmabench::doctor
