#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>

#include "model/result.hpp"

namespace rdmabench {

/// What history keeps of one cell in one run.
struct Observation {
  std::int64_t configuration = 0;  ///< the same for the cell in every run of a database
  bool latency = false;
  Status status = Status::kOk;
  bool pending = false;
  bool accepted = false;
  std::optional<double> typical;
  std::optional<double> typical_p99;
  std::int64_t path_group = 0;    ///< the same for cells that differ only in MTU, TOS or SL
  bool path_unspecified = false;  ///< the cell leaves its MTU or its TOS to the fabric

  /// The main figure, or the p99 for `tail`. It is kept above 0, so that it has a logarithm: a
  /// bandwidth of 0 is a real result, while a latency of 0 means that none was measured.
  [[nodiscard]] std::optional<double> figure(bool tail) const {
    const auto value = tail ? typical_p99 : typical;
    if (status != Status::kOk || !value || (latency && *value <= 0)) return std::nullopt;
    return std::max(*value, 1e-12);
  }
};

/// A run's place in its testbed's history.
struct HistoryEntry {
  std::int64_t run = 0;
  std::int64_t revision = 0;  ///< rises with each change to its cells
};

}  // namespace rdmabench
