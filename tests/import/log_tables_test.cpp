// Every shape of table, and what is refused.
#include "import/logs.hpp"

namespace rdmabench::test {
namespace {

using testing::DoubleNear;
using testing::ElementsAre;
using testing::Optional;

CellResult only_cell(const std::string& table, const std::string& title = "RDMA_Write BW Test") {
  const auto cells = cells_in(FakeLog{table, title}.text());
  EXPECT_EQ(cells.size(), 1U) << table;
  return cells.at(0);
}

TEST(LogTables, EveryBandwidthShapeGivesGigabits) {
  const std::string mb = "#bytes #iterations BW peak[MB/sec] BW average[MB/sec]";
  for (const std::string& table :
       {mb + " MsgRate[Mpps]\n65536 5000 0.00 10000.00 0.160000\n",
        mb + "\n65536 5000 0.00 10000.00\n",
        mb + " MsgRate[Mpps] CPU_Util[%]\n65536 5000 0.00 10000.00 0.160000 12.50\n",
        mb + "\nMsgRate[Mpps]\n65536 5000 0.00 10000.00\n0.160000\n",
        mb + " MsgRate[Mpps]\n65536 5000 0.00 10000.00 0.160000  <-- slow\n",
        mb + " MsgRate[Mpps]\n| 65536 | 5000 | 0.00 | **10000.00** | 0.160000 |\n",
        mb + " MsgRate[Mpps] BW Port1[MB/sec] MsgRate Port1[Mpps] BW Port2[MB/sec] MsgRate "
             "Port2[Mpps]\n"
             "65536 5000 0.00 10000.00 0.160000 6000.00 0.096000 4000.00 0.064000\n",
        std::string("#bytes #sl #iterations BW peak[MiB/sec] BW average[MiB/sec] MsgRate[Mpps]\n"
                    "65536 3 5000 0.00 10000.00 0.160000\n"),
        std::string("#bytes #iterations Packets Loss BW Aggreg.[MB/sec]\n65536 5000 0 10000.00\n"),
        std::string("65536 5000 0.00 10000.00 0.160000\n")}) {
    const CellResult result = only_cell(table);
    EXPECT_THAT(result.figures[Metric::kBandwidth], Optional(DoubleNear(83.88608, 1e-9))) << table;
    EXPECT_THAT(result.figures[Metric::kMessageRate], Optional(DoubleNear(0.16, 1e-9))) << table;
    EXPECT_EQ(result.figures[Metric::kBandwidthPeak], std::nullopt);
    EXPECT_EQ(result.samples.at(0).messages, 5000U);
  }
}

TEST(LogTables, FewDigitsAreMadeUpFromTheRateAndManyAreKept) {
  const auto cells = cells_in(
      FakeLog{kGigabitHeader + gigabit_row(4, 0.1144) + gigabit_row(65536, 391.87)}.text());
  EXPECT_THAT(cells.at(0).figures[Metric::kBandwidth], Optional(DoubleNear(0.1144, 1e-6)));
  EXPECT_EQ(cells.at(1).figures[Metric::kBandwidth], 391.87);
  EXPECT_EQ(cells.at(1).figures[Metric::kBandwidthPeak], 392.87);
}

TEST(LogTables, SizeTimesRateOutranksTheHeadersUnit) {
  const ReadLogs read =
      read_logs({FakeLog{"#bytes #iterations BW peak[MiB/sec] BW average[MiB/sec] MsgRate[Mpps]\n" +
                         gigabit_row(65536, 96.5)}
                     .text()});
  EXPECT_EQ(read.run.cells.at(0).figures[Metric::kBandwidth], 96.5);
  EXPECT_THAT(read.notes, ElementsAre(HasSubstr("this is Gb/s, whatever the header says")));
}

TEST(LogTables, EveryLatencyShapeKeepsItsColumnsApart) {
  const std::string old = "#bytes #iterations t_min[usec] t_max[usec] t_typical[usec]";
  const CellResult full =
      only_cell(old +
                    " t_avg[usec] t_stdev[usec] 99%\npercentile[usec] 99.9% percentile[usec]\n"
                    "2 1000 1.00 9.00 1.10 1.20 0.30 2.00 8.00\n",
                "RDMA_Read Latency Test");
  for (const auto& [metric, value] : {std::pair{Metric::kLatMin, 1.0},
                                      {Metric::kLatMax, 9},
                                      {Metric::kLatMedian, 1.1},
                                      {Metric::kLatAvg, 1.2},
                                      {Metric::kLatP99, 2},
                                      {Metric::kLatP999, 8}}) {
    EXPECT_EQ(full.figures[metric], value) << field_of(metric);
  }
  const CellResult meanless =
      only_cell(old + "\n#, usec\n1, 1.04\n2, 1.06\n" + old + "\n2 1000 1.00 9.00 1.10\n",
                "Send Latency Test");
  EXPECT_EQ(meanless.figures[Metric::kLatAvg], std::nullopt);
  EXPECT_EQ(meanless.typical, 1.1);
  EXPECT_EQ(
      only_cell(
          "#bytes #iterations t_avg[usec] tps average CPU_Util[%]\n2 99 3.88 128993.46 4.00\n",
          "Send Latency Test")
          .figures[Metric::kLatAvg],
      3.88);
}

TEST(LogTables, CyclesNeedTheClock) {
  const std::string log = "$ ib_send_lat -C b\n" +
                          FakeLog{
                              "#bytes #iterations t_min[usec] t_max[usec] t_typical[usec]\n"
                              "2 1000 2000.00 9000.00 3000.00\n",
                              "Send Latency Test"}
                              .text();
  EXPECT_THAT(error_of([&] { cells_in(log); }),
              AllOf(HasSubstr("f.log:22:"), HasSubstr("--set cpu_mhz=")));
  ImportOptions options;
  options.set("cpu_mhz", "2000");
  EXPECT_EQ(cells_in(log, options).at(0).figures[Metric::kLatMedian], 1.5);
}

TEST(LogTables, TheHalvesOfReportBothAreNoResults) {
  const std::string half = kRule + kGigabitHeader + gigabit_row(65536, 48) + kRule;
  const CellResult result =
      only_cell(FakeLog().table + "\n Local results: \n" + half + "\n Remote results: \n" + half,
                "RDMA_Write Bidirectional BW Test");
  EXPECT_THAT(main_figures(result), ElementsAre(96.5));
  EXPECT_TRUE(result.cell.has(Axis::kBidirectional));
}

TEST(LogTables, TheForerunnersSentencesAreRead) {
  const auto cells = cells_in(
      "41: | port=18515 | ib_port=1 | size=4096 | tx_depth=100 | iters=1000 | duplex=0 |\n"
      "41: Bandwidth peak (#0 to #999): 1100.5 MB/sec\n41: Bandwidth average: 1000 MB/sec --> an "
      "SDR link\n");
  EXPECT_EQ(cells.at(0).cell.size(), 4096U);
  EXPECT_THAT(cells.at(0).figures[Metric::kBandwidth], Optional(DoubleNear(8.388608, 1e-9)));
  ImportOptions options;
  options.axes[Axis::kSize] = 1;
  EXPECT_EQ(
      cells_in("Latency typical: 1.5 usec\nLatency best   : 1.25 usec\nLatency worst  : 9.5 usec\n",
               options)
          .at(0)
          .figures[Metric::kLatMedian],
      1.5);
}

TEST(LogTables, OutJsonIsReadValidOrNot) {
  const std::string valid =
      R"({"test_info": {"test": "RDMA_Write_imm_BW_Test", "Number_of_qps": 4, "Mtu": 1024,
      "rdma_cm_QPs": "ON"}, "results": {"MsgSize": 65536, "n_iterations": 9, "BW_peak": 0, "BW_average": 10000, "MsgRate": 0.16}})";
  const std::string bare =
      "{\ntest_info: {\ntest: RDMA_Write_imm_BW_Test,\nNumber_of_qps: 4,\nMtu : "
      "1024,\nrdma_cm_QPs: ON,\n},\n"
      "results: {\nMsgSize: 65536,\nn_iterations: 9,\nBW_peak: 0.00,\nBW_average: "
      "10000.00,\nMsgRate: 0.160000,\n},\n}\n";
  const auto cells = cells_in(valid);
  EXPECT_EQ(describe(cells.at(0).cell), "write_imm bw 64 KiB qps=4 mtu=1024 memory=unknown");
  EXPECT_THAT(cells.at(0).figures[Metric::kBandwidth], Optional(DoubleNear(83.88608, 1e-9)));
  EXPECT_EQ(cells_in(bare), cells);
  EXPECT_EQ(cells_in(bare + valid), cells);
}

