#pragma once

#include <string>
#include <string_view>

namespace rdmabench {

/// The payload that a ceiling assumes where the real one is unknown.
constexpr int kDefaultPayloadBytes = 256;

/// One PCIe link, or the narrowest of a path.
struct PcieLink {
  int generation = 0;  ///< 1 to 6
  int lanes = 0;

  /// In each direction, after line encoding.
  [[nodiscard]] double raw_gbps() const;
  /// An estimate of what is left for data, with 30 bytes of overhead on each packet (UCX's figure).
  [[nodiscard]] double ceiling_gbps(int payload_bytes = kDefaultPayloadBytes) const;
  /// `Gen4 x16`.
  [[nodiscard]] std::string text() const;

  bool operator==(const PcieLink&) const = default;
};

/// `Gen4 x16`, `gen4x16`, `4x16`, `PCIe 4.0 x16`. Throws InputError.
PcieLink parse_pcie_link(std::string_view text);

}  // namespace rdmabench
