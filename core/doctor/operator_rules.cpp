// The GPU Operator's driver: whether its policy is right, and whether its pods match that policy.
#include <fmt/format.h>

#include <algorithm>

#include "base/text.hpp"
#include "doctor/cluster_rules.hpp"
#include "system/pci.hpp"

namespace rdmabench::doctor {
namespace {

constexpr const char* kPeermemContainer = "nvidia-peermem-ctr";

std::string policy_label(const Policy& policy) { return policy.kind + " " + policy.name; }

std::string driver_field(const Policy& policy, const std::string& field) {
  return policy.kind == "ClusterPolicy" ? "driver." + field : field;
}

std::vector<const Workload*> drivers_owned_by(const Cluster& cluster, const Policy& policy) {
  std::vector<const Workload*> owned;
  for (const Workload& daemon_set : cluster.daemon_sets) {
    if (is_gpu_driver(daemon_set) && daemon_set.owner_kind == policy.kind &&
        daemon_set.owner_name == policy.name)
      owned.push_back(&daemon_set);
  }
  return owned;
}

/// Whether this policy is the one that configures the driver. The owner of the driver's DaemonSet
/// is. Until a DaemonSet exists, the ClusterPolicy's useNvidiaDriverCRD decides.
bool governs(const Cluster& cluster, const Policy& policy) {
  if (policy.kind == "NicClusterPolicy" || !policy.has_driver) return false;
  if (!drivers_owned_by(cluster, policy).empty()) return true;
  const bool others_own = std::ranges::any_of(cluster.daemon_sets, [&](const Workload& daemon_set) {
    return is_gpu_driver(daemon_set) && !daemon_set.owner_kind.empty() &&
           daemon_set.owner_kind != policy.kind;
  });
  const Policy* cluster_policy = policy_of_kind(cluster, "ClusterPolicy");
  return !others_own && (cluster_policy == nullptr ||
                         cluster_policy->uses_driver_crd == (policy.kind == "NVIDIADriver"));
}

/// The patch to the policy, followed by the pod deletions that it needs to take effect.
Remedy driver_change(const Cluster& cluster, const Policy& policy, const std::string& field,
                     const std::string& json) {
  Remedy steps{patch_command(cluster, policy, driver_field(policy, field), json)};
  for (const Workload* daemon_set : drivers_owned_by(cluster, policy)) {
    const auto pods = pods_of(cluster, *daemon_set);
    if (!daemon_set->on_delete || pods.empty()) continue;
    steps.emplace_back(
        "# wait for the operator to update the DaemonSet; OnDelete then leaves the old pods");
    steps.push_back(delete_command(cluster, pods));
  }
  return steps;
}

Observation judge_rdma(const Cluster& cluster, const Policy& policy) {
  const auto owned = drivers_owned_by(cluster, policy);
  if (policy.rdma_enabled) {
    for (const Workload* daemon_set : owned) {
      if (container_named(daemon_set->containers, kPeermemContainer) != nullptr) continue;
      return warn(fmt::format("{} has rdma.enabled, and DaemonSet {} has no {} yet",
                              policy_label(policy), daemon_set->name, kPeermemContainer),
                  {fmt::format("{} logs -n {} deployment/gpu-operator", cluster.kubectl,
                               shell_quoted(daemon_set->name_space))});
    }
    return pass(policy_label(policy) + " governs the driver, and has rdma.enabled");
  }
  const auto mistaken = std::ranges::find_if(cluster.policies, [&](const Policy& other) {
    return other.rdma_enabled && other.kind != policy.kind && !governs(cluster, other);
  });
  if (mistaken == cluster.policies.end())
    return pass(policy_label(policy) +
                " has rdma.enabled off, which is right for dma-buf: it only adds peermem");
  return fail(
      fmt::format("rdma.enabled is set on {}, but {} {} and does not have it, so there is no {}",
                  policy_label(*mistaken), policy_label(policy),
                  owned.empty() ? "governs the driver" : "owns DaemonSet " + owned[0]->name,
                  kPeermemContainer),
      driver_change(cluster, policy, "rdma.enabled", "true"));
}

Observation judge_module(const Cluster& cluster, const Policy& policy) {
  constexpr std::int64_t kFirstOpenByDefault = 570;
  const std::string evidence =
      fmt::format("{} has kernelModuleType {}", policy_label(policy),
                  policy.module_type.empty() ? "unset" : policy.module_type);
  if (policy.module_type == "open") return pass(evidence);
  const Remedy remedy = driver_change(cluster, policy, "kernelModuleType", R"("open")");
  if (policy.module_type == "proprietary")
    return (policy.rdma_enabled ? warn : fail)(evidence + ", and only the open module has dma-buf",
                                               remedy);
  if (policy.module_type == "auto" &&
      leading_integer(policy.version).value_or(0) >= kFirstOpenByDefault)
    return pass(fmt::format("{}, so driver {} uses the open module on every GPU that supports it",
                            evidence, policy.version));
  return unknown(evidence + ", so the driver's image decides, and only the open module has dma-buf",
                 {"rdmabench doctor  # run on a GPU node, it says which module is loaded"});
}

Observations for_governing_policies(const Cluster& cluster,
                                    Observation (*judge)(const Cluster&, const Policy&)) {
  Observations observations{not_applicable("the GPU Operator installs no driver here")};
  for (const Policy& policy : cluster.policies) {
    if (governs(cluster, policy)) observations.push_back(judge(cluster, policy));
  }
  return observations;
}

}  // namespace

Observations k8s_rdma(const Cluster& cluster) {
  return for_governing_policies(cluster, judge_rdma);
}
Observations k8s_module(const Cluster& cluster) {
  return for_governing_policies(cluster, judge_module);
}

Observations k8s_stale_pods(const Cluster& cluster) {
  Observations observations{not_applicable("no GPU driver pods")};
  for (const Workload& daemon_set : cluster.daemon_sets) {
    const auto pods = pods_of(cluster, daemon_set);
    if (!is_gpu_driver(daemon_set) || pods.empty()) continue;
    std::vector<const Pod*> stale;
    std::vector<std::string> names;
    for (const Pod* pod : pods) {
      const auto lacked = std::ranges::find_if(daemon_set.containers, [&](const Container& wanted) {
        return container_named(pod->containers, wanted.name) == nullptr;
      });
      if (lacked == daemon_set.containers.end()) continue;
      stale.push_back(pod);
      names.push_back(fmt::format("{} on {} lacks {}", pod->name, pod->node, lacked->name));
    }
    if (stale.empty()) {
      observations.push_back(
          pass(fmt::format("every pod of {} has the containers of its template", daemon_set.name)));
    } else if (daemon_set.on_delete) {
      observations.push_back(
          fail(fmt::format("DaemonSet {} has changed, and OnDelete leaves its old pods: {}",
                           daemon_set.name, joined(names, ", ")),
               {delete_command(cluster, stale)}));
    } else {
      observations.push_back(warn(fmt::format("DaemonSet {} is still rolling out: {}",
                                              daemon_set.name, joined(names, ", ")),
                                  {fmt::format("{} rollout status -n {} {}", cluster.kubectl,
                                               shell_quoted(daemon_set.name_space),
                                               shell_quoted("daemonset/" + daemon_set.name))}));
    }
  }
  return observations;
}

Observations k8s_peermem(const Cluster& cluster) {
  Observations observations{not_applicable(fmt::format("no pod has {}", kPeermemContainer))};
  for (const Pod& pod : cluster.pods) {
    const Container* peermem = container_named(pod.containers, kPeermemContainer);
    if (peermem == nullptr) continue;
    const std::string evidence =
        fmt::format("{} in {} has had {}", kPeermemContainer, pod.name,
                    counted(static_cast<std::size_t>(peermem->restarts), "restart"));
    if (peermem->restarts > 1) {
      observations.push_back((peermem->failing ? fail : warn)(
          evidence, {fmt::format("{} logs -n {} {} -c {} --previous  # \"Invalid argument\" means "
                                 "that it was built without MOFED",
                                 cluster.kubectl, shell_quoted(pod.name_space),
                                 shell_quoted(pod.name), kPeermemContainer)}));
    } else if (peermem->restarts == 1) {
      observations.push_back(
          pass(evidence + ", which is harmless: it starts before the driver is loaded"));
    } else if (peermem->started.empty()) {
      observations.push_back(
          unknown(fmt::format("{} in {} has not started", kPeermemContainer, pod.name)));
    } else {
      observations.push_back(pass(fmt::format("{} runs without a restart", kPeermemContainer)));
    }
  }
  return observations;
}

}  // namespace rdmabench::doctor
