#pragma once

#include <functional>

#include "memory/gpu.hpp"

namespace rdmabench {

struct CopySpeed {
  double to_gpu_gbps = 0;
  double from_gpu_gbps = 0;
};

/// Times copies between pinned host memory and the GPU, to show what the GPU's PCIe link carries.
/// An idle link slows down to save power, so `while_busy` is called straight after the last copy,
/// when the link's full speed can still be read. Throws Unsupported or Failure.
CopySpeed measure_copy_speed(const Gpu& gpu, const std::function<void()>& while_busy);

}  // namespace rdmabench
