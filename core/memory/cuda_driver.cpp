#include "memory/cuda_driver.hpp"

#include <dlfcn.h>
#include <fmt/format.h>

#include <array>

#include "base/errors.hpp"
#include "system/pci.hpp"

namespace rdmabench {
namespace {

template <class Function>
void find_call(void* library, const char* name, Function& function) {
  function = reinterpret_cast<Function>(dlsym(library, name));
  const std::string_view call = name;
  const bool optional =
      call == "cuFlushGPUDirectRDMAWrites" || call == "cuMemGetHandleForAddressRange";
  if (function == nullptr && !optional) {
    throw Unsupported(
        fmt::format("libcuda.so.1 lacks {}; install an NVIDIA driver for CUDA 11 or later", name));
  }
}

/// The library stays loaded: the driver's own threads outlive our contexts.
cuda::Driver load_driver() {
  void* library = dlopen("libcuda.so.1", RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr) {
    throw Unsupported(fmt::format("no GPU: the CUDA driver did not load ({})", dlerror()));
  }
  cuda::Driver driver;
#define RDMABENCH_FIND(name, ...) find_call(library, #name, driver.name);
  RDMABENCH_CUDA_CALLS(RDMABENCH_FIND)
#undef RDMABENCH_FIND
  return driver;
}

std::string_view advice_for_cuda(cuda::Result result) {
  switch (result) {
    case cuda::kStubLibrary:
      return "; that libcuda.so.1 is the toolkit's stub, so take it off LD_LIBRARY_PATH";
    case cuda::kNoDevice:
      return "; check nvidia-smi and CUDA_VISIBLE_DEVICES";
    case cuda::kSystemNotReady:
      return "; the NVLink fabric is not up, so check nvidia-fabricmanager";
    case cuda::kDriverMismatch:
    case cuda::kCompatibilityMismatch:
      return "; libcuda.so.1 and the kernel module are of different versions";
    case cuda::kOutOfMemory:
      return "; lower size or qps, or free the GPU";
    default:
      return "";
  }
}

}  // namespace

const cuda::Driver& cuda_driver() {
  static const cuda::Driver driver = load_driver();
  return driver;
}

std::string explain_cuda(cuda::Result result, std::string_view call) {
  const char* text = nullptr;
  cuda_driver().cuGetErrorString(result, &text);
  return fmt::format("{}: {} (CUDA error {}){}", call, text != nullptr ? text : "unknown error",
                     result, advice_for_cuda(result));
}

void check_cuda(cuda::Result result, std::string_view call) {
  if (result != cuda::kSuccess) throw Failure(explain_cuda(result, call));
}

Facts query_cuda() {
  const cuda::Driver* driver = nullptr;
  try {
    driver = &cuda_driver();
  } catch (const Unsupported& absent) {
    return {{"cuda.result", "absent"}, {"cuda.error", absent.what()}};
  }
  const cuda::Result result = driver->cuInit(0);
  Facts answers{{"cuda.result", std::to_string(result)}};
  if (result != cuda::kSuccess) answers["cuda.error"] = explain_cuda(result, "cuInit");
  int version = 0;
  if (driver->cuDriverGetVersion(&version) == cuda::kSuccess)
    answers["cuda.version"] = fmt::format("{}.{}", version / 1000, version % 1000 / 10);
  int count = 0;
  if (result != cuda::kSuccess || driver->cuDeviceGetCount(&count) != cuda::kSuccess) count = 0;
  for (int ordinal = 0; ordinal < count; ++ordinal) {
    const std::string key = fmt::format("cuda.{}.", ordinal);
    cuda::Device device = 0;
    std::array<char, 256> name{};
    std::array<char, 32> address{};
    driver->cuDeviceGet(&device, ordinal);
    driver->cuDeviceGetName(name.data(), name.size() - 1, device);
    driver->cuDeviceGetPCIBusId(address.data(), address.size() - 1, device);
    answers[key + "name"] = name.data();
    answers[key + "pci"] = sysfs_pci_address(address.data());
    for (const auto& [word, which] : {std::pair("gpudirect", cuda::kAttributeGpuDirect),
                                      std::pair("dmabuf", cuda::kAttributeDmaBuf)}) {
      int value = 0;
      if (driver->cuDeviceGetAttribute(&value, which, device) == cuda::kSuccess)
        answers[key + word] = std::to_string(value);
    }
    if (driver->cuMemGetHandleForAddressRange == nullptr) answers[key + "dmabuf"] = "0";
  }
  return answers;
}

}  // namespace rdmabench
