#pragma once

#include "doctor/cluster.hpp"

/// The rules on a cluster, each named after its check, and what they share.
namespace rdmabench::doctor {

Observations k8s_driver_order(const Cluster& cluster);
Observations k8s_mofed(const Cluster& cluster);
Observations k8s_rdma(const Cluster& cluster);
Observations k8s_stale_pods(const Cluster& cluster);
Observations k8s_peermem(const Cluster& cluster);
Observations k8s_module(const Cluster& cluster);
Observations k8s_taints(const Cluster& cluster);

bool is_gpu_driver(const Workload& daemon_set);
/// Whether it is Node Feature Discovery's worker. Both operators wait for the labels that it sets.
bool is_nfd_worker(const Workload& daemon_set);

std::vector<const Pod*> pods_of(const Cluster& cluster, const Workload& daemon_set);
/// Null if there is none.
const Container* container_named(const std::vector<Container>& containers, std::string_view name);
const Policy* policy_of_kind(const Cluster& cluster, std::string_view kind);

/// The `kubectl patch` command that sets one field of the policy's `spec`, such as `rdma.enabled`.
std::string patch_command(const Cluster& cluster, const Policy& policy, std::string_view field,
                          const std::string& json);
/// The `kubectl delete` command for these pods, which must all be in one namespace.
std::string delete_command(const Cluster& cluster, const std::vector<const Pod*>& pods);

}  // namespace rdmabench::doctor
