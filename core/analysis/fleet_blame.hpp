#pragma once

#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "model/cell.hpp"
#include "model/fleet_plan.hpp"

/// Given how each pair of nodes did in one cell on one rail, decides which nodes or links are at
/// fault.
namespace rdmabench {

struct PairScore {
  NodePair pair;
  double worse_pct = 0;  ///< how much worse it is than the fleet's norm
};

/// A node that is at fault on this rail.
struct BlamedEnd {
  std::size_t node = 0;
  std::optional<End> role;       ///< set if it is at fault only as client, or only as server
  std::vector<std::size_t> bad;  ///< its bad pairs, as indices of scores; the worst last
  std::size_t pairs = 0;         ///< how many pairs it has, in `role` if that is set
};

struct Blame {
  std::vector<BlamedEnd> ends;
  std::vector<std::size_t> links;  ///< indices of the bad scores that no node explains
  std::vector<bool> explained;     ///< for each score, whether a blamed end is its cause
};

/// `limit(n)` is the `worse_pct` above which the median of n pairs counts as bad.
Blame assign_blame(std::span<const PairScore> scores, std::size_t nodes,
                   const std::function<double(std::size_t)>& limit);

}  // namespace rdmabench
