#include "report/comparison_charts.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

#include "base/text.hpp"
#include "report/grid_chart.hpp"

namespace rdmabench {
namespace {

constexpr std::size_t kBeforeStyle = 7;  // grey
constexpr std::size_t kAfterStyle = 0;

using Twins = std::map<const CellResult*, const CellResult*>;

/// The size if it was swept, or else the first axis that was.
GridSlice line_to_compare(const SweepGrid& grid, const GridCell& cell) {
  GridSlice slice{&grid, &cell, {}, {}};
  for (std::size_t axis = 0; axis < grid.axes().size(); ++axis) {
    const bool preferred =
        !slice.x || grid.axes()[*slice.x].is_memory() || grid.axes()[axis].axis == Axis::kSize;
    if (preferred && grid.line_through(cell, axis).size() > 1) slice.x = axis;
  }
  return slice;
}

Chart before_and_after(const Assessment& comparison, const Twins& twins, const GridSlice& slice,
                       Metric metric) {
  Chart chart = slice_chart(slice, metric, RunCeilings(*comparison.run));
  Curve after{comparison.subject_name, kAfterStyle, {}};
  for (const Curve& curve : chart.curves) {
    if (curve.role == Curve::Role::kMeasured)
      after.points.insert(after.points.end(), curve.points.begin(), curve.points.end());
  }
  Curve before{comparison.baseline_name, kBeforeStyle, {}};
  auto point = after.points.begin();
  const std::vector<GridLine> lines = slice.curves();
  for (const GridCell* cell : lines[0]) {
    if (!cell->result->figures[metric]) continue;
    const double x = point++->x;
    if (const auto twin = twins.find(cell->result);
        twin != twins.end() && twin->second->figures[metric])
      before.points.push_back(point_of(x, *twin->second, metric));
  }
  std::erase_if(chart.curves,
                [](const Curve& curve) { return curve.role == Curve::Role::kMeasured; });
  chart.curves.insert(chart.curves.begin(), {std::move(before), std::move(after)});
  chart.name =
      file_name_from(fmt::format("{} before and after{}", name_of(metric),
                                 slice.x ? " by " + slice.grid->axes()[*slice.x].name : ""));
  chart.footnote = joined(caveats_of(comparison), " ");
  return chart;
}

}  // namespace

std::vector<Chart> comparison_charts(const Assessment& comparison,
                                     const std::vector<FindingSummary>& summaries) {
  Twins twins;
  for (const Finding& finding : comparison.findings) {
    if (finding.change_pct) twins[finding.subject] = finding.twin;
  }
  const auto paired = [&](const CellResult& result) { return twins.contains(&result); };
  const SweepGrid bandwidth(*comparison.run, Kind::kBandwidth, paired);
  const SweepGrid latency(*comparison.run, Kind::kLatency, paired);
  std::vector<Chart> charts;
  const auto add = [&](const SweepGrid& grid, const GridCell& cell, Metric metric) -> Chart& {
    return charts.emplace_back(
        before_and_after(comparison, twins, line_to_compare(grid, cell), metric));
  };
  std::set<const SweepGrid*> drawn;
  for (const FindingSummary& summary : summaries) {
    const Finding& worst = *summary.worst;
    const SweepGrid& grid = worst.subject->cell.latency() ? latency : bandwidth;
    const GridCell* cell = grid.find(*worst.subject);
    if (cell == nullptr || !worst.change_pct || charts.size() == kMaxComparisonCharts) continue;
    add(grid, *cell, worst.metric).caption = name_of(summary.verdict) + ": " + summary.text + ".";
    drawn.insert(&grid);
  }
  for (const SweepGrid* grid : {&bandwidth, &latency}) {
    if (!grid->cells().empty() && !drawn.contains(grid))
      add(*grid, grid->best_cell(), grid->metric()).caption = "Around the second run's best cell.";
  }
  for (Chart& chart : charts)
    std::erase_if(chart.curves, [](const Curve& curve) { return curve.points.empty(); });
  share_scales(charts);
  return charts;
}

}  // namespace rdmabench
