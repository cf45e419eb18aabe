#pragma once

#include <optional>
#include <string_view>

namespace rdmabench {

/// Bits of the ACS control register.
constexpr unsigned kAcsSourceValidation = 0x01;
constexpr unsigned kAcsRequestRedirect = 0x04;
constexpr unsigned kAcsCompletionRedirect = 0x08;
constexpr unsigned kAcsUpstreamForwarding = 0x10;
constexpr unsigned kAcsDirectTranslated = 0x40;

/// The PCI Express capability's device control register.
struct DeviceControl {
  int payload_bytes = 0;       ///< MPS
  int read_request_bytes = 0;  ///< MRRS
  bool relaxed_ordering = false;
};

/// What a function's configuration space says.
struct PciConfig {
  /// False if part of the space was hidden: without CAP_SYS_ADMIN the kernel gives only 64 bytes.
  /// An absent `acs` or `ats` then means "unknown" rather than "off".
  bool fully_read = false;
  std::optional<DeviceControl> control;
  std::optional<unsigned> acs;  ///< the control register
  std::optional<bool> ats;      ///< whether it is enabled
};

PciConfig parse_pci_config(std::string_view bytes);

}  // namespace rdmabench
