#pragma once

#include <infiniband/verbs.h>
#include <sys/stat.h>

#include <cstdlib>
#include <map>
#include <mutex>
#include <string_view>
#include <vector>

#include "memory/cuda_abi.hpp"

/// What the double's CUDA calls and its verbs share.
namespace cuda_double {

using rdmabench::cuda::Pointer;

constexpr std::size_t kPage = 4096;
/// Each allocation starts this far into a page, because the real driver promises no better
/// alignment.
constexpr std::size_t kMisalignment = 512;
/// "GPU memory" starts here, so that a test can recognise its addresses in captured packets.
constexpr std::uintptr_t kDeviceBase = 0x6600'0000'0000;

struct Allocation {
  std::size_t bytes;
  std::byte* real;   ///< what CUDA copies see, from kLead before the pointer
  std::byte* decoy;  ///< what the NIC sees when the data never lands
};

struct Range {
  Pointer start;
  std::size_t bytes;
};

struct State {
  std::recursive_mutex lock;
  bool initialised = false;
  int retained = 0;
  std::uintptr_t next_address = kDeviceBase;
  std::map<Pointer, Allocation> allocations;
  std::map<void*, std::size_t> pinned;
  std::map<ino_t, Range> exports;
  std::map<ibv_mr*, std::pair<Pointer, void*>> regions;  ///< device address, and the true `addr`
  std::vector<std::pair<Range, unsigned char>> pending_memsets;
};

State& state();

inline bool fault(std::string_view name) {
  const char* chosen = std::getenv("CUDA_DOUBLE_FAULT");
  return chosen != nullptr && std::string_view(chosen).find(name) != std::string_view::npos;
}

/// Where the range is in memory, or null unless it lies within one allocation.
inline std::byte* locate(Range range, bool for_the_nic = false) {
  auto after = state().allocations.upper_bound(range.start);
  if (after == state().allocations.begin()) return nullptr;
  const auto& [pointer, allocation] = *--after;
  if (range.start + range.bytes > pointer + allocation.bytes) return nullptr;
  return (for_the_nic && fault("never_lands") ? allocation.decoy : allocation.real) +
         kMisalignment + (range.start - pointer);
}

/// Registers the pages behind a range of "GPU memory". `reported_address` becomes the region's
/// `addr`.
ibv_mr* register_range(ibv_pd* domain, Range range, std::uint64_t iova, unsigned access,
                       std::uint64_t reported_address);

inline ino_t inode_of(int fd) {
  struct stat status {};
  return fstat(fd, &status) == 0 ? status.st_ino : 0;
}

}  // namespace cuda_double
