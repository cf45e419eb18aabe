#include <bit>

#include "base/errors.hpp"
#include "memory/gpu.hpp"
#include "verbs/error_messages.hpp"

namespace rdmabench {

std::unique_ptr<Buffer> make_peermem_buffer(const BufferRequest& request, const Gpu& gpu) {
  constexpr int kFirstVersionWithAttribute = 11030;
  if (gpu.driver_version() >= kFirstVersionWithAttribute &&
      gpu.attribute(cuda::kAttributeGpuDirect) == 0) {
    throw Unsupported(
        FaultCode::kRegistration,
        gpu.name() + " has no GPUDirect RDMA; that needs a data-centre or workstation GPU");
  }
  return make_gpu_buffer(gpu, request.bytes, [&](cuda::Pointer pointer, std::size_t bytes) {
    MemoryRegion region(
        ibv_reg_mr(request.device.pd(), std::bit_cast<void*>(pointer), bytes, request.access()));
    if (!region && errno == EFAULT) {
      throw Unsupported(FaultCode::kRegistration,
                        "ibv_reg_mr of GPU memory: Bad address (errno 14); no kernel module maps "
                        "GPU memory for the NIC, so run `modprobe nvidia-peermem`, or use dmabuf");
    }
    if (!region) throw_registration_error("ibv_reg_mr of GPU memory", errno);
    return region;
  });
}

}  // namespace rdmabench
