#pragma once

#include <string>
#include <vector>

#include "model/result.hpp"

/// Whether a cell's repetitions agree. Their median, which history goes by, hides a few slow ones.
namespace rdmabench {

struct Steadiness {
  /// How much worse the repetitions' mean is than their median, as a share of the median.
  double shortfall = 0;
  std::size_t slow_repetitions = 0;  ///< those that are over 10% worse than the median
};

Steadiness steadiness_of(std::vector<double> repetitions, bool latency);

/// `its 5 repetitions range from 39.00 to 390.00 Gb/s`. The cell must have figures.
std::string repetition_range_text(const CellResult& result);

/// A sentence for each of the first few cells whose repetitions are far apart, the worst first.
std::vector<std::string> unstable_cell_notes(const Run& run);

}  // namespace rdmabench
