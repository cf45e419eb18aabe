// Logs from several NICs, hosts, GPUs or transports.
#include "analysis/compare.hpp"
#include "analysis/places.hpp"
#include "base/text.hpp"
#include "import/placed_logs.hpp"
#include "system/file.hpp"

namespace rdmabench::test {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

Run run_of(const std::vector<PlacedLog>& logs) {
  std::vector<std::string> files(logs.size());
  std::ranges::transform(logs, files.begin(), &PlacedLog::text);
  return read_logs(files).run;
}

/// Each cell's labels and repetitions.
Words labelled_figures(const Run& run) {
  Words lines;
  for (const CellResult& result : run.cells) {
    std::string& line = lines.emplace_back(unknown_axes_label(result.cell) + ":");
    for (const double figure : main_figures(result)) line += fmt::format(" {:g}", figure);
  }
  return lines;
}

Words figures_of_commands(const std::string& first, const std::string& second) {
  return labelled_figures(
      run_of({{.gbps = 390, .command = first}, {.gbps = 300, .command = second}}));
}

TEST(LogPlaces, ThreeNicsAreThreeCellsAndTheSlowOnesAreNamed) {
  const std::vector<PlacedLog> logs{
      {391, "mlx5_0"}, {320, "mlx5_1"}, {303, "mlx5_2"}, {392, "mlx5_0"}};
  const auto run = run_of(logs);
  EXPECT_THAT(labelled_figures(run),
              ElementsAre("client_nic=mlx5_0: 391 392", "client_nic=mlx5_1: 320",
                          "client_nic=mlx5_2: 303"));
  EXPECT_THAT(place_notes(run),
              ElementsAre(HasSubstr("differ in client_nic are kept apart"),
                          HasSubstr("Slow: client_nic=mlx5_2 has 303.00 Gb/s against 391.50 with "
                                    "client_nic=mlx5_0 (-22.6%)"),
                          HasSubstr("Slow: client_nic=mlx5_1 has 320.00")));
  std::string one_file;
  for (const PlacedLog& log : logs) one_file += log.text();
  EXPECT_EQ(labelled_figures(read_logs({one_file}).run), labelled_figures(run));
}

TEST(LogPlaces, OnePlaceHasRepetitionsAndNoLabel) {
  const auto run = run_of(
      {{.gbps = 390, .command = "me@a:~$ ib_write_bw b", .addresses = roce_addresses(1, 2, 1)},
       {.gbps = 391, .command = "$ ib_write_bw b", .addresses = roce_addresses(1, 2, 2)}});
  EXPECT_THAT(labelled_figures(run), ElementsAre(": 390 391"));
  EXPECT_THAT(place_notes(run), IsEmpty());
  EXPECT_EQ(place_text(place_of(run.cells.at(0))),
            "client_nic=mlx5_0 client_host=a server_name=b client_address=192.0.2.1 "
            "server_address=192.0.2.2");
}

TEST(LogPlaces, CommandsShowTheHostsThePortAndTheGpu) {
  for (const auto& row : std::vector<Words>{
           {"me@a:~$ ib_write_bw s", "[me@c dir]# ib_write_bw s", "client_host=a", "client_host=c"},
           {"me@x$ ssh -p 22 me@a ib_write_bw s", "me@x$ kubectl exec -n ns -it c -- ib_write_bw s",
            "client_host=a", "client_host=c"},
           {"$ srun -N1 -w a ib_write_bw s", "$ srun --nodelist=c ib_write_bw s", "client_host=a",
            "client_host=c"},
           {"$ ib_write_bw b", "$ ib_write_bw d", "server_name=b", "server_name=d"},
           {"$ ib_write_bw -i 1 s", "$ ib_write_bw -i 2 s", "client_nic=mlx5_0",
            "client_nic=mlx5_0:2"},
           {"$ ib_write_bw --use_cuda=0 s", "$ ib_write_bw --use_cuda=5 s", "client_gpu=0",
            "client_gpu=5"},
           {"$ ib_write_bw --use_rocm=0 s", "$ ib_write_bw --use_rocm=5 s", "client_gpu=0",
            "client_gpu=5"},
           {"$ ib_write_bw --hip_device 0 s", "$ ib_write_bw --hip_device=5 s", "client_gpu=0",
            "client_gpu=5"},
           {"$ CUDA_VISIBLE_DEVICES=2 ib_write_bw --use_cuda=0 s",
            "$ CUDA_VISIBLE_DEVICES=2,3 ib_write_bw --use_cuda=1 s", "client_gpu=2",
            "client_gpu=3"},
           {"$ ib_write_bw -d mlx5_1 &\n$ ib_write_bw s",
            "$ ib_write_bw -d mlx5_2 &\n$ ib_write_bw s", "server_nic=mlx5_1", "server_nic=mlx5_2"},
           {"s$ ib_write_bw --use_cuda=1\n$ ib_write_bw s",
            "s$ ib_write_bw --use_cuda=2\n$ ib_write_bw s", "server_gpu=1", "server_gpu=2"}}) {
    EXPECT_THAT(figures_of_commands(row[0], row[1]),
                ElementsAre(row[2] + ": 390", row[3] + ": 300"))
        << row[1];
  }
  EXPECT_THAT(figures_of_commands("$ ssh $a ib_write_bw $s", "$ ssh $b ib_write_bw $t"),
              ElementsAre(": 390 300"));
}

TEST(LogPlaces, OutputShowsThemWithoutACommand) {
  EXPECT_THAT(labelled_figures(run_of({{.gbps = 390, .addresses = roce_addresses(1, 2, 1)},
                                       {.gbps = 300, .addresses = roce_addresses(1, 4, 2)}})),
              ElementsAre("server_address=192.0.2.2: 390", "server_address=192.0.2.4: 300"));
  EXPECT_THAT(labelled_figures(run_of(
                  {{.gbps = 390, .addresses = "local address: LID 0x04 QPN 0x1 PSN 0x1\n"},
                   {.gbps = 300, .addresses = "local address: LID 0x09 QPN 0x1 PSN 0x2\n"}})),
              ElementsAre("client_address=lid:0x04: 390", "client_address=lid:0x09: 300"));
  EXPECT_THAT(labelled_figures(run_of({{.gbps = 390, .gpu_lines = cuda_lines(0, "0A:00")},
                                       {.gbps = 300, .gpu_lines = cuda_lines(1, "8F:00")}})),
              ElementsAre("client_gpu=0: 390", "client_gpu=1: 300"));
  EXPECT_THAT(labelled_figures(run_of({{.gbps = 390, .gpu_lines = cuda_lines(0, "0A:00")},
                                       {.gbps = 300, .gpu_lines = cuda_lines(0, "8F:00")}})),
              ElementsAre("client_gpu_bus=0A:00: 390", "client_gpu_bus=8F:00: 300"));

  ImportOptions options;
  options.axes[Axis::kOp] = static_cast<AxisValue>(Op::kWrite);
  const auto from_pdsh = [](const std::string& host, double gbps) {
    return host + ": " + kGigabitHeader + host + ": " + gigabit_row(65536, gbps);
  };
  EXPECT_THAT(
      labelled_figures(read_logs({from_pdsh("n1", 390) + from_pdsh("n2", 300)}, options).run),
      ElementsAre("client_host=n1: 390", "client_host=n2: 300"));
}

TEST(LogPlaces, TheServersOwnLogShowsItsNic) {
  std::vector<std::string> files;
  for (const int nic : {1, 2}) {
    files.push_back(PlacedLog{.gbps = 100.0 * nic}.text());
    files.push_back("Waiting for client to connect\n" +
                    PlacedLog{100.0 * nic, fmt::format("mlx5_{}", nic)}.text());
  }
  EXPECT_THAT(labelled_figures(read_logs(files).run),
              ElementsAre("server_nic=mlx5_1: 100", "server_nic=mlx5_2: 200"));
}

TEST(LogPlaces, OnlyTheLabelsThatAreNeededAreGiven) {
  const auto run = run_of({{390, "mlx5_0", "$ ib_write_bw b0"},
                           {380, "mlx5_1", "$ ib_write_bw b1"},
                           {370, "mlx5_1", "$ ib_write_bw c1"}});
  EXPECT_THAT(labelled_figures(run),
              ElementsAre("client_nic=mlx5_0: 390", "client_nic=mlx5_1 server_name=b1: 380",
                          "client_nic=mlx5_1 server_name=c1: 370"));
}

TEST(LogPlaces, EqualFiguresFromTwoNicsAreNoCopy) {
  EXPECT_THAT(labelled_figures(run_of({{390, "mlx5_0"}, {390, "mlx5_1"}, {390, "mlx5_1"}})),
              ElementsAre("client_nic=mlx5_0: 390", "client_nic=mlx5_1: 390"));
  EXPECT_EQ(run_of({{.transport = "DC"}, {.transport = "XRC"}}).cells.size(), 2U);
}

TEST(LogPlaces, ANicIsNamedIfItHasAnotherMtuOrFails) {
  EXPECT_THAT(
      place_notes(run_of({{390, "mlx5_0"}, {.gbps = 200, .nic = "mlx5_1", .mtu = 1024}})).back(),
      HasSubstr(
          "client_nic=mlx5_1 has 200.00 Gb/s against 390.00 with client_nic=mlx5_0 mtu=4096"));
  const auto run =
      read_logs({PlacedLog().text() + "$ ib_write_bw -d mlx5_1 b\nCouldn't connect to b:18515\n"})
          .run;
  const Assessment all = compare_places(run, 10);
  ASSERT_EQ(all.findings.size(), 1U);
  EXPECT_TRUE(all.fails());
  EXPECT_EQ(unknown_axes_label(all.findings[0].subject->cell), "client_nic=mlx5_1");
}

TEST(LogPlaces, AGpuLogIsComparedWithTheHostLogOfItsOwnNic) {
  const auto changes = [](const auto& run) {
    std::vector<double> all;
    for (const Finding& finding : compare_memory(run, 10).findings)
      all.push_back(std::round(finding.change_pct.value_or(1)));
    return all;
  };
  const auto gpu = [](double gbps, const char* nic, int index) {
    return PlacedLog{.gbps = gbps, .nic = nic, .gpu_lines = cuda_lines(index, "0A:00")};
  };
  const PlacedLog first{400, "mlx5_0"};
  const PlacedLog second{200, "mlx5_1"};
  EXPECT_THAT(changes(run_of({first, second, gpu(200, "mlx5_1", 1), gpu(100, "mlx5_0", 0)})),
              ElementsAre(0, -75));
  EXPECT_THAT(changes(run_of({first, second, gpu(100, "mlx5_1", 0), gpu(200, "mlx5_1", 1)})),
              ElementsAre(-50, 0));
  EXPECT_THAT(changes(run_of({first, second, gpu(100, "mlx5_2", 0)})), ElementsAre(1)) << "no twin";

  const auto apart = run_of({first, gpu(200, "mlx5_1", 0)});
  EXPECT_THAT(labelled_figures(apart), ElementsAre(": 400", ": 200"));
  EXPECT_THAT(changes(apart), ElementsAre(-50));
  EXPECT_THAT(
      compare_memory(apart, 10).notes,
      ElementsAre(
          "Cells with client_nic=mlx5_1 are compared with cells that have client_nic=mlx5_0."));
}

class ImportedPlaces : public ProgramTest {
 protected:
  CommandResult import_logs(const std::vector<PlacedLog>& logs, const Words& options = {}) {
    Words arguments{"import"};
    for (const PlacedLog& log : logs)
      arguments.push_back(scratch.write(fmt::format("{}.log", ++files_), log.text()));
    CommandResult result = rdmabench(arguments + options);
    EXPECT_EQ(result.status, 0) << result.err;
    return result;
  }

