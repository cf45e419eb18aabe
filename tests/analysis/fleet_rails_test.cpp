#include "analysis/fleet_verdict.hpp"
#include "base/text.hpp"
#include "fleet/simulation.hpp"
#include "report/fleet.hpp"
#include "support/cells.hpp"
#include "support/program.hpp"
#include "system/file.hpp"

namespace rdmabench::test {
namespace {

/// One pair of nodes with a rail for each share of full speed, named r0, r1 and so on.
SimulatedFleet pair_with_rails(const std::vector<double>& shares) {
  SimulatedFleet fleet;
  fleet.rounds = {{NodePair{0, 1}}};
  fleet.noise = 0.005;
  fleet.rails.clear();
  for (std::size_t i = 0; i < shares.size(); ++i) fleet.rails.push_back(fmt::format("r{}", i));
  fleet.speed = [=](const NodePair&, const std::string& rail) {
    return shares.at(std::stoul(rail.substr(1)));
  };
  return fleet;
}

std::vector<Run> runs_at_400g(const SimulatedFleet& fleet) {
  std::vector<Run> runs = fleet.runs();
  for (Run& run : runs) run.client["link_rate"] = run.server["link_rate"] = "400 Gb/s";
  return runs;
}

Words slow_places(const std::vector<Run>& runs) {
  Words lines;
  for (const FleetFinding& finding : judge_fleet(runs).findings)
    lines.push_back(name_of(finding.scope) + " " + finding.subject());
  std::ranges::sort(lines);
  return lines;
}

TEST(RailVerdict, NamesWhicheverRailOfOnePairIsSlow) {
  for (const std::size_t rails : {2U, 3U, 8U}) {
    for (std::size_t slow = 0; slow < rails; ++slow) {
      std::vector<double> shares(rails, 1);
      shares[slow] = 0.85;
      SimulatedFleet fleet = pair_with_rails(shares);
      for (const Kind kind : {Kind::kBandwidth, Kind::kLatency}) {
        fleet.kind = kind;
        EXPECT_EQ(slow_places(runs_at_400g(fleet)),
                  Words{fmt::format("link n0:r{0}->n1:r{0}", slow)});
      }
    }
  }
  EXPECT_EQ(slow_places(runs_at_400g(pair_with_rails({1, .5, .5, .8, .5, .5, 1, .5}))).size(), 6U);
  EXPECT_EQ(slow_places(runs_at_400g(pair_with_rails({.5, .5, 1, .5, .5, .5, .5, .5}))).size(), 7U);
}

TEST(RailVerdict, NoiseAloneNamesNoRail) {
  SimulatedFleet fleet = pair_with_rails(std::vector<double>(8, 1));
  fleet.noise = 0.02;
  for (fleet.seed = 0; fleet.seed < 200; ++fleet.seed)
    EXPECT_EQ(slow_places(runs_at_400g(fleet)), Words{}) << fleet.seed;
  EXPECT_THAT(judge_fleet(runs_at_400g(fleet)).sentence(), HasSubstr("no rail stands out"));
  fleet.rounds = rounds_of_sample(64, 4, 0);
  fleet.noise = 0.08;
  EXPECT_EQ(slow_places(runs_at_400g(fleet)), Words{});
}

TEST(RailVerdict, RepetitionsThatVaryWidelyNeedALargerLoss) {
  auto runs = runs_at_400g(pair_with_rails({1, 1, 1}));
  give_figures(runs[1].cells[0], {390, 200});
  EXPECT_EQ(slow_places(runs), Words{});
  give_figures(runs[1].cells[0], {20});
  EXPECT_EQ(slow_places(runs), Words{"link n0:r1->n1:r1"});

  runs = runs_at_400g(pair_with_rails({1, 0.5}));
  for (auto& run : runs) run.client["device_kind"] = "Soft-RoCE";
  EXPECT_EQ(slow_places(runs), Words{});
  EXPECT_THAT(fleet_text(judge_fleet(runs)), HasSubstr("one repetition is too noisy"));
  give_figures(runs[0].cells[0], {390, 391});
  give_figures(runs[1].cells[0], {195, 196});
  EXPECT_EQ(slow_places(runs), Words{"link n0:r1->n1:r1"});
}

TEST(RailVerdict, OnlyRailsOfOneLinkRateAreComparedAndTheRestAreMentioned) {
  auto runs = runs_at_400g(pair_with_rails({1, 1, 0.5, 0.5, 0.25, 0.25, 0.1}));
  runs[1].client["link_rate"] = "400G";
  for (const std::size_t rail : {2U, 3U, 4U}) runs[rail].server["link_rate"] = "200 Gb/s";
  runs[5].client["link_rate"] = "100 Gb/s";
  runs[6].client.erase("link_rate");
  runs[6].server.erase("link_rate");
  EXPECT_EQ(slow_places(runs), Words{"link n0:r4->n1:r4"});
  const FleetVerdict verdict = judge_fleet(runs);
  EXPECT_THAT(fleet_text(verdict),
              AllOf(HasSubstr("behind the other 200 Gb/s rails"),
                    HasSubstr("r5 was not compared with other rails: no other rail between the "
                              "same nodes has figures at 100 Gb/s."),
                    HasSubstr("r6 was not compared with other rails: no link rate is recorded.")));
  EXPECT_EQ(Json::parse(fleet_json(verdict))["uncompared_rails"].size(), 2U);
}

TEST(RailVerdict, ARailThatIsSlowOnEveryNodeIsOneFindingBesideTheNodesAndNics) {
  for (const std::size_t nodes : {6U, 32U}) {
    SimulatedFleet fleet = pair_with_rails({1, 1, 1, 1});
    fleet.rounds = rounds_of_all_pairs(nodes);
    fleet.speed = [](const NodePair& pair, const std::string& rail) {
      const bool own_fault = involves(pair, 2) || (involves(pair, 5) && rail == "r0");
      return (own_fault ? 0.7 : 1) * (rail == "r3" ? 0.5 : 1);
    };
    EXPECT_EQ(slow_places(runs_at_400g(fleet)), (Words{"nic n5:r0", "node n2", "rail *:r3"}));
  }
}

TEST(RailVerdict, ASlowNicOfThreeNodesOrOneSlowDirectionIsNotTheWholeRail) {
  SimulatedFleet fleet = pair_with_rails({1, 1, 1});
  fleet.rounds = rounds_of_all_pairs(3);
  fleet.speed = [](const NodePair& pair, const std::string& rail) {
    return involves(pair, 1) && rail == "r1" ? 0.5 : 1;
  };
  EXPECT_EQ(slow_places(runs_at_400g(fleet)), Words{"nic n1:r1"});
  fleet.rounds = rounds_of_ring(2);
  fleet.speed = [](const NodePair& pair, const std::string& rail) {
    return pair.client == 1 && rail == "r1" ? 0.5 : 1;
  };
  EXPECT_EQ(slow_places(runs_at_400g(fleet)), Words{"link n1:r1->n0:r1"});
}

class StoredRails : public ProgramTest {
 protected:
  /// Eight rails at 400 Gb/s, of which mlx5_5 is in a narrow slot.
  void SetUp() override {
    std::string lines;
    for (int rail = 0; rail < 8; ++rail) {
      lines += fmt::format(
          R"({{"run": "r{0}", "started": "2026-01-01T02:00:00Z", "testbed": "r{0}", "op": "write", )"
          R"("kind": "bw", "size": 1048576, "mtu": 4096, "bw_avg_gbps": {1}, )"
          R"("client": {{"host": "a", "fabric": "RoCE", "link_rate": "400 Gb/s"}}, )"
          R"("server": {{"host": "b", "nic_pcie": "Gen5 x{2}"}}, )"
          R"("tags": {{"fleet": "accept", "rail": "mlx5_{0}"}}}})"
          "\n",
          rail, rail == 5 ? 196 : 391, rail == 5 ? 8 : 16);
    }
    ASSERT_EQ(rdmabench({"import", scratch.write("rails.jsonl", lines)}).status, 0);
  }
};

TEST_F(StoredRails, TheSlowOneIsNamedInTextJsonAndTheReport) {
  const CommandResult text = rdmabench({"fleet", "--show", "accept"});
  EXPECT_EQ(text.status, 1);
  EXPECT_THAT(text.out,
              AllOf(testing::ContainsRegex("slow +link +a:mlx5_5->b:mlx5_5 .* 196.00 +391.00"),
                    HasSubstr("1 slow link. mlx5_5 is behind the other rails."),
                    HasSubstr("nic_pcie on b is Gen5 x8, not Gen5 x16"),
                    testing::ContainsRegex("\nmlx5_5 [^\n]*391.00[^\n]*from the other rails")));

  const Json json = Json::parse(rdmabench({"fleet", "--show", "accept", "--format", "json"}).out);
  ASSERT_EQ(json["findings"].size(), 1U);
  EXPECT_EQ(json["findings"][0]["rail"], "mlx5_5");
  EXPECT_NEAR(json["findings"][0]["change_pct"], -49.9, 0.1);
  EXPECT_EQ(json["baselines"].at(5)["from_other_rails"], true);

  ASSERT_EQ(rdmabench({"report", "--out", scratch.path("out")}).status, 0);
  EXPECT_THAT(read_file(scratch.path("out/index.html")),
              AllOf(HasSubstr("a:mlx5_5-&gt;b:mlx5_5"), HasSubstr("a to b on mlx5_5: -50%")));
  EXPECT_EQ(rdmabench({"fleet", "--show", "accept", "--threshold", "60"}).status, 0);
}

TEST_F(StoredRails, AShareOfTheCeilingFailsOnlyTheSlowOne) {
  const std::string rules = scratch.write(
      "rules.json", R"({"matrix": {}, "expect": {"metric": "bandwidth", "min": "95%"}})");
  for (int rail = 0; rail < 8; ++rail) {
    EXPECT_EQ(rdmabench({"check", fmt::format("r{}", rail), "--expect", rules}).status,
              rail == 5 ? 1 : 0);
  }
  EXPECT_THAT(rdmabench({"check", "--tag", "fleet=accept", "--expect", rules}).out,
              AllOf(HasSubstr("expected bandwidth at least 95% of the ceiling"),
                    HasSubstr("Gen5 x8 to the NIC")));
}

}  // namespace
}  // namespace rdmabench::test