TEST(LogTables, ABareFigureNeedsItsCommandOrSet) {
  const auto cells = cells_in(
      "$ ib_read_bw -s4K --report_gbit --output=bandwidth b\n 90.500000\n"
      "$ ib_read_bw --output message_rate b\n0.125000\n$ ib_send_lat --output=latency "
      "b\n1.250000\n");
  ASSERT_EQ(cells.size(), 3U);
  EXPECT_EQ(cells[0].cell.size(), 4096U);
  EXPECT_EQ(cells[0].figures[Metric::kBandwidth], 90.5);
  EXPECT_THAT(cells[1].figures[Metric::kBandwidth], Optional(DoubleNear(65.536, 1e-9)));
  EXPECT_EQ(cells[2].figures[Metric::kLatAvg], 1.25);

  EXPECT_THAT(error_of([] { cells_in("90.500000\n"); }),
              AllOf(HasSubstr("f.log:1:"), HasSubstr("--set unit=")));
  EXPECT_THAT(
      error_of([] { cells_in("$ ib_read_bw -s 8 $FLAGS --output=bandwidth b\n90.500000\n"); }),
      AllOf(HasSubstr("f.log:2:"), HasSubstr("--set unit=")));
  ImportOptions options;
  options.axes[Axis::kOp] = 0;
  options.axes[Axis::kSize] = 64;
  options.set("unit", "MB/s");
  EXPECT_THAT(cells_in("1000.000000\n", options).at(0).figures[Metric::kBandwidth],
              Optional(DoubleNear(8.388608, 1e-9)));
}

