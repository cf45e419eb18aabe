// What `check`, `accept` and `history` tell whoever is on call.
#include <cmath>
#include <random>

#include "cli/nights.hpp"
#include "micro/gate_simulation.hpp"
#include "support/sample_run.hpp"

namespace rdmabench::test {
namespace {

using testing::ContainsRegex;

class OnCall : public NightsTest {
 protected:
  static std::string steady(int night, bool /*gpu*/, int /*size*/) {
    return gbps(100 + (night * 7 % 5) * 0.3);
  }
  [[nodiscard]] Json json_of(const Words& command) const {
    return Json::parse(rdmabench(command + Words{"--format", "json"}).out);
  }
};

TEST_F(OnCall, ARegressionNamesItsTestbedItsFirstRunAndWhatChangedThere) {
  import_nights(0, 30, gpu_drop_at_night_20, "rack7");
  for (const char* format : {"text", "markdown", "junit"}) {
    EXPECT_THAT(rdmabench({"check", "--format", format}).out,
                AllOf(ContainsRegex("Seen on rack7 since run rack720 .{1,2}2026-01-21"),
                      HasSubstr("Changed at that run: server firmware: 1.0 → 1.1.")))
        << format;
  }
  const Json output = json_of({"check"});
  EXPECT_THAT(output["sentence"], testing::StartsWith("Failed: 2 regressions on rack7."));
  for (const Json& row : {output["summaries"].at(0), output["findings"].at(3)}) {
    EXPECT_EQ(row["testbed"], "rack7");
    EXPECT_EQ(json_text(row["since"]),
              R"({"run":"rack720","run_id":21,"started":"2026-01-21T00:00:00Z","gradual":false})");
    EXPECT_EQ(json_text(row["environment_changes"]),
              R"([{"name":"server firmware","before":"1.0","after":"1.1"}])");
  }
  EXPECT_EQ(output["findings"].at(0)["since"], nullptr);
}

TEST_F(OnCall, TwoLossesAreTwoFindingsAndBrokenRulesAndMissingCellsHaveADateToo) {
  import_nights(0, 30, [](int night, bool gpu, int size) {
    if (!gpu && size == 4096 && night >= 28) return std::string(R"("status": "failed")");
    return !gpu && night >= 25 ? gbps(50) : gpu_drop_at_night_20(night, gpu, size);
  });
  const std::string rule = scratch.write(
      "r.json",
      R"({"matrix": {}, "expect": {"where": {"memory": "dmabuf"}, "metric": "bandwidth", "min": 95}})");
  std::vector<std::string> found;
  const Json output = json_of({"check", "--expect", rule});
  for (const Json& summary : output["summaries"])
    found.push_back(fmt::format("{} {}", scalar_text(summary["verdict"]),
                                scalar_text(summary["since"]["run"])));
  EXPECT_THAT(found, testing::ElementsAre("regression a25", "regression a20", "regression a20",
                                          "missing a28"));
}

TEST_F(OnCall, ADriftIsOneFindingWithItsTotalInCheckAndInHistory) {
  std::mt19937 random(1);
  std::normal_distribution<double> noisy(100, 0.5);
  import_nights(0, 59, [&](int night, bool, int) {
    return gbps(noisy(random) * std::pow(0.997, std::max(0, night - 20)));
  });
  const Json summaries = json_of({"check"})["summaries"];
  ASSERT_EQ(summaries.size(), 1U) << summaries;
  EXPECT_THAT(summaries[0]["text"], ContainsRegex("all 8 cells: bandwidth -1[0-2]"));
  EXPECT_THAT(summaries[0]["details"][0], ContainsRegex("gradually since about run a2[0-2] "));

  const Json history = json_of({"history"});
  ASSERT_EQ(history["runs"].size(), 1U) << history;
  EXPECT_THAT(history["runs"][0]["run"], testing::MatchesRegex("a2[0-2]"));
  EXPECT_EQ(history["runs"][0]["drifts_until"]["run"], "a59");
  ASSERT_EQ(history["change_points"].size(), 8U);
  EXPECT_NEAR(history["change_points"][0]["change_pct"], -11.1, 0.5);
  EXPECT_THAT(rdmabench({"history"}).out, HasSubstr("and gradually over the next 3"));
}

TEST(OnCallInNoise, ADriftOfAllCellsHasOneStartInNearlyEveryTrial) {
  int with_one_start = 0;
  for (std::uint64_t seed = 1; seed <= 20; ++seed) {
    rdmabench::Run run;
    std::vector<Observation> night(30);
    run.cells.resize(night.size());
    NightlyNoise noise(seed, {}, night.size());
    Gate gate;
    std::vector<Judgement> judgements;
    for (int number = 0; number < 55; ++number) {
      const std::vector<double> factors = noise.next();
      for (std::size_t i = 0; i < night.size(); ++i) {
        run.cells[i].cell = with_defaults({});
        run.cells[i].cell[Axis::kSize] = static_cast<AxisValue>(i);
        night[i].cell = &run.cells[i].cell;
        night[i].typical = factors[i] * drifting(std::max(0, number - 20));
      }
      judgements = gate.judge(run, night);
    }
    std::set<const Since*> starts;
    for (const Finding& finding : gate_assessment(run, gate, judgements, {}).findings) {
      if (finding.fails) starts.insert(finding.since.get());
    }
    with_one_start += starts.size() == 1 ? 1 : 0;
  }
  EXPECT_GE(with_one_start, 18);
}

TEST_F(OnCall, RepetitionsThatCollapseFailAsUnstableAndShowPointsThemOutAtOnce) {
  import_nights(10, 10, [](int, bool gpu, int size) {
    return std::string(!gpu || size > 4096 ? R"("samples": [390, 391, 389])"
                                           : R"("samples": [390, 39, 390, 39, 390])");
  });
  EXPECT_THAT(rdmabench({"show"}).out,
              HasSubstr("The cell write bw 4 KiB memory=dmabuf is unstable: its 5 repetitions "
                        "range from 39.00 to 390.00 Gb/s."));
  import_nights(0, 9, [](int, bool, int) { return R"("samples": [390, 391, 389])"; });
  EXPECT_THAT(rdmabench({"show", "a9"}).out, Not(HasSubstr("unstable")));
  EXPECT_EQ(check_summary(), "1: 2 unstable");
  EXPECT_THAT(rdmabench({"check"}).out,
              HasSubstr("Failed: 2 unstable cells on a. The worst is write bw 4 KiB memory=dmabuf: "
                        "bandwidth -36.0%, since run a10"));
}

TEST_F(OnCall, ALogWithASmallerMtuFailsAndNamesIt) {
  const auto import_log = [&](int day, int mtu, double figure, int qps = 1) {
    const std::string log = fmt::format(
        "RDMA_Write BW Test\n Number of qps : {}\n Connection type : RC\n Mtu : {}[B]\n"
        " #bytes #iterations BW peak[Gb/sec] BW average[Gb/sec] MsgRate[Mpps]\n"
        " 65536 5000 {} {} {:.6f}\n",
        qps, mtu, figure, figure, figure * 125 / 65536);
    ASSERT_EQ(rdmabench({"import", scratch.write("night.log", log), "--testbed", "a", "--set",
                         fmt::format("started=2026-01-{:02}", day)})
                  .status,
              0);
  };
  for (int day = 1; day <= 12; ++day) import_log(day, 4096, 390 + day * 0.01);
  import_log(13, 1024, 195);
  CommandResult end = rdmabench({"check"});
  EXPECT_EQ(end.status, 1);
  EXPECT_THAT(end.out, HasSubstr("MTU: 4096 → 1024"));

  import_log(14, 4096, 195, 2);
  end = rdmabench({"check"});
  EXPECT_EQ(end.status, 0);
  EXPECT_THAT(end.out,
              AllOf(HasSubstr("starts afresh (qps: 1 → 2)"), HasSubstr("Passed with a warning")));
}

TEST_F(OnCall, AllTestbedsAreCheckedOnRequestAndFailingOnesAreAlwaysMentioned) {
  import_nights(0, 24, steady, "a");
  import_nights(0, 24, gpu_drop_at_night_20, "b");
  import_nights(0, 25, steady, "c");
  const CommandResult plain = rdmabench({"check"});
  EXPECT_EQ(plain.status, 0);
  EXPECT_THAT(plain.out, HasSubstr("Failing on 1 other testbed: b."));
  EXPECT_THAT(rdmabench({"check", "a24"}).out, Not(HasSubstr("other testbed")));

  const CommandResult all = rdmabench({"check", "--all-testbeds"});
  EXPECT_EQ(all.status, 1);
  EXPECT_THAT(all.out, testing::EndsWith("\nFailed: 1 of 3 runs, on b.\n"));
  std::vector<std::string> order;
  const Json output = json_of({"check", "--all-testbeds"});
  for (const Json& run : output["runs"]) order.push_back(run["run"]);
  EXPECT_THAT(order, testing::ElementsAre("b24", "a24", "c25"));
  EXPECT_EQ(rdmabench({"check", "--all-testbeds", "a3"}).status, 2);
}

TEST_F(OnCall, ARunFromTheFutureHidesNoRegressionAndIsNotPassedOverInSilence) {
  import_nights(0, 24);
  ASSERT_EQ(
      rdmabench({"import", scratch.write("typo.jsonl",
                                         R"({"run": "typo", "started": "2162-01-01", "testbed": "a",
      "op": "write", "kind": "bw", "size": 4096, "memory": "host", "bw_avg_gbps": 100})")})
          .status,
      0);
  EXPECT_EQ(check_summary(), "1: 2 regression");
  EXPECT_EQ(check_summary({"--all-testbeds"}), "1: 2 regression");
  EXPECT_THAT(rdmabench({"check"}).out,
              HasSubstr("Not judged: 1 run dated in the future, such as run typo"));
  EXPECT_THAT(rdmabench({"history"}).out, Not(HasSubstr("2162")));
  EXPECT_EQ(rdmabench({"delete", "typo"}).status, 0);
}

TEST_F(OnCall, AcceptFindsItsTestbedCanBeUndoneAndFailsWhenItDoesNothing) {
  import_nights(0, 24, gpu_drop_at_night_20, "b");
  import_nights(0, 25, steady, "c");
  const CommandResult nothing = rdmabench({"accept"});
  EXPECT_EQ(nothing.status, 2);
  EXPECT_THAT(nothing.err, AllOf(HasSubstr("nothing was accepted"), HasSubstr("add --testbed b")));
  EXPECT_EQ(rdmabench({"accept", "--testbed", "b", "c25"}).status, 2);
  EXPECT_EQ(rdmabench({"accept", "--testbed", "z"}).status, 2);
  EXPECT_EQ(rdmabench({"accept", "--testbed", "b", "--undo"}).status, 2);

  ASSERT_EQ(rdmabench({"accept", "--testbed", "b", "--note", "new firmware"}).status, 0);
  import_nights(25, 25, gpu_drop_at_night_20, "b");
  EXPECT_EQ(check_summary({"b25"}), "0: 2 no_history");
  EXPECT_THAT(rdmabench({"history"}).out,
              ContainsRegex("\"b24\".*: accepted for 2 cells: new firmware"));
  EXPECT_EQ(json_of({"history"})["accepted"].at(0)["note"], "new firmware");
  EXPECT_THAT(json_of({"history", "--where", "memory=host"})["accepted"], testing::IsEmpty());

  EXPECT_THAT(rdmabench({"accept", "--testbed", "b", "--undo", "--where", "qps=1"}).out,
              HasSubstr("the old baseline holds again for 1 cell."));
  EXPECT_EQ(check_summary({"b25"}), "1: 1 no_history 1 regression");
  ASSERT_EQ(rdmabench({"accept", "--undo", "b24"}).status, 0);
  EXPECT_EQ(check_summary({"b25"}), "1: 2 regression");
  EXPECT_EQ(sql("SELECT count(accepted) FROM results"), "0");
}

}  // namespace
}  // namespace rdmabench::test
