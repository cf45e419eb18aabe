#pragma once

#include "support/process.hpp"

namespace rdmabench::test {

/// Copies this machine's libibverbs, with one function renamed so that it cannot be found, as in a
/// release from before it. Returns the copy's directory.
std::string libibverbs_without(const std::string& function, const Scratch& scratch);

}  // namespace rdmabench::test
