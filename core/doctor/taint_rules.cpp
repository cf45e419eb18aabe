// Taints that keep the GPU and Network Operators' pods off a node.
#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "base/text.hpp"
#include "doctor/cluster_rules.hpp"
#include "model/json.hpp"

namespace rdmabench::doctor {
namespace {

using Taints = std::map<std::string, Taint>;  ///< keyed by `key=value:effect`

struct Operator {
  const char* title;
  const char* chart;  ///< also its Deployment's name, or the end of that
  const char* policy_kind;
  bool (*wants)(const ClusterNode&);
};

bool has_card(const ClusterNode& node, std::string_view vendor) {
  return std::ranges::any_of(node.labels, [&](const auto& label) {
    return label.first.starts_with("feature.node.kubernetes.io/pci-") &&
           label.first.ends_with(fmt::format("{}.present", vendor)) && label.second == "true";
  });
}

bool has_gpu(const ClusterNode& node) {
  return node.offers_gpus || has_card(node, "10de") ||
         fact(node.labels, "nvidia.com/gpu.present") == "true" ||
         node.labels.contains("nvidia.com/gpu.product") ||
         fact(node.labels, "nvidia.com/gpu.deploy.driver") == "true";
}

bool has_nic(const ClusterNode& node) { return has_card(node, "15b3"); }

bool meets(const ClusterNode& node, const NodeSelectorRequirement& requirement) {
  const bool present = node.labels.contains(requirement.key);
  const bool listed =
      present && std::ranges::count(requirement.values, fact(node.labels, requirement.key)) > 0;
  if (requirement.operator_name == "In") return listed;
  if (requirement.operator_name == "NotIn") return !listed;
  return requirement.operator_name == "DoesNotExist" ? !present : present;
}

bool selects(const SchedulingRules& scheduling, const ClusterNode& node) {
  const auto holds = [&](const std::vector<NodeSelectorRequirement>& term) {
    return std::ranges::all_of(
        term, [&](const NodeSelectorRequirement& one) { return meets(node, one); });
  };
  return std::ranges::includes(node.labels, scheduling.selector) &&
         (scheduling.affinity.empty() || std::ranges::any_of(scheduling.affinity, holds));
}

bool tolerates(const Toleration& toleration, const Taint& taint) {
  const Taint& ours = toleration.taint;
  return (ours.effect.empty() || ours.effect == taint.effect) &&
         (toleration.any_value ? ours.key.empty() || ours.key == taint.key
                               : ours.key == taint.key && ours.value == taint.value);
}

/// The node's taints that bar a pod with these tolerations. `node.kubernetes.io/` taints are
/// ignored, because Kubernetes adds and removes them itself as the node's health changes.
Taints untolerated_taints(const ClusterNode& node, const Tolerations& tolerations) {
  Taints found;
  for (const Taint& taint : node.taints) {
    if (taint.effect == "PreferNoSchedule" || taint.key.starts_with("node.kubernetes.io/"))
      continue;
    if (std::ranges::any_of(tolerations,
                            [&](const Toleration& one) { return tolerates(one, taint); }))
      continue;
    found[fmt::format("{}{}{}:{}", taint.key, taint.value.empty() ? "" : "=", taint.value,
                      taint.effect)] = taint;
  }
  return found;
}

std::string taints_text(const Taints& taints) {
  std::vector<std::string> names;
  names.reserve(taints.size());
  for (const auto& entry : taints) names.push_back(entry.first);
  return joined(names, " and ");
}

/// The present tolerations plus one for each taint. Helm and merge patches replace a whole list, so
/// the present ones must be repeated.
std::string tolerations_json(const Tolerations& present, const Taints& taints) {
  std::vector<std::string> items;
  items.reserve(present.size() + taints.size());
  for (const Toleration& toleration : present) items.push_back(toleration.json);
  for (const auto& entry : taints) {
    const Taint& taint = entry.second;
    const std::string item = fmt::format(R"({{"key":{},"operator":"Exists","effect":{}}})",
                                         json_string(taint.key), json_string(taint.effect));
    const auto covers = [&](const Toleration& one) { return tolerates(one, taint); };
    if (std::ranges::none_of(present, covers) && std::ranges::count(items, item) == 0)
      items.push_back(item);
  }
  return "[" + joined(items, ",") + "]";
}

Tolerations gpu_toleration() {
  Toleration toleration;
  toleration.taint = {"nvidia.com/gpu", "", "NoSchedule"};
  toleration.any_value = true;
  toleration.json = R"({"key":"nvidia.com/gpu","operator":"Exists","effect":"NoSchedule"})";
  return {toleration};
}

/// Finds the taints that one operator's pods do not tolerate, and builds the remedy.
class TolerationCheck {
 public:
  TolerationCheck(const Cluster& cluster, const Operator& which)
      : cluster_(cluster), operator_(which) {
    const bool gpu = which.wants == has_gpu;
    for (const Policy& policy : cluster.policies) {
      if ((policy.kind != "NicClusterPolicy") == gpu) policies_.push_back(&policy);
    }
    for (const Workload& deployment : cluster.deployments) {
      if (deployment.name.ends_with(which.chart) &&
          !deployment.name.ends_with("sriov-network-operator") &&
          !deployment.name_space.starts_with("openshift-")) {
        deployment_ = &deployment;
      }
      if (deployment.name == fmt::format("nvidia-{}-controller-manager", which.chart))
        deployment_ = &deployment;
    }
    for (const Workload& daemon_set : cluster.daemon_sets) {
      if (daemon_set.owner_kind == which.policy_kind ||
          (gpu ? is_gpu_driver(daemon_set) : is_mofed(daemon_set)))
        daemon_sets_.push_back(&daemon_set);
      if (is_nfd_worker(daemon_set) &&
          (nfd_worker_ == nullptr || daemon_set.name.starts_with(which.chart)))
        nfd_worker_ = &daemon_set;
    }
  }

