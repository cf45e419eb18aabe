#pragma once

#include <algorithm>
#include <cstdint>
#include <memory>
#include <optional>

#include "model/method.hpp"
#include "model/steadiness.hpp"

namespace rdmabench {

/// A scenario that changes its memory from `dmabuf` to `gpu` keeps its history.
inline Cell with_dmabuf_for_gpu(Cell cell) {
  for (const End end : {End::kClient, End::kServer}) {
    if (cell.memory(end) == Memory::kGpu)
      cell[memory_axis(end)] = static_cast<AxisValue>(Memory::kDmabuf);
  }
  return cell;
}

/// What history keeps of one cell in one run.
struct Observation {
  std::int64_t configuration = 0;  ///< the same for the cell in every run of a database
  const Cell* cell = nullptr;      ///< as it was asked for
  Status status = Status::kOk;
  bool pending = false;
  std::string accepted;  ///< the note of `accept`, if a new baseline starts here
  std::optional<double> typical;
  std::optional<double> typical_p99;
  Steadiness steadiness;
  AxisValue mtu = kUnset;  ///< the one that it ran with
  /// For a cell with `gpu` memory, the configuration that has `dmabuf` in its place, or 0.
  std::int64_t predecessor = 0;
  /// As method::affecting_figure gives it; null if that is empty.
  std::shared_ptr<const Facts> method = nullptr;

  /// The main figure, or the p99 for `tail`. It is kept above 0, so that it has a logarithm: a
  /// bandwidth of 0 is a real result, while a latency of 0 means that none was measured.
  [[nodiscard]] std::optional<double> figure(bool tail) const {
    const auto value = tail ? typical_p99 : typical;
    if (status != Status::kOk || !value || (cell->latency() && *value <= 0)) return std::nullopt;
    return std::max(*value, 1e-12);
  }
};

/// What differs between two observations' methods. Either may be null.
inline std::vector<method::Change> method_changes(const std::shared_ptr<const Facts>& before,
                                                  const std::shared_ptr<const Facts>& after) {
  if (!before || !after || before == after) return {};
  return method::changes(*before, *after);
}

/// A run's place in its testbed's history.
struct HistoryEntry {
  std::int64_t run = 0;
  std::int64_t revision = 0;  ///< rises with each change to the run or its cells
  std::string started;
};

}  // namespace rdmabench
