#include "analysis/compare.hpp"

#include "analysis/ceilings.hpp"
#include "analysis/expectations.hpp"
#include "analysis/finding_summary.hpp"
#include "base/text.hpp"
#include "support/cells.hpp"
#include "support/program.hpp"

namespace rdmabench::test {
namespace {

Verdict verdict_for(const std::string& kind, double host, double gpu, double threshold = 10) {
  auto run =
      plan_from_json(R"({"matrix": {"memory": ["host", "dmabuf"], "kind": ")" + kind + "\"}}");
  give_figures(run.cells[0], {host});
  give_figures(run.cells[1], {gpu});
  return compare_memory(run, threshold).findings.at(0).verdict;
}

TEST(Comparing, WorseBeyondTheThresholdIsAGap) {
  EXPECT_EQ(verdict_for("bw", 100, 89.9), Verdict::kGap);
  EXPECT_EQ(verdict_for("bw", 0.7, 0.63), Verdict::kOk) << "exactly 10%";
  EXPECT_EQ(verdict_for("bw", 100, 120), Verdict::kImproved);
  EXPECT_EQ(verdict_for("bw", 100, 95, 3), Verdict::kGap);
  EXPECT_EQ(verdict_for("lat", 2, 3), Verdict::kGap);
  EXPECT_EQ(verdict_for("lat", 3, 2), Verdict::kImproved);
  EXPECT_EQ(verdict_for("bw", 0, 5), Verdict::kMissing);
}

TEST(Comparing, ATwinDiffersInMemoryAlone) {
  auto run = plan_from_json(
      R"({"matrix": [{"qps": [1, 2], "memory": ["host", "host:peermem"]}, {"qps": 3, "memory": "dmabuf"}]})");
  for (CellResult& result : run.cells)
    give_figures(result, {result.cell.uses_gpu() ? 50 : 50.0 * result.cell.qps()});
  const Assessment all = compare_memory(run, 10);
  const std::vector<Finding>& findings = all.findings;
  ASSERT_EQ(findings.size(), 3U);
  EXPECT_EQ(findings[0].change_pct, 0);
  EXPECT_EQ(findings[1].change_pct, -50);
  EXPECT_EQ(findings[2].reason, "it has no twin");
  EXPECT_EQ(all.sentence(),
            "GPU memory is more than 10% behind host memory in 1 of 2 pairs, by 50.0% at worst "
            "(write bw 64 KiB qps=2 "
            "memory=host:peermem). 1 other GPU cell could not be compared.");
}

template <class Figure>
Run measured_as(std::string_view scenario, const Figure& figure) {
  Run run = plan_from_json(scenario);
  for (CellResult& result : run.cells) give_figures(result, {figure(result.cell)});
  return run;
}

std::vector<std::string> summary_texts(const Assessment& all) {
  std::vector<std::string> texts;
  for (const FindingSummary& summary : summarise_findings(all)) texts.push_back(summary.text);
  return texts;
}

TEST(Comparing, PairedRoundsCancelWhatTheyShareAndWideIntervalsAreInconclusive) {
  rdmabench::Run run;
  rdmabench::Run before;
  const auto finding = [&](const std::vector<double>& host, const std::vector<double>& gpu,
                           bool two_runs = false) {
    run = plan_from_json(R"({"matrix": {"memory": ["host", "dmabuf"]}})");
    give_figures(run.cells[0], two_runs ? gpu : host);
    give_figures(run.cells[1], gpu);
    before = plan_from_json(R"({"matrix": {"memory": "host"}})");
    give_figures(before.cells[0], host);
    return (two_runs ? compare_runs(before, run, 10) : compare_memory(run, 10)).findings.at(0);
  };
  const std::vector<double> drifting{100, 60, 140, 80};
  const Finding paired = finding(drifting, {80, 49, 111, 64});
  EXPECT_EQ(paired.verdict, Verdict::kGap);
  EXPECT_NEAR(paired.interval_pct.value_or(ConfidenceInterval()).min, -21.6, 0.1);
  EXPECT_NEAR(paired.interval_pct.value_or(ConfidenceInterval()).max, -18.4, 0.1);
  EXPECT_EQ(finding(drifting, {80, 49, 111, 64}, true).verdict, Verdict::kInconclusive);
  EXPECT_EQ(finding(drifting, {60, 110, 50, 90}).verdict, Verdict::kInconclusive);
  EXPECT_EQ(finding(drifting, {140, 80, 100, 60}).verdict, Verdict::kInconclusive)
      << "the same mean";
  EXPECT_EQ(finding({100, 101, 99}, {80, 81, 79}, true).verdict, Verdict::kRegression);
}

TEST(Comparing, AnyAxisFindsItsTwinThoughDefaultsFollowIt) {
  const auto run = measured_as(
      R"({"matrix": {"size": 64, "mtu": [1024, 4096], "post_list": [1, 8], "memory": ["peermem", "dmabuf"]}})",
      [](const Cell& cell) {
        return (cell[Axis::kMtu] == 1024 ? 50.0 : 100) * cell.post_list() *
               (cell.memory(End::kClient) == Memory::kDmabuf ? 0.8 : 1);
      });
  for (const auto& [all, change] : {std::pair{compare_by(run, Axis::kMtu, {}, 10), -50},
                                    {compare_by(run, Axis::kMtu, 1024, 10), 100},
                                    {compare_by(run, Axis::kPostList, {}, 10), 700},
                                    {compare_memory(run, 10, Memory::kPeermem), -20}}) {
    ASSERT_EQ(all.findings.size(), 4U);
    for (const Finding& finding : all.findings)
      EXPECT_NEAR(finding.change_pct.value_or(0), change, 1e-9);
  }
  EXPECT_THAT(error_of([&] { compare_by(run, Axis::kQps, {}, 10); }),
              HasSubstr("do not differ in qps"));
}

TEST(Comparing, TwoRunsSayWhatTheyDifferInAndWhatHasGone) {
  const auto before =
      measured_as(R"({"matrix": {"size": [1, 2, 4]}})", [](const Cell&) { return 100.0; });
  auto after =
      measured_as(R"({"matrix": {"size": [1, 2], "tos": 104}})", [](const Cell&) { return 50.0; });
  after.cells[1] = {};
  after.cells[1].cell = cell_with(R"("size": 2, "tos": 104)");
  after.cells[1].status = Status::kSkipped;
  const Assessment all = compare_runs(before, after, 10);
  EXPECT_THAT(all.notes, testing::ElementsAre("The runs differ in tos: auto, then 104."));
  ASSERT_EQ(all.findings.size(), 3U);
  EXPECT_EQ(all.findings[0].change_pct, -50);
  EXPECT_TRUE(all.findings[1].fails);
  EXPECT_THAT(all.findings[2].reason, HasSubstr("it is not in run"));
  EXPECT_FALSE(all.findings[2].fails);
}

TEST(Comparing, ARatioRuleTakesThePlaceOfTheThreshold) {
  const auto run = measured_as(
      R"({"matrix": {"size": [1, 2, 4], "memory": ["host", "dmabuf"]}, "expect": [
      {"where": {"size": 1}, "metric": "bandwidth", "relative_to": {"memory": "host"}, "min_ratio": 0.5},
      {"where": {"size": 2}, "metric": "bandwidth", "relative_to": {"memory": "host"}, "min_ratio": 0.99}]})",
      [](const Cell& cell) { return cell.uses_gpu() ? (cell.size() == 2 ? 98.0 : 60) : 100; });
  Assessment all = compare_memory(run, 10);
  apply_ratio_rules(all, {});
  ASSERT_EQ(all.findings.size(), 3U);
  EXPECT_EQ(all.findings[0].verdict, Verdict::kOk);
  EXPECT_EQ(all.findings[1].verdict, Verdict::kGap);
  EXPECT_EQ(all.findings[1].rule, "bandwidth at least 0.99 times that of memory=host");
  EXPECT_EQ(all.findings[2].verdict, Verdict::kGap);
}

