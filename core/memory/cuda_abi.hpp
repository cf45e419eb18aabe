#pragma once

#include <cstddef>

/// The part of the CUDA driver's binary interface that we call. It is declared here so that a build
/// without the CUDA Toolkit still drives GPUs. With the toolkit, cuda_abi_check.cpp checks every
/// declaration against cuda.h.
namespace rdmabench::cuda {

using Result = int;
using Device = int;
using Pointer = unsigned long long;
struct ContextState;
using Context = ContextState*;

constexpr Result kSuccess = 0;
constexpr Result kInvalidValue = 1;
constexpr Result kOutOfMemory = 2;
constexpr Result kNotInitialized = 3;
constexpr Result kStubLibrary = 34;
constexpr Result kNoDevice = 100;
constexpr Result kInvalidDevice = 101;
constexpr Result kInvalidContext = 201;
constexpr Result kNotSupported = 801;
constexpr Result kSystemNotReady = 802;
constexpr Result kDriverMismatch = 803;
constexpr Result kCompatibilityMismatch = 804;

constexpr int kAttributeIntegrated = 18;
constexpr int kAttributeGpuDirect = 116;
constexpr int kAttributeFlushOptions = 117;
constexpr int kAttributeWriteOrdering = 118;
constexpr int kAttributeDmaBuf = 124;

constexpr int kPointerSyncMemops = 6;
constexpr int kHandleDmaBuf = 1;
constexpr int kFlushOptionHost = 1;
constexpr int kFlushCurrentContext = 0;
constexpr int kFlushToOwner = 100;
constexpr int kOrderedForOwner = 100;

// The `_v2` suffixes matter: without one, the symbol is the original 32-bit form of the call.
#define RDMABENCH_CUDA_CALLS(CALL)                         \
  CALL(cuInit, unsigned)                                   \
  CALL(cuGetErrorString, Result, const char**)             \
  CALL(cuDriverGetVersion, int*)                           \
  CALL(cuDeviceGetCount, int*)                             \
  CALL(cuDeviceGet, Device*, int)                          \
  CALL(cuDeviceGetName, char*, int, Device)                \
  CALL(cuDeviceGetPCIBusId, char*, int, Device)            \
  CALL(cuDeviceGetAttribute, int*, int, Device)            \
  CALL(cuDevicePrimaryCtxRetain, Context*, Device)         \
  CALL(cuDevicePrimaryCtxRelease_v2, Device)               \
  CALL(cuCtxSetCurrent, Context)                           \
  CALL(cuCtxSynchronize, void)                             \
  CALL(cuMemAlloc_v2, Pointer*, std::size_t)               \
  CALL(cuMemFree_v2, Pointer)                              \
  CALL(cuMemAllocHost_v2, void**, std::size_t)             \
  CALL(cuMemFreeHost, void*)                               \
  CALL(cuPointerSetAttribute, const void*, int, Pointer)   \
  CALL(cuMemcpyHtoD_v2, Pointer, const void*, std::size_t) \
  CALL(cuMemcpyDtoH_v2, void*, Pointer, std::size_t)       \
  CALL(cuMemsetD8_v2, Pointer, unsigned char, std::size_t) \
  CALL(cuFlushGPUDirectRDMAWrites, int, int)               \
  CALL(cuMemGetHandleForAddressRange, void*, Pointer, std::size_t, int, unsigned long long)

/// The driver's entry points. One that the installed driver lacks is null.
struct Driver {
// NOLINTNEXTLINE(bugprone-macro-parentheses): the argument is a member's name
#define RDMABENCH_DECLARE(name, ...) Result (*name)(__VA_ARGS__) = nullptr;
  RDMABENCH_CUDA_CALLS(RDMABENCH_DECLARE)
#undef RDMABENCH_DECLARE
};

}  // namespace rdmabench::cuda
