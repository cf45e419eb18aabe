#pragma once

#include <optional>
#include <string>
#include <vector>

#include "analysis/sweep_grid.hpp"
#include "model/ceilings.hpp"
#include "report/charts.hpp"

/// Turns a slice of a sweep's grid into a chart. sweep_charts.hpp chooses the slices.
namespace rdmabench {

/// More curves than this cannot be told apart.
constexpr std::size_t kMaxCurves = 8;

/// The cells that equal one cell in every axis but one or two.
struct GridSlice {
  const SweepGrid* grid = nullptr;
  const GridCell* through = nullptr;
  std::optional<std::size_t> x;        ///< without it, the slice is that one cell
  std::optional<std::size_t> overlay;  ///< each of its values is a curve

  /// The cells of each curve. Of too many curves, some are chosen evenly, with that of `through`.
  [[nodiscard]] std::vector<GridLine> curves() const;
};

/// Lines if x is an amount, and bars otherwise; for bandwidth, with ceilings. It has no name yet.
Chart slice_chart(const GridSlice& slice, Metric metric, const RunCeilings& ceilings);

/// A bar for each of some cells that have the metric, labelled with the settings in which they
/// differ.
Chart cells_chart(const SweepGrid& grid, const GridLine& cells, Metric metric,
                  const RunCeilings& ceilings);

/// The latency percentiles of the cells along the slice's x axis, each cell as a curve.
Chart percentile_chart(const GridSlice& slice);

/// The settings of a cell in words, without the named axes: `write, 1 MiB, 4 QPs, MTU 4096`.
std::string settings_text(const SweepGrid& grid, const GridCell& cell,
                          const std::vector<std::string>& left_out);

}  // namespace rdmabench
