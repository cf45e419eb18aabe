#pragma once

#include <chrono>
#include <string>
#include <tuple>

#include "base/units.hpp"
#include "model/result.hpp"

/// A run that starts more than a day from now has a wrong date: no time zone is that far ahead. It
/// would be the newest run for years, so it comes last wherever the newest is picked.
namespace rdmabench {

/// In the stored form, which sorts as text.
inline std::string latest_plausible_start() {
  return format_timestamp(std::chrono::system_clock::now() + std::chrono::days(1));
}

inline bool is_future_dated(const std::string& started) {
  return started > latest_plausible_start();
}

/// Greater for the run that counts as newer.
inline auto newness_of(const Run& run) {
  return std::tuple(!is_future_dated(run.started), run.started, run.id);
}

}  // namespace rdmabench
