#include "import/perftest/log_table.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <cmath>

#include "base/errors.hpp"
#include "base/text.hpp"

namespace rdmabench {
namespace {

constexpr std::array kBandwidthFigures{Metric::kBandwidth, Metric::kMessageRate,
                                       Metric::kBandwidthPeak};
constexpr std::array kLatencyFigures{Metric::kLatAvg, Metric::kLatMin,  Metric::kLatMedian,
                                     Metric::kLatP99, Metric::kLatP999, Metric::kLatMax};
constexpr std::array kLatencyColumns{Column::kLatAvg, Column::kLatMin,  Column::kLatMedian,
                                     Column::kLatP99, Column::kLatP999, Column::kLatMax};

/// In lower case. If two entries match at the same position, the first wins. A header may be
/// wrapped anywhere, so each column is recognised by as few words as possible.
constexpr std::array<std::pair<std::string_view, Column>, 22> kHeaderWords{{
    {"bytes", Column::kSize},
    {"#sl", Column::kIgnored},
    {"iterations", Column::kIterations},
    {"peak", Column::kPeak},
    {"tps average", Column::kIgnored},
    {"average", Column::kAverage},
    {"aggreg", Column::kAverage},
    {"msgrate port", Column::kIgnored},
    {"msgrate", Column::kRate},
    {"port1", Column::kIgnored},
    {"port2", Column::kIgnored},
    {"packets loss", Column::kIgnored},
    {"pcg success", Column::kIgnored},
    {"t_min", Column::kLatMin},
    {"t_max", Column::kLatMax},
    {"t_typical", Column::kLatMedian},
    {"t_avg", Column::kLatAvg},
    {"t_stdev", Column::kIgnored},
    {"99.9%", Column::kLatP999},
    {"99%", Column::kLatP99},
    {"cpu_util", Column::kIgnored},
    {"tps", Column::kIgnored},
}};

/// perftest's MB has always been 2^20 bytes.
double gbps_in_one(LogUnit unit) {
  switch (unit) {
    case LogUnit::kGbps:
      return 1;
    case LogUnit::kMibps:
      return 0.008388608;
    case LogUnit::kMpps:
    case LogUnit::kMicroseconds:
      break;  // read_bandwidth never passes these
  }
  no_such_enumerator();
}

/// Whether this is a malformed figure, such as a negative one or one with a decimal comma.
bool meant_for_a_figure(std::string_view word) {
  return word.find_first_not_of("-0123456789.,") == std::string_view::npos && word.back() != ',' &&
         word.find_first_of(".,") != std::string_view::npos && std::ranges::count(word, '.') < 2;
}

/// What follows a prefix with no space between, as in `[1,0]<stdout>:8388608`. It is empty for the
/// seconds of a time such as `02:00:17`.
std::string_view after_touching_prefix(std::string_view word) {
  const auto touch = word.find_last_of(":>]");
  if (touch == std::string_view::npos ||
      (touch > 0 && read_printed_number(word.substr(touch - 1, 1))))
    return {};
  return word.substr(touch + 1);
}

class RowValues {
 public:
  RowValues(const TableLayout& layout, std::span<const PrintedNumber> numbers) {
    for (std::size_t i = 0; i < layout.columns.size(); ++i)
      values_[static_cast<std::size_t>(layout.columns[i])] = numbers[i];
  }
  const PrintedNumber& operator[](Column column) const {
    return values_[static_cast<std::size_t>(column)];
  }

