#pragma once

#include <optional>
#include <string>
#include <vector>

#include "analysis/history.hpp"

/// The data of the report's charts. plot.hpp draws them.
namespace rdmabench {

struct Point {
  double x;
  double value;
  double min;  ///< over the repetitions
  double max;
};

struct Curve {
  /// kLevel is the step line through the levels of a trend.
  enum class Role { kMeasured, kCeiling, kLevel };

  std::string name;
  std::size_t style;  ///< picks the colour; a memory has the same in every chart
  std::vector<Point> points;
  Role role = Role::kMeasured;
};

struct Chart {
  enum class Shape { kOverSize, kBars, kCategories, kTrend, kHeatMap };

  Shape shape = Shape::kOverSize;
  Metric metric = Metric::kBandwidth;  ///< what it shows; the median, for a chart of percentiles
  std::string name;                    ///< the PNG file's name, without `.png`
  std::string title;
  std::string x_label;
  std::string y_label;
  std::string footnote;
  std::vector<std::pair<double, std::string>> tics;  ///< along x; some may be left out for room
  std::vector<Curve> curves;                         ///< of a heat map: its rows, from the bottom
  std::vector<double> marks;                         ///< the x of each vertical line
  std::string scale_label;                           ///< what a heat map's colour means
};

/// Cells that differ only in size and memory, with a chart for each of their main metrics.
struct ChartGroup {
  Kind kind = Kind::kBandwidth;
  std::string title;
  std::vector<Chart> charts;
  double worst_gain_pct = 0;  ///< the widest gap among its cells, as a negative percentage
};

/// Those with the widest gap between host and GPU first.
std::vector<ChartGroup> chart_groups(const Assessment& comparison);

/// The ratio of GPU to host memory by size and QP count, for each combination of the other axes
/// that has several QP counts. The worst first.
std::vector<Chart> heat_maps(const Assessment& comparison);

Chart trend_chart(const History& history, const Trend& trend);

}  // namespace rdmabench
