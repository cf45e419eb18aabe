#pragma once

#include <sys/types.h>

#include <functional>
#include <optional>

#include "base/units.hpp"
#include "model/result.hpp"
#include "system/file.hpp"

namespace rdmabench {

/// Runs driver calls in a child process, because a broken driver can hang or crash its caller.
/// It forks, so start one only while this process has a single thread.
class ChildProbe {
 public:
  /// Sends answers from the child to the parent. It may be called many times.
  using Report = std::function<void(const Facts&)>;
  struct Result {
    Facts answers;      ///< everything reported, even if the child then failed
    std::string error;  ///< what it threw, or that it hung or crashed; empty on success
  };

  /// Starts `work` in the child. Throws CannotRun.
  explicit ChildProbe(const std::function<void(const Report&)>& work);
  ChildProbe(const ChildProbe&) = delete;
  ChildProbe& operator=(const ChildProbe&) = delete;
  ~ChildProbe();

  /// Waits for the child, until `timeout` after it was started.
  Result finish(Nanoseconds timeout);

 private:
  FileDescriptor pipe_;
  pid_t child_ = -1;
  Clock::time_point started_ = Clock::now();
};

}  // namespace rdmabench
