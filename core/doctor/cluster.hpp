#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "doctor/check.hpp"
#include "model/result.hpp"

/// What the rules need of a Kubernetes cluster's objects.
namespace rdmabench::doctor {

struct Taint {
  std::string key;
  std::string value;
  std::string effect;
};

struct Toleration {
  Taint taint;
  bool any_value = false;
  std::string json;
};
using Tolerations = std::vector<Toleration>;

/// One expression of a node affinity.
struct NodeSelectorRequirement {
  std::string key;
  std::string operator_name;
  std::vector<std::string> values;
};

/// Which nodes a pod is for, and what it puts up with there.
struct SchedulingRules {
  Facts selector;
  std::vector<std::vector<NodeSelectorRequirement>> affinity;  ///< all of any one of these
  Tolerations tolerations;
};

struct Container {
  std::string name;
  bool init = false;
  std::string image;
  std::string command;
  // The rest is known only in a pod.
  std::int64_t restarts = 0;
  bool failing = false;  ///< in a crash loop, or ended with an error
  std::string started;   ///< a time that sorts as text
  std::string message;   ///< its last words, from its status or its log
};

struct KubeObject {
  std::string name_space;  ///< its namespace
  std::string name;
  Facts labels;
  Facts annotations;
  std::string owner_kind;
  std::string owner_name;
};

struct ClusterNode : KubeObject {
  std::vector<Taint> taints;
  bool offers_gpus = false;
};

/// A DaemonSet or a Deployment.
struct Workload : KubeObject {
  Facts pod_labels;
  bool on_delete = false;
  SchedulingRules scheduling;
  std::vector<Container> containers;
};

struct Pod : KubeObject {
  std::string node;
  std::string ready_since;  ///< empty unless it is ready
  std::vector<Container> containers;
};

/// A ClusterPolicy, an NVIDIADriver or a NicClusterPolicy.
struct Policy : KubeObject {
  std::string kind;
  bool has_driver = false;  ///< whether the operator is to install one
  bool uses_driver_crd =
      false;  ///< a ClusterPolicy that leaves the driver to NVIDIADriver resources
  bool rdma_enabled = false;
  std::string module_type;
  std::string version;
  SchedulingRules scheduling;
  bool unloads_storage_modules = false;
  std::vector<std::string> other_variables;  ///< of the MOFED container, as JSON
};

struct Cluster {
  std::string kubectl = "kubectl";  ///< how a remedy's commands begin
  std::string helm = "helm";
  std::vector<ClusterNode> nodes;
  std::vector<Workload> daemon_sets;
  std::vector<Workload> deployments;
  std::vector<Pod> pods;
  std::vector<Policy> policies;
  Facts read_errors;  ///< why, by resource
};

inline constexpr const char* kClusterPolicies =
    "clusterpolicies.nvidia.com";  // Kyverno has such too
inline constexpr const char* kNvidiaDrivers = "nvidiadrivers.nvidia.com";
inline constexpr const char* kNicClusterPolicies = "nicclusterpolicies.mellanox.com";

/// Adds the output of `kubectl get RESOURCE -o json`, or notes in `unread` that it is no such
/// thing.
void add_objects(Cluster& cluster, const std::string& resource, std::string_view json);

/// The namespaces whose pods the rules need.
std::vector<std::string> operator_namespaces(const Cluster& cluster);
bool is_validator(const Pod& pod);
bool is_mofed(const KubeObject& object);

std::vector<Check> run_checks(const Cluster& cluster);

}  // namespace rdmabench::doctor
