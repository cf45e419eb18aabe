#include <random>

#include "model/statistics.hpp"
#include "support/cells.hpp"
#include "support/program.hpp"

namespace rdmabench::test {
namespace {

TEST(Histogram, PercentilesAreWithinTheStatedError) {
  std::mt19937_64 random(7);
  std::lognormal_distribution<double> latency(8, 2.5);
  std::vector<std::uint64_t> times(10'000);
  Histogram histogram;
  for (std::uint64_t& time : times)
    histogram.add(time = static_cast<std::uint64_t>(latency(random)));
  std::ranges::sort(times);
  Histogram copy;
  copy.add(histogram.buckets());
  for (const std::size_t rank : {1UL, 100UL, 5000UL, 9900UL, 9990UL, 10'000UL}) {
    const auto exact = static_cast<double>(times[rank - 1]);
    EXPECT_NEAR(static_cast<double>(copy.quantile(static_cast<double>(rank) / 10'000)), exact,
                0.004 * exact)
        << rank;
  }
  EXPECT_EQ(copy.buckets(), histogram.buckets());
}

TEST(Histogram, HoldsTheLargestTime) {
  Histogram histogram;
  histogram.add(UINT64_MAX);
  EXPECT_GT(histogram.quantile(1), UINT64_MAX / 256 * 255);
}

TEST(Interval, IsStudents) {
  // t(0.975, 4) is 2.7764, and these have a standard error of 0.7071.
  EXPECT_NEAR(interval_pct(std::vector<double>{98, 99, 100, 101, 102}).value_or(0), 1.9632, 1e-4);
  EXPECT_EQ(interval_pct(std::vector<double>{100}), std::nullopt);
}

TEST(SampleAccumulator, PoolsPercentilesAndKeepsTheExtremes) {
  CellResult result;
  result.cell = cell_with(R"("kind": "lat")");
  for (const auto& [nanoseconds, count] : Buckets{{100, 98}, {200, 2}}) {
    Sample& sample = result.samples.emplace_back();
    for (const Metric metric : {Metric::kLatAvg, Metric::kLatMin, Metric::kLatMax,
                                Metric::kLatMedian, Metric::kSlowestQp}) {
      sample.figures[metric] = static_cast<double>(nanoseconds) / 1e3;
    }
    sample.histogram = {{nanoseconds, count}};
  }
  summarise(result);
  EXPECT_EQ(result.figures[Metric::kLatMin], 0.1);
  EXPECT_EQ(result.figures[Metric::kLatMedian], 0.1);
  EXPECT_EQ(result.figures[Metric::kLatP99], 0.2);
  EXPECT_EQ(result.figures[Metric::kSlowestQp], 0.2);

  result.status = Status::kFailed;
  summarise(result);
  EXPECT_EQ(result.figures, Figures());
}

}  // namespace
}  // namespace rdmabench::test
