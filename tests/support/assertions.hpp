#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <string>

#include "base/errors.hpp"

/// GoogleTest with our helpers, for tests that need neither the program nor JSON.
namespace rdmabench::test {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

/// The message of the error that `work` throws.
template <class Error = InputError, class Work>
std::string error_of(const Work& work) {
  try {
    work();
  } catch (const Error& error) {
    return error.what();
  }
  return "(nothing was thrown)";
}

}  // namespace rdmabench::test
