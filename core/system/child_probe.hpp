#pragma once

#include <sys/types.h>

#include <functional>
#include <optional>

#include "base/units.hpp"
#include "model/result.hpp"
#include "system/file.hpp"

namespace rdmabench {

/// Questions asked in a child process, because a broken driver can hang or crash whoever calls it.
/// Start one only while this process has a single thread.
class ChildProbe {
 public:
  using Report = std::function<void(const Facts&)>;
  struct Result {
    Facts answers;      ///< all that it told, even if it did not finish
    std::string error;  ///< empty if it did
  };

  /// Throws CannotRun.
  explicit ChildProbe(const std::function<void(const Report&)>& work);
  ChildProbe(const ChildProbe&) = delete;
  ChildProbe& operator=(const ChildProbe&) = delete;
  ~ChildProbe();

  /// Gives up `patience` after the start.
  Result finish(Nanoseconds timeout);

 private:
  FileDescriptor pipe_;
  pid_t child_ = -1;
  Clock::time_point started_ = Clock::now();
};

}  // namespace rdmabench
