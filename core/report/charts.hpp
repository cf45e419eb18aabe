#pragma once

#include <optional>
#include <string>
#include <vector>

#include "analysis/history.hpp"

/// What to plot, apart from how.
namespace rdmabench {

struct Point {
  double x;
  double value;
  double min;  ///< over the repetitions
  double max;
};

struct Curve {
  enum class Role { kMeasured, kCeiling, kLevel };

  std::string name;
  std::size_t style;  ///< the same for a memory in every chart; 0 is host
  std::vector<Point> points;
  Role role = Role::kMeasured;
};

struct Chart {
  enum class Shape { kOverSize, kBars, kCategories, kTrend, kHeatMap };

  Shape shape = Shape::kOverSize;
  Metric metric = Metric::kBandwidth;  ///< what it shows; the median, for a chart of percentiles
  std::string name;                    ///< for its file
  std::string title;
  std::string x_label;
  std::string y_label;
  std::string footnote;
  std::vector<std::pair<double, std::string>> tics;  ///< along x; some may be left out for room
  std::vector<Curve> curves;                         ///< of a heat map: its rows, from the bottom
  std::vector<double> marks;                         ///< vertical lines
  std::string scale_label;                           ///< what a heat map's colour means
};

/// Cells that differ only in size and memory, with a chart for each of their main metrics.
struct ChartGroup {
  Kind kind = Kind::kBandwidth;
  std::string title;
  std::vector<Chart> charts;
  double worst_gain_pct = 0;
};

/// Those with the widest gap between host and GPU first.
std::vector<ChartGroup> chart_groups(const Assessment& comparison);

/// GPU against host over size and QPs, for each setting with several QP counts. The worst first.
std::vector<Chart> heat_maps(const Assessment& comparison);

Chart trend_chart(const History& history, const Trend& trend);

}  // namespace rdmabench
