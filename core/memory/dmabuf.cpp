#include <fmt/format.h>

#include "base/errors.hpp"
#include "memory/gpu.hpp"
#include "verbs/error_messages.hpp"
#include "verbs/newer_calls.hpp"

namespace rdmabench {
namespace {

[[noreturn]] void throw_dmabuf_error(const Device& device, int error) {
  if (error == EOPNOTSUPP || error == EPROTONOSUPPORT) {
    throw Unsupported(
        FaultCode::kRegistration,
        fmt::format("{} cannot register a dma-buf (errno {}); that needs kernel 5.12, rdma-core 34 "
                    "and a driver with dma-buf, so upgrade or use peermem",
                    device.name(), error));
  }
  if (error == kKernelNotSupported) {
    throw Unsupported(
        FaultCode::kGpuPathRefused,
        "ibv_reg_dmabuf_mr: errno 524; the NVIDIA driver refuses the PCI path between this GPU and "
        "NIC, so try another --gpu, and see `dmesg`");
  }
  throw_registration_error("ibv_reg_dmabuf_mr", error);
}

}  // namespace

std::unique_ptr<Buffer> make_dmabuf_buffer(const BufferRequest& request, const Gpu& gpu) {
  RegisterDmabuf* reg_dmabuf_mr = find_reg_dmabuf_mr();
  if (reg_dmabuf_mr == nullptr) {
    throw Unsupported(
        FaultCode::kRegistration,
        "this node's libibverbs has no ibv_reg_dmabuf_mr; that needs rdma-core 34, so upgrade or "
        "use peermem");
  }
  if (gpu.attribute(cuda::kAttributeDmaBuf) == 0 ||
      gpu.make_current().cuMemGetHandleForAddressRange == nullptr) {
    throw Unsupported(
        FaultCode::kRegistration,
        gpu.name() + " offers no dma-buf; that needs NVIDIA's open kernel module and CUDA 11.7");
  }
  // An exported range must be aligned to host pages. Ours is whole GPU pages of 64 KiB, which is
  // enough on x86 and on Arm.
  return make_gpu_buffer(gpu, request.bytes, [&](cuda::Pointer pointer, std::size_t bytes) {
    int fd = -1;
    const cuda::Result result = gpu.make_current().cuMemGetHandleForAddressRange(
        &fd, pointer, bytes, cuda::kHandleDmaBuf, 0);
    if (result == cuda::kNotSupported)
      throw Unsupported(FaultCode::kDmabufExport, explain_cuda(result, "exporting a dma-buf"));
    check_cuda(result, "cuMemGetHandleForAddressRange");
    const FileDescriptor dmabuf(fd);  // the region keeps its own reference
    MemoryRegion region(reg_dmabuf_mr(request.device.pd(), 0, bytes, pointer, fd,
                                      static_cast<int>(request.access())));
    if (!region) throw_dmabuf_error(request.device, errno);
    return region;
  });
}

}  // namespace rdmabench
