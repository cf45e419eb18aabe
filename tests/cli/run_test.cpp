// `run` on the mlx5 emulator, where the right answers are known.
#include <sched.h>

#include <csignal>

#include "support/program.hpp"

namespace rdmabench::test {
namespace {

class RunCommand : public ProgramTest {
 protected:
  void SetUp() override { environment = on_emulator("blind,polled"); }

  [[nodiscard]] Words run(const std::string& file) const {
    return command({"run", file, "--set", "connect=verbs", "--set", "verify=false"});
  }
};

// Load on the machine can only lower a figure, so none may exceed the link's rate. scripts/bench
// measures how close to that rate they come.
TEST_F(RunCommand, NoFigureIsAboveTheLinksRateWhateverIsInFlight) {
  environment = on_emulator("blind,polled,gbps=10");
  ASSERT_EQ(
      execute(
          run(scenario(
              R"("size": [512, "64K", "1M"], "qps": [2, 7], "post_list": [1, 8], "threads": [1, 2])")))
          .status,
      0);
  double best = 0;
  for (const Json& cell : rows()) {
    EXPECT_LE(cell["bw_avg_gbps"], 10.0001) << cell;
    EXPECT_NEAR(cell["bw_avg_gbps"],
                cell["msg_rate_mpps"].get<double>() * cell["size"].get<double>() * 8 / 1e3, 1e-9);
    EXPECT_THAT(cell["caveat"], HasSubstr("emulated NIC"));
    best = std::max(best, cell["bw_avg_gbps"].get<double>());
  }
  EXPECT_GT(best, 9);
}

TEST_F(RunCommand, AWindowTooShortForItsMessagesGrows) {
  environment = on_emulator("blind,polled,gbps=100");
  ASSERT_EQ(execute(run(scenario(R"("size": "8M", "qps": [1, 12])",
                                 R"("repetitions": 1, "warmup": 0, "duration": "1us")")))
                .status,
            0);
  EXPECT_EQ(sql("SELECT messages FROM samples ORDER BY cell_id"), "16\n24");
}

TEST_F(RunCommand, QueuesNeverOverflowAndCountsAreExactWithBothPostingApis) {
  const std::string file = scenario(
      R"("size": 64, "qps": [1, 3], "tx_depth": [12, 13, 128], "post_list": [1, 2, 6, 12], "cq_mod": [1, 2, 6, 12])",
      R"("repetitions": 1, "warmup": "200us", "iterations": 1001)");
  for (const auto& [options, calls] :
       {std::pair{"exact,polled", "ibv_wr_*, ibv_start_poll, single-threaded CQ, thread domain"},
        {"exact,polled,basic", "ibv_post_send, ibv_poll_cq"}}) {
    environment = on_emulator(options);
    ASSERT_EQ(execute(run(file)).status, 0);
    const std::vector<Json> cells = rows();
    ASSERT_EQ(cells.size(), 96U);
    for (const Json& cell : cells) {
      EXPECT_EQ(cell["repetitions"].at(0)["messages"], 1001 * cell["qps"].get<int>());
      EXPECT_EQ(cell["method"]["client_calls"], calls);
    }
  }
}

TEST_F(RunCommand, OnADeviceThatMovesNoDataVerificationFailsByDefault) {
  const CommandResult result =
      rdmabench({"run", scenario(R"("connect": "verbs", "op": ["write", "read"])")});
  EXPECT_EQ(result.status, 1);
  EXPECT_THAT(result.out, AllOf(HasSubstr("server, during verification: the data did not land"),
                                HasSubstr("client, during verification: the data did not land")));
}

TEST_F(RunCommand, AReceiveThatNeverCompletesEndsAtTheTimeout) {
  const CommandResult result =
      execute(run(scenario(R"("op": "send", "kind": "lat")", R"("timeout": "300ms")")));
  EXPECT_EQ(result.status, 1);
  EXPECT_THAT(result.out, HasSubstr("client, during warm-up: nothing has completed for 300 ms"));
}

TEST_F(RunCommand, PathSettingsAreReadBackOnInfiniBand) {
  ASSERT_EQ(execute(run(scenario(R"({}, {"sl": 9, "tos": 104, "mtu": 512})"))).status, 0);
  EXPECT_EQ(sql("SELECT mtu, tos, effective_sl FROM results"), "4096||0\n512|104|9");
}

TEST_F(RunCommand, ThreadsThatWouldShareACpuAreSkipped) {
  const CommandResult result =
      execute(run(scenario(R"({}, {"qps": 2, "threads": 2}, {"bidirectional": true})")) +
              Words{"--cpus", std::to_string(sched_getcpu())});
  EXPECT_THAT(result.out, AllOf(HasSubstr("1 ok, 2 skipped"),
                                HasSubstr("client: two traffic threads would share"),
                                HasSubstr("server: two traffic threads would share")));
}

TEST_F(RunCommand, WhatTheDeviceLacksIsSkipped) {
  environment = on_emulator("basic");
  const CommandResult result = rdmabench(
      {"run", scenario(R"({"connect": "rdma_cm"}, {"connect": "verbs", "op": "fetch_add"})")});
  EXPECT_EQ(result.status, 3);
  EXPECT_THAT(result.out, AllOf(HasSubstr("use \"connect\": \"verbs\""),
                                HasSubstr("mlx5_emu0 has no atomic operations")));
}

TEST_F(RunCommand, TheRunKeepsItsScenarioLabelAndTags) {
  const std::string file = scenario("");
  ASSERT_EQ(
      execute(run(file) + Words{"--label", "-a, b", "--tag", "fw=1,2=3", "--testbed", "rack 7"})
          .status,
      0);
  const Json cell = rows().at(0);
  EXPECT_EQ(cell["run"], "-a, b");
  EXPECT_EQ(cell["tags"]["fw"], "1,2=3");
  EXPECT_EQ(cell["testbed"], "rack 7");
  EXPECT_THAT(cell["scenarios"][0]["text"], HasSubstr("\"matrix\""));
  EXPECT_EQ(rdmabench({"compare"}).status, 3) << "nothing was compared";
}

TEST_F(RunCommand, KillsAtAnyMomentAndResumesLeaveEachRepetitionOnce) {
  const std::string file = scenario(R"("size": {"from": 1, "to": 512})",
                                    R"("repetitions": 40, "warmup": 0, "duration": "3ms")");
  for (int kill = 0; kill < 8; ++kill) {
    Process client(kill == 0 ? run(file) : command({"run", "--resume", "latest"}));
    ASSERT_TRUE(client.wait_for_stderr("repetitions"));
    usleep(static_cast<useconds_t>(3100 * kill));
    client.signal(SIGKILL);
    ASSERT_EQ(client.wait().status, 128 + SIGKILL);
    ASSERT_EQ(sql("PRAGMA integrity_check"), "ok");
  }
  EXPECT_EQ(execute(run(scenario("")) + Words{"--resume", "1"}).status, 2) << "another plan";
  EXPECT_EQ(execute(run(file) + Words{"--resume", "1"}).status, 0);
  EXPECT_EQ(sql("SELECT count(*), count(DISTINCT cell_id), max(number) FROM samples; SELECT "
                "count(*) FROM runs"),
            "400|10|40\n1");
  EXPECT_THAT(rdmabench({"run", "--resume", "1"}).err, HasSubstr("nothing to resume"));
}

TEST_F(RunCommand, AnInterruptedRunPrintsWhatItHas) {
  const std::string file = scenario(R"("size": {"from": 1, "to": 2000, "step": 1})",
                                    R"("repetitions": 5, "warmup": 0, "duration": "50ms")");
  const auto interrupted = [&](const std::string& format) {
    database = scratch.path(format + ".db");
    Process client(run(file) + Words{"--format", format});
    EXPECT_TRUE(client.wait_for_stderr("repetitions"));
    EXPECT_TRUE(eventually([&] { return sql("SELECT count(*) > 0 FROM samples") == "1"; }));
    client.signal(SIGINT);
    const CommandResult result = client.wait();
    EXPECT_EQ(result.status, 128 + SIGINT);
    EXPECT_THAT(result.err, HasSubstr("run --resume id:1"));
    return result.out;
  };
  const std::string text = interrupted("text");
  EXPECT_THAT(text,
              AllOf(HasSubstr("ok, unfinished"), Not(HasSubstr("skipped")),
                    HasSubstr("stopped before it reached " +
                              sql("SELECT 2000 - count(*) FROM samples") + " of its 2000 cells")));
  const std::string lines = interrupted("jsonl");
  EXPECT_TRUE(lines == rdmabench({"export"}).out);
  EXPECT_THAT(lines, HasSubstr(R"("status":"ok")"));
}

TEST_F(RunCommand, AShareOfTheCeilingDoesNotPassOnADeviceThatHasNone) {
  const std::string file = scratch.write(
      "share.json", R"({"matrix": {}, "run": {"repetitions": 1, "warmup": 0, "duration": "1ms"},
                        "expect": {"metric": "bandwidth", "min": "1%"}})");
  ASSERT_EQ(execute(run(file)).status, 0);
  const CommandResult check = rdmabench({"check"});
  EXPECT_EQ(check.status, 1);
  EXPECT_THAT(check.out, HasSubstr("no ceiling is known: it was not measured on a real NIC"));
}

TEST_F(RunCommand, TwoRunsAndAReportShareADatabase) {
  const std::string file =
      scenario(R"("size": [1, 2])", R"("repetitions": 60, "warmup": 0, "duration": "2ms")");
  Process first(run(file));
  Process second(run(file));
  ASSERT_TRUE(first.wait_for_stderr("repetitions"));
  environment = {};
  EXPECT_EQ(rdmabench({"report", "--out", scratch.path("report")}).status, 0);
  EXPECT_EQ(first.wait().status, 0);
  EXPECT_EQ(second.wait().status, 0);
  EXPECT_EQ(sql("SELECT count(*) FROM samples GROUP BY run_id"), "120\n120");
}

TEST_F(RunCommand, AnUnwritableDatabaseIsFoundBeforeMeasuring) {
  database = scratch.path("absent/results.db");
  const CommandResult result = execute(run(scenario("", R"("duration": "1h")")));
  EXPECT_EQ(result.status, 3);
  EXPECT_THAT(result.err, HasSubstr("absent/results.db: No such file or directory"));
}

}  // namespace
}  // namespace rdmabench::test
