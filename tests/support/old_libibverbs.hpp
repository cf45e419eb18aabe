#pragma once

#include "support/process.hpp"

namespace rdmabench::test {

/// Imitates an older libibverbs: copies the installed one, with one function renamed so that it
/// cannot be found. Returns the copy's directory.
std::string libibverbs_without(const std::string& function, const Scratch& scratch);

}  // namespace rdmabench::test
