#pragma once

#include <map>
#include <set>
#include <span>
#include <tuple>
#include <vector>

#include "model/place.hpp"

namespace rdmabench {

/// Chooses the labels that keep the same test apart where it ran in several places.
///
/// It uses as few fields as will do. Logs of one pair of NICs get none, and a loop over a node's
/// NICs gets only `client_nic`, so its histories go on when the addresses change.
class PlaceLabels {
 public:
  void add_test(const Cell& cell, const Place& place);
  /// Labels that the testbed's previous run had. A place keeps them on a night when it is alone.
  void add_earlier(const Place& labels) { earlier_.insert(labels); }

  /// The labels of each place that was added.
  [[nodiscard]] std::map<Place, Place> choose() const;

 private:
  /// Verb, kind, size and GPU memory. The other settings are left out because a faulty NIC may have
  /// another MTU, and a failed test shows few settings.
  using Test = std::tuple<AxisValue, AxisValue, AxisValue, AxisValue>;

  /// Places that the fields so far have not told apart.
  struct Branch {
    std::vector<const Place*> places;
    std::vector<const Place*> earlier;
  };

  [[nodiscard]] bool needs(const Branch& branch, const std::string& field) const;
  void label(const Branch& branch, std::span<const char* const> fields, const Place& labels,
             std::map<Place, Place>& chosen) const;

  std::map<Place, std::set<Test>> tests_;
  std::set<Place> earlier_;
};

}  // namespace rdmabench
