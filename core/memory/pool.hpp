#pragma once

#include <exception>
#include <map>
#include <memory>
#include <optional>
#include <tuple>

#include "memory/gpu.hpp"

namespace rdmabench {

/// An end's buffers and its CUDA context. Registration is slow and cannot change a result, so the
/// largest buffer of each kind is kept for later cells.
class BufferPool {
 public:
  /// Without a `gpu` it takes the one nearest the device.
  BufferPool(const Device& device, const Placement& placement, std::optional<int> gpu,
             std::uint64_t max_bytes)
      : device_(device), placement_(placement), gpu_ordinal_(gpu), max_bytes_(max_bytes) {}

  /// At least `bytes` of this end's memory, good until the next call. Throws Unsupported or
  /// Failure.
  Buffer& buffer_for(const Cell& cell, End end, std::size_t bytes);

  /// The GPU's facts, or `gpu_absent` with the reason.
  Facts gpu_facts();
  /// Each of these may start CUDA.
  const Facts& cuda_answers();
  int gpu_ordinal();

 private:
  using Key = std::tuple<Memory, bool, bool>;
  struct Entry {
    std::unique_ptr<Buffer> buffer;
    std::size_t bytes;
  };

  const CudaStartup& cuda_startup();
  const Gpu& gpu();
  std::unique_ptr<Buffer> allocate(const Key& key, std::size_t bytes);

  const Device& device_;
  const Placement& placement_;
  std::optional<int> gpu_ordinal_;
  std::uint64_t max_bytes_;
  std::optional<CudaStartup> cuda_startup_;
  Facts cuda_answers_;
  std::unique_ptr<Gpu> gpu_;
  std::exception_ptr gpu_error_;  ///< why `gpu_` could not be opened, which is tried only once
  std::map<Key, Entry> cache_;
};

}  // namespace rdmabench