  Observations judge() {
    if (policies_.empty() && daemon_sets_.empty() && deployment_ == nullptr) return {};
    for (const ClusterNode& node : cluster_.nodes) judge_node(node);
    judge_operator_pod();
    if (observations_.empty())
      return {pass(fmt::format("no taint keeps the {}'s pods off its nodes", operator_.title))};
    const Remedy steps = remedy();
    for (Observation& observation : observations_) observation.remedy = steps;
    return observations_;
  }

 private:
  void add_observation(CheckStatus status, const ClusterNode& node, const Taints& taints,
                       const std::string& pods) {
    if (taints.empty()) return;
    observations_.push_back(
        {status,
         fmt::format("{} has the taint {}, which {}", node.name, taints_text(taints), pods),
         {}});
    taints_.insert(taints.begin(), taints.end());
  }

  /// The taints that bar the operator's DaemonSets from this node. If no DaemonSet selects the node
  /// yet, it uses the tolerations that the operator's policies would give one.
  [[nodiscard]] Taints taints_barring_operands(const ClusterNode& node) const {
    Taints found;
    bool selected = false;
    for (const Workload* daemon_set : daemon_sets_) {
      if (!selects(daemon_set->scheduling, node) ||
          (daemon_set->scheduling.selector.empty() && !operator_.wants(node)))
        continue;
      selected = true;
      found.merge(untolerated_taints(node, daemon_set->scheduling.tolerations));
    }
    if (selected || !operator_.wants(node) ||
        fact(node.labels, "nvidia.com/gpu.deploy.operands") == "false")
      return found;
    for (const Policy* policy : policies_) {
      Tolerations tolerations = policy->scheduling.tolerations;
      if (policy->kind != "ClusterPolicy" || tolerations.empty())
        tolerations.push_back(gpu_toleration()[0]);
      if (selects(policy->scheduling, node)) found.merge(untolerated_taints(node, tolerations));
    }
    return found;
  }

  void judge_node(const ClusterNode& node) {
    const bool control_plane = std::ranges::any_of(node.taints, [](const Taint& taint) {
      return taint.key.starts_with("node-role.kubernetes.io/");
    });
    if (control_plane && !has_gpu(node)) return;
    add_observation(CheckStatus::kFail, node, taints_barring_operands(node),
                    fmt::format("the {}'s pods do not tolerate", operator_.title));
    const bool labelled = std::ranges::any_of(node.labels, [](const auto& label) {
      return label.first.starts_with("feature.node.kubernetes.io/");
    });
    if (nfd_worker_ == nullptr || labelled || !selects(nfd_worker_->scheduling, node)) return;
    add_observation(
        has_gpu(node) ? CheckStatus::kFail : CheckStatus::kWarn, node,
        untolerated_taints(node, nfd_worker_->scheduling.tolerations),
        "Node Feature Discovery does not tolerate, so no operator learns of its GPUs or NICs");
  }

