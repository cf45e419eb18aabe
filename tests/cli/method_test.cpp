// What the ends choose beyond a cell's axes, and how that is stored and shown.
#include <fmt/format.h>

#include "base/text.hpp"
#include "support/program.hpp"
#include "system/file.hpp"
#include "system/placement.hpp"

namespace rdmabench::test {
namespace {

using testing::Each;
using testing::ElementsAre;
using testing::SizeIs;

class Method : public ProgramTest {
 protected:
  std::vector<Json> sweep(std::string_view matrix, std::string_view run = kShortRun) {
    return cells_printed_by(command({"run", scenario(matrix, run)}));
  }

  /// One entry of each cell's method, where both ends have the same. `-` if they have none.
  static Words at_both_ends(const std::vector<Json>& cells, const std::string& name) {
    Words values;
    for (const Json& cell : cells) {
      EXPECT_THAT(cell, IsOkAndVerified());
      values.push_back(cell["method"].value("client_" + name, "-"));
      EXPECT_EQ(cell["method"].value("server_" + name, "-"), values.back()) << name;
    }
    return values;
  }

  /// Gives the emulator these files in its directory of sysfs.
  void use_sysfs(const Facts& files, const std::string& quirks = "") {
    for (const auto& [name, text] : files)
      scratch.write("sys/class/infiniband/mlx5_emu0/" + name, text);
    environment =
        with_quirks(fmt::format("sysfs={},{}", scratch.path("sys"), quirks), on_emulator()) +
        Words{"DEVICE_TRACE=" + scratch.path("trace")};
  }

