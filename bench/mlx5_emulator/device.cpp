#include "device.hpp"

#include <pthread.h>
#include <unistd.h>

#include <cstring>

namespace mlx5_emulator {

Device::Device() : host_id(static_cast<std::uint32_t>(getpid())) {}

std::uint16_t Device::lid() const {
  constexpr std::uint32_t kUnicastLids = 0xBFFF;
  return options.roce ? 0 : static_cast<std::uint16_t>(1 + host_id % kUnicastLids);
}

ibv_gid Device::gid(unsigned index) const {
  constexpr std::uint64_t kLinkLocalPrefix = 0xFE80ULL << 48U;
  constexpr std::uint64_t kMellanoxGuids = 0x2C9ULL << 40U;
  constexpr std::uint64_t kMappedLoopback = 0xFFFF'7F00'0000;  // ::ffff:127.0.0.0
  const bool link_local = index < 2;
  ibv_gid gid{};
  gid.global.subnet_prefix = htobe64(link_local ? kLinkLocalPrefix : 0);
  gid.global.interface_id = htobe64((link_local ? kMellanoxGuids : kMappedLoopback) | host_id);
  return gid;
}

bool Device::has_address(std::uint16_t lid, const std::uint8_t* gid) const {
  const auto is_gid = [&](unsigned index) {
    return std::memcmp(gid, this->gid(index).raw, sizeof(ibv_gid)) == 0;
  };
  return options.roce ? is_gid(0) || is_gid(2) : lid == this->lid();
}

// No device is ever deleted. The NIC thread outlives main, and in a forked child that thread, which
// is gone, may have held the old device's lock.
Device& this_device() {
  static Device* device = [] {
    pthread_atfork(nullptr, nullptr, [] { device = new Device; });
    return new Device;
  }();
  return *device;
}

}  // namespace mlx5_emulator
