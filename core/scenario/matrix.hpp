#pragma once

#include <functional>
#include <string>
#include <utility>
#include <vector>

#include "model/cell.hpp"
#include "model/selector.hpp"
#include "scenario/document.hpp"

/// The two things that a scenario says with axes: which cells exist, and which of them are meant.
namespace rdmabench {

constexpr std::size_t kMaxCells = 100'000;

/// The axis names and `memory`, which stands for both ends' memory.
std::vector<std::string> matrix_keys();

/// The product of its dimensions.
class Matrix {
 public:
  /// One step along a dimension: a value for one axis, or for both ends' memory.
  using AxisValues = std::vector<std::pair<Axis, AxisValue>>;

  Matrix() = default;
  explicit Matrix(const JsonNode& object);

  /// Lays `other` over this matrix: its axes replace ours.
  void override_with(const Matrix& other);

  [[nodiscard]] bool empty() const { return dimensions_.empty(); }
  [[nodiscard]] double size() const;
  /// The first step along every dimension.
  [[nodiscard]] AxisValues first_combination() const;
  /// Calls `visit` with each combination, unresolved. The last key written varies fastest.
  void for_each(const std::function<void(const Cell&)>& visit) const;

 private:
  std::vector<std::vector<AxisValues>> dimensions_;
};

Selector parse_selector(const JsonNode& object);

/// A command line's `KEY=VALUE` as an object with that one member. VALUE is JSON, or a list with
/// commas whose items may be ranges such as `4K..1M`; `KEY>=VALUE` and `KEY<=VALUE` are ranges too.
JsonNode parse_assignment(std::string_view option, std::string_view argument);

}  // namespace rdmabench
