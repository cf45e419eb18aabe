#pragma once

#include <fmt/format.h>

#include <functional>

#include "support/program.hpp"

namespace rdmabench::test {

/// Imports made-up nightly runs, each with host and dmabuf cells of two sizes and two QP counts.
class NightsTest : public ProgramTest {
 protected:
  /// Gives the JSON fields of a cell's result. An empty string leaves the cell out of that night.
  using CellFields = std::function<std::string(int night, bool gpu, int size)>;

  static std::string gbps(double value) { return fmt::format(R"("bw_avg_gbps": {})", value); }
  /// From night 20 on, the large GPU cells are 10% slower.
  static std::string gpu_drop_at_night_20(int night, bool gpu, int size) {
    return gbps((100 + (night * 7 % 5) * 0.3) * (night >= 20 && gpu && size > 4096 ? 0.9 : 1));
  }

  void import_nights(int first, int last, const CellFields& fields = gpu_drop_at_night_20,
                     const std::string& testbed = "a") {
    std::string text;
    for (int night = first; night <= last; ++night) {
      for (unsigned cell = 0; cell < 8; ++cell) {
        const int size = (cell & 1U) != 0 ? 65536 : 4096;
        const std::string members = fields(night, (cell & 2U) != 0, size);
        if (members.empty()) continue;
        text += fmt::format(
            R"({{"run": "{0}{1}", "started": "2026-{2:02}-{3:02}", "testbed": "{0}", "op": "write", "kind": "bw", )"
            R"("size": {4}, "qps": {5}, "memory": "{6}", "server": {{"firmware": "{7}"}}, {8}}})"
            "\n",
            testbed, night, 1 + night / 28, 1 + night % 28, size, cell < 4 ? 1 : 16,
            (cell & 2U) != 0 ? "dmabuf" : "host", night < 20 ? "1.0" : "1.1", members);
      }
    }
    const CommandResult end = rdmabench({"import", scratch.write("nights.jsonl", text)});
    ASSERT_EQ(end.status, 0) << end.err;
  }

  /// Runs `check`, and returns its exit status and how many findings have each verdict: `1: 2
  /// regression`. Those that are ok are left out.
  [[nodiscard]] std::string check_summary(const Words& arguments = {}) const {
    const CommandResult end = rdmabench(Words{"check", "--format", "json"} + arguments);
    std::map<std::string, int> counts;
    const Json output = Json::parse(end.out);
    for (const Json& finding : output["findings"]) ++counts[finding["verdict"].get<std::string>()];
    counts.erase("ok");
    std::string text = std::to_string(end.status) + ":";
    for (const auto& [verdict, count] : counts) text += fmt::format(" {} {}", count, verdict);
    return text;
  }
};

}  // namespace rdmabench::test
