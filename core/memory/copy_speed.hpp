#pragma once

#include <functional>

#include "memory/gpu.hpp"

namespace rdmabench {

struct CopySpeed {
  double to_gpu_gbps = 0;
  double from_gpu_gbps = 0;
};

/// Times copies between pinned host memory and the GPU: what its link carries. `while_busy` is
/// called straight after the last, before the link sleeps again. Throws Unsupported or Failure.
CopySpeed measure_copy_speed(const Gpu& gpu, const std::function<void()>& while_busy);

}  // namespace rdmabench
