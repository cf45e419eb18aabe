// Servers, clients, cables and devices that go away.
#include <fmt/format.h>

#include <csignal>

#include "base/text.hpp"
#include "lab/lab.hpp"

namespace rdmabench::test {
namespace {

using namespace std::chrono_literals;
using testing::ContainsRegex;
using testing::ElementsAre;

constexpr std::string_view kForMinutes = R"("repetitions": 1, "warmup": 0, "duration": "3min")";

/// Waits on node 2 until data arrives there, or until it has made many QPs.
constexpr const char* kAwaitTraffic =
    "f=/sys/class/infiniband/rxe0/ports/1/hw_counters/rcvd_pkts; read -r a <$f; b=$a\n"
    "while [ $((b - a)) -lt 200 ]; do sleep 0.1; read -r b <$f; done\n";
constexpr const char* kAwaitSetUp =
    "read -r pid </run/tmp/server.pid; until [ $(grep -c uverbs /proc/$pid/maps) -gt 20 ]; do "
    "sleep 0.02; done\n";

/// Packets sent while a qdisc is being put in place are refused, which Soft-RoCE takes for an error
/// of the QP. So the qdisc is there before the traffic, and only its loss changes.
constexpr const char* kFitCutter = "tc qdisc add dev eth0 root netem loss 0%";
constexpr const char* kCut = "tc qdisc change dev eth0 root netem loss 100%";
constexpr const char* kRemoveCutter = "tc qdisc del dev eth0 root";

struct Fault {
  std::string name;
  bool in_set_up;
  const char* control;  ///< the address of the control connection
  int node;
  std::string script;
  std::string undo;
  std::string report;  ///< a regular expression
  const char* op = "write";
};

std::ostream& operator<<(std::ostream& out, const Fault& fault) { return out << fault.name; }

class Outage : public LabTest, public testing::WithParamInterface<Fault> {};

TEST_P(Outage, IsToldWithinTenSecondsFailsTheCellAndEndsWithStatus3) {
  const Fault& fault = GetParam();
  server = fault.control;
  if (fault.script == kCut) change(fault.node, kFitCutter, kRemoveCutter);
  serve();
  Process client(run_command(
      scenario(fault.in_set_up ? R"("qps": 1024, "size": 64)" : R"("size": "4K", "tx_depth": 8)",
               kForMinutes),
      {"--wait", "0", "--set", fmt::format("op={}", fault.op)}));
  const std::string await = fault.in_set_up ? kAwaitSetUp : kAwaitTraffic;
  if (fault.node == 1) there(await);
  change(fault.node, (fault.node == 1 ? "" : await) + fault.script, fault.undo);
  EXPECT_TRUE(client.wait_for_stderr("failed: ", 10s)) << client.err();
  const CommandResult end = client.wait();
  EXPECT_EQ(end.status, 3) << end.err;
  EXPECT_THAT(end.err, HasSubstr("--resume"));
  EXPECT_THAT(rows(), ElementsAre(EndedAs("failed", ContainsRegex(fault.report))));
}

std::vector<Fault> faults() {
  const std::string signal = "read -r pid </run/tmp/server.pid; kill -{} $pid";
  const std::string kill = fmt::format(fmt::runtime(signal), "KILL");
  const std::string freeze = fmt::format(fmt::runtime(signal), "STOP");
  const std::string add =
      "rdma link delete rxe0; for i in $(seq 50); do "
      "rdma link add rxe0 type rxe netdev eth0 && break; sleep 0.2; done";
  const std::string down = "ip link set eth0 down";
  // Soft-RoCE's rdma_cm can stay dead after sending on a link that is down, so it is made anew.
  const std::string up = "ip link set eth0 up; " + add;
  const std::string remove = "rdma link delete rxe0 </dev/null >/dev/null 2>&1 &";
  const std::string early = "during (set-up|connection): ";
  return {
      {"ServerKilled", false, kFabricAddress, 2, kill, "",
       "^server, during measurement: .*closed the connection"},
      {"ServerKilledInSetUp", true, kFabricAddress, 2, kill, "",
       "^server, " + early + ".*closed the connection"},
      // Writes would go on completing, since they need nothing of the server's process.
      {"ServerFrozen", false, kFabricAddress, 2, freeze, "",
       "^server, during measurement: .*silent", "send"},
      {"ServerFrozenInSetUp", true, kFabricAddress, 2, freeze, "",
       "^server, " + early + ".*silent"},
      {"CableLosesEverything", false, kFabricAddress, 2, kCut, "",
       "^server, during measurement: .*network to it is down"},
      {"DataCableLosesEverything", false, kSideAddress, 2, kCut, "",
       "^client, during measurement: .*check the link"},
      {"CableLosesEverythingInSetUp", true, kFabricAddress, 2, kCut, "",
       "^server, " + early + ".*silent"},
      {"ServerLinkDown", false, kSideAddress, 2, down, up,
       "^server, during measurement: the link of rxe0 port 1 is down"},
      {"ClientLinkDownInSetUp", true, kSideAddress, 1, down, up,
       "^client, " + early + "the link of rxe0 port 1 is down"},
      {"ServerDeviceRemoved", false, kFabricAddress, 2, remove, add,
       "^server, during measurement: the device rxe0 was removed"},
      {"ServerDeviceRemovedInSetUp", true, kFabricAddress, 2, remove, add,
       "^server, " + early + ".*removed"},
      {"ClientDeviceRemoved", false, kFabricAddress, 1, remove, add,
       "^client, during measurement: the device rxe0 was removed"},
  };
}

INSTANTIATE_TEST_SUITE_P(Faults, Outage, testing::ValuesIn(faults()),
                         testing::PrintToStringParamName());

using Faults = LabTest;

TEST_F(Faults, TheSweepGoesOnWhenTheServerComesBackAndResumeRetriesTheCell) {
  serve();
  Process client(run_command(scenario(R"("size": ["4K", "8K", "16K"], "tx_depth": 8)",
                                      R"("repetitions": 1, "duration": "1500ms")")));
  there(kAwaitTraffic);
  serve();
  EXPECT_EQ(client.wait().status, 1);
  EXPECT_THAT(rows(),
              testing::UnorderedElementsAre(IsOkAndVerified(), IsOkAndVerified(),
                                            EndedAs("failed", HasSubstr("server, during"))));
  EXPECT_EQ(rdmabench({"run", "--resume", "latest"}).status, 0);
  EXPECT_EQ(sql("SELECT count(*), count(DISTINCT cell_id) FROM samples WHERE cell_status = 'ok'"),
            "3|3");
}

TEST_F(Faults, AServerFrozenDuringWritesIsFoundWhenTheWindowEnds) {
  serve();
  Process client(run_command(scenario(R"("size": "4K", "tx_depth": 8)",
                                      R"("repetitions": 1, "warmup": 0, "duration": "2s")"),
                             {"--wait", "0"}));
  there(kAwaitTraffic);
  signal_server("STOP");
  EXPECT_EQ(client.wait().status, 3);
  EXPECT_THAT(rows(), ElementsAre(EndedAs("failed", HasSubstr("frozen"))));
}

TEST_F(Faults, TrafficThatStarvesTheControlConnectionProvesBothEndsAlive) {
  // Only RDMA gets through, as when the test's own queue fills a slow cable.
  for (const int node : {1, 2}) {
    change(node, R"(
      tc qdisc add dev eth0 root handle 1: prio priomap 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0
      tc qdisc add dev eth0 parent 1:2 netem loss 0%
      tc filter add dev eth0 parent 1: protocol ip prio 1 u32 match ip protocol 6 0xff flowid 1:2)",
           kRemoveCutter);
  }
  serve();
  Process client(run_command(scenario(R"("size": "4K", "tx_depth": 8)",
                                      R"("repetitions": 1, "warmup": 0, "duration": "9s")")));
  const std::string set_loss = "tc qdisc change dev eth0 parent 1:2 netem loss ";
  there(kAwaitTraffic + set_loss + "100%");
  here(set_loss + "100%; sleep 8; " + set_loss + "0%");
  there(set_loss + "0%");
  EXPECT_EQ(client.wait().status, 0);
  EXPECT_THAT(rows(), ElementsAre(IsOkAndVerified()));
}

TEST_F(Faults, AServerForOneSweepOutlivesAFlapOfItsLink) {
  change(2, kFitCutter, kRemoveCutter);
  serve({"--no-auth", "--once"});
  Process client(run_command(scenario(R"("size": ["4K", "8K"], "tx_depth": 8)",
                                      R"("repetitions": 1, "warmup": 0, "duration": "2s")"),
                             {"--wait", "60"}));
  there(std::string(kAwaitTraffic) + kCut);
  ASSERT_TRUE(client.wait_for_stderr("failed: ")) << client.err();
  // At first it seems to be another testbed, as when a second port comes up sooner. Renaming the
  // device would not do, because libibverbs keeps the name that a process saw first.
  const std::string restore_name = "echo node2 >/proc/sys/kernel/hostname";
  change(2, "echo node9 >/proc/sys/kernel/hostname; tc qdisc change dev eth0 root netem loss 0%",
         restore_name);
  ASSERT_TRUE(client.wait_for_stderr(R"(host is now "node9")")) << client.err();
  there(restore_name);
  EXPECT_EQ(client.wait().status, 1);
  EXPECT_THAT(rows(), testing::UnorderedElementsAre(IsOkAndVerified(),
                                                    EndedAs("failed", HasSubstr("measurement"))));
  EXPECT_TRUE(eventually([] { return server_log().ends_with("exit status 0"); }, 10s));
}

TEST_F(Faults, APermanentInvalidArgumentIsNotWaitedOut) {
  serve();
  environment = with_quirks("connect_einval");
  Process client(run_command(scenario(R"("size": ["4K", "8K"])"), {"--wait"}));
  ASSERT_TRUE(client.wait_for_stderr("waiting does not mend this")) << client.err();
  EXPECT_EQ(client.wait().status, 3);
  EXPECT_EQ(sql("SELECT fault_code FROM cells WHERE status = 'failed'"), "invalid_argument");
}

TEST_F(Faults, TheSweepDoesNotGoOnWithAnotherDevice) {
  serve();
  Process client(run_command(scenario(R"("size": ["4K", "8K"], "tx_depth": 8)", kForMinutes),
                             {"--wait", "8"}));
  there(kAwaitTraffic);
  change(2, "rdma dev set rxe0 name rxe9", "rdma dev set rxe9 name rxe0");
  serve();
  const CommandResult end = client.wait();
  EXPECT_EQ(end.status, 3);
  EXPECT_THAT(end.err,
              HasSubstr(R"(the server's device is now "rxe9", and the run began with "rxe0")"));
}

TEST_F(Faults, ACutCableFailsUnreliableLatencyToo) {
  server = kSideAddress;
  change(2, kFitCutter, kRemoveCutter);
  serve();
  Process client(run_command(
      scenario(R"("op": "send", "transport": "ud", "kind": "lat")", kForMinutes), {"--wait", "0"}));
  change(2, std::string(kAwaitTraffic) + kCut, "");
  EXPECT_TRUE(client.wait_for_stderr("failed: ", 10s)) << client.err();
  EXPECT_THAT(client.err(), HasSubstr("check the link"));
}

TEST_F(Faults, APathThatDropsLargePacketsFailsOnlyThoseCells) {
  serve();
  server = kSideAddress;
  drop("100%", "match u16 0x1000 0x1000 at 2");  // IP packets of 4,096 bytes and more
  EXPECT_THAT(sweep(scenario(R"("mtu": [1024, 4096], "size": "8K")"), {}, 1),
              ElementsAre(IsOkAndVerified(),
                          EndedAs("failed", AllOf(HasSubstr("during warm-up"), HasSubstr("MTU")))));
}

TEST_F(Faults, AfterAKilledClientAndManyCellsTheServerHoldsWhatItBeganWith) {
  serve();
  const auto holdings = [] {
    return there(R"(read -r pid </run/tmp/server.pid
      until tail -n 1 /run/tmp/server.log | grep -q finished; do sleep 0.1; done; sleep 0.3
      ls /proc/$pid/fd | wc -l; ls /proc/$pid/task | wc -l; rdma resource; grep VmPin /proc/$pid/status)");
  };
  const auto kibibytes = [] {
    return parse_integer(
        there("awk '/RssAnon/ {print $2}' /proc/$(cat /run/tmp/server.pid)/status"));
  };
  const auto cells = [&](int sizes) {
    return scenario(fmt::format(R"(
        {{"size": {{"from": 1, "to": {}, "step": 1}}, "op": ["write", "read"], "qps": [1, 2], "connect": ["rdma_cm", "verbs"]}},
        {{"size": {{"from": 1, "to": {}, "step": 1}}, "op": "send", "kind": "lat"}})",
                                sizes, sizes / 3),
                    R"("repetitions": 1, "warmup": 0, "iterations": 1)");
  };
  ASSERT_EQ(execute(run_command(cells(3))).status, 0);
  const std::string before = holdings();
  const auto memory_before = kibibytes();

