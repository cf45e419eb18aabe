#pragma once

#include <functional>

#include "memory/buffer.hpp"
#include "memory/cuda_driver.hpp"

namespace rdmabench {

/// A GPU and its primary context, through a libcuda.so.1 loaded at run time.
class Gpu {
 public:
  /// Throws Unsupported, with the cause, if there is no driver or no such GPU.
  Gpu(const CudaStartup& startup, int ordinal);
  explicit Gpu(int ordinal) : Gpu(CudaStartup(), ordinal) {}
  Gpu(const Gpu&) = delete;
  Gpu& operator=(const Gpu&) = delete;
  ~Gpu();

  /// Makes this GPU's context current on the calling thread, and returns the driver's entry points.
  [[nodiscard]] const cuda::Driver& make_current() const;

  /// A `cuda::kAttribute…` value, or 0 if the driver is too old to know it.
  [[nodiscard]] int attribute(int which) const;
  [[nodiscard]] int driver_version() const;
  [[nodiscard]] const std::string& name() const { return name_; }
  /// What is stored with a run: `gpu`, `gpu_pci`, `cuda` and `gpu_driver`.
  [[nodiscard]] Facts facts() const;

 private:
  const cuda::Driver& driver_;
  cuda::Device device_ = 0;
  cuda::Context context_ = nullptr;
  std::string name_;
};

/// Owns one allocation of cuMemAlloc.
class DeviceMemory {
 public:
  /// Throws Unsupported if the GPU has too little free memory.
  DeviceMemory(const Gpu& gpu, std::size_t bytes);
  DeviceMemory(const DeviceMemory&) = delete;
  DeviceMemory& operator=(const DeviceMemory&) = delete;
  ~DeviceMemory() { gpu_.make_current().cuMemFree_v2(pointer_); }

  [[nodiscard]] cuda::Pointer pointer() const { return pointer_; }

 private:
  const Gpu& gpu_;
  cuda::Pointer pointer_ = 0;
};

/// Registers `bytes` at a device pointer with the NIC, or throws.
using GpuRegistration = std::function<MemoryRegion(cuda::Pointer pointer, std::size_t bytes)>;

/// Allocates GPU memory and registers it. peermem and dma-buf differ only in `registration`.
std::unique_ptr<Buffer> make_gpu_buffer(const Gpu& gpu, std::size_t bytes,
                                        const GpuRegistration& registration);

}  // namespace rdmabench
