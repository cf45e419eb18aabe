// The timed loops on libmlx5, with the emulator that this program links as the device.
#include <benchmark/benchmark.h>

#include "traffic/station.hpp"
#include "verbs/path.hpp"

namespace rdmabench {
namespace {

void run_loop(benchmark::State& state, const Cell& cell, bool extended) {
  setenv("MLX5_EMULATOR", "blind,polled", 1);
  const Device device({}, std::nullopt);
  QueueSet queues(device, {.opcode = opcode_for(cell),
                           .count = cell.qps(),
                           .send_depth = cell.tx_depth(),
                           .try_extended = extended});
  Station station(cell, End::kClient, queues);
  const PathWishes wishes{.mtu = device.active_mtu()};
  for (std::uint32_t index = 0; index < cell.qps(); ++index) {
    Path path = direct_path(device, {}, {}, 0, wishes);
    make_ready(device, queues.qp(index), path, wishes);
    station.lanes.push_back({.qp = queues.qp(index), .index = index});
  }
  station.poster = make_poster(cell, station.layout, {}, station.lanes, queues.extended());
  Signals signals;
  std::uint64_t messages = 0;
  for ([[maybe_unused]] auto iteration : state) {
    ThreadTally tally;
    (cell.latency() ? ping : stream)(station, {std::chrono::milliseconds(10), 0, true}, signals,
                                     tally);
    messages += tally.sent;
  }
  state.SetItemsProcessed(static_cast<std::int64_t>(messages));
}

void bandwidth_loop(benchmark::State& state) {
  Cell cell;
  cell[Axis::kSize] = 64;
  cell[Axis::kQps] = state.range(0);
  cell[Axis::kPostList] = state.range(1);
  run_loop(state, resolved(cell), state.range(2) != 0);
}
BENCHMARK(bandwidth_loop)
    ->ArgsProduct({{1, 16, 1024}, {1, 32}, {0, 1}})
    ->ArgNames({"qps", "post_list", "extended"})
    ->Unit(benchmark::kMillisecond);

void latency_loop(benchmark::State& state) {
  Cell cell;
  cell[Axis::kOp] = static_cast<AxisValue>(Op::kRead);
  cell[Axis::kKind] = static_cast<AxisValue>(Kind::kLatency);
  run_loop(state, resolved(cell), state.range(0) != 0);
}
BENCHMARK(latency_loop)->DenseRange(0, 1)->ArgName("extended")->Unit(benchmark::kMillisecond);

}  // namespace
}  // namespace rdmabench
