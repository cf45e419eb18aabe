#pragma once

#include <array>
#include <optional>
#include <string_view>

/// The one table of figures. It drives the database's columns and the exports' fields.
namespace rdmabench {

enum class Metric {
  kBandwidth,
  kMessageRate,
  kBandwidthPeak,
  kLatAvg,
  kLatMin,
  kLatMedian,
  kLatP99,
  kLatP999,
  kLatMax,
  kLoss,
  kSlowestQp,
  kFastestQp,
  kSlowestSlice,
  kFastestSlice,
  kClientUserCpu,
  kClientSystemCpu,
  kServerUserCpu,
  kServerSystemCpu,
};
constexpr std::size_t kMetricCount = static_cast<std::size_t>(Metric::kServerSystemCpu) + 1;

/// How a cell's figure follows from those of its repetitions.
enum class Aggregate { kMean, kMin, kMax, kSlowest, kFastest };

struct MetricInfo {
  Metric metric;
  std::string_view field;
  Aggregate aggregate;
};

inline constexpr std::array<MetricInfo, kMetricCount> kMetrics{{
    {Metric::kBandwidth, "bw_avg_gbps", Aggregate::kMean},
    {Metric::kMessageRate, "msg_rate_mpps", Aggregate::kMean},
    {Metric::kBandwidthPeak, "bw_peak_gbps", Aggregate::kMax},
    {Metric::kLatAvg, "lat_avg_us", Aggregate::kMean},
    {Metric::kLatMin, "lat_min_us", Aggregate::kMin},
    {Metric::kLatMedian, "lat_median_us", Aggregate::kMean},
    {Metric::kLatP99, "lat_p99_us", Aggregate::kMean},
    {Metric::kLatP999, "lat_p999_us", Aggregate::kMean},
    {Metric::kLatMax, "lat_max_us", Aggregate::kMax},
    {Metric::kLoss, "loss_pct", Aggregate::kMean},
    {Metric::kSlowestQp, "slowest_qp", Aggregate::kSlowest},
    {Metric::kFastestQp, "fastest_qp", Aggregate::kFastest},
    {Metric::kSlowestSlice, "slowest_slice", Aggregate::kSlowest},
    {Metric::kFastestSlice, "fastest_slice", Aggregate::kFastest},
    {Metric::kClientUserCpu, "client_cpu_user_pct", Aggregate::kMean},
    {Metric::kClientSystemCpu, "client_cpu_system_pct", Aggregate::kMean},
    {Metric::kServerUserCpu, "server_cpu_user_pct", Aggregate::kMean},
    {Metric::kServerSystemCpu, "server_cpu_system_pct", Aggregate::kMean},
}};

constexpr std::string_view field_of(Metric metric) {
  return kMetrics[static_cast<std::size_t>(metric)].field;
}

/// A value for each metric. What was not measured is absent, never zero.
class Figures {
 public:
  std::optional<double>& operator[](Metric metric) {
    return values_[static_cast<std::size_t>(metric)];
  }
  const std::optional<double>& operator[](Metric metric) const {
    return values_[static_cast<std::size_t>(metric)];
  }
  bool operator==(const Figures&) const = default;

 private:
  std::array<std::optional<double>, kMetricCount> values_;
};

}  // namespace rdmabench
