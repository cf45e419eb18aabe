// The cost of verifying a repetition's data, and of adding a latency to the histogram.
#include <benchmark/benchmark.h>

#include "base/hash.hpp"
#include "traffic/verification.hpp"

namespace rdmabench {
namespace {

void stage_and_verify(benchmark::State& state) {
  Cell asked;
  asked[Axis::kSize] = state.range(0);
  asked[Axis::kQps] = 16;
  const Cell cell = with_defaults(asked);
  const Device device({}, std::nullopt);
  const BufferLayout layout(cell, End::kClient);
  const auto buffer = make_host_buffer({device, layout.bytes, false}, false, Placement(-1, {}));
  // The client's source lies where the server's destination does, so one buffer can be both.
  for ([[maybe_unused]] auto iteration : state) {
    Verifier(cell, End::kClient, *buffer, 1).fill_buffers();
    Verifier(cell, End::kServer, *buffer, 1).check({});
  }
  state.SetBytesProcessed(state.iterations() * static_cast<std::int64_t>(layout.bytes));
}
BENCHMARK(stage_and_verify)
    ->Arg(64)
    ->Arg(64 << 10)
    ->Arg(8 << 20)
    ->ArgName("size")
    ->Unit(benchmark::kMicrosecond);

void histogram_add(benchmark::State& state) {
  Histogram histogram;
  std::uint64_t count = 0;
  for ([[maybe_unused]] auto iteration : state) histogram.add(hash_combine(1, ++count) >> 44U);
  benchmark::DoNotOptimize(histogram.quantile(0.5));
}
BENCHMARK(histogram_add);

}  // namespace
}  // namespace rdmabench