  Process doomed(run_command(scenario(R"("op": "send", "qps": 4, "size": "4K")", kForMinutes)));
  there(kAwaitTraffic);
  doomed.signal(SIGKILL);
  EXPECT_EQ(holdings(), before);

  EXPECT_THAT(execute(run_command(cells(12))).out, HasSubstr("100 cells: 100 ok"));
  EXPECT_EQ(holdings(), before);
  EXPECT_LT(kibibytes(), memory_before + 1024);
}

TEST_F(Faults, AFullDiskKeepsEveryFinishedRepetitionAndResumeDoesTheRest) {
  serve();
  const std::string disk = scratch.path("disk");
  change(1, fmt::format("mkdir {0} && mount -t tmpfs -o size=184k small {0}", disk),
         "umount " + disk);
  database = disk + "/results.db";
  const CommandResult full =
      execute(run_command(scenario(R"("kind": "lat", "op": "read", "size": [1, 2, 3, 4])",
                                   R"("repetitions": 20, "warmup": 0, "iterations": 60)")));
  EXPECT_EQ(full.status, 3);
  EXPECT_THAT(full.err, AllOf(HasSubstr("free some space"), HasSubstr("--resume")));
  EXPECT_EQ(sql("PRAGMA integrity_check; SELECT count(*) BETWEEN 1 AND 79 FROM samples"), "ok\n1");

  ASSERT_EQ(here("mount -o remount,ro " + disk), "");
  const CommandResult unwritable = rdmabench({"run", "--resume", "latest"});
  EXPECT_EQ(unwritable.status, 3);
  EXPECT_THAT(unwritable.err, AllOf(HasSubstr("must be writable"), Not(HasSubstr("repetitions,"))));
  EXPECT_EQ(rdmabench({"show"}).status, 0) << "reading needs no write access";

  ASSERT_EQ(here("mount -o remount,rw,size=8m " + disk), "");
  EXPECT_EQ(rdmabench({"run", "--resume", "latest"}).status, 0);
  EXPECT_EQ(sql("SELECT DISTINCT count(*) FROM samples GROUP BY cell_id"), "20");
}

