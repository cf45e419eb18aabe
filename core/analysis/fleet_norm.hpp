#pragma once

#include <vector>

/// The figure that a healthy pair reaches, estimated from a fleet in which many pairs may be slow.
namespace rdmabench {

struct FleetNorm {
  double value = 0;
  double noise_pct = 0;  ///< a standard deviation; 0 if there are too few figures to tell
};

/// The median and spread of the healthy figures. Needs at least one figure, and all above zero.
/// The spread is 0 unless `min_for_noise` of them are healthy.
FleetNorm fleet_norm_of(std::vector<double> figures, bool lower_is_better, double threshold_pct,
                        std::size_t min_for_noise = 8);

/// Positive where `figure` is worse: less bandwidth, or more latency.
inline double worse_by_pct(double figure, double norm, bool lower_is_better) {
  return (lower_is_better ? figure - norm : norm - figure) / norm * 100;
}

/// How much worse than the norm the median of `pairs` figures can be through noise alone. A sweep
/// with `figures` figures in all exceeds this by chance less than once in a thousand times.
double noise_limit_pct(const FleetNorm& norm, std::size_t pairs, std::size_t figures);

}  // namespace rdmabench
