#pragma once

#include <exception>
#include <mutex>
#include <thread>

#include "system/placement.hpp"
#include "traffic/worker.hpp"

namespace rdmabench {

/// One end's traffic threads for one step. An end with nothing to do starts none, and stays idle.
class WorkerGroup {
 public:
  /// Starts a thread for each station, pinned to its entry of `cpus`.
  WorkerGroup(std::span<const std::unique_ptr<Worker>> workers, End end, const PhaseSpec& phase,
              const Placement& placement, std::span<const unsigned> cpus);
  WorkerGroup(const WorkerGroup&) = delete;
  WorkerGroup& operator=(const WorkerGroup&) = delete;
  /// Abandons whatever is still going on.
  ~WorkerGroup();

  /// Readable when there is news for `still_sending` or `running`.
  [[nodiscard]] int fd() const { return wakeup_.fd(); }
  /// These three throw what a thread has thrown.
  void throw_if_failed();
  bool still_sending();
  bool running();
  /// Changes while messages complete.
  [[nodiscard]] std::uint64_t progress() const { return signals_.progress; }
  [[nodiscard]] bool pinned() const { return pinned_; }

  /// The peer has sent its last message, so the threads may end when they have too.
  void peer_finished() { signals_.peer_finished = true; }
  /// Call once `running` is false.
  [[nodiscard]] TrafficStats stats() const { return combine_stats(worker_stats_, latency_); }

 private:
  void work(Worker& worker, const PhaseSpec& phase, WorkerStats& stats);
  bool any_left(const std::atomic<std::size_t>& count);

  WorkerSignals signals_;
  WakeupFd wakeup_;
  bool latency_;
  bool initiates_;
  std::atomic<bool> pinned_ = true;
  std::atomic<std::size_t> not_ready_ = 0;
  std::atomic<std::size_t> sending_ = 0;
  std::atomic<std::size_t> running_ = 0;
  std::mutex error_lock_;
  std::exception_ptr error_;
  std::vector<WorkerStats> worker_stats_;
  std::vector<std::jthread> threads_;
};

}  // namespace rdmabench
