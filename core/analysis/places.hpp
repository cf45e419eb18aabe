#pragma once

#include <string>
#include <vector>

#include "model/place.hpp"

/// Compares the NICs, hosts and GPUs of a run from perftest's logs. See model/place.hpp.
namespace rdmabench {

/// A cell, and the same test in the place where it was fastest.
struct PlacePair {
  const CellResult* subject = nullptr;
  const CellResult* fastest = nullptr;  ///< null if the subject failed
};

/// A pair for each cell that also ran in a faster place, and for each labelled cell that failed.
std::vector<PlacePair> pair_with_fastest_places(const Run& run);

/// Whether any cell has a label.
bool has_places(const Run& run);

/// For a run from logs: a sentence that says in what its places differ, and one for each place or
/// transport that is more than 10% behind the fastest, the slowest first.
std::vector<std::string> place_notes(const Run& run);

}  // namespace rdmabench
