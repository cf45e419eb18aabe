#include "model/place.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/text.hpp"
#include "model/json.hpp"

namespace rdmabench {

bool is_place_field(std::string_view name) {
  return std::ranges::find(kPlaceFields, name) != kPlaceFields.end();
}

Place labels_of(const Cell& cell) {
  Place labels;
  for (const auto& [name, text] : cell.unknown_axes) {
    if (!is_place_field(name)) continue;
    const Json value = parse_untrusted_json(text);
    labels[name] = value.is_string() ? value.get<std::string>() : text;
  }
  return labels;
}

Cell with_labels(Cell cell, const Place& labels) {
  for (const auto& [name, value] : labels) cell.unknown_axes[name] = json_string(value);
  return cell;
}

Cell without_labels(Cell cell) {
  std::erase_if(cell.unknown_axes, [](const auto& axis) { return is_place_field(axis.first); });
  return cell;
}

Place place_of(const CellResult& result) {
  Place place = labels_of(result.cell);
  for (const auto& entry : result.method) {
    if (is_place_field(entry.first)) place.insert(entry);
  }
  return place;
}

Place differences(const Place& place, const Place& other) {
  Place differing;
  for (const auto& entry : place) {
    const auto theirs = other.find(entry.first);
    if (theirs != other.end() && theirs->second != entry.second) differing.insert(entry);
  }
  return differing;
}

std::string place_text(const Place& place) {
  std::vector<std::string> parts;
  for (const char* name : kPlaceFields) {
    if (const auto found = place.find(name); found != place.end())
      parts.push_back(fmt::format("{}={}", name, found->second));
  }
  return printable(joined(parts, " "));
}

}  // namespace rdmabench
