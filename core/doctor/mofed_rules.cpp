// MOFED, the Network Operator's driver: whether it starts, and whether the GPU driver waits for it.
#include <fmt/format.h>

#include <algorithm>

#include "base/text.hpp"
#include "doctor/cluster_rules.hpp"
#include "model/json.hpp"
#include "system/survey.hpp"

namespace rdmabench::doctor {
namespace {

const Pod* mofed_pod_on(const Cluster& cluster, const std::string& node) {
  const auto found = std::ranges::find_if(
      cluster.pods, [&](const Pod& pod) { return pod.node == node && is_mofed(pod); });
  return found == cluster.pods.end() ? nullptr : &*found;
}

bool crashing(const Pod& pod) { return std::ranges::any_of(pod.containers, &Container::failing); }

bool pod_says(const Pod& pod, std::string_view words) {
  return std::ranges::any_of(pod.containers, [&](const Container& container) {
    return lowered(container.message).find(words) != std::string::npos;
  });
}

std::string logs_command(const Cluster& cluster, const Pod& pod) {
  return fmt::format("{} logs -n {} {} --all-containers", cluster.kubectl,
                     shell_quoted(pod.name_space), shell_quoted(pod.name));
}

/// Whether a node has B200 or B300. The product label comes only once CUDA has worked there.
std::optional<bool> has_blackwell(const Cluster& cluster, const std::string& name) {
  const auto node = std::ranges::find(cluster.nodes, name, &ClusterNode::name);
  if (node == cluster.nodes.end()) return std::nullopt;
  const std::string product = fact(node->labels, "nvidia.com/gpu.product");
  const std::string words =
      lowered(product + " " + fact(node->labels, "node.kubernetes.io/instance-type"));
  if (words.find("b200") != std::string::npos || words.find("b300") != std::string::npos)
    return true;
  return product.empty() ? std::nullopt : std::optional(false);
}

/// The command that adds an init container to wait for MOFED. The container uses the GPU driver's
/// image, which has a shell and is already on the node.
std::string wait_for_mofed_patch(const Cluster& cluster, const Workload& daemon_set) {
  const auto driver = std::ranges::find(daemon_set.containers, false, &Container::init);
  const std::string patch = fmt::format(
      R"({{"spec":{{"template":{{"spec":{{"initContainers":[{{"name":"wait-for-mofed","image":{0},)"
      R"("command":["sh","-c","until [ -e {1} ]; do sleep 5; done"],"securityContext":{{"privileged":true}},)"
      R"("volumeMounts":[{{"name":"mofed-state","mountPath":"{2}","mountPropagation":"HostToContainer"}}]}}],)"
      R"("volumes":[{{"name":"mofed-state","hostPath":{{"path":"{2}","type":"DirectoryOrCreate"}}}}]}}}}}}}})",
      json_string(driver == daemon_set.containers.end() ? "" : driver->image), kMofedMarker,
      kMofedDirectory);
  return fmt::format(
      "{} patch daemonset -n {} {} -p {}  # first, an init container that waits for the "
      "driver-ready marker",
      cluster.kubectl, shell_quoted(daemon_set.name_space), shell_quoted(daemon_set.name),
      shell_quoted(patch));
}

bool waits_for_mofed(const std::vector<Container>& containers) {
  return std::ranges::any_of(containers, [](const Container& container) {
    return container.init && container.command.find(".driver-ready") != std::string::npos;
  });
}

struct Validators {
  std::string symptom;  ///< empty unless one is failing
  bool report_fabric_down = false;
  bool ready = false;
};

Validators validators_on(const Cluster& cluster, const std::string& node) {
  Validators found;
  for (const Pod& pod : cluster.pods) {
    if (pod.node != node || !is_validator(pod)) continue;
    found.ready = found.ready || !pod.ready_since.empty();
    if (!crashing(pod) || found.report_fabric_down) continue;
    found.report_fabric_down = pod_says(pod, "system not yet initialized");
    found.symptom = pod.name + (found.report_fabric_down ? R"( says "system not yet initialized")"
                                                         : " is crashing");
  }
  return found;
}

/// A warning or failure without a remedy means that the driver pod started before MOFED. The caller
/// adds one remedy for all such pods of a DaemonSet.
Observation judge_order(const Cluster& cluster, const Pod& driver) {
  const Pod* mofed = mofed_pod_on(cluster, driver.node);
  const Validators validators = validators_on(cluster, driver.node);
  const Container* container = container_named(driver.containers, "nvidia-driver-ctr");
  const std::string started = container == nullptr ? "" : container->started;
  const auto blackwell = has_blackwell(cluster, driver.node);
  const bool can_race =
      mofed != nullptr && !waits_for_mofed(driver.containers) && blackwell.value_or(true);
  const bool early =
      can_race && !started.empty() && (mofed->ready_since.empty() || started < mofed->ready_since);
  if (early && (!validators.symptom.empty() || (blackwell && !validators.ready))) {
    const std::string evidence =
        fmt::format("on {} the GPU driver started before MOFED ({} at {}; {} {})", driver.node,
                    driver.name, started, mofed->name,
                    mofed->ready_since.empty() ? "is not ready" : "ready at " + mofed->ready_since);
    if (validators.symptom.empty())
      return warn(evidence + ", which can leave the fabric state \"In Progress\"", {});
    return fail(fmt::format("{}, and {}", evidence, validators.symptom), {});
  }
  if (validators.report_fabric_down && can_race && started.empty())
    return fail(fmt::format("on {}, {}, and the GPU driver does not wait for MOFED", driver.node,
                            validators.symptom),
                {});
  if (validators.report_fabric_down) {
    return fail(fmt::format("on {}, {}: the NVLink fabric is not up, and MOFED is not the cause",
                            driver.node, validators.symptom),
                {fmt::format("{} exec -n {} {} -- tail /var/log/fabricmanager.log", cluster.kubectl,
                             shell_quoted(driver.name_space), shell_quoted(driver.name))});
  }
  if (mofed == nullptr) return not_applicable("no GPU driver pod shares a node with a MOFED pod");
  if (!blackwell.value_or(true))
    return not_applicable("only B200 and B300 need MOFED before the GPU driver");
  if (!can_race) return pass("the GPU driver waits for MOFED's marker");
  if (started.empty()) return unknown(driver.name + " has not started its driver");
  if (!early) return pass("the GPU driver started after MOFED was ready");
  if (validators.ready)
    return pass("the GPU driver started before MOFED was ready, but the validator has passed");
  return unknown(
      fmt::format("on {} the GPU driver started before MOFED, which matters if it has B200 or B300",
                  driver.node));
}

Observation judge_waiting_node(const Cluster& cluster, const ClusterNode& node) {
  const std::string evidence = node.name + " has the label mofed.wait=true";
  const Pod* pod = mofed_pod_on(cluster, node.name);
  const Policy* policy = policy_of_kind(cluster, "NicClusterPolicy");
  if (pod == nullptr) {
    return warn(evidence + " and no MOFED pod: see k8s.taints",
                {fmt::format("{} describe node {}", cluster.kubectl, shell_quoted(node.name))});
  }
  if (!crashing(*pod))
    return warn(fmt::format("{}, and {} has not finished installing MOFED", evidence, pod->name),
                {logs_command(cluster, *pod)});
  const std::string crash =
      fmt::format("{}, so it offers no GPUs, and {} is crashing", evidence, pod->name);
  if (policy == nullptr || policy->unloads_storage_modules)
    return fail(crash, {logs_command(cluster, *pod)});
  // A merge patch replaces a whole list.
  std::vector<std::string> variables = policy->other_variables;
  variables.emplace_back(R"({"name":"UNLOAD_STORAGE_MODULES","value":"true"})");
  return fail(
      crash + (pod_says(*pod, "storage modules")
                   ? ": it says that storage modules such as rpcrdma are loaded"
                   : "; loaded storage modules such as rpcrdma are the usual cause"),
      {patch_command(cluster, *policy, "ofedDriver.env", "[" + joined(variables, ",") + "]"),
       "# then delete the crashing MOFED pods, if the operator does not"});
}

}  // namespace

Observations k8s_driver_order(const Cluster& cluster) {
  Observations observations;
  for (const Workload& daemon_set : cluster.daemon_sets) {
    if (!is_gpu_driver(daemon_set)) continue;
    std::vector<const Pod*> started_early;
    std::size_t first = 0;
    for (const Pod* pod : pods_of(cluster, daemon_set)) {
      const Observation& observation = observations.emplace_back(judge_order(cluster, *pod));
      if (observation.status < CheckStatus::kWarn || !observation.remedy.empty()) continue;
      if (started_early.empty()) first = observations.size() - 1;
      started_early.push_back(pod);
    }
    if (started_early.empty()) continue;
    // Deleting the pods first would only run the race again.
    Remedy& remedy = observations[first].remedy;
    if (!waits_for_mofed(daemon_set.containers))
      remedy.push_back(wait_for_mofed_patch(cluster, daemon_set));
    remedy.push_back(delete_command(cluster, started_early));
    remedy.emplace_back("# the operator may drop the init container when its policy next changes");
  }
  if (observations.empty()) return {not_applicable("no GPU driver pods")};
  return observations;
}

Observations k8s_mofed(const Cluster& cluster) {
  Observations observations{
      not_applicable("no node has the label network.nvidia.com/operator.mofed.wait")};
  for (const ClusterNode& node : cluster.nodes) {
    const std::string waits = fact(node.labels, "network.nvidia.com/operator.mofed.wait");
    if (waits == "false") observations.push_back(pass("no node waits for MOFED"));
    if (waits == "true" && !cluster.read_errors.contains("pods"))
      observations.push_back(judge_waiting_node(cluster, node));
  }
  return observations;
}

}  // namespace rdmabench::doctor
