#pragma once

#include <optional>
#include <string>

#include "model/result.hpp"

namespace rdmabench {

/// An upper limit on payload bandwidth.
struct Ceiling {
  double gbps = 0;
  std::string basis;  ///< what it follows from: `400 Gb/s RoCE, MTU 4096`
  bool gpu = false;   ///< whether the limit is the GPU's PCIe link
};

/// The most payload that a bandwidth cell could move, if the run stored its link rate or its PCIe
/// links.
struct Ceilings {
  std::optional<Ceiling> wire;  ///< the link rate, less the packets' headers
  std::optional<Ceiling> pcie;  ///< an estimate, for the slowest PCIe link at either end

  [[nodiscard]] std::optional<Ceiling> lowest() const {
    return pcie && (!wire || pcie->gbps < wire->gbps) ? pcie : wire;
  }
};

/// Empty for a latency cell, and on a device that is not hardware.
Ceilings ceilings_for(const Run& run, const CellResult& result);

/// The cell's bandwidth in percent of its lowest ceiling.
std::optional<double> percent_of_ceiling(const Run& run, const CellResult& result);

}  // namespace rdmabench