TEST(Summaries, SayWhatFindingsShareAndWhereTheGapOpens) {
  const auto run = measured_as(
      R"({"matrix": {"op": ["write", "read"], "qps": [1, 4, 16], "size": {"from": "4K", "to": "512K"},
                                              "memory": ["host", "peermem", "dmabuf"]}})",
      [](const Cell& cell) {
        if (cell.memory(End::kClient) == Memory::kDmabuf && cell.size() >= 65536) return 50.0;
        return cell.memory(End::kClient) == Memory::kPeermem && cell.op() == Op::kRead &&
                       cell.qps() == 16 && cell.size() < 16384
                   ? 80.0
                   : 100;
      });
  const Assessment all = compare_memory(run, 10);
  EXPECT_THAT(
      summary_texts(all),
      testing::ElementsAre("all 24 dmabuf cells of 64 KiB and up: bandwidth -50.0%",
                           "both peermem read cells of up to 8 KiB with qps=16: bandwidth -20.0%"));
  EXPECT_EQ(gap_start_sizes(all).size(), 24U);
  EXPECT_THAT(gap_start_lines(all),
              testing::Contains("The gap opens at 64 KiB for read bw qps=4 memory=dmabuf."));
}

TEST(Summaries, TheCommandThatReproducesAFindingPlansItsPair) {
  const auto run = measured_as(
      R"({"run": {"iterations": 7}, "matrix": [{"kind": "lat", "memory": ["host", "host:dmabuf"]},
      {"op": "send", "qps": 3, "tx_depth": 8, "mtu": 512, "srq": true, "memory": ["host", "peermem"]}]})",
      [](const Cell&) { return 1.0; });
  const Assessment all = compare_memory(run, 10);
  for (const Finding& finding : all.findings) {
    const auto again = plan_from_json(split(reproduce_command(all, finding), '\'').at(1));
    ASSERT_EQ(again.cells.size(), 2U);
    EXPECT_EQ(again.cells[0].cell, finding.twin->cell);
    EXPECT_EQ(again.cells[1].cell, finding.subject->cell);
    EXPECT_EQ(again.scenarios[0].settings, run.scenarios[0].settings);
  }
}

