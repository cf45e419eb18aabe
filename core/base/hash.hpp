#pragma once

#include <cstdint>
#include <string_view>

/// Hashes that are the same on every machine and in every release. Not for secrets.
namespace rdmabench {

/// Two rounds of multiply and fold, with the constants of SplitMix64 (Steele, Lea and Flood).
constexpr std::uint64_t hash_combine(std::uint64_t seed, std::uint64_t value) {
  std::uint64_t bits = seed + (value + 1) * 0x9E37'79B9'7F4A'7C15U;
  bits = (bits ^ bits >> 30U) * 0xBF58'476D'1CE4'E5B9U;
  bits = (bits ^ bits >> 27U) * 0x94D0'49BB'1331'11EBU;
  return bits ^ bits >> 31U;
}

constexpr std::uint64_t hash_text(std::uint64_t seed, std::string_view text) {
  for (const char c : text) seed = hash_combine(seed, static_cast<unsigned char>(c));
  return hash_combine(seed, text.size());
}

}  // namespace rdmabench
