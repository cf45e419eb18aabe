#pragma once

#include "support/cells.hpp"

namespace rdmabench::test {

/// Text that would do harm if it were taken for HTML, SQL, CSV, gnuplot or shell.
inline constexpr std::string_view kAwkwardText =
    "=<script>'); DROP TABLE runs;--,\"`touch x`\" $(id) µ\n&";

/// A made-up run that uses every field of the model.
inline Run sample_run() {
  Run run = plan_from_json(R"({"name": "sample", "run": {"precision": "1%"},
      "matrix": [{"size": ["4K", "64K"], "mtu": 1024, "memory": ["host", "dmabuf"]}, {"kind": "lat"},
                 {"op": "read", "qps": [1, 2]}, {"transport": "ud"}]})");
  run.started = "2026-01-05T02:00:00Z";
  run.uid = "abc@" + run.started;
  run.finished = "2026-01-05T02:10:00Z";
  run.label = run.testbed = run.credit = kAwkwardText;
  run.tags = run.options = run.client = {{"host", std::string(kAwkwardText)}};
  run.server = {{"device_kind", std::string(kAwkwardText)}};
  const std::vector<std::vector<double>> figures{{100, 102}, {99.5, 100.1}, {390, 392},
                                                 {180, 182}, {1.5, 1.7},    {7}};
  for (std::size_t i = 0; i < figures.size(); ++i) {
    CellResult& result = run.cells[i];
    give_figures(result, figures[i]);
    for (Sample& sample : result.samples) {
      if (!result.cell.latency()) sample.figures[Metric::kMessageRate] = 1.0 / 3;
      if (result.cell.latency()) sample.histogram = {{200, 5}};
      sample.seconds = 0.2;
      sample.messages = std::uint64_t{1} << 40U;
      sample.lost = 0;
      sample.client_counters = {{"sent_pkts", 3}};
      sample.server_counters = {{"rcvd_pkts", 3}};
    }
    result.verified = true;
    result.precision_reached = i != 0;
    result.effective = {1024, 0, 0};
    result.method = {{"client_calls", "ibv_post_send"}};
    result.extra = {{"rack", "[1,2]"}};
    if (i == 5) result.status = Status::kFailed;
    if (i == 5) result.fault.text = kAwkwardText;
    summarise(result);
  }
  return run;
}

}  // namespace rdmabench::test
