#pragma once

#include <algorithm>
#include <cmath>
#include <random>

#include "support/cells.hpp"

/// Results for a 400 Gb/s link, with faults that a test plants and then expects to be found.
namespace rdmabench::test {

struct PlantedFaults {
  double gbps_per_qp = 110;
  double loss_at_1024_qps = 0.38;
  AxisValue slow_tos = 160;
  double slow_tos_gbps = 98;
  double peermem_gbps = 290;
  std::uint32_t peermem_limit_from = 65536;
};

inline double wire_gbps(const Cell& cell) {
  const double size = cell.size();
  const double packets = std::ceil(size / static_cast<double>(cell[Axis::kMtu]));
  return 399 * size / (size + 82 * packets + 16);
}

inline double gbps_with(const PlantedFaults& faults, const Cell& cell) {
  const double mpps = std::min(5.5 * cell.qps(), 22.0);
  double gbps =
      std::min({wire_gbps(cell), faults.gbps_per_qp * cell.qps(), mpps * cell.size() / 125});
  if (cell.qps() >= 1024) gbps *= 1 - faults.loss_at_1024_qps;
  if (cell[Axis::kTos] == faults.slow_tos) gbps = std::min(gbps, faults.slow_tos_gbps);
  if (cell.memory(End::kClient) == Memory::kPeermem && cell.size() >= faults.peermem_limit_from)
    gbps = std::min(gbps, faults.peermem_gbps);
  return gbps;
}

/// Relative standard deviations.
struct SweepNoiseLevels {
  std::size_t repetitions = 5;
  double of_repetition = 0.004;
  double of_cell = 0;  ///< shared by all its repetitions, as when a connection takes a slow path
  unsigned seed = 1;
};

/// `figure` gives each cell's true bandwidth or mean latency.
template <class Figure>
Run made_up_sweep(std::string_view matrix, const Figure& figure,
                  const SweepNoiseLevels& noise = {}) {
  Run run = plan_from_json(R"({"matrix": )" + std::string(matrix) + "}");
  run.source = RunSource::kImported;  // noise may lift a made-up figure just above the ceiling
  run.client = {{"host", "a"}, {"link_rate", "400 Gb/s"}, {"fabric", "RoCE"}};
  run.server = {{"host", "b"}, {"link_rate", "400 Gb/s"}, {"fabric", "RoCE"}};
  std::mt19937 random(noise.seed);
  std::normal_distribution<double> normal;
  for (CellResult& result : run.cells) {
    const double level = figure(result.cell) * (1 + noise.of_cell * normal(random));
    std::vector<double> figures(noise.repetitions);
    for (double& one : figures) one = level * (1 + noise.of_repetition * normal(random));
    give_figures(result, figures);
    if (result.cell.latency()) continue;
    for (Sample& sample : result.samples) {
      sample.figures[Metric::kMessageRate] =
          sample.figures[Metric::kBandwidth].value_or(0) * 125 / result.cell.size();
    }
    summarise(result);
  }
  return run;
}

inline constexpr std::string_view kFiveAxes =
    R"({"qps": [1, 2, 4, 8, 16, 64, 1024], "size": ["1K", "4K", "16K", "64K", "1M"],
        "mtu": [1024, 4096], "tos": [0, 104, 160], "memory": ["host", "peermem", "dmabuf"]})";

inline Run sweep_with(const PlantedFaults& faults, const SweepNoiseLevels& noise = {},
                      std::string_view matrix = kFiveAxes) {
  return made_up_sweep(
      matrix, [&](const Cell& cell) { return gbps_with(faults, cell); }, noise);
}

}  // namespace rdmabench::test
