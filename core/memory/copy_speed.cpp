#include "memory/copy_speed.hpp"

#include <algorithm>

#include "base/units.hpp"

namespace rdmabench {
namespace {

constexpr std::size_t kFirstCopyBytes = std::size_t{256} << 10U;
constexpr std::size_t kMaxCopyBytes = std::size_t{64} << 20U;
/// Copies grow until they take this long. Then the few microseconds of the call itself are
/// negligible.
constexpr Nanoseconds kLongCopy = std::chrono::microseconds(500);
constexpr Nanoseconds kTimeForEachSize = std::chrono::milliseconds(50);

/// Returns the shortest time, because the first copies find the link in a power-saving state, and
/// other programs may share it.
Nanoseconds fastest_copy(const Gpu& gpu, const std::function<void()>& copy) {
  Nanoseconds best = Nanoseconds::max();
  const auto until = Clock::now() + kTimeForEachSize;
  for (int count = 0; count < 2 || Clock::now() < until; ++count) {
    const auto begin = Clock::now();
    copy();
    check_cuda(gpu.make_current().cuCtxSynchronize(), "cuCtxSynchronize");
    best = std::min<Nanoseconds>(best, Clock::now() - begin);
  }
  return best;
}

}  // namespace

CopySpeed measure_copy_speed(const Gpu& gpu, const std::function<void()>& while_busy) {
  const cuda::Driver& driver = gpu.make_current();
  for (std::size_t bytes = kFirstCopyBytes;; bytes *= 4) {
    const DeviceMemory device(gpu, bytes);
    // From pageable memory the driver copies twice, and the figure would be the CPU's.
    void* pages = nullptr;
    check_cuda(driver.cuMemAllocHost_v2(&pages, bytes), "cuMemAllocHost");
    const std::unique_ptr<void, decltype(driver.cuMemFreeHost)> host(pages, driver.cuMemFreeHost);

    const Nanoseconds in = fastest_copy(gpu, [&] {
      check_cuda(driver.cuMemcpyHtoD_v2(device.pointer(), pages, bytes), "cuMemcpyHtoD");
    });
    const Nanoseconds out = fastest_copy(gpu, [&] {
      check_cuda(driver.cuMemcpyDtoH_v2(pages, device.pointer(), bytes), "cuMemcpyDtoH");
    });
    if (std::min(in, out) < kLongCopy && bytes < kMaxCopyBytes) continue;
    while_busy();
    const auto bits = static_cast<double>(bytes * 8);
    return {bits / static_cast<double>(in.count()), bits / static_cast<double>(out.count())};
  }
}

}  // namespace rdmabench
