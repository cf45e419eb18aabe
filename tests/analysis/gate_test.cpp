#include "analysis/gate.hpp"

#include "micro/gate_simulation.hpp"
#include "support/program.hpp"

namespace rdmabench::test {
namespace {

using testing::ElementsAre;
using enum Verdict;

/// One cell's nights.
class GateTest : public testing::Test {
 protected:
  /// About 1% of noise around 100.
  void calm_nights(int count) {
    for (int i = 0; i < count; ++i) night(100 + (i * 7 % 5 - 2) * 0.7);
  }
  Verdict night(double value) {
    cell.typical = value;
    cell.status = Status::kOk;
    return judged();
  }
  Verdict night_without(Status status) {
    cell.typical.reset();
    cell.status = status;
    return judged();
  }
  std::vector<Verdict> nights(const std::vector<double>& values) {
    std::vector<Verdict> verdicts(values.size());
    std::ranges::transform(values, verdicts.begin(), [&](double value) { return night(value); });
    return verdicts;
  }

  Observation cell;
  Gate gate;
  std::vector<Judgement> last;

 private:
  /// Through the saved form, which must lose nothing.
  Verdict judged() {
    last = gate.judge({&cell, 1});
    cell.accepted = false;
    gate = Gate::deserialise(gate.serialise()).value_or(Gate());
    return last.at(0).verdict;
  }
};

TEST_F(GateTest, ADropIsSuspectThenARegressionUntilItIsFixed) {
  calm_nights(20);
  EXPECT_THAT(nights({98, 90, 100, 90, 91}),
              ElementsAre(kOk, kSuspect, kOk, kSuspect, kRegression));
  EXPECT_THAT(nights(std::vector<double>(40, 90)), testing::Each(kRegression));
  EXPECT_THAT(last[0].baseline, testing::Optional(testing::DoubleNear(100, 0.3)));
  for (int lucky = 0; lucky < 30; ++lucky)
    EXPECT_THAT(nights({97.5, 90}), ElementsAre(testing::_, kRegression));
  EXPECT_THAT(nights({100, 90, 100, 100, 90, 110}),
              ElementsAre(kOk, kRegression, kOk, kOk, kSuspect, kImproved));
}

TEST_F(GateTest, ItTakesEightRunsButACollapseTakesOne) {
  EXPECT_THAT(nights({391, 181, 181, 391, 350}),
              ElementsAre(kNoHistory, kRegression, kRegression, kNoHistory, kNoHistory));
  gate = {};
  calm_nights(7);
  EXPECT_THAT(nights({100, 100, 70}), ElementsAre(kNoHistory, kOk, kRegression));
  gate = {};
  EXPECT_EQ(nights({100, 125, 100, 160, 200, 90}).back(), kNoHistory) << "within this cell's noise";
}

TEST_F(GateTest, SmallChangesAreIgnoredHoweverSteadyTheCell) {
  nights(std::vector<double>(20, 100));
  EXPECT_THAT(nights({97.5, 97.5, 96}), ElementsAre(kOk, kOk, kSuspect));
}

TEST_F(GateTest, AnOutlierInTheBaselineHidesNoDrop) {
  nights({100, 101, 80, 99});
  calm_nights(8);
  EXPECT_THAT(nights({93, 93}), ElementsAre(kSuspect, kRegression));
}

TEST_F(GateTest, MoreLatencyIsWorseAndTheTailHasItsOwnFloor) {
  cell.latency = true;
  cell.typical_p99 = 200;
  calm_nights(20);
  cell.typical_p99 = 216;
  EXPECT_THAT(nights({90, 108}), ElementsAre(kImproved, kSuspect));
  EXPECT_EQ(last.at(1).verdict, kOk);
  cell.typical_p99 = 230;
  EXPECT_EQ(night(100), kOk);
  EXPECT_EQ(last.at(1).verdict, kSuspect);
}

TEST_F(GateTest, ALastingImprovementBecomesTheBaseline) {
  nights(std::vector<double>(20, 181));
  EXPECT_THAT(nights({391, 181, 391, 391, 391, 391, 391, 391, 181}),
              ElementsAre(kImproved, kOk, kImproved, kImproved, kImproved, kImproved, kImproved,
                          kOk, kRegression));
}

TEST(GateOnNoisyTails, RaisesNoAlarmWhileItsHistoryIsShort) {
  std::mt19937 random(1);
  std::lognormal_distribution<double> noise(0, 0.15);
  Gate gate;
  std::vector<Observation> run(100);
  for (int night = 0; night < 8; ++night) {
    for (std::size_t i = 0; i < run.size(); ++i)
      run[i] = {
          static_cast<std::int64_t>(i), true, Status::kOk, false, false, 2, 5 * noise(random)};
    EXPECT_EQ(std::ranges::count(gate.judge(run), kRegression, &Judgement::verdict), 0) << night;
  }
}

TEST_F(GateTest, AcceptingStartsANewBaseline) {
  calm_nights(20);
  EXPECT_EQ(night(60), kRegression);
  cell.accepted = true;
  EXPECT_THAT(nights({60, 60, 30}), ElementsAre(kOk, kNoHistory, kRegression));
}

TEST_F(GateTest, ACellThatRanStaysMissingUntilItRunsOrIsAccepted) {
  EXPECT_EQ(night_without(Status::kSkipped), kNoHistory);
  EXPECT_EQ(night_without(Status::kFailed), kMissing);
  night(100);
  EXPECT_EQ(night_without(Status::kSkipped), kMissing);
  EXPECT_EQ(night_without(Status::kSkipped), kMissing);
  cell.accepted = true;
  EXPECT_EQ(night_without(Status::kFailed), kOk);
  EXPECT_EQ(night_without(Status::kFailed), kNoHistory);
  cell.pending = true;
  EXPECT_EQ(night_without(Status::kSkipped), kMissing);
}

TEST(GateRates, CleanNightsPassAndATenPercentDropIsCaught) {
  GateSimulation steady(1, 0);
  EXPECT_LE(steady.failing_share(150), 0.02);
  EXPECT_GE(steady.caught_share(10), 0.9);
  EXPECT_LE(GateSimulation(2, 0.01).failing_share(200), 0.07);
}

}  // namespace
}  // namespace rdmabench::test
