#pragma once

#include <map>
#include <span>
#include <string>
#include <vector>

#include "model/result.hpp"

/// Holds each pair of nodes against itself on its other rails of the same link rate. That finds
/// what comparing the pairs of one rail cannot: a rail that is slow for all of them, or for the
/// only one.
namespace rdmabench {

/// How one pair did in one cell on one rail, beside its other rails.
struct RailScore {
  double norm = 0;  ///< what the pair reaches on its healthy rails
  double worse_pct = 0;
  bool slow = false;   ///< by more than the threshold and the noise
  std::string reason;  ///< if it is slow: the rails that it is behind, and how it differs from them
};

struct UncomparedRail {
  std::string rail;
  std::string reason;
};

struct RailComparison {
  /// Only for the results that had another rail to be compared with.
  std::map<const CellResult*, RailScore> scores;
  /// In a sweep of several rails, those that have figures but no score.
  std::vector<UncomparedRail> uncompared;
};

/// Takes the runs of one sweep.
RailComparison compare_rails(std::span<const Run> runs, double threshold_pct);

}  // namespace rdmabench
