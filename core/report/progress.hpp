#pragma once

#include <functional>
#include <string>
#include <vector>

#include "model/result.hpp"

namespace rdmabench {

/// Shows a sweep's progress and the time left: as a bar on a terminal, and otherwise as a line
/// every few seconds.
class Progress {
 public:
  using Writer = std::function<void(std::string_view text)>;

  /// `columns` is the terminal's width, or 0 if there is none.
  Progress(const Run& run, unsigned columns, Writer write, Clock::time_point now = Clock::now());
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress();

  /// Call it when a cell finishes a repetition, is skipped, or fails. A failure is printed at once.
  void update(std::size_t position, const CellResult& result, Clock::time_point now = Clock::now());
  /// Prints a line above the bar.
  void say(const std::string& line);

 private:
  [[nodiscard]] std::size_t repetitions_left(const CellResult& result) const;
  [[nodiscard]] double cost_of(const CellResult& result) const;
  void show(Clock::time_point now);

  const Run& run_;
  unsigned columns_;
  Writer write_;
  std::vector<std::size_t> left_;
  std::size_t total_left_ = 0;
  std::size_t done_ = 0;
  double cost_left_ = 0;  ///< planned seconds
  double cost_done_ = 0;
  Clock::time_point begin_;
  Clock::time_point shown_;
  std::string bar_;
};

}  // namespace rdmabench
