#include "workflow/fleet_plan.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "fleet/pair.hpp"
#include "scenario/plan.hpp"

namespace rdmabench::workflow {
namespace {

constexpr std::size_t kMaxNodesForAllPairs = 2048;

std::vector<std::string> rails_to_measure(const FleetPlanOptions& options,
                                          const std::vector<std::string>& served) {
  if (served.empty()) return options.rails.value_or(std::vector<std::string>{""});
  std::vector<std::string> rails = options.rails.value_or(served);
  for (const std::string& rail : rails) {
    if (std::ranges::count(served, rail) == 0) {
      throw InputError(fmt::format(
          "the servers do not serve a rail {}; add it to `rails` in the Helm chart's values",
          rail));
    }
  }
  return rails;
}

std::vector<Round> rounds_of_pattern(const FleetPlanOptions& options, std::size_t nodes) {
  if (nodes < 2) throw InputError("a fleet needs two nodes or more; on one, use `rdmabench run`");
  switch (options.pattern) {
    case PairPattern::kSample:
      return rounds_of_sample(nodes, options.peers_per_node, options.seed);
    case PairPattern::kRing:
      return rounds_of_ring(nodes);
    case PairPattern::kAllPairs:
      break;
  }
  if (nodes > kMaxNodesForAllPairs) {
    throw InputError(
        fmt::format("{} nodes are too many for --pattern all-pairs, which takes up to {}; use "
                    "--pattern sample",
                    nodes, kMaxNodesForAllPairs));
  }
  return rounds_of_all_pairs(nodes);
}

void plan_named_pairs(FleetPlan& plan,
                      const std::vector<std::pair<std::string, std::string>>& named) {
  std::map<std::string, std::size_t> indices;
  const auto index_of = [&](const std::string& node) {
    const auto [entry, inserted] = indices.emplace(node, indices.size());
    if (inserted) plan.nodes.push_back(node);
    return entry->second;
  };
  std::vector<NodePair> pairs;
  pairs.reserve(named.size());
  for (const auto& [client, server] : named) pairs.push_back({index_of(client), index_of(server)});
  plan.rounds = rounds_of_pairs(pairs);
}

/// `root@node1` and `node1` would be one node in the results.
void require_distinct_nodes(const std::vector<std::string>& nodes) {
  std::map<std::string, std::string> spellings;
  for (const std::string& node : nodes) {
    if (const auto [first, inserted] = spellings.emplace(node_name(node), node); !inserted)
      throw InputError(fmt::format("{} and {} are the same node", first->second, node));
  }
}

}  // namespace

FleetPlan plan_fleet(const FleetPlanOptions& options, const Launcher& launcher) {
  FleetPlan plan;
  plan.rails = rails_to_measure(options, launcher.running_server_rails());
  if (options.pairs) {
    plan_named_pairs(plan, *options.pairs);
  } else {
    plan.nodes = options.hosts ? *options.hosts : launcher.nodes();
    plan.rounds = rounds_of_pattern(options, plan.nodes.size());
  }
  require_distinct_nodes(plan.nodes);
  return plan;
}

Nanoseconds expected_fleet_time(const FleetPlan& plan, const Run& run, std::size_t max_parallel) {
  std::size_t batches = 0;
  for (const Round& round : plan.rounds)
    batches += (round.size() + max_parallel - 1) / max_parallel;
  return estimated_duration(run) * static_cast<std::int64_t>(batches * plan.rails.size());
}

}  // namespace rdmabench::workflow
