#include "analysis/alignment.hpp"

#include <algorithm>
#include <cmath>

#include "model/statistics.hpp"

namespace rdmabench {
namespace {

/// Noise moves a step by a run or two, which would scatter one event over several runs. So
/// a step moves to a nearby run that has more of them, if its own figures fit nearly as
/// well there.
void align_steps(std::vector<Trend>& trends, std::size_t runs) {
  constexpr std::size_t kMaxMove = 8;
  constexpr double kBonusForJoining = 2;
  std::vector<double> counts(runs);
  for (const Trend& trend : trends) {
    for (const ChangePoint& point : trend.change_points)
      counts[trend.runs[point.at]] += point.gradual() ? 0 : 1;
  }
  for (Trend& trend : trends) {
    for (std::size_t i = 0; i < trend.change_points.size(); ++i) {
      ChangePoint& point = trend.change_points[i];
      if (point.gradual()) continue;
      const std::size_t first =
          std::max((i == 0 ? 0 : trend.change_points[i - 1].until) + kMinSegmentLength,
                   std::max(point.at, kMaxMove) - kMaxMove);
      const std::size_t next =
          i + 1 == trend.change_points.size() ? trend.values.size() : trend.change_points[i + 1].at;
      const std::size_t last =
          std::min(std::max(next, kMinSegmentLength) - kMinSegmentLength, point.at + kMaxMove);
      const double own = counts[trend.runs[point.at]];
      std::pair<double, std::size_t> best{0, point.at};
      for (std::size_t to = first; to <= last; ++to) {
        if (const double others = counts[trend.runs[to]]; others > own)
          best = std::max(best, {kBonusForJoining + std::log(others / own) -
                                     cost_of_moving(trend.values, point, to),
                                 to});
      }
      point.at = point.until = best.second;
    }
  }
}

/// A drift, by the indices of its runs in the history.
struct DriftSpan {
  double first = 0;
  double last = 0;
  bool worse = false;
};

bool mostly_overlap(const DriftSpan& a, const DriftSpan& b) {
  const double shared = std::min(a.last, b.last) - std::max(a.first, b.first);
  return a.worse == b.worse && 2 * shared > std::max(a.last - a.first, b.last - b.first);
}

void join_shared_drift(Trend& trend, const DriftSpan& shared) {
  const auto from = std::ranges::lower_bound(trend.runs, shared.first, std::less<>());
  const auto to = std::ranges::upper_bound(trend.runs, shared.last, std::less<>());
  if (from == trend.runs.begin() || to - from < 2) return;
  const bool rises = shared.worse == lower_is_better(trend.metric, trend.cell.kind());
  join_drift(trend.values, static_cast<std::size_t>(from - trend.runs.begin()),
             static_cast<std::size_t>(to - trend.runs.begin()) - 1, rises, trend.change_points);
}

/// Drifts that mostly overlap get their median start and end.
void align_drifts(std::vector<Trend>& trends) {
  std::vector<DriftSpan> spans;
  for (const Trend& trend : trends) {
    for (const ChangePoint& point : trend.change_points) {
      if (point.gradual())
        spans.push_back({static_cast<double>(trend.runs[point.at]),
                         static_cast<double>(trend.runs[point.until]), trend.gain_pct(point) < 0});
    }
  }
  // The largest group comes last, so that it has the last word on trends that fit several.
  std::vector<DriftSpan> shared;
  while (!spans.empty()) {
    const DriftSpan typical = std::ranges::max(spans, {}, [&](const DriftSpan& one) {
      return std::ranges::count_if(
          spans, [&](const DriftSpan& other) { return mostly_overlap(one, other); });
    });
    std::vector<double> firsts;
    std::vector<double> lasts;
    std::erase_if(spans, [&](const DriftSpan& span) {
      if (!mostly_overlap(typical, span)) return false;
      firsts.push_back(span.first);
      lasts.push_back(span.last);
      return true;
    });
    if (firsts.size() > 1)
      shared.insert(shared.begin(), {median(firsts), median(lasts), typical.worse});
  }
  for (const DriftSpan& span : shared) {
    for (Trend& trend : trends) join_shared_drift(trend, span);
  }
}

}  // namespace

void align_change_points(std::vector<Trend>& trends, std::size_t runs) {
  align_drifts(trends);
  for (int round = 0; round < 3; ++round) align_steps(trends, runs);
}

}  // namespace rdmabench
