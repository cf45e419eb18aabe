#include "model/pcie.hpp"

#include <fmt/format.h>

#include <array>

#include "base/errors.hpp"
#include "base/text.hpp"

namespace rdmabench {
namespace {

/// GT/s times the encoding. Gen6 carries 242 bytes in each flit of 256.
constexpr std::array kLaneGbps{2.5 * 0.8,        5 * 0.8,          8 * 128.0 / 130,
                               16 * 128.0 / 130, 32 * 128.0 / 130, 64 * 242.0 / 256};

}  // namespace

double PcieLink::raw_gbps() const {
  return kLaneGbps.at(static_cast<std::size_t>(generation - 1)) * lanes;
}

double PcieLink::ceiling_gbps(int payload_bytes) const {
  return raw_gbps() * payload_bytes / (payload_bytes + 30);
}

std::string PcieLink::text() const { return fmt::format("Gen{} x{}", generation, lanes); }

PcieLink parse_pcie_link(std::string_view text) {
  std::string plain = lowered(text);
  for (const std::string_view noise : {"pcie", "gen", ".0", " ", "-", "_"}) {
    for (auto at = plain.find(noise); at != std::string::npos; at = plain.find(noise))
      plain.erase(at, noise.size());
  }
  for (int generation = 1; generation <= std::ssize(kLaneGbps); ++generation) {
    for (const int lanes : {1, 2, 4, 8, 12, 16, 32}) {
      if (plain == fmt::format("{}x{}", generation, lanes)) return {generation, lanes};
    }
  }
  throw InputError(
      fmt::format("\"{}\" is not a PCIe link; give one such as gen4x16", printable(text)));
}

}  // namespace rdmabench