 private:
  std::array<PrintedNumber, static_cast<std::size_t>(Column::kIgnored) + 1> values_{};
};

/// The unit in which bandwidth equals size times rate. 1 Gb/s is 119 MiB/s, so rounding cannot
/// confuse the two.
std::optional<LogUnit> unit_that_fits(const RowValues& values, double gbps_for_each_mpps,
                                      LogUnit first) {
  constexpr double kSlack = 0.002;
  const PrintedNumber& average = values[Column::kAverage];
  const double expected = values[Column::kRate].value * gbps_for_each_mpps;
  for (const LogUnit unit : {first, LogUnit::kGbps, LogUnit::kMibps}) {
    const double allowed = average.rounding_error * gbps_in_one(unit) +
                           values[Column::kRate].rounding_error * gbps_for_each_mpps +
                           kSlack * expected;
    if (std::abs(average.value * gbps_in_one(unit) - expected) <= allowed) return unit;
  }
  return std::nullopt;
}

void read_bandwidth(const TableLayout& layout, const RowValues& values,
                    const ImportOptions& options, ParsedRow& parsed) {
  const double gbps_for_each_mpps = parsed.row.size * 8.0 / 1e3;
  const PrintedNumber& average = values[Column::kAverage];
  const PrintedNumber& rate = values[Column::kRate];
  auto& [gbps, mpps, peak, unused1, unused2, unused3] = parsed.row.figures;
  if (!layout.has(Column::kAverage)) {
    mpps = rate.value;
    gbps = mpps * gbps_for_each_mpps;
    return;
  }
  parsed.unit = layout.unit ? layout.unit : options.unit;
  if (parsed.unit != LogUnit::kGbps && parsed.unit != LogUnit::kMibps) parsed.unit.reset();
  if (layout.has(Column::kRate)) {
    parsed.unit = unit_that_fits(values, gbps_for_each_mpps, parsed.unit.value_or(LogUnit::kGbps));
    if (!parsed.unit) {
      parsed.damage = fmt::format(
          "its bandwidth of {:g} does not equal its size times its message rate ({:.6g} Gb/s), "
          "whether it is in Gb/s or in MiB/s",
          average.value, rate.value * gbps_for_each_mpps);
      return;
    }
  }
  if (!parsed.unit) {
    throw InputError(
        "nothing says what unit this bandwidth is in; give --set unit=Gb/s or --set unit=MiB/s");
  }
  const double scale = gbps_in_one(*parsed.unit);
  gbps = average.value * scale;
  peak = values[Column::kPeak].value * scale;
  mpps = rate.value > 0 ? rate.value : gbps / gbps_for_each_mpps;
  // If the bandwidth has few digits, as in 0.11, size times rate gives it more precisely.
  if (const double uncertainty = 0.999 * average.rounding_error * scale;
      rate.value > 0 && uncertainty > gbps / 2000 &&
      uncertainty > rate.rounding_error * gbps_for_each_mpps) {
    gbps = std::clamp(mpps * gbps_for_each_mpps, gbps - uncertainty, gbps + uncertainty);
    if (peak > 0) peak = std::max(peak, gbps);
  }
  if (gbps <= 0) gbps = mpps * gbps_for_each_mpps;
  if (gbps <= 0) peak = 0;  // a peak alone is no result
}

void read_latency(const TableLayout& layout, const RowValues& values, const ImportOptions& options,
                  ParsedRow& parsed) {
  if (layout.cycles && !options.cpu_mhz) {
    throw InputError(
        "with -C these are CPU cycles, whatever the header says; give --set cpu_mhz=N");
  }
  const double scale = layout.cycles ? 1 / options.cpu_mhz.value_or(1) : 1;
  for (std::size_t i = 0; i < kLatencyColumns.size(); ++i)
    parsed.row.figures[i] = values[kLatencyColumns[i]].value * scale;
  const double median = values[Column::kLatMedian].value;
  if (layout.has(Column::kLatMedian) && layout.has(Column::kLatMax) &&
      (median < values[Column::kLatMin].value || median > values[Column::kLatMax].value)) {
    parsed.damage = "its typical latency is not between its minimum and its maximum";
  }
}

}  // namespace

std::optional<PrintedNumber> read_printed_number(std::string_view word) {
  constexpr std::size_t kMaxDigits = 24;
  // A window in which nothing completed gives these.
  if (word == "nan" || word == "-nan" || word == "inf") return PrintedNumber{};
  if (word.empty() || word.size() > kMaxDigits || word[0] < '0' || word[0] > '9')
    return std::nullopt;
  PrintedNumber number;
  const char* end = std::to_address(word.end());
  if (std::from_chars(std::to_address(word.begin()), end, number.value, std::chars_format::fixed)
              .ptr != end ||
      number.value > 1e15) {
    return std::nullopt;
  }
  const auto point = word.find('.');
  number.is_integer = point == std::string_view::npos;
  number.rounding_error = 0.5;
  for (std::size_t at = point + 1; !number.is_integer && at < word.size(); ++at)
    number.rounding_error /= 10;
  return number;
}

NumberSequence find_numbers(std::string_view line) {
  constexpr std::size_t kMaxNumbers = 512;
  NumberSequence best;
  NumberSequence run;
  std::size_t fractions = 0;
  std::size_t other_words = 0;
  const auto end_run = [&] {
    if (run.numbers.size() >= best.numbers.size()) std::swap(best, run);
    run.numbers.clear();
  };
  // Besides spaces: the marks of Markdown, and the quotes around a line in JSON.
  const auto separates = [](char c) { return c == ' ' || c == '|' || c == '*' || c == '"'; };
  for (std::size_t at = 0, end = 0; at < line.size(); at = end + 1) {
    for (end = at; end < line.size() && !separates(line[end]);) ++end;
    if (end == at) continue;
    std::string_view word = line.substr(at, end - at);
    auto number = read_printed_number(word);
    if (!number) {
      end_run();
      ++(meant_for_a_figure(word) ? fractions : other_words);
      word = after_touching_prefix(word);
      number = read_printed_number(word);
    }
    if (!number || run.numbers.size() == kMaxNumbers) continue;
    if (run.numbers.empty()) run.prefix = line.substr(0, end - word.size());
    run.numbers.push_back(*number);
    fractions += number->is_integer ? 0U : 1U;
  }
  end_run();
  best.fractions = fractions;
  best.other_words = other_words;
  return best;
}

bool starts_like_a_row(std::span<const PrintedNumber> numbers) {
  return numbers.size() > 2 && numbers[0].is_integer && numbers[0].value > 0 &&
         numbers[1].is_integer && !std::ranges::all_of(numbers, &PrintedNumber::is_integer);
}

Sample LogRow::sample(bool latency) const {
  Sample result;
  const std::span<const Metric> metrics =
      latency ? std::span<const Metric>(kLatencyFigures) : kBandwidthFigures;
  for (std::size_t i = 0; i < metrics.size(); ++i) {
    if (figures[i] > 0) result.figures[metrics[i]] = figures[i];
  }
  if (iterations > 0) result.messages = iterations;
  return result;
}

bool TableLayout::extend(std::string_view header) {
  constexpr std::size_t kMaxColumns = 16;
  const std::string text = lowered(header);
  const std::size_t before = columns.size();
  for (std::size_t at = 0; at < text.size() && columns.size() < kMaxColumns; ++at) {
    const std::string_view rest = std::string_view(text).substr(at);
    const auto* word = std::ranges::find_if(kHeaderWords, [&](const auto& row) {
      return rest[0] == row.first[0] && rest.starts_with(row.first);
    });
    if (word == kHeaderWords.end()) continue;
    at += word->first.size() - 1;
    const bool rest_of_tps = word->second == Column::kAverage && latency();
    if (!rest_of_tps && (word->second == Column::kIgnored || !has(word->second)))
      columns.push_back(word->second);
  }
  const auto says = [&](std::string_view word) {
    return header.find(word) != std::string_view::npos;
  };
  if (says("Gb/s")) unit = LogUnit::kGbps;
  if (says("MB/s") || says("MiB/s")) unit = LogUnit::kMibps;
  cycles = cycles || says("cycles");
  return columns.size() > before;
}

bool TableLayout::has(Column column) const { return std::ranges::count(columns, column) != 0; }

bool TableLayout::latency() const {
  return std::ranges::any_of(kLatencyColumns, [&](Column column) { return has(column); });
}

std::optional<TableLayout> layout_for(std::size_t numbers, bool latency) {
  TableLayout layout;
  if (latency) {
    layout.extend(numbers == 4 ? "bytes iterations t_avg tps"
                               : "bytes iterations t_min t_max t_typical t_avg t_stdev 99% 99.9%");
  } else {
    layout.extend("bytes iterations peak average msgrate");
  }
  return layout.columns.size() == numbers ? std::optional(layout) : std::nullopt;
}

ParsedRow read_row(const TableLayout& layout, std::span<const PrintedNumber> numbers,
                   const ImportOptions& options) {
  const RowValues values(layout, numbers);
  ParsedRow parsed;
  const PrintedNumber& size = values[Column::kSize];
  if (!size.is_integer || size.value < 1 ||
      size.value > static_cast<double>(info(Axis::kSize).max)) {
    parsed.damage = fmt::format("{:g} is not a message size", size.value);
    return parsed;
  }
  parsed.row.size = static_cast<std::uint32_t>(size.value);
  parsed.row.iterations = static_cast<std::uint64_t>(values[Column::kIterations].value);
  if (layout.latency()) {
    read_latency(layout, values, options, parsed);
  } else if (layout.has(Column::kAverage) || layout.has(Column::kRate)) {
    read_bandwidth(layout, values, options, parsed);
  } else {
    parsed.damage = "its header names no column with a figure";
  }
  if (std::ranges::max(parsed.row.figures) > 1e12) parsed.damage = "it has an impossible figure";
  return parsed;
}

}  // namespace rdmabench