  [[nodiscard]] Words traced(std::string_view start) const {
    Words lines = split(read_file(scratch.path("trace")), '\n');
    std::erase_if(lines, [&](const std::string& line) { return !line.starts_with(start); });
    return lines;
  }
};

TEST_F(Method, WithoutRdmaCmACellThatLeavesConnectUnsetUsesVerbsAndSaysSo) {
  environment = on_emulator();
  const auto cells =
      sweep(R"({"size": 1}, {"size": 2, "connect": "rdma_cm"}, {"size": 3, "connect": "verbs"})");
  ASSERT_THAT(cells, ElementsAre(IsOkAndVerified(), EndedAs("skipped", HasSubstr(R"("verbs")")),
                                 IsOkAndVerified()));
  EXPECT_EQ(cells[0]["connect"], "verbs");
  EXPECT_EQ(cells[0]["requested_connect"], nullptr);
  EXPECT_EQ(sql("SELECT connect, requested_connect FROM results"),
            "verbs|\nrdma_cm|rdma_cm\nverbs|verbs");
  EXPECT_THAT(rdmabench({"show"}).out, HasSubstr(R"(used "verbs" in place of rdma_cm)"));
}

TEST_F(Method, ShippedScenariosRunOnInfiniBandWithoutIpoib) {
  environment = on_emulator_with_cuda_double();
  for (const char* name : {"smoke", "quick", "nightly", "fleet"}) {
    const auto cells =
        cells_printed_by(command({"run", name, "--set", "repetitions=1", "--set", "warmup=0",
                                  "--set", "iterations=2", "--set", "size=8"}));
    EXPECT_THAT(cells, AllOf(Not(testing::IsEmpty()), Each(IsOkAndVerified()))) << name;
  }
}

TEST_F(Method, EceIsNegotiatedAsRdmaCmWouldAndTheAxisOverridesThat) {
  environment = on_emulator("ece=5");
  const auto cells = sweep(R"({"op": ["write", "send"], "qps": 2}, {"ece": false},
      {"connect": "verbs", "ece": [null, true]}, {"op": "send", "transport": "ud", "size": 8})");
  EXPECT_THAT(at_both_ends(cells, "ece"),
              ElementsAre("0x10000005", "0x10000005", "none", "none", "0x10000005", "-"));
  EXPECT_EQ(sql("SELECT group_concat(quote(ece)) FROM results"), "NULL,NULL,0,NULL,1,NULL");

  environment = on_emulator();
  EXPECT_THAT(at_both_ends(sweep(R"("ece": true)"), "ece"), ElementsAre("-"));
}

TEST_F(Method, ACellThatBeganWithoutEceIsResumedWithoutIt) {
  environment = on_emulator();
  sweep("", R"("repetitions": 2, "warmup": 0, "iterations": 1)");
  ASSERT_EQ(sql("DELETE FROM repetitions WHERE number = 2; UPDATE cells SET pending = 1"), "");
  environment = on_emulator("ece=5");
  const auto cells = cells_printed_by(command({"run", "--resume", "latest"}));
  EXPECT_THAT(at_both_ends(cells, "ece"), ElementsAre("none"));
  EXPECT_THAT(cells.at(0)["samples"], SizeIs(2));
}

TEST_F(Method, ScatterToCqeIsOffOnlyBesideGpuCellsOrAtTheUsersWish) {
  const std::string small_send = R"("op": "send", "size": 8)";
  environment = on_emulator_with_cuda_double();
  EXPECT_THAT(at_both_ends(sweep(small_send), "scatter_to_cqe"), ElementsAre("on"));
  const std::string with_gpu = small_send + R"(, "memory": ["host", "gpu"])";
  EXPECT_THAT(at_both_ends(sweep(with_gpu), "scatter_to_cqe"), ElementsAre("off", "off"));
  environment.emplace_back("MLX5_SCATTER_TO_CQE=1");  // which would crash on GPU memory
  EXPECT_THAT(at_both_ends(sweep(with_gpu), "scatter_to_cqe"), ElementsAre("off", "off"));
  environment.emplace_back("MLX5_SCATTER_TO_CQE=0");
  EXPECT_THAT(at_both_ends(sweep(small_send), "scatter_to_cqe"), ElementsAre("off"));
}

TEST_F(Method, GpuMemoryIsDmabufWhereThatWorksAndElsePeermem) {
  const auto with_fault = [&](const std::string& fault) {
    environment = on_emulator_with_cuda_double() + Words{"CUDA_DOUBLE_FAULT=" + fault};
    return sweep(R"("memory": ["host", "gpu"])").at(1);
  };
  for (const auto& [fault, memory] :
       {std::pair{"", "dmabuf"}, {"no_peermem", "dmabuf"}, {"no_dmabuf", "peermem"}}) {
    const Json cell = with_fault(fault);
    EXPECT_THAT(cell, IsOkAndVerified());
    EXPECT_EQ(cell["server_memory"], memory);
    EXPECT_EQ(cell["requested_server_memory"], "gpu");
    EXPECT_THAT(rdmabench({"compare", "--threshold", "99"}).out,
                HasSubstr(fmt::format(R"(The memory "gpu" was {} at both ends.)", memory)));
  }
  EXPECT_THAT(with_fault("no_dmabuf,no_peermem"),
              EndedAs("skipped", AllOf(HasSubstr("open kernel module"), HasSubstr("modprobe"))));
  EXPECT_EQ(sql("SELECT client_memory FROM results WHERE requested_client_memory = 'gpu'"),
            "dmabuf\ndmabuf\npeermem\ngpu");
}

TEST_F(Method, WithPeermemLoadedABadAddressNamesBar1AndTheSize) {
  scratch.write("sys/module/nvidia_peermem/version", "570.1");
  environment = with_quirks("sysfs=" + scratch.path("sys"), on_emulator_with_cuda_double()) +
                Words{"CUDA_DOUBLE_FAULT=no_peermem"};
  EXPECT_THAT(
      sweep(R"("size": "4MiB", "memory": ["host", "peermem"])").at(1),
      EndedAs("skipped", AllOf(HasSubstr("BAR1"), HasSubstr("4 MiB"), Not(HasSubstr("modprobe")))));
}

TEST_F(Method, AllThatTheEndsChoseSurvivesAnExport) {
  environment = with_quirks("tclass=0", on_emulator_with_cuda_double("ece=1"));
  const auto cells = sweep(R"("memory": ["host", "host:gpu"], "dscp": 26, "ece": [null, false])");
  ASSERT_THAT(cells, AllOf(SizeIs(4), Each(IsOkAndVerified())));
  const std::string exported = rdmabench({"export"}).out;
  const std::string query = "SELECT identity FROM configurations; SELECT * FROM results";
  const std::string stored = sql(query);
  database = scratch.path("from-export.db");
  ASSERT_EQ(rdmabench({"import", scratch.write("e.jsonl", exported)}).status, 0);
  EXPECT_EQ(rdmabench({"export"}).out, exported);
  EXPECT_EQ(sql(query), stored);
}

TEST_F(Method, SmallMessagesStepThroughTheSystemsPage) {
  environment = with_quirks("page=65536", on_emulator());
  EXPECT_THAT(at_both_ends(sweep(R"("op": ["write", "read", "send"], "size": 100, "qps": 2)",
                                 R"("repetitions": 1, "warmup": 0, "iterations": 600)"),
                           "page_size"),
              ElementsAre("65536", "65536", "65536"));
}

TEST_F(Method, QueuesAreMadeOnTheNicsNodeAndARefusedBindIsRecorded) {
  // The kernel refuses to bind memory to node 63, which it does not have.
  std::vector<unsigned> cpus = Placement(-1, {}).choose_cpus(2, {});
  std::ranges::sort(cpus);
  use_sysfs({{"device/numa_node", "63"}});
  environment = environment +
                Words{fmt::format("HWLOC_SYNTHETIC=pack:2 [numa(indexes=0,63)] pu:1(indexes={},{})",
                                  cpus[0], cpus[1]),
                      "HWLOC_THISSYSTEM=1"};
  const auto cells = sweep("");
  EXPECT_THAT(at_both_ends(cells, "queue_node"), ElementsAre("63"));
  EXPECT_THAT(traced("create_qp"),
              AllOf(SizeIs(2), Each(fmt::format("create_qp on CPU {}", cpus[1]))));
  EXPECT_THAT(at_both_ends(cells, "bind_error"), ElementsAre(testing::StartsWith("mbind: ")));
  EXPECT_THAT(rdmabench({"show"}).out, HasSubstr("could not be bound to the NIC's NUMA node"));
}

TEST_F(Method, CountersAreReadTwiceARepetitionAndCitedForASlowCell) {
  // The port's interface is a bond, and its member counts the pause frames.
  scratch.write("sys/class/net/bond9/lower_member9", "");
  use_sysfs({{"ports/1/hw_counters/np_cnp_sent", ""},
             {"ports/1/hw_counters/out_of_sequence", "3"},
             {"ports/1/gid_attrs/ndevs/0", "bond9"}},
            "rising=np_cnp_sent,ethtool=member9");
  const std::string file = scratch.write("slow.json", R"({"matrix": {},
      "run": {"repetitions": 3, "warmup": "1ms", "duration": "2ms"},
      "expect": {"metric": "bandwidth", "min": "100000Gb/s"}})");
  const Json cell = cells_printed_by(command({"run", file})).at(0);
  const Json moved{{"np_cnp_sent", 5}, {"rx_prio3_pause", 7}};
  for (const Json& repetition : cell["repetitions"]) {
    EXPECT_EQ(repetition["client_counters"], moved);
    EXPECT_EQ(repetition["server_counters"], moved);
  }
  EXPECT_THAT(traced("read counter"), SizeIs(2 * 3 * 2)) << "ends, repetitions, readings";
  EXPECT_THAT(rdmabench({"check"}).out,
              HasSubstr("Counters: flow control paused the link (client rx_prio3_pause +21, server "
                        "rx_prio3_pause +21); the fabric signalled congestion (client np_cnp_sent "
                        "+15, server np_cnp_sent +15)."));
}

}  // namespace
}  // namespace rdmabench::test
