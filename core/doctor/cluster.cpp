#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <ranges>
#include <set>

#include "base/text.hpp"
#include "doctor/cluster_rules.hpp"

namespace rdmabench::doctor {
namespace {

Observations k8s_operators(const Cluster& cluster) {
  Observations observations;
  for (const Policy& policy : cluster.policies)
    observations.push_back(pass(policy.kind + " " + policy.name));
  if (observations.empty() && cluster.read_errors.empty())
    return {not_applicable("neither the GPU Operator nor the Network Operator has a policy here")};
  return observations;
}

struct ClusterRule {
  const char* id;
  Observations (*apply)(const Cluster&);
  const char* needs;  ///< the resources that it reads
};

constexpr std::array<ClusterRule, 8> kClusterRules{{
    {"k8s.operators", k8s_operators, "clusterpolicies nvidiadrivers nicclusterpolicies"},
    {"k8s.taints", k8s_taints,
     "nodes daemonsets deployments clusterpolicies nvidiadrivers nicclusterpolicies"},
    {"k8s.mofed", k8s_mofed, "nodes pods nicclusterpolicies"},
    {"k8s.driver_order", k8s_driver_order, "nodes daemonsets pods"},
    {"k8s.module", k8s_module, "clusterpolicies nvidiadrivers"},
    {"k8s.rdma", k8s_rdma, "daemonsets clusterpolicies nvidiadrivers"},
    {"k8s.stale_pods", k8s_stale_pods, "daemonsets pods"},
    {"k8s.peermem", k8s_peermem, "pods"},
}};

}  // namespace

bool is_gpu_driver(const Workload& daemon_set) {
  return container_named(daemon_set.containers, "nvidia-driver-ctr") != nullptr ||
         fact(daemon_set.labels, "app.kubernetes.io/component") == "nvidia-driver";
}

bool is_mofed(const KubeObject& object) {
  return object.labels.contains("nvidia.com/ofed-driver") || object.name.starts_with("mofed-");
}

bool is_nfd_worker(const Workload& daemon_set) {
  return daemon_set.name.ends_with("node-feature-discovery-worker") ||
         daemon_set.name == "nfd-worker";
}

bool is_validator(const Pod& pod) {
  return pod.name.starts_with("nvidia-") && pod.name.find("-validator") != std::string::npos;
}

std::vector<std::string> operator_namespaces(const Cluster& cluster) {
  std::set<std::string> name_spaces{"gpu-operator", "nvidia-gpu-operator", "network-operator",
                                    "nvidia-network-operator"};
  for (const Workload& daemon_set : cluster.daemon_sets) {
    if (is_gpu_driver(daemon_set) || is_mofed(daemon_set) ||
        daemon_set.owner_kind == "ClusterPolicy")
      name_spaces.insert(daemon_set.name_space);
  }
  return {name_spaces.begin(), name_spaces.end()};
}

std::vector<const Pod*> pods_of(const Cluster& cluster, const Workload& daemon_set) {
  std::vector<const Pod*> pods;
  for (const Pod& pod : cluster.pods) {
    const bool its = pod.owner_kind.empty()
                         ? !daemon_set.pod_labels.empty() &&
                               std::ranges::includes(pod.labels, daemon_set.pod_labels)
                         : pod.owner_name == daemon_set.name;
    if (its && pod.name_space == daemon_set.name_space) pods.push_back(&pod);
  }
  return pods;
}

const Container* container_named(const std::vector<Container>& containers, std::string_view name) {
  const auto found = std::ranges::find(containers, name, &Container::name);
  return found == containers.end() ? nullptr : &*found;
}

const Policy* policy_of_kind(const Cluster& cluster, std::string_view kind) {
  const auto found = std::ranges::find(cluster.policies, kind, &Policy::kind);
  return found == cluster.policies.end() ? nullptr : &*found;
}

std::string patch_command(const Cluster& cluster, const Policy& policy, std::string_view field,
                          const std::string& json) {
  std::string patch = json;
  const std::vector<std::string> names = split(fmt::format("spec.{}", field), '.');
  for (const std::string& name : std::views::reverse(names))
    patch = fmt::format(R"({{"{}":{}}})", name, patch);
  const char* resource = policy.kind == "ClusterPolicy"  ? kClusterPolicies
                         : policy.kind == "NVIDIADriver" ? kNvidiaDrivers
                                                         : kNicClusterPolicies;
  return fmt::format("{} patch {} {} --type merge -p {}", cluster.kubectl, resource,
                     shell_quoted(policy.name), shell_quoted(patch));
}

std::string delete_command(const Cluster& cluster, const std::vector<const Pod*>& pods) {
  std::string command =
      fmt::format("{} delete pod -n {}", cluster.kubectl, shell_quoted(pods.at(0)->name_space));
  for (const Pod* pod : pods) command += " " + shell_quoted(pod->name);
  return command + "  # this stops the GPU workloads on their nodes";
}

std::vector<Check> run_checks(const Cluster& cluster) {
  std::vector<Check> checks;
  for (const ClusterRule& rule : kClusterRules) {
    Observations observations;
    const std::vector<std::string> needs = split(rule.needs, ' ');
    for (const auto& [resource, why] : cluster.read_errors) {
      if (std::ranges::count(needs, resource.substr(0, resource.find('.'))) == 0) continue;
      observations.push_back(unknown(fmt::format("{} cannot be read: {}", resource, why),
                                     {fmt::format("{} auth can-i list {} --all-namespaces  # if "
                                                  "the answer is no, give the doctor --namespace",
                                                  cluster.kubectl, resource)}));
    }
    // Run the rule even so: partial data can still show a fault, and `unknown` outranks its pass.
    std::ranges::move(rule.apply(cluster), std::back_inserter(observations));
    checks.push_back(combine_observations(rule.id, std::move(observations)));
  }
  return checks;
}

}  // namespace rdmabench::doctor
