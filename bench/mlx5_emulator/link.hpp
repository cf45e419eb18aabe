#pragma once

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cmath>
#include <cstdint>

namespace mlx5_emulator {

/// The one link that all QPs of a process share, in both directions. Times are in picoseconds.
class Link {
 public:
  [[nodiscard]] std::int64_t now() const {
    return std::chrono::nanoseconds(std::chrono::steady_clock::now() - start_).count() * 1000;
  }

  /// Queues bytes that were ready at `earliest`, and returns when the last will have gone.
  std::int64_t transmit(std::uint64_t bytes, double gbps, std::int64_t earliest) {
    const auto length =
        static_cast<std::int64_t>(std::ceil(static_cast<double>(bytes) * 8e3 / gbps));
    std::int64_t free = free_at_.load(std::memory_order_relaxed);
    while (!free_at_.compare_exchange_weak(free, std::max(free, earliest) + length,
                                           std::memory_order_relaxed)) {
    }
    return std::max(free, earliest) + length;
  }

 private:
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
  std::atomic<std::int64_t> free_at_ = 0;
};

}  // namespace mlx5_emulator
