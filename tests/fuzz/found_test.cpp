// The fuzzers' seeds, and inputs with which they once broke a parser.
#include "fuzz/targets.hpp"
#include "support/program.hpp"
#include "system/file.hpp"

namespace rdmabench::test {
namespace {

TEST(Fuzzed, SeedsCutAnywhereBreakNoParser) {
  for (const auto& [target, seed] : {std::pair{&fuzz_log, "tests/fuzz/seeds/log/session.log"},
                                     {&fuzz_scenario, "scenarios/smoke.json"},
                                     {&fuzz_control, "tests/fuzz/seeds/control/messages.jsonl"}}) {
    const std::string bytes = read_file(source_file(seed));
    for (std::size_t length = bytes.size() % 23; length <= bytes.size(); length += 23)
      EXPECT_NO_THROW(target(bytes.substr(0, length))) << seed << " cut to " << length;
  }
}

TEST(Fuzzed, LogsThatOnceBrokeTheReader) {
  for (const char* log : {
           // Repetitions with and without a mean.
           "Send Latency Test\n#bytes #iterations t_avg[usec] tps average\n2 9 1.00 5.00\n"
           "#bytes #iterations t_min[usec] t_max[usec] t_typical[usec]\n2 9 1.00 3.00 1.10\n",
           // A latency column in the wrapped header of a bandwidth test.
           "Send BW Test\n#bytes #iterations\nt_min[usec] t_max[usec]\n2 9 1.00 3.00\n",
           // A column's name in the place of a sentence's unit.
           "ib_port=1 size=64\nBandwidth average: 900.5 MsgRate[MB/sec]\n",
           // A peak and nothing else.
           "Send BW Test\n#bytes #iterations BW peak[MB/sec] BW average[MB/sec]\n2 9 5.00 0.00\n",
           // A rate beside a bandwidth of zero.
           "Send BW Test\n#bytes #iterations BW peak[Gb/sec] BW average[Gb/sec] MsgRate[Mpps]\n2 9 "
           "0.00 0.00 0.3\n",
           "Send BW Test\n#bytes #iterations BW peak[MB/sec] BW average[MB/sec] MsgRate[Mpps]\n2 9 "
           "0.00 nan 1\n",
       }) {
    EXPECT_NO_THROW(fuzz_log(log)) << log;
  }
}

}  // namespace
}  // namespace rdmabench::test
