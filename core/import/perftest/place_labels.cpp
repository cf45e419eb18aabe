#include "import/perftest/place_labels.hpp"

#include <algorithm>

namespace rdmabench {

void PlaceLabels::add_test(const Cell& cell, const Place& place) {
  AxisValue gpu_memory = kUnset;
  for (const End end : {End::kClient, End::kServer}) {
    if (on_gpu(cell.memory(end)) || cell.memory(end) == Memory::kOther)
      gpu_memory = std::max(gpu_memory, cell[memory_axis(end)]);
  }
  tests_[place].emplace(cell[Axis::kOp], cell[Axis::kKind], cell[Axis::kSize], gpu_memory);
}

bool PlaceLabels::needs(const Branch& branch, const std::string& field) const {
  std::map<Test, std::string> first_values;
  std::set<std::string> values;
  for (const Place* place : branch.places) {
    const std::string value = fact(*place, field);
    if (value.empty()) continue;
    values.insert(value);
    for (const Test& test : tests_.at(*place)) {
      if (first_values.try_emplace(test, value).first->second != value) return true;
    }
  }
  // A script may import each NIC in a call of its own, so the previous run need not have had ours.
  return std::ranges::any_of(branch.earlier, [&](const Place* labels) {
    return labels->contains(field) && (is_nic_field(field) || values.contains(labels->at(field)));
  });
}

void PlaceLabels::label(const Branch& branch, std::span<const char* const> fields,
                        const Place& labels, std::map<Place, Place>& chosen) const {
  const auto field =
      std::ranges::find_if(fields, [&](const char* name) { return needs(branch, name); });
  if (field == fields.end()) {
    for (const Place* place : branch.places) chosen[*place] = labels;
    return;
  }
  std::map<std::string, Branch> by_value;
  for (const Place* place : branch.places) by_value[fact(*place, *field)].places.push_back(place);
  for (const Place* earlier : branch.earlier)
    by_value[fact(*earlier, *field)].earlier.push_back(earlier);
  for (const auto& [value, part] : by_value) {
    Place more = labels;
    if (!value.empty()) more[*field] = value;
    if (!part.places.empty()) label(part, {field + 1, fields.end()}, more, chosen);
  }
}

std::map<Place, Place> PlaceLabels::choose() const {
  Branch all;
  for (const auto& entry : tests_) all.places.push_back(&entry.first);
  for (const Place& labels : earlier_) all.earlier.push_back(&labels);
  std::map<Place, Place> chosen;
  label(all, kPlaceFields, {}, chosen);
  return chosen;
}

}  // namespace rdmabench
