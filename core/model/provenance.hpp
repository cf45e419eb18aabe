#pragma once

#include <string_view>

#include "base/enums.hpp"

/// Where figures come from. The names are stored and exported, so they never change.
namespace rdmabench {

/// kOther is a word of an imported file's own.
enum class RunSource { kMeasured, kPublished, kPerftest, kImported, kOther };

constexpr std::string_view name_of(RunSource source) {
  switch (source) {
    case RunSource::kMeasured:
      return "measured";
    case RunSource::kPublished:
      return "published";
    case RunSource::kPerftest:
      return "perftest";
    case RunSource::kImported:
      return "imported";
    case RunSource::kOther:
      return "other";
  }
  return {};
}

/// An end's fact `fabric`.
enum class Fabric { kInfiniBand, kRoce, kIwarp };

constexpr std::string_view name_of(Fabric fabric) {
  switch (fabric) {
    case Fabric::kInfiniBand:
      return "InfiniBand";
    case Fabric::kRoce:
      return "RoCE";
    case Fabric::kIwarp:
      return "iWARP";
  }
  return {};
}

/// The fact `gpu`, where the tests' stand-in for the CUDA driver was loaded.
constexpr std::string_view kCudaDoubleName = "CUDA test double";

/// An end's fact `device_kind`. kOther is any other stand-in, such as release 0.1.0's model NIC.
enum class DeviceKind { kHardware, kSoftRoce, kSoftIwarp, kEmulated, kOther };

constexpr std::string_view name_of(DeviceKind kind) {
  switch (kind) {
    case DeviceKind::kHardware:
      return "hardware";
    case DeviceKind::kSoftRoce:
      return "Soft-RoCE";
    case DeviceKind::kSoftIwarp:
      return "Soft-iWARP";
    case DeviceKind::kEmulated:
      return "an emulated NIC";
    case DeviceKind::kOther:
      return "other";
  }
  return {};
}

}  // namespace rdmabench
