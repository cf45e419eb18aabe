#include "analysis/gate.hpp"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "micro/gate_simulation.hpp"
#include "model/json.hpp"
#include "support/program.hpp"

namespace rdmabench::test {
namespace {

using testing::ElementsAre;
using enum Verdict;

/// Gives the gate one cell, run after run.
class GateTest : public testing::Test {
 protected:
  /// About 1% of noise around 100.
  void steady_runs(int count) {
    for (int i = 0; i < count; ++i) judge_one(100 + (i * 7 % 5 - 2) * 0.7);
  }
  Verdict judge_one(double value) {
    cell.typical = value;
    cell.status = Status::kOk;
    return judged();
  }
  Verdict run_without_figure(Status status) {
    cell.typical.reset();
    cell.status = status;
    return judged();
  }
  std::vector<Verdict> judge_each(const std::vector<double>& values) {
    std::vector<Verdict> verdicts(values.size());
    std::ranges::transform(values, verdicts.begin(),
                           [&](double value) { return judge_one(value); });
    return verdicts;
  }

  Observation cell;
  Gate gate;
  std::vector<Judgement> last;

 private:
  /// The state is saved and restored after each run, which must lose nothing.
  Verdict judged() {
    last = gate.judge({&cell, 1});
    cell.accepted = false;
    const std::string state = gate.serialise();
    gate = Gate::deserialise(state).value_or(Gate());
    EXPECT_EQ(gate.serialise(), state);
    return last.at(0).verdict;
  }
};

TEST_F(GateTest, ADropIsSuspectThenARegressionUntilItIsFixed) {
  steady_runs(20);
  EXPECT_THAT(judge_each({98, 90, 100, 90, 91}),
              ElementsAre(kOk, kSuspect, kOk, kSuspect, kRegression));
  EXPECT_THAT(judge_each(std::vector<double>(40, 90)), testing::Each(kRegression));
  EXPECT_THAT(last[0].baseline, testing::Optional(testing::DoubleNear(100, 0.3)));
  for (int lucky = 0; lucky < 30; ++lucky)
    EXPECT_THAT(judge_each({97.5, 90}), ElementsAre(testing::_, kRegression));
  EXPECT_THAT(judge_each({100, 90, 100, 100, 90, 110}),
              ElementsAre(kOk, kRegression, kOk, kOk, kSuspect, kImproved));
}

TEST_F(GateTest, ItTakesEightRunsButACollapseTakesOne) {
  EXPECT_THAT(judge_each({391, 181, 181, 391, 350}),
              ElementsAre(kNoHistory, kRegression, kRegression, kNoHistory, kNoHistory));
  gate = {};
  steady_runs(7);
  EXPECT_THAT(judge_each({100, 100, 70}), ElementsAre(kNoHistory, kOk, kRegression));
  gate = {};
  EXPECT_EQ(judge_each({100, 125, 100, 160, 200, 90}).back(), kNoHistory)
      << "within this cell's noise";
}

TEST_F(GateTest, SmallChangesAreIgnoredHoweverSteadyTheCell) {
  judge_each(std::vector<double>(20, 100));
  EXPECT_THAT(judge_each({97.5, 97.5, 96}), ElementsAre(kOk, kOk, kSuspect));
}

TEST_F(GateTest, AnOutlierInTheBaselineHidesNoDrop) {
  judge_each({100, 101, 80, 99});
  steady_runs(8);
  EXPECT_THAT(judge_each({93, 93}), ElementsAre(kSuspect, kRegression));
}

TEST_F(GateTest, MoreLatencyIsWorseAndTheTailHasItsOwnFloor) {
  cell.latency = true;
  cell.typical_p99 = 200;
  steady_runs(20);
  cell.typical_p99 = 216;
  EXPECT_THAT(judge_each({90, 108}), ElementsAre(kImproved, kSuspect));
  EXPECT_EQ(last.at(1).verdict, kOk);
  cell.typical_p99 = 230;
  EXPECT_EQ(judge_one(100), kOk);
  EXPECT_EQ(last.at(1).verdict, kSuspect);
}

TEST_F(GateTest, ALastingImprovementBecomesTheBaseline) {
  judge_each(std::vector<double>(20, 181));
  EXPECT_THAT(judge_each({391, 181, 391, 391, 391, 391, 391, 391, 181}),
              ElementsAre(kImproved, kOk, kImproved, kImproved, kImproved, kImproved, kImproved,
                          kOk, kRegression));
}

TEST(GateOnNoisyTails, RaisesNoAlarmWhileItsHistoryIsShort) {
  std::mt19937 random(1);
  std::lognormal_distribution<double> noise(0, 0.15);
  Gate gate;
  std::vector<Observation> run(100);
  for (int number = 0; number < 8; ++number) {
    for (std::size_t i = 0; i < run.size(); ++i)
      run[i] = {
          static_cast<std::int64_t>(i), true, Status::kOk, false, false, 2, 5 * noise(random)};
    EXPECT_EQ(std::ranges::count(gate.judge(run), kRegression, &Judgement::verdict), 0) << number;
  }
}

TEST_F(GateTest, AcceptingStartsANewBaseline) {
  steady_runs(20);
  EXPECT_EQ(judge_one(60), kRegression);
  cell.accepted = true;
  EXPECT_THAT(judge_each({60, 60, 30}), ElementsAre(kOk, kNoHistory, kRegression));
}

TEST_F(GateTest, ACellThatRanStaysMissingUntilItRunsOrIsAccepted) {
  EXPECT_EQ(run_without_figure(Status::kSkipped), kNoHistory);
  EXPECT_EQ(run_without_figure(Status::kFailed), kMissing);
  judge_one(100);
  EXPECT_EQ(run_without_figure(Status::kSkipped), kMissing);
  EXPECT_EQ(run_without_figure(Status::kSkipped), kMissing);
  cell.accepted = true;
  EXPECT_EQ(run_without_figure(Status::kFailed), kOk);
  EXPECT_EQ(run_without_figure(Status::kFailed), kNoHistory);
  cell.pending = true;
  EXPECT_EQ(run_without_figure(Status::kSkipped), kMissing);
}

TEST(GateState, IsJsonAndNothingElseIsTakenForIt) {
  const Json row = Json::parse(R"({"configuration": 3, "tail": false, "stage": "suspect",
      "departure": 0.1, "improvements": 0, "path_group": 281474976710655, "baseline": [-4.6, -4.7]})");
  const auto read_back = [](const Json& series) {
    const auto gate = Gate::deserialise(json_text(Json::array({series})));
    return gate ? Json::parse(gate->serialise()).at(0) : Json();
  };
  EXPECT_EQ(read_back(row), row);
  for (const char* damage :
       {R"({"stage": "calm"})", R"({"stage": 1})", R"({"tail": null})", R"({"improvements": 1})",
        R"({"improvements": -1})", R"({"configuration": 1e300})", R"({"departure": 1e300})",
        R"({"baseline": [1e300]})", R"({"baseline": [null]})",
        R"({"baseline": [1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1]})"}) {
    Json damaged = row;
    damaged.merge_patch(Json::parse(damage));
    EXPECT_EQ(read_back(damaged), Json()) << damage;
  }
  for (const char* text : {"", "{}", "[1]", "[{", "6 0 0 0 77 -4.6 -4.7\n"})
    EXPECT_FALSE(Gate::deserialise(text)) << text;
}

using StoredGateState = ProgramTest;

TEST_F(StoredGateState, OfRelease010GivesTheSameVerdicts) {
  std::string rows;
  for (int day = 1; day <= 12; ++day) {
    rows += fmt::format(
        R"({{"run": "r{0}", "started": "2026-01-{0:02}", "testbed": "a", "op": "write", "kind": "bw", "size": 64, "memory": "host", "bw_avg_gbps": {1}}})"
        "\n",
        day, day <= 10 ? 100 : 90);
  }
  ASSERT_EQ(rdmabench({"import", scratch.write("runs.jsonl", rows)}).status, 0);
  const CommandResult before = rdmabench({"check"});
  EXPECT_EQ(before.status, 1);
  // Release 0.1.0 wrote a line of numbers for each figure.
  ASSERT_EQ(sql("UPDATE gate_states SET state = '2 1 0.105 0 77 -4.605 -4.605' || char(10); "
                "SELECT changes()"),
            "1");
  EXPECT_EQ(rdmabench({"check"}).out, before.out);
  EXPECT_EQ(sql("SELECT json_extract(state, '$[0].stage') FROM gate_states"), "suspect");
}

TEST(GateRates, CleanNightsPassAndATenPercentDropIsCaught) {
  GateSimulation steady(1, 0);
  EXPECT_LE(steady.failing_share(150), 0.02);
  EXPECT_GE(steady.caught_share(10), 0.9);
  EXPECT_LE(GateSimulation(2, 0.01).failing_share(200), 0.07);
}

}  // namespace
}  // namespace rdmabench::test
