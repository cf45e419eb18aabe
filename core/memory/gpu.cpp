#include "memory/gpu.hpp"

#include <fmt/format.h>

#include <array>

#include "base/errors.hpp"
#include "base/text.hpp"
#include "system/pci.hpp"

namespace rdmabench {
namespace {

/// peermem pins whole GPU pages.
constexpr std::size_t kGpuPage = std::size_t{64} << 10U;

class GpuBuffer : public Buffer {
 public:
  // cuMemAlloc packs small allocations into shared pages, so ours starts at a page of its own.
  GpuBuffer(const Gpu& gpu, std::size_t bytes, const GpuRegistration& registration)
      : gpu_(gpu),
        memory_(gpu, round_up(bytes, kGpuPage) + kGpuPage),
        start_(round_up(memory_.pointer(), kGpuPage)),
        needs_flush_(gpu.attribute(cuda::kAttributeWriteOrdering) < cuda::kOrderedForOwner &&
                     (gpu.attribute(cuda::kAttributeFlushOptions) & cuda::kFlushOptionHost) != 0 &&
                     gpu.make_current().cuFlushGPUDirectRDMAWrites != nullptr) {
    // Without this a copy may return while the NIC can still see the old bytes.
    const unsigned on = 1;
    check_cuda(
        gpu.make_current().cuPointerSetAttribute(&on, cuda::kPointerSyncMemops, memory_.pointer()),
        "cuPointerSetAttribute");
    region_ = registration(start_, round_up(bytes, kGpuPage));
  }

  [[nodiscard]] std::uint64_t address() const override { return start_; }
  [[nodiscard]] const ibv_mr& region() const override { return *region_; }
  [[nodiscard]] std::byte* host_pointer() const override { return nullptr; }

  void write(std::size_t offset, std::span<const std::byte> bytes) override {
    check_cuda(gpu_.make_current().cuMemcpyHtoD_v2(start_ + offset, bytes.data(), bytes.size()),
               "cuMemcpyHtoD");
    synchronise();
  }

  void clear(std::size_t offset, std::size_t bytes) override {
    check_cuda(gpu_.make_current().cuMemsetD8_v2(start_ + offset, 0, bytes), "cuMemsetD8");
    synchronise();
  }

  void read(std::size_t offset, std::span<std::byte> bytes) override {
    const cuda::Driver& driver = gpu_.make_current();
    if (needs_flush_) {
      check_cuda(driver.cuFlushGPUDirectRDMAWrites(cuda::kFlushCurrentContext, cuda::kFlushToOwner),
                 "cuFlushGPUDirectRDMAWrites");
    }
    check_cuda(driver.cuMemcpyDtoH_v2(bytes.data(), start_ + offset, bytes.size()), "cuMemcpyDtoH");
  }

 private:
  void synchronise() const {
    check_cuda(gpu_.make_current().cuCtxSynchronize(), "cuCtxSynchronize");
  }

  const Gpu& gpu_;
  DeviceMemory memory_;
  cuda::Pointer start_;
  bool needs_flush_;
  MemoryRegion region_;  // after the memory, so that it is deregistered before that is freed
};

}  // namespace

Gpu::Gpu(const CudaStartup& startup, int ordinal) : driver_(startup.driver()) {
  const auto require = [&](cuda::Result result, std::string_view call) {
    if (result != cuda::kSuccess)
      throw Unsupported(FaultCode::kGpuUnavailable, "no GPU: " + explain_cuda(result, call));
  };
  int count = 0;
  require(driver_.cuDeviceGetCount(&count), "cuDeviceGetCount");
  if (ordinal >= count) {
    throw Unsupported(FaultCode::kGpuUnavailable,
                      fmt::format("no GPU {}: CUDA sees {}; see --gpu", ordinal,
                                  counted(static_cast<std::size_t>(count), "GPU")));
  }
  require(driver_.cuDeviceGet(&device_, ordinal), "cuDeviceGet");
  std::array<char, 256> name{};
  require(driver_.cuDeviceGetName(name.data(), name.size() - 1, device_), "cuDeviceGetName");
  name_ = name.data();
  if (attribute(cuda::kAttributeIntegrated) != 0) {
    throw Unsupported(name_ + " is an integrated GPU, which has no memory of its own");
  }
  require(driver_.cuDevicePrimaryCtxRetain(&context_, device_), "cuDevicePrimaryCtxRetain");
}

Gpu::~Gpu() { driver_.cuDevicePrimaryCtxRelease_v2(device_); }

const cuda::Driver& Gpu::make_current() const {
  driver_.cuCtxSetCurrent(context_);  // if this fails, so does the call that follows
  return driver_;
}

int Gpu::attribute(int which) const {
  int value = 0;
  return driver_.cuDeviceGetAttribute(&value, which, device_) == cuda::kSuccess ? value : 0;
}

int Gpu::driver_version() const {
  int version = 0;
  driver_.cuDriverGetVersion(&version);
  return version;
}

Facts Gpu::facts() const {
  Facts facts{{"gpu", name_}, {"cuda", cuda_version_text(driver_version())}};
  std::array<char, 32> address{};
  if (driver_.cuDeviceGetPCIBusId(address.data(), address.size() - 1, device_) == cuda::kSuccess) {
    facts["gpu_pci"] = sysfs_pci_address(address.data());
  }
  if (const auto version = read_attribute("/sys/module/nvidia/version"))
    facts["gpu_driver"] = *version;
  return facts;
}

DeviceMemory::DeviceMemory(const Gpu& gpu, std::size_t bytes) : gpu_(gpu) {
  const cuda::Result result = gpu.make_current().cuMemAlloc_v2(&pointer_, bytes);
  if (result == cuda::kOutOfMemory)
    throw Unsupported(FaultCode::kCuda, explain_cuda(result, "cuMemAlloc"));
  check_cuda(result, "cuMemAlloc");
}

std::unique_ptr<Buffer> make_gpu_buffer(const Gpu& gpu, std::size_t bytes,
                                        const GpuRegistration& registration) {
  return std::make_unique<GpuBuffer>(gpu, bytes, registration);
}

}  // namespace rdmabench