TEST(Ceilings, FollowFromTheLinkTheMtuAndThePcieLink) {
  auto run = measured_as(R"({"matrix": {"mtu": [4096, 1024], "memory": ["host", "dmabuf"]}})",
                         [](const Cell&) { return 1.0; });
  const auto gbps = [&](std::size_t cell) {
    return ceilings_for(run, run.cells[cell]).lowest().value_or(Ceiling()).gbps;
  };
  EXPECT_EQ(gbps(0), 0);
  run.client = {{"link_rate", "800 Gb/s"}, {"fabric", "RoCE"}};
  run.server = {{"link_rate", "400 Gb/s"}, {"gpu_pcie", "Gen4 x16"}};
  EXPECT_NEAR(gbps(0), 392.06, 0.005);
  EXPECT_NEAR(gbps(1), 225.6, 0.05);
  EXPECT_NEAR(gbps(2), 370.3, 0.05);
  run.client["fabric"] = "InfiniBand";
  run.server["pcie_mps"] = "128";
  EXPECT_NEAR(gbps(0), 397.4, 0.05);
  EXPECT_NEAR(gbps(1), 204.2, 0.05);
  run.client["device_kind"] = "Soft-RoCE";
  EXPECT_EQ(gbps(0), 0);
}

TEST(Summaries, TheFourDirectionsNameTheSlowSide) {
  for (const auto& [op, doing] :
       {std::pair{"write", "the client, where the NIC reads from the GPU"},
        {"read", "the client, where the NIC writes into the GPU"}}) {
    const auto run = measured_as(
        std::string(
            R"({"matrix": {"client_memory": ["host", "dmabuf"], "server_memory": ["host", "dmabuf"], "op": ")") +
            op + "\"}}",
        [](const Cell& cell) { return on_gpu(cell.memory(End::kClient)) ? 180.0 : 390; });
    const Assessment all = compare_memory(run, 10);
    EXPECT_THAT(summarise_findings(all).at(0).explanation.at(0),
                HasSubstr(std::string("the slow side is ") + doing));
  }
}

}  // namespace
}  // namespace rdmabench::test
