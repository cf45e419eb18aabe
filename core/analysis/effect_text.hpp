#pragma once

#include <string>

#include "analysis/effects.hpp"
#include "model/ceilings.hpp"

namespace rdmabench {

/// The effect in a sentence or two, for someone who has not seen the figures.
std::string effect_text(const Effect& effect, const RunCeilings& ceilings);

/// Which cells its figures are from: `Seen in 48 cells, such as write bw 1 MiB memory=peermem.`
std::string effect_cells_text(const Effect& effect);

/// `391 Gb/s`, `22.0 Mpps`, `2.71 µs`.
std::string rounded_figure(double value, Metric metric);

/// `99%` for 391 of 392: it is rounded down, so that only a full link reads 100%.
std::string share_of_ceiling(double gbps, const Ceiling& ceiling);

/// A figure at this share of a ceiling is held by it. PCIe's is lower because it is an estimate.
constexpr double kAtWireCeiling = 0.95;
constexpr double kAtPcieCeiling = 0.9;

/// The ceiling that holds the cell at this bandwidth, if one does.
std::optional<Ceiling> ceiling_reached(const Ceilings& ceilings, double gbps);

}  // namespace rdmabench
