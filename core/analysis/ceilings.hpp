#pragma once

#include <optional>
#include <string>

#include "model/result.hpp"

namespace rdmabench {

struct Ceiling {
  double gbps = 0;
  std::string basis;  ///< `400 Gb/s RoCE, MTU 4096`
  bool gpu = false;   ///< it is the path to a GPU
};

/// The most payload that a bandwidth cell could move, as far as the run's facts tell.
struct Ceilings {
  std::optional<Ceiling> wire;  ///< follows from the headers' sizes
  std::optional<Ceiling> pcie;  ///< an estimate, for the narrowest path of the two ends

  [[nodiscard]] std::optional<Ceiling> lowest() const {
    return pcie && (!wire || pcie->gbps < wire->gbps) ? pcie : wire;
  }
};

/// None for latency, and none on a device that is not hardware.
Ceilings ceilings_for(const Run& run, const CellResult& result);

/// The cell's bandwidth in percent of its lowest ceiling.
std::optional<double> percent_of_ceiling(const Run& run, const CellResult& result);

}  // namespace rdmabench
