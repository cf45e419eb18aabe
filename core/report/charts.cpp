#include "report/charts.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>

#include "base/text.hpp"

namespace rdmabench {

std::string metric_label(Metric metric, Kind kind) {
  return fmt::format("{} ({})", info(metric).label, symbol_of(unit_of(metric, kind)));
}

std::size_t memory_style(const Cell& cell) {
  const auto client = static_cast<std::size_t>(cell.memory(End::kClient));
  const auto server = static_cast<std::size_t>(cell.memory(End::kServer));
  // An imported cell that knows only one end's memory is drawn as if both ends had it.
  if (client == server || std::max(client, server) == static_cast<std::size_t>(Memory::kUnknown))
    return std::min(client, server);
  if (client == 0 || server == 0) return 2 * std::max(client, server) + (client == 0 ? 1 : 2);
  return 5 * client + server;
}

Point point_of(double x, const CellResult& result, Metric metric) {
  const double value = result.figures[metric].value_or(0);
  Point point{x, value, value, value};
  for (const Sample& sample : result.samples) {
    point.min = std::min(point.min, sample.figures[metric].value_or(value));
    point.max = std::max(point.max, sample.figures[metric].value_or(value));
  }
  return point;
}

std::string file_name_from(std::string_view words) {
  constexpr std::size_t kMaxLength = 100;
  std::string name;
  for (const char c : lowered(words.substr(0, kMaxLength))) {
    if (std::isalnum(static_cast<unsigned char>(c)) != 0) {
      name += c;
    } else if (!name.empty() && name.back() != '-') {
      name += '-';
    }
  }
  if (name.ends_with('-')) name.pop_back();
  return name;
}

void share_scales(std::vector<Chart>& charts) {
  const auto top_of = [](const Chart& chart) {
    double top = 0;
    for (const Curve& curve : chart.curves) {
      for (const Point& point : curve.points) top = std::max(top, point.max);
    }
    return top;
  };
  for (Chart& chart : charts) {
    for (const Chart& other : charts) {
      if (other.y_label == chart.y_label && top_of(other) <= kMaxSharedScale * top_of(chart))
        chart.y_max = std::max(chart.y_max, top_of(other));
    }
  }
}

Chart trend_chart(const History& history, const Trend& trend) {
  Chart chart;
  chart.shape = Chart::Shape::kTrend;
  chart.name =
      file_name_from(fmt::format("{} trend {}", name_of(trend.metric), describe(trend.cell)));
  chart.title = describe(trend.cell);
  chart.x_label = "Run (date, UTC)";
  chart.metric = trend.metric;
  chart.y_label = metric_label(trend.metric, trend.cell.kind());
  chart.footnote = joined(caveats(history.runs.back()), " ");
  Curve figures{"each run", 0, {}};
  for (std::size_t i = 0; i < trend.values.size(); ++i) {
    figures.points.push_back(
        {static_cast<double>(trend.runs[i]), trend.values[i], trend.values[i], trend.values[i]});
    chart.tics.emplace_back(trend.runs[i], history.runs[trend.runs[i]].started.substr(0, 10));
  }
  Curve levels{"level", 0, {}, Curve::Role::kLevel};
  const auto add_level = [&](double x, double value) {
    levels.points.push_back({x, value, value, value});
  };
  for (const ChangePoint& point : trend.change_points) {
    if (levels.points.empty()) add_level(trend.runs.front(), point.before);
    chart.marks.push_back(trend.runs[point.at] - 0.5);
    add_level(chart.marks.back(), point.before);
    add_level(point.gradual() ? trend.runs[point.until] : chart.marks.back(), point.after);
  }
  chart.curves.push_back(std::move(figures));
  if (trend.change_points.empty()) return chart;
  add_level(trend.runs.back(), trend.change_points.back().after);
  chart.curves.push_back(std::move(levels));
  return chart;
}

}  // namespace rdmabench
