#include "analysis/change_points.hpp"

#include <random>

#include "analysis/history.hpp"
#include "micro/gate_simulation.hpp"
#include "support/program.hpp"

namespace rdmabench::test {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

/// Segments of a level and a length, with seeded noise.
std::vector<double> noisy_levels(const std::vector<std::pair<double, int>>& segments,
                                 double noise = 0.01, unsigned seed = 1) {
  std::mt19937 random(seed);
  std::normal_distribution<double> normal;
  std::vector<double> values;
  for (const auto& [level, length] : segments)
    std::generate_n(std::back_inserter(values), length,
                    [&, mean = level] { return mean * (1 + noise * normal(random)); });
  return values;
}

std::vector<std::size_t> change_points_in(const std::vector<double>& values) {
  std::vector<std::size_t> places;
  for (const ChangePoint& point : find_change_points(values)) places.push_back(point.at);
  return places;
}

TEST(ChangePoints, AreFoundAtTheFirstRunOfEachLevel) {
  EXPECT_THAT(change_points_in(noisy_levels({{100, 12}, {90, 12}})), ElementsAre(12));
  EXPECT_THAT(change_points_in(noisy_levels({{100, 10}, {90, 10}}, 0)), ElementsAre(10));
  EXPECT_THAT(change_points_in(noisy_levels({{100, 20}, {120, 15}, {80, 25}})),
              ElementsAre(20, 35));
  EXPECT_THAT(change_points_in(noisy_levels({{100, 150}, {70, 6}, {100, 150}})),
              ElementsAre(150, 156))
      << "a short dip";
  EXPECT_THAT(change_points_in(noisy_levels({{391, 40}, {181, 3}})), ElementsAre(40));
  for (const int length : {10, 15}) {
    EXPECT_THAT(change_points_in(noisy_levels({{391, length}, {181, length}, {391, length}})),
                ElementsAre(length, 2 * length));
  }
  EXPECT_NEAR(find_change_points(noisy_levels({{100, 40}, {90, 40}})).at(0).change_pct(), -10, 1);
}

TEST(ChangePoints, NoiseOutliersAndSmallStepsAreNone) {
  for (unsigned seed = 1; seed <= 30; ++seed)
    EXPECT_THAT(change_points_in(noisy_levels({{100, 60}}, 0.03, seed)), IsEmpty()) << seed;
  EXPECT_THAT(change_points_in(noisy_levels({{100, 20}, {10, 1}, {100, 20}})), IsEmpty());
  EXPECT_THAT(change_points_in(noisy_levels({{100, 40}, {10, 1}})), IsEmpty());
  EXPECT_THAT(change_points_in(noisy_levels({{100, 30}, {98, 30}}, 0.001)), IsEmpty());
  EXPECT_THAT(change_points_in(noisy_levels({{100, 60}, {50, 2}})), IsEmpty());
  EXPECT_THAT(change_points_in(noisy_levels({{100, 100}, {50, 2}, {100, 100}})), IsEmpty());
  EXPECT_THAT(change_points_in({1, 2}), IsEmpty());
}

TEST(ChangePoints, AnOutlierHidesNoShift) {
  EXPECT_THAT(change_points_in(noisy_levels({{100, 5}, {1, 1}, {100, 9}, {94, 15}})),
              ElementsAre(15));
}

TEST(ChangePoints, NoiseThatCarriesOverFromRunToRunIsNoneAndHidesNoDrop) {
  std::size_t spurious = 0;
  for (std::uint64_t seed = 1; seed <= 100; ++seed)
    spurious += find_change_points(NightlyNoise(seed, {.correlation = 0.6}, 1).series(60)).size();
  EXPECT_LE(spurious, 5U);
  std::vector<double> values = NightlyNoise(1, {.correlation = 0.6}, 1).series(60);
  for (double& value : std::span(values).subspan(30)) value *= 0.85;
  EXPECT_THAT(change_points_in(values), ElementsAre(30));
}

TEST(ChangePoints, ADriftIsOneChangeBesideTheStepThatMendsIt) {
  for (const double noise : {0.0, 0.005}) {
    std::vector<double> values = noisy_levels({{100, 80}}, noise);
    for (std::size_t i = 20; i < 60; ++i) values[i] *= std::pow(0.997, i - 19);
    const std::vector<ChangePoint> points = find_change_points(values);
    ASSERT_EQ(points.size(), 2U) << noise;
    EXPECT_NEAR(static_cast<double>(points[0].at), 20, 2);
    EXPECT_EQ(points[0].until, 59U);
    EXPECT_NEAR(points[0].change_pct(), -11.3, 0.6);
    EXPECT_EQ(points[1].at, 60U);
    EXPECT_FALSE(points[1].gradual());
  }
  EXPECT_THAT(change_points_in(noisy_levels({{100, 20}, {94, 20}, {88, 20}})), ElementsAre(20, 40))
      << "two steps are no drift";
}

TEST(ChangePoints, OfManyCellsGatherAtOneRunUnlessTheyAreClearlyApart) {
  std::map<std::int64_t, Cell> cells;
  std::vector<std::vector<double>> series;
  for (unsigned cell = 0; cell < 12; ++cell) {
    cells[cell] = with_defaults({});
    cells[cell][Axis::kSize] = cell + 1;
    series.push_back(cell == 0 ? noisy_levels({{100, 32}, {50, 28}})
                               : noisy_levels({{100, 30}, {94, 30}}, 0.02, cell));
  }
  ASSERT_TRUE(std::any_of(series.begin() + 1, series.end(),
                          [](const auto& values) { return change_points_in(values).at(0) != 30; }));
  History history(cells);
  for (std::size_t night = 0; night < 60; ++night) {
    std::vector<Observation> seen(series.size());
    for (std::size_t cell = 0; cell < series.size(); ++cell) {
      seen[cell].configuration = static_cast<std::int64_t>(cell);
      seen[cell].cell = &cells[seen[cell].configuration];
      seen[cell].typical = series[cell][night];
    }
    history.add({}, seen);
  }
  history.analyse();
  std::vector<std::pair<std::size_t, std::size_t>> events;
  for (const ChangeEvent& event : history.events())
    events.emplace_back(event.run, event.change_points.size());
  EXPECT_THAT(events, ElementsAre(testing::Pair(30, 11), testing::Pair(32, 1)));
}

}  // namespace
}  // namespace rdmabench::test
