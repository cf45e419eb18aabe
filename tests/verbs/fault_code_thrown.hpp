#pragma once

#include <string_view>

#include "base/errors.hpp"

namespace rdmabench::test {

/// The name of the fault code in the `Error` that `work` throws.
template <class Error, class Work>
std::string_view fault_code_thrown(const Work& work) {
  try {
    work();
  } catch (const Error& error) {
    return name_of(error.code());
  }
  return "(nothing was thrown)";
}

}  // namespace rdmabench::test
