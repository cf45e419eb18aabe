#pragma once

#include <vector>

#include "analysis/sweep_noise.hpp"

/// What each line of a sweep's grid shows by itself. effects.hpp draws the conclusions.
namespace rdmabench {

enum class EffectKind {
  kSaturates,  ///< the figure improves along an ordered axis, up to some value
  kCliff,      ///< past its best, it gets worse and stays so
  kCost,       ///< one value is behind the best of its axis
};

/// How much worse one cell of a line is than another.
struct LineLoss {
  const GridCell* best = nullptr;
  const GridCell* worst = nullptr;
  const GridCell* named = nullptr;  ///< where the figure saturates or starts to fall, or `worst`
  GridLine affected;                ///< all cells that have some of this loss
  double loss = 0;                  ///< the difference of the two figures' logarithms
  bool clear = false;               ///< it is large enough to matter, and is more than noise
};

/// A possible effect, with its loss in every line that could show it.
struct EffectEvidence {
  std::size_t axis = 0;
  EffectKind kind = EffectKind::kCost;
  Metric metric = Metric::kBandwidth;
  std::vector<LineLoss> lines;
};

/// The logarithm of a figure, signed so that more is better.
double score_of(const GridCell& cell, Metric metric);

/// The parts of a line whose figures can be compared. A read's latency is a whole round trip, and a
/// write's is half of one.
std::vector<GridLine> comparable_parts(const GridLine& line, Metric metric);

/// For every axis, each effect that is clear in some line. Along lines of small messages, the
/// message rate takes the place of the bandwidth. A cost below `min_cost` is not clear.
std::vector<EffectEvidence> gather_evidence(const SweepGrid& grid, Metric metric,
                                            const SweepNoise& noise, double min_cost);

}  // namespace rdmabench
