#pragma once

#include <array>
#include <cstddef>
#include <cstdlib>
#include <optional>
#include <string_view>

/// Enums that cannot be extended in silence. What differs between enumerators is decided in a
/// `switch` with no `default`, and the build makes a missing case an error.
namespace rdmabench {

/// Follows a switch in which every case returns. Only a corrupt value gets this far.
[[noreturn]] inline void no_such_enumerator() { std::abort(); }

/// The helpers below are for an enum that counts from 0, and has a constexpr `name_of` that is such
/// a switch and returns an empty name for any other value.
template <class Enum>
constexpr std::size_t enumerator_count() {
  std::size_t count = 0;
  while (!name_of(static_cast<Enum>(count)).empty()) ++count;
  return count;
}

template <class Enum>
constexpr auto enumerator_names() {
  std::array<std::string_view, enumerator_count<Enum>()> names;
  for (std::size_t i = 0; i < names.size(); ++i) names[i] = name_of(static_cast<Enum>(i));
  return names;
}

template <class Enum>
constexpr std::optional<Enum> enumerator_named(std::string_view name) {
  for (std::size_t i = 0; i < enumerator_count<Enum>(); ++i) {
    if (name_of(static_cast<Enum>(i)) == name) return static_cast<Enum>(i);
  }
  return std::nullopt;
}

}  // namespace rdmabench
