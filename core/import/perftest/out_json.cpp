#include "import/perftest/out_json.hpp"

#include <algorithm>
#include <array>

#include "base/text.hpp"

namespace rdmabench {
namespace {

constexpr std::array<std::pair<std::string_view, Column>, 14> kJsonColumns{{
    {"MsgSize", Column::kSize},
    {"n_iterations", Column::kIterations},
    {"BW_peak", Column::kPeak},
    {"BW_average", Column::kAverage},
    {"bw_avg", Column::kAverage},
    {"MsgRate", Column::kRate},
    {"msgRate_avg", Column::kRate},
    {"t_min", Column::kLatMin},
    {"t_max", Column::kLatMax},
    {"t_typical", Column::kLatMedian},
    {"t_avg", Column::kLatAvg},
    {"avg_lat", Column::kLatAvg},
    {"percentile_99", Column::kLatP99},
    {"percentile_99.9", Column::kLatP999},
}};

constexpr std::string_view kNotInJsonWords = " \"',:{}[]";

std::string_view word_before(std::string_view text) {
  text = text.substr(0, text.find_last_not_of(" \"'") + 1);
  return text.substr(text.find_last_of(kNotInJsonWords) + 1);
}

std::string_view word_after(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of(" \"'"), text.size()));
  return text.substr(0, text.find_first_of(kNotInJsonWords));
}

}  // namespace

bool PerftestJson::feed(std::string_view& text) {
  constexpr std::size_t kMaxPairs = 256;
  for (auto at = text.find_first_of(":}"); at != std::string_view::npos;
       at = text.find_first_of(":}")) {
    const bool closes = text[at] == '}';
    const std::string_view key = word_before(text.substr(0, at));
    text.remove_prefix(at + 1);
    if (closes && ++objects_closed_ == 2) return true;  // `test_info` and `results`
    // A time in a launcher's prefix looks like a pair with a numeric key, and would fill the map.
    if (!closes && !read_printed_number(key) && pairs_.size() < kMaxPairs)
      pairs_[std::string(key)] = word_after(text);
  }
  return false;
}

bool PerftestJson::has_results() const {
  return std::ranges::any_of(kJsonColumns, [&](const auto& row) {
    return row.second > Column::kPeak && read_printed_number(fact(pairs_, std::string(row.first)));
  });
}

void PerftestJson::describe(TestDraft& draft) const {
  draft.json = true;
  draft.title = read_title(fact(pairs_, "test"));
  for (auto [key, value] : pairs_) {
    std::string printed = key == "Dual_port" ? "Dual-port" : key;
    std::replace(printed.begin() + (key.starts_with("rdma_cm") ? 5 : 0), printed.end(), '_', ' ');
    if (printed == "Measured on") std::ranges::replace(value, '_', ' ');
    if (!value.empty()) draft.banner[printed] = value;
  }
}

std::vector<PrintedNumber> PerftestJson::results(TestDraft& draft) const {
  TableLayout& layout = draft.table.emplace();
  std::vector<PrintedNumber> numbers;
  for (const auto& [key, column] : kJsonColumns) {
    if (auto number = read_printed_number(fact(pairs_, std::string(key)))) {
      // A program that has rewritten the file drops the zeros at the end of 98.00.
      number->rounding_error =
          std::min(number->rounding_error, column == Column::kRate ? 5e-7 : 0.005);
      layout.columns.push_back(column);
      numbers.push_back(*number);
    }
  }
  return numbers;
}

}  // namespace rdmabench
