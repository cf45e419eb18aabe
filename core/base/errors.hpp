#pragma once

#include <stdexcept>
#include <string>

#include "base/fault_code.hpp"

namespace rdmabench {

/// Bad usage or a bad file. Exit status 2.
struct InputError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// The command cannot go on: no device, no peer, a full disk. Exit status 3.
struct CannotRun : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// Ends one cell, and becomes its Fault.
class CellError : public std::runtime_error {
 public:
  explicit CellError(const std::string& text) : std::runtime_error(text) {}
  CellError(FaultCode code, const std::string& text) : std::runtime_error(text), code_(code) {}

  [[nodiscard]] FaultCode code() const { return code_; }

 private:
  FaultCode code_ = FaultCode::kOther;
};

/// This node or fabric cannot run the cell as asked. The cell is `skipped`.
struct Unsupported : CellError {
  using CellError::CellError;
};

/// The cell should have worked and did not. The cell is `failed`.
struct Failure : CellError {
  using CellError::CellError;
};

/// A failure that takes the whole connection with it: the peer or a device is gone.
struct Lost : Failure {
  using Failure::Failure;
};

/// The control connection is gone.
struct PeerLost : Lost {
  using Lost::Lost;
};

/// SIGINT or SIGTERM arrived.
struct Interrupted : std::runtime_error {
  Interrupted() : std::runtime_error("interrupted") {}
};

}  // namespace rdmabench
