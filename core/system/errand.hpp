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
class Errand {
 public:
  using Tell = std::function<void(const Facts&)>;
  struct Outcome {
    Facts answers;        ///< all that it told, even if it did not finish
    std::string trouble;  ///< empty if it did
  };

  /// Throws CannotRun.
  explicit Errand(const std::function<void(const Tell&)>& work);
  Errand(const Errand&) = delete;
  Errand& operator=(const Errand&) = delete;
  ~Errand();

  /// Gives up `patience` after the start.
  Outcome finish(Nanoseconds patience);

 private:
  FileDescriptor answers_;
  pid_t child_ = -1;
  Clock::time_point started_ = Clock::now();
};

}  // namespace rdmabench