using Access = LabTest;

TEST_F(Access, BeyondLoopbackTheServerMakesATokenAndDemandsIt) {
  serve({});
  ASSERT_TRUE(eventually([] { return server_log().find("--server") != std::string::npos; }));
  const std::string log = server_log();
  ASSERT_THAT(log,
              ContainsRegex("RDMABENCH_TOKEN=[0-9a-f]{32} rdmabench run --server node2:18600"));
  const std::string setting = log.substr(log.find("RDMABENCH_TOKEN="), 16 + 32);
  const std::string file = scenario(R"("size": 64)");

  const CommandResult stranger = execute(run_command(file));
  EXPECT_EQ(stranger.status, 3);
  EXPECT_THAT(stranger.err, HasSubstr("a token is needed"));
  environment = {setting};
  EXPECT_THAT(sweep(file), ElementsAre(IsOkAndVerified()));
}

TEST_F(Access, AnRdmaCmRequestWithoutTheNonceIsRejectedAndDisturbsNothing) {
  serve();
  Process client(run_command(scenario(R"("size": "4K", "tx_depth": 4)", kForMinutes)));
  const std::string listener =
      there(std::string(kAwaitTraffic) +
            "rdma resource show cm_id | grep LISTEN | grep -o '192.0.2.2:[0-9]*'");
  ASSERT_THAT(listener, testing::StartsWith("192.0.2.2:"));
  EXPECT_THAT(here("timeout 20 rping -c -C 1 -a 192.0.2.2 -p " + split(listener, ':')[1]),
              HasSubstr("RDMA_CM_EVENT_REJECTED, error 28"));
  there(kAwaitTraffic);
  client.signal(SIGINT);
  const CommandResult end = client.wait();
  EXPECT_EQ(end.status, 128 + SIGINT);
  EXPECT_THAT(end.err, Not(HasSubstr("failed: ")));
}

}  // namespace
}  // namespace rdmabench::test
