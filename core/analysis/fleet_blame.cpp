#include "analysis/fleet_blame.hpp"

#include <algorithm>
#include <set>

namespace rdmabench {
namespace {

/// One pair of a node that is just over the limit may be just under it, and is still no sign of
/// health. So a pair counts against its ends from this share of the limit.
constexpr double kShareOfLimit = 0.7;

using Places = std::vector<std::size_t>;

class Inquest {
 public:
  Inquest(std::span<const PairScore> scores, std::size_t nodes,
          const std::function<double(std::size_t)>& limit)
      : scores_(scores), limit_(limit), low_(kShareOfLimit * limit(SIZE_MAX)), nodes_(nodes) {
    for (std::size_t at = 0; at < scores.size(); ++at) {
      nodes_[scores[at].pair.client].as_client.push_back(at);
      nodes_[scores[at].pair.server].as_server.push_back(at);
    }
    for (std::size_t node = 0; node < nodes; ++node) examine(node);
    blame_.explained.resize(scores.size());
  }

  Blame conclude() {
    // A healthy node whose peers happen to be slow looks slow too. So first come those who are slow
    // with peers that are known to do better, and then those whose bad pairs still lack a cause.
    convict([&](std::size_t node) { return witnesses_agree(node); });
    convict([&](std::size_t node) {
      Places open = low_among(nodes_[node].pairs);
      std::erase_if(open, [&](std::size_t at) { return blame_.explained[at]; });
      return !cleared(node) && peers_in(open, node) >= 2;
    });
    const double for_one_pair = limit_(1);
    for (std::size_t at = 0; at < scores_.size(); ++at) {
      if (!blame_.explained[at] && scores_[at].worse_pct > for_one_pair) blame_.links.push_back(at);
    }
    return std::move(blame_);
  }

 private:
  struct Examined {
    Places as_client;
    Places as_server;
    Places pairs;  ///< in `role`, or else all
    std::optional<End> role;
    bool can_do_well = false;
    bool suspect = false;
  };

  [[nodiscard]] Places low_among(Places places) const {
    std::erase_if(places, [&](std::size_t at) { return scores_[at].worse_pct <= low_; });
    return places;
  }

  [[nodiscard]] bool over_limit(const Places& places) const {
    if (2 * low_among(places).size() <= places.size()) return false;
    std::vector<double> values(places.size());
    std::ranges::transform(places, values.begin(),
                           [&](std::size_t at) { return scores_[at].worse_pct; });
    return middle_value(values) > limit_(values.size());
  }

  [[nodiscard]] bool mostly_fine(const Places& places) const {
    return 2 * low_among(places).size() < places.size();
  }

  [[nodiscard]] std::size_t peer_of(std::size_t node, std::size_t at) const {
    const NodePair& pair = scores_[at].pair;
    return pair.client == node ? pair.server : pair.client;
  }

  [[nodiscard]] std::size_t peers_in(const Places& places, std::size_t node) const {
    std::set<std::size_t> peers;
    for (const std::size_t at : places) peers.insert(peer_of(node, at));
    return peers.size();
  }

  void examine(std::size_t index) {
    Examined& node = nodes_[index];
    node.pairs = node.as_client;
    node.pairs.insert(node.pairs.end(), node.as_server.begin(), node.as_server.end());
    node.can_do_well = low_among(node.pairs).size() < node.pairs.size();
    if (mostly_fine(node.as_client) || mostly_fine(node.as_server)) {
      node.role = mostly_fine(node.as_client) ? End::kServer : End::kClient;
      node.pairs = node.role == End::kServer ? node.as_server : node.as_client;
    }
    // With one peer there is no telling which of the two it is.
    node.suspect = over_limit(node.pairs) && peers_in(low_among(node.pairs), index) >= 2;
  }

  /// The node's pairs with peers that cannot be the cause.
  [[nodiscard]] Places witnessed(std::size_t node) const {
    Places places = nodes_[node].pairs;
    std::erase_if(places, [&](std::size_t at) {
      const Examined& peer = nodes_[peer_of(node, at)];
      const End peers_role = scores_[at].pair.client == node ? End::kServer : End::kClient;
      return !peer.can_do_well || (peer.suspect && peer.role == peers_role);
    });
    return places;
  }

  [[nodiscard]] bool witnesses_agree(std::size_t node) const { return over_limit(witnessed(node)); }
  [[nodiscard]] bool cleared(std::size_t node) const { return mostly_fine(witnessed(node)); }

  /// Decides on all suspects before acting on any, so that their order does not matter.
  void convict(const std::function<bool(std::size_t)>& guilty) {
    Places convicted;
    for (std::size_t node = 0; node < nodes_.size(); ++node) {
      if (nodes_[node].suspect && guilty(node)) convicted.push_back(node);
    }
    for (const std::size_t index : convicted) {
      const Examined& node = nodes_[index];
      Places bad = low_among(node.pairs);
      std::ranges::sort(bad, {}, [&](std::size_t at) { return scores_[at].worse_pct; });
      for (const std::size_t at : bad) blame_.explained[at] = true;
      blame_.ends.push_back({index, node.role, std::move(bad), node.pairs.size()});
    }
  }

  std::span<const PairScore> scores_;
  const std::function<double(std::size_t)>& limit_;
  double low_;
  std::vector<Examined> nodes_;
  Blame blame_;
};

}  // namespace

Blame assign_blame(std::span<const PairScore> scores, std::size_t nodes,
                   const std::function<double(std::size_t)>& limit) {
  return Inquest(scores, nodes, limit).conclude();
}

double middle_value(std::vector<double> values) {
  const auto middle = values.begin() + std::ssize(values) / 2;
  std::ranges::nth_element(values, middle);
  return values.size() % 2 == 1 ? *middle
                                : (*middle + *std::max_element(values.begin(), middle)) / 2;
}

}  // namespace rdmabench
