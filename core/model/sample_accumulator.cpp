#include "model/sample_accumulator.hpp"

#include <algorithm>
#include <cmath>

#include "model/statistics.hpp"

namespace rdmabench {
namespace {

constexpr std::array kJudged{Metric::kBandwidth, Metric::kLatAvg, Metric::kLatMedian,
                             Metric::kLatP99};

std::optional<double> median_of_logs(std::vector<double> values) {
  if (values.empty()) return std::nullopt;
  std::ranges::sort(values);
  const double upper = values[values.size() / 2];
  return values.size() % 2 == 1 ? upper : std::sqrt(values[values.size() / 2 - 1] * upper);
}

}  // namespace

void SampleAccumulator::add(const Sample& sample) {
  for (const MetricInfo& row : kMetrics) {
    const auto value = sample.figures[row.metric];
    if (!value) continue;
    Totals& totals = totals_[static_cast<std::size_t>(row.metric)];
    totals.min = totals.count++ == 0 ? *value : std::min(totals.min, *value);
    totals.max = std::max(totals.max, *value);
    totals.sum += *value;
    if (std::ranges::count(kJudged, row.metric) != 0) totals.values.push_back(*value);
  }
  if (sample.histogram.empty()) return;
  if (!histogram_) histogram_.emplace();
  histogram_->add(sample.histogram);
}

void SampleAccumulator::write_to(CellResult& result) const {
  const bool latency = result.cell.latency();
  result.figures = {};
  for (const MetricInfo& row : kMetrics) {
    const Totals& totals = totals_[static_cast<std::size_t>(row.metric)];
    if (totals.count == 0) continue;
    const bool max = row.aggregate == Aggregate::kMax ||
                     row.aggregate == (latency ? Aggregate::kSlowest : Aggregate::kFastest);
    result.figures[row.metric] = row.aggregate == Aggregate::kMean
                                     ? totals.sum / static_cast<double>(totals.count)
                                     : (max ? totals.max : totals.min);
  }
  if (latency && histogram_ && histogram_->total() > 0)
    set_percentiles(result.figures, *histogram_);
  result.interval_pct = interval_pct(values(main_metric(result.cell)));
  result.typical = median_of_logs(values(judged_metric(result)));
  result.typical_p99 = values(Metric::kLatP99).empty() ? result.figures[Metric::kLatP99]
                                                       : median_of_logs(values(Metric::kLatP99));
}

}  // namespace rdmabench
