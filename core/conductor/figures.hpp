#pragma once

#include "protocol/messages.hpp"

namespace rdmabench {

/// A repetition's figures, from both ends' reports.
/// Throws Failure if nothing arrived, or if RC delivered less than it acknowledged.
Sample sample_from(const Cell& cell, const EndReport& client, const EndReport& server);

}  // namespace rdmabench