  void judge_operator_pod() {
    if (deployment_ == nullptr) return;
    const SchedulingRules& scheduling = deployment_->scheduling;
    const ClusterNode* barred = nullptr;
    for (const ClusterNode& node : cluster_.nodes) {
      if (!selects(scheduling, node)) continue;
      if (untolerated_taints(node, scheduling.tolerations).empty()) return;
      if (barred == nullptr || operator_.wants(node)) barred = &node;
    }
    if (barred == nullptr) return;
    add_observation(
        CheckStatus::kFail, *barred, untolerated_taints(*barred, scheduling.tolerations),
        fmt::format("the {}'s own pod does not tolerate, and it cannot run on any other node",
                    operator_.title));
  }

  [[nodiscard]] std::string for_policy(const Policy* policy) const {
    const bool is_cluster_policy = policy == nullptr || policy->kind == "ClusterPolicy";
    if (is_cluster_policy && (policy == nullptr || policy->scheduling.tolerations.empty()))
      return tolerations_json(gpu_toleration(), taints_);
    return tolerations_json(policy->scheduling.tolerations, taints_);
  }

  [[nodiscard]] std::string helm_command() const {
    const KubeObject none;
    const KubeObject& installed = deployment_ != nullptr
                                      ? static_cast<const KubeObject&>(*deployment_)
                                  : policies_.empty() ? none
                                                      : *policies_[0];
    const auto said = [&](const char* key, const std::string& otherwise) {
      return shell_quoted(installed.annotations.contains(key) ? fact(installed.annotations, key)
                                                              : otherwise);
    };
    std::string command =
        fmt::format("{} upgrade {} nvidia/{} -n {} --reuse-values", cluster_.helm,
                    said("meta.helm.sh/release-name", operator_.chart), operator_.chart,
                    said("meta.helm.sh/release-namespace",
                         installed.name_space.empty() ? operator_.chart : installed.name_space));
    const std::string chart = fact(installed.labels, "helm.sh/chart");
    const std::string prefix = fmt::format("{}-", operator_.chart);
    command +=
        " --version " + (chart.starts_with(prefix) ? shell_quoted(chart.substr(prefix.size()))
                                                   : R"("${VERSION:?the installed one}")");
    const auto set = [&](const std::string& value, const std::string& json) {
      command += " --set-json " + shell_quoted(value + "=" + json);
    };
    const auto kept = [&](const Workload* workload) {
      return tolerations_json(
          workload == nullptr ? Tolerations() : workload->scheduling.tolerations, taints_);
    };
    if (operator_.wants == has_gpu)
      set("daemonsets.tolerations", for_policy(policy_of_kind(cluster_, "ClusterPolicy")));
    set("operator.tolerations", kept(deployment_));
    set("node-feature-discovery.worker.tolerations", kept(nfd_worker_));
    return command;
  }

  [[nodiscard]] Remedy remedy() const {
    Remedy steps{helm_command() + "  # unless OpenShift's OperatorHub installed it"};
    for (const Policy* policy : policies_) {
      const char* field =
          policy->kind == "ClusterPolicy" ? "daemonsets.tolerations" : "tolerations";
      steps.push_back(patch_command(cluster_, *policy, field, for_policy(policy)) +
                      "  # unless Helm made it");
    }
    return steps;
  }

  const Cluster& cluster_;
  Operator operator_;
  std::vector<const Policy*> policies_;
  std::vector<const Workload*> daemon_sets_;
  const Workload* deployment_ = nullptr;
  const Workload* nfd_worker_ = nullptr;
  Observations observations_;
  Taints taints_;
};

}  // namespace

Observations k8s_taints(const Cluster& cluster) {
  Observations observations{not_applicable("neither operator is installed")};
  for (const Operator& which :
       {Operator{"GPU Operator", "gpu-operator", "ClusterPolicy", has_gpu},
        Operator{"Network Operator", "network-operator", "NicClusterPolicy", has_nic}}) {
    std::ranges::move(TolerationCheck(cluster, which).judge(), std::back_inserter(observations));
  }
  return observations;
}

}  // namespace rdmabench::doctor
