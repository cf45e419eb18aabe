#pragma once

#include <span>
#include <string>
#include <vector>

#include "analysis/history.hpp"

/// What `history` prints for people.
namespace rdmabench {

/// First the trends that changed for the worse, then those that changed for the better, each by the
/// size of the change.
std::vector<const Trend*> trends_worst_first(const History& history);

/// `Run 41 "nightly-41", started 2026-01-05T02:00:00Z`.
std::string event_heading(const History& history, const ChangeEvent& event);
/// What changed at this run, and any change of method that may be the cause.
std::vector<std::string> event_lines(const ChangeEvent& event);
/// A line for each note of `accept`.
std::vector<std::string> acceptance_lines(const History& history);

std::string history_text(const History& history, bool every_row);

}  // namespace rdmabench
