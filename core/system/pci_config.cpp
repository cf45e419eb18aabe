#include "system/pci_config.hpp"

#include <cstddef>

namespace rdmabench {
namespace {

constexpr std::size_t kHeaderBytes = 0x40;
constexpr std::size_t kLegacyBytes = 0x100;
/// More capabilities than fit in configuration space. It ends the walk of a list that loops.
constexpr int kMaxCapabilities = 1024;

/// The little-endian 16-bit word at `at`, or 0 beyond the end.
unsigned config_word(std::string_view bytes, std::size_t at) {
  if (at + 2 > bytes.size()) return 0;
  return static_cast<unsigned char>(bytes[at]) + 256U * static_cast<unsigned char>(bytes[at + 1]);
}

/// The word at `offset` in the capability with this id.
std::optional<unsigned> capability_word(std::string_view bytes, unsigned id, std::size_t offset) {
  std::size_t at = config_word(bytes, 0x34) & 0xFCU;
  for (int step = 0; step < kMaxCapabilities && at >= kHeaderBytes; ++step) {
    if (at + offset + 2 > bytes.size()) break;
    if ((config_word(bytes, at) & 0xFFU) == id) return config_word(bytes, at + offset);
    at = config_word(bytes, at) >> 8U & 0xFCU;
  }
  return std::nullopt;
}

/// The control register of an extended capability. ACS and ATS both have it at offset 6.
std::optional<unsigned> extended_control(std::string_view bytes, unsigned id) {
  std::size_t at = kLegacyBytes;
  for (int step = 0; step < kMaxCapabilities && at >= kLegacyBytes; ++step) {
    if (at + 8 > bytes.size()) break;
    if (config_word(bytes, at) == id) return config_word(bytes, at + 6);
    at = config_word(bytes, at + 2) >> 4U & 0xFFCU;
  }
  return std::nullopt;
}

}  // namespace

PciConfig parse_pci_config(std::string_view bytes) {
  constexpr unsigned kExpress = 0x10;
  constexpr unsigned kAcs = 0x0D;
  constexpr unsigned kAts = 0x0F;
  constexpr unsigned kAllOnes = 0xFFFF;  // what a device that has fallen off the bus reads as
  PciConfig config;
  if (config_word(bytes, 0x04) == kAllOnes) return config;
  if (const auto word = capability_word(bytes, kExpress, 8)) {
    config.control = {128 << (*word >> 5U & 7U), 128 << (*word >> 12U & 7U), (*word & 0x10U) != 0};
  }
  // Conventional PCI has 256 bytes. PCI Express has 4096, so with only 256 the rest is hidden.
  config.fully_read =
      bytes.size() > kLegacyBytes || (bytes.size() == kLegacyBytes && !config.control);
  config.acs = extended_control(bytes, kAcs);
  if (const auto word = extended_control(bytes, kAts)) config.ats = (*word & 0x8000U) != 0;
  return config;
}

}  // namespace rdmabench