TEST(LogTables, ADamagedRowIsRefusedWithItsLineOrSkippedOnRequest) {
  ImportOptions skipping;
  skipping.skip_damaged = true;
  for (const char* row :
       {"8192 5000 50.00 49.00 0.100000\n", "8192 5000 50.00\n", "8192 5000 5x.00 49.00 0.747681\n",
        "8192 5000 50,00 49,00 0,747681\n", "8192 5000 -1.00 -1.00 -0.010000\n"}) {
    const std::string log =
        FakeLog{kGigabitHeader + gigabit_row(4096, 30) + row + gigabit_row(16384, 70)}.text();
    EXPECT_THAT(error_of([&] { cells_in(log); }),
                AllOf(HasSubstr("f.log:22:"), HasSubstr("--skip-damaged")))
        << row;
    const ReadLogs read = read_logs({log}, skipping);
    EXPECT_EQ(read.run.cells.size(), 2U) << row;
    EXPECT_THAT(read.notes, ElementsAre(HasSubstr("f.log:22: left out")));
  }
  const ReadLogs cut =
      read_logs({FakeLog{kGigabitHeader + gigabit_row(4096, 30) + "8192 5000 50.00 4"}.text()});
  EXPECT_EQ(cut.run.cells.size(), 1U);
  EXPECT_THAT(cut.notes, ElementsAre(HasSubstr("ends in the middle")));
  EXPECT_EQ(
      cells_in(
          FakeLog{
              "#bytes #iterations BW peak[MB/sec] BW average[MB/sec]\n2 9 5.00 5.00\n4 9 11.00 1"}
              .text())
          .size(),
      1U);
}

TEST(LogTables, WhatIsNotKnownIsAskedForAndWhatIsNotPerftestsIsRefused) {
  const std::string table = FakeLog().table;
  EXPECT_THAT(error_of([&] { cells_in("\n" + table); }),
              AllOf(HasSubstr("f.log:2:"), HasSubstr("--set op=")));
  EXPECT_THAT(error_of([&] {
                cells_in(FakeLog().text() + "And with another verb:\n" + kGigabitHeader +
                         gigabit_row(65536, 80));
              }),
              HasSubstr("--set op="));
  EXPECT_EQ(cells_in("[ib_send_bw]\n" + table).at(0).cell.op(), Op::kSend);
  const std::string other =
      "# OSU MPI Bandwidth Test\n# Size Bandwidth (MB/s)\n1 2.50\n2 5.01\n8 2 12.5 0.00 0.00\n";
  EXPECT_THAT(error_of([&] { cells_in(other); }), HasSubstr("f.log:1: this is neither"));
  EXPECT_EQ(cells_in(other + FakeLog().text() + other), cells_in(FakeLog().text()));
  EXPECT_THAT(error_of([] { cells_in("\x1F\x8B\x08"); }),
              HasSubstr("zcat f.log | rdmabench import -"));
}

}  // namespace
}  // namespace rdmabench::test
