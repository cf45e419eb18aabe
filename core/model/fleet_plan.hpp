#pragma once

#include <compare>
#include <cstdint>
#include <string>
#include <vector>

/// Which nodes of a fleet are paired, and in which round. A node is its index in FleetPlan::nodes.
namespace rdmabench {

struct NodePair {
  std::size_t client = 0;
  std::size_t server = 0;

  std::strong_ordering operator<=>(const NodePair&) const = default;
};

/// Pairs that run at once. No node is in two of them.
using Round = std::vector<NodePair>;

/// Each pair once, in the first round where both of its nodes are free.
std::vector<Round> rounds_of_pairs(const std::vector<NodePair>& pairs);

/// Each node to the next, and the last to the first.
std::vector<Round> rounds_of_ring(std::size_t nodes);

/// Every two nodes once. Here and in a sample, each node is the client in half of its pairs.
std::vector<Round> rounds_of_all_pairs(std::size_t nodes);

/// Each node with at least `cover` different peers, or with all if there are fewer. The same seed
/// gives the same pairs, so that each builds up a history.
std::vector<Round> rounds_of_sample(std::size_t nodes, std::size_t cover, std::uint64_t seed);

struct FleetPlan {
  std::vector<std::string> nodes;
  /// Every round runs on one rail after another. An empty name leaves the NIC to each node.
  std::vector<std::string> rails{""};
  std::vector<Round> rounds;

  /// On all rails together.
  [[nodiscard]] std::size_t pair_count() const;
  [[nodiscard]] std::size_t round_count() const { return rounds.size() * rails.size(); }
};

}  // namespace rdmabench