  /// Three NICs of different speeds. Their addresses change each night, as a pod's do.
  static std::vector<PlacedLog> night_of(int day, double last_gbps = 303) {
    std::vector<PlacedLog> logs;
    for (const double gbps : {391.0, last_gbps, 320.0}) {
      const auto nic = static_cast<int>(logs.size());
      logs.push_back({.gbps = gbps + day % 3 * 0.5,
                      .nic = fmt::format("mlx5_{}", nic),
                      .addresses = roce_addresses(10 * day + nic, 10 * day + 5 + nic, day)});
    }
    return logs;
  }

  static Words dated(int day) { return {"--set", fmt::format("started=2026-01-{:02}", day)}; }

  void expect_only_the_second_nic_to_fail() const {
    const CommandResult checked = rdmabench({"check", "--format", "json"});
    EXPECT_EQ(checked.status, 1);
    Words failing;
    const Json findings = Json::parse(checked.out)["findings"];
    for (const Json& finding : findings) {
      if (finding["fails"] == true) failing.push_back(finding["client_nic"]);
    }
    EXPECT_EQ(findings.size(), 3U);
    EXPECT_THAT(failing, ElementsAre("mlx5_1"));
  }

 private:
  int files_ = 0;
};

TEST_F(ImportedPlaces, ImportNamesTheSlowNicAndCompareFails) {
  EXPECT_THAT(import_logs(night_of(3)).err, HasSubstr("Slow: client_nic=mlx5_1 has 303.00 Gb/s"));
  EXPECT_THAT(import_logs(night_of(3)).out, HasSubstr("already here"));
  EXPECT_THAT(rdmabench({"show"}).out, HasSubstr("Slow: client_nic=mlx5_2 has"));
  for (const Words& compare : {Words{"compare"}, Words{"compare", "--by", "place"}}) {
    const CommandResult compared = rdmabench(compare);
    EXPECT_EQ(compared.status, 1);
    EXPECT_THAT(compared.out, AllOf(HasSubstr("-22.5%"), HasSubstr("-18.2%")));
  }
  const Json one =
      Json::parse(rdmabench({"compare", "--where", "client_nic=mlx5_2", "--format", "json"}).out);
  ASSERT_EQ(one["findings"].size(), 1U);
  EXPECT_NEAR(one["findings"][0]["change_pct"], -18.2, 0.05);
}

TEST_F(ImportedPlaces, ARocmGapSaysInEveryFormatWhyThereIsNoCommand) {
  import_logs({PlacedLog(), {.gbps = 100, .command = "$ ib_write_bw --use_rocm=0 b"}});
  ASSERT_EQ(rdmabench({"report", "--out", scratch.path("report")}).status, 0);
  Words outputs{read_file(scratch.path("report/index.html"))};
  for (const char* format : {"text", "markdown", "junit", "json"})
    outputs.push_back(rdmabench({"compare", "--format", format}).out);
  EXPECT_THAT(outputs, testing::Each(AllOf(HasSubstr("No command measures this again"),
                                           Not(HasSubstr("rdmabench run")))));
  EXPECT_EQ(Json::parse(outputs.back())["summaries"].at(0)["reproduce"], nullptr);
}

TEST_F(ImportedPlaces, EachNicHasItsOwnHistoryAndCheckJudgesAll) {
  for (int day = 1; day <= 4; ++day) import_logs(night_of(day, day < 4 ? 303 : 150), dated(day));
  expect_only_the_second_nic_to_fail();
  import_logs({night_of(5)[0]}, dated(5));
  EXPECT_EQ(sql("SELECT count(*) FROM configurations"), "3")
      << "a NIC that is alone keeps its label";
}

TEST_F(ImportedPlaces, NicsThatAreImportedOneByOneMakeOneRunANight) {
  for (int day = 1; day <= 4; ++day) {
    for (const PlacedLog& log : night_of(day, day < 4 ? 303 : 150))
      import_logs({log}, dated(day) + Words{"--testbed", "node7"});
  }
  EXPECT_EQ(sql("SELECT count(*) FROM runs"), "4");
  expect_only_the_second_nic_to_fail();
}

TEST_F(ImportedPlaces, CallsThatNothingConnectsStayRunsThatCanBeCompared) {
  import_logs({{390, "mlx5_0"}});
  EXPECT_THAT(import_logs({{390, "mlx5_1"}}).err, HasSubstr("Run 1 is of another NIC"));
  EXPECT_THAT(import_logs({{390, "mlx5_1"}}).out, HasSubstr("already here"));
  import_logs({{195, "mlx5_2"}});
  EXPECT_EQ(sql("SELECT count(DISTINCT configuration_id), count(DISTINCT run_id) FROM cells"),
            "3|3");
  for (const char* baseline : {"1", "2"})
    EXPECT_THAT(rdmabench({"compare", baseline, "3"}).out, HasSubstr("-50.0%"));
}

TEST_F(ImportedPlaces, ASecondStepAddsTheOtherHostToTheRun) {
  const PlacedLog first{.gbps = 200, .command = "me@a:~$ ib_write_bw b"};
  import_logs({first});
  EXPECT_THAT(import_logs({first, {.gbps = 400, .command = "me@c:~$ ib_write_bw b"}}).err,
              HasSubstr("Slow: client_host=a has 200.00 Gb/s against 400.00 with client_host=c"));
  EXPECT_EQ(sql("SELECT run_id, bw_avg_gbps FROM results"), "1|200.0\n1|400.0");
}

TEST_F(ImportedPlaces, TransportsShowByNameAndSurviveAnExportWithTheLabels) {
  EXPECT_THAT(
      import_logs({{.gbps = 400, .transport = "DC"},
                   {.gbps = 300, .transport = "XRC"},
                   {.gbps = 390, .transport = "SRD"},
                   {.gbps = 380, .nic = "mlx5_1", .transport = "SRD"}})
          .err,
      HasSubstr(
          "transport=xrc has 300.00 Gb/s against 400.00 with client_nic=mlx5_0 transport=dc"));
  EXPECT_EQ(sql("SELECT group_concat(transport) FROM results"), "dc,xrc,srd,srd");
  EXPECT_THAT(rdmabench({"compare", "--by", "transport=dc", "--where", "transport=dc,xrc"}).out,
              HasSubstr("-25.0%"));
  EXPECT_THAT(rdmabench({"export", "--format", "csv"}).out,
              HasSubstr("Measured with client_nic=mlx5_1."));
  const std::string exported = rdmabench({"export"}).out;
  database = scratch.path("other.db");
  EXPECT_EQ(rdmabench({"import", scratch.write("e.jsonl", exported)}).err, "");
  EXPECT_EQ(rdmabench({"export"}).out, exported);

  const std::string table = scratch.write("table.log", kGigabitHeader + gigabit_row(64, 2));
  ASSERT_EQ(rdmabench({"import", table, "--set", "op=send", "--set", "transport=srd"}).status, 0);
  EXPECT_EQ(sql("SELECT transport FROM results WHERE op = 'send'"), "srd");
}

}  // namespace
}  // namespace rdmabench::test
