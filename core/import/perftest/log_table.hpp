#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "import/options.hpp"

/// perftest's tables: their headers, their rows, and what the numbers mean.
namespace rdmabench {

/// A number with the precision that it was printed in.
struct PrintedNumber {
  double value = 0;
  double rounding_error = 0;  ///< 0.005 for two decimals
  bool is_integer = false;
};

std::optional<PrintedNumber> read_printed_number(std::string_view word);

/// The longest sequence of adjacent numbers in a line.
struct NumberSequence {
  std::string_view prefix;
  std::vector<PrintedNumber> numbers;
  std::size_t fractions = 0;    ///< numbers with decimals, in the whole line
  std::size_t other_words = 0;  ///< words in the line that are not numbers
};

NumberSequence find_numbers(std::string_view line);

/// Whether these could be a row: a size, an iteration count, and at least one number with decimals.
bool starts_like_a_row(std::span<const PrintedNumber> numbers);

/// One result, in our units. It is kept small, since logs can have millions.
struct LogRow {
  std::uint64_t iterations = 0;
  std::uint32_t size = 0;
  std::array<double, 6> figures{};  ///< 0 for unknown; the first is the main one

  [[nodiscard]] bool empty() const { return figures == decltype(figures){}; }
  [[nodiscard]] Sample sample(bool latency) const;
  bool operator==(const LogRow&) const = default;
};

enum class Column {
  kSize,
  kIterations,
  kPeak,
  kAverage,
  kRate,
  kLatMin,
  kLatMax,
  kLatMedian,
  kLatAvg,
  kLatP99,
  kLatP999,
  kIgnored,
};

struct TableLayout {
  std::vector<Column> columns;
  std::optional<LogUnit> unit;  ///< of bandwidth, if the header names one
  bool cycles = false;

  /// Adds the columns that a header, or the rest of a wrapped one, names. Returns whether any.
  bool extend(std::string_view header);
  [[nodiscard]] bool has(Column column) const;
  [[nodiscard]] bool latency() const;
};

/// The layout of a row that has no header, if one of perftest's tables has this many columns.
std::optional<TableLayout> layout_for(std::size_t numbers, bool latency);

struct ParsedRow {
  LogRow row;
  std::string damage;           ///< why the numbers cannot be right, if so
  std::optional<LogUnit> unit;  ///< the unit that its bandwidth is really in
};

/// Takes a number for each column. Throws InputError, naming the option, if a unit is unknown.
ParsedRow read_row(const TableLayout& layout, std::span<const PrintedNumber> numbers,
                   const ImportOptions& options);

}  // namespace rdmabench
