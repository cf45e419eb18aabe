#include "analysis/fleet_blame.hpp"

#include <algorithm>
#include <set>

#include "model/statistics.hpp"

namespace rdmabench {
namespace {

/// If a node is just over the limit, noise puts some of its pairs just under it, and those must not
/// clear the node. So a single pair counts as bad from this share of the limit.
constexpr double kShareOfLimit = 0.7;

using ScoreIndices = std::vector<std::size_t>;

class BlameSearch {
 public:
  BlameSearch(std::span<const PairScore> scores, std::size_t nodes,
              const std::function<double(std::size_t)>& limit)
      : scores_(scores),
        limit_(limit),
        bad_above_pct_(kShareOfLimit * limit(SIZE_MAX)),
        nodes_(nodes) {
    for (std::size_t at = 0; at < scores.size(); ++at) {
      nodes_[scores[at].pair.client].as_client.push_back(at);
      nodes_[scores[at].pair.server].as_server.push_back(at);
    }
    for (std::size_t node = 0; node < nodes; ++node) examine(node);
    blame_.explained.resize(scores.size());
  }

  Blame conclude() {
    // A healthy node whose peers happen to be slow looks slow too. So first blame the nodes that
    // are slow even with peers that do well elsewhere. Then blame those that still have unexplained
    // bad pairs with two peers or more.
    blame_suspects([&](std::size_t node) { return bad_with_healthy_peers(node); });
    blame_suspects([&](std::size_t node) {
      ScoreIndices open = bad_among(nodes_[node].pairs);
      std::erase_if(open, [&](std::size_t at) { return blame_.explained[at]; });
      return !fine_with_healthy_peers(node) && peers_in(open, node) >= 2;
    });
    const double for_one_pair = limit_(1);
    for (std::size_t at = 0; at < scores_.size(); ++at) {
      if (!blame_.explained[at] && scores_[at].worse_pct > for_one_pair) blame_.links.push_back(at);
    }
    return std::move(blame_);
  }

 private:
  struct NodeEvidence {
    ScoreIndices as_client;
    ScoreIndices as_server;
    ScoreIndices pairs;  ///< in `role`, or else all
    std::optional<End> role;
    bool has_good_pair = false;
    bool suspect = false;
  };

  [[nodiscard]] ScoreIndices bad_among(ScoreIndices indices) const {
    std::erase_if(indices, [&](std::size_t at) { return scores_[at].worse_pct <= bad_above_pct_; });
    return indices;
  }

  [[nodiscard]] bool over_limit(const ScoreIndices& indices) const {
    if (2 * bad_among(indices).size() <= indices.size()) return false;
    std::vector<double> values(indices.size());
    std::ranges::transform(indices, values.begin(),
                           [&](std::size_t at) { return scores_[at].worse_pct; });
    return median(values) > limit_(values.size());
  }

  [[nodiscard]] bool mostly_fine(const ScoreIndices& indices) const {
    return 2 * bad_among(indices).size() < indices.size();
  }

  [[nodiscard]] std::size_t peer_of(std::size_t node, std::size_t at) const {
    const NodePair& pair = scores_[at].pair;
    return pair.client == node ? pair.server : pair.client;
  }

  [[nodiscard]] std::size_t peers_in(const ScoreIndices& indices, std::size_t node) const {
    std::set<std::size_t> peers;
    for (const std::size_t at : indices) peers.insert(peer_of(node, at));
    return peers.size();
  }

  void examine(std::size_t index) {
    NodeEvidence& node = nodes_[index];
    node.pairs = node.as_client;
    node.pairs.insert(node.pairs.end(), node.as_server.begin(), node.as_server.end());
    node.has_good_pair = bad_among(node.pairs).size() < node.pairs.size();
    if (mostly_fine(node.as_client) || mostly_fine(node.as_server)) {
      node.role = mostly_fine(node.as_client) ? End::kServer : End::kClient;
      node.pairs = node.role == End::kServer ? node.as_server : node.as_client;
    }
    // If it is bad with only one peer, the fault may as well be that peer's.
    node.suspect = over_limit(node.pairs) && peers_in(bad_among(node.pairs), index) >= 2;
  }

  /// The node's pairs with peers that cannot be the cause.
  [[nodiscard]] ScoreIndices pairs_with_healthy_peers(std::size_t node) const {
    ScoreIndices indices = nodes_[node].pairs;
    std::erase_if(indices, [&](std::size_t at) {
      const NodeEvidence& peer = nodes_[peer_of(node, at)];
      const End peers_role = scores_[at].pair.client == node ? End::kServer : End::kClient;
      return !peer.has_good_pair || (peer.suspect && peer.role == peers_role);
    });
    return indices;
  }

  [[nodiscard]] bool bad_with_healthy_peers(std::size_t node) const {
    return over_limit(pairs_with_healthy_peers(node));
  }
  [[nodiscard]] bool fine_with_healthy_peers(std::size_t node) const {
    return mostly_fine(pairs_with_healthy_peers(node));
  }

  /// Decides on all suspects before acting on any, so that their order does not matter.
  void blame_suspects(const std::function<bool(std::size_t)>& at_fault) {
    ScoreIndices blamed;
    for (std::size_t node = 0; node < nodes_.size(); ++node) {
      if (nodes_[node].suspect && at_fault(node)) blamed.push_back(node);
    }
    for (const std::size_t index : blamed) {
      const NodeEvidence& node = nodes_[index];
      ScoreIndices bad = bad_among(node.pairs);
      std::ranges::sort(bad, {}, [&](std::size_t at) { return scores_[at].worse_pct; });
      for (const std::size_t at : bad) blame_.explained[at] = true;
      blame_.ends.push_back({index, node.role, std::move(bad), node.pairs.size()});
    }
  }

  std::span<const PairScore> scores_;
  const std::function<double(std::size_t)>& limit_;
  double bad_above_pct_;
  std::vector<NodeEvidence> nodes_;
  Blame blame_;
};

}  // namespace

Blame assign_blame(std::span<const PairScore> scores, std::size_t nodes,
                   const std::function<double(std::size_t)>& limit) {
  return BlameSearch(scores, nodes, limit).conclude();
}

}  // namespace rdmabench
