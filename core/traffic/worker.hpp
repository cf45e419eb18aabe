#pragma once

#include <atomic>
#include <memory>
#include <thread>
#include <vector>

#include "traffic/poster.hpp"
#include "traffic/receiver.hpp"
#include "traffic/stats.hpp"

/// One thread's share of a repetition, and the timed loops that work on it.
namespace rdmabench {

/// One step of traffic: a warm-up or a window.
struct PhaseSpec {
  Nanoseconds duration{};
  std::uint64_t iterations = 0;  ///< on each QP, in place of the duration
  bool measured = false;         ///< a window, which grows until it holds enough messages
};

/// Between the traffic threads and the thread that watches over them.
struct WorkerSignals {
  std::atomic<bool> cancel = false;
  std::atomic<bool> peer_finished = false;
  alignas(64) std::atomic<std::uint64_t> progress = 0;
};

/// Thrown in a traffic thread to leave its loop.
struct Cancelled {};

struct alignas(64) Worker {
  Worker(const Cell& planned, End end, QpSet& queue_set)
      : cell(planned), layout(planned, end), queues(queue_set) {}

  /// Called whenever a poll finds nothing. Soft-RoCE moves packets with the CPU that we spin on,
  /// so there we give way; and we sleep if the queue is deep enough to last until we wake.
  void idle() const {
    if (!software_device) return;
    if (cell.tx_depth() >= 8 && !cell.latency()) {
      std::this_thread::sleep_for(std::chrono::microseconds(50));
    } else {
      std::this_thread::yield();
    }
  }

  /// Called now and then. Throws Abandoned when it is time to leave.
  void check_signals(WorkerSignals& signals, bool progressed) const {
    if (signals.cancel.load(std::memory_order_relaxed)) throw Cancelled();
    if (progressed) signals.progress.fetch_add(1, std::memory_order_relaxed);
    if (credit != nullptr) credit->poll_send_cq();
  }

  Cell cell;
  BufferLayout layout;
  QpSet& queues;
  std::vector<SendQp> send_qps;
  std::unique_ptr<Poster> poster;
  std::unique_ptr<Receiver> receiver;
  CreditChannel* credit = nullptr;
  std::uint32_t peer_credit_window = 0;
  MemoryKeys keys;
  bool software_device = false;
  std::uint64_t flush_read_address =
      0;            ///< its address, where only a read can show that data has arrived
  double rate = 0;  ///< messages a second in the last step

  /// For write latency without immediate data: the last byte of the first lane's message, and for
  /// each lane the value of that byte in the last message to arrive.
  std::byte* outgoing_tag = nullptr;
  const volatile std::byte* incoming_tag = nullptr;
  std::vector<std::byte> tags_seen;
};

/// Bandwidth: sends for the order's length and until all of it has completed.
void run_bandwidth_sender(Worker& worker, const PhaseSpec& phase, WorkerSignals& signals,
                          WorkerStats& stats);
/// Bandwidth: receives until the peer has finished.
void run_bandwidth_receiver(Worker& worker, WorkerSignals& signals);
/// Latency: times one message after another.
void run_latency_client(Worker& worker, const PhaseSpec& phase, WorkerSignals& signals,
                        WorkerStats& stats);
/// Latency: answers until the peer has finished.
void run_latency_server(Worker& worker, WorkerSignals& signals);

}  // namespace rdmabench
