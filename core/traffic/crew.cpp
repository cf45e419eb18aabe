#include "traffic/crew.hpp"

#include <fmt/format.h>

#include "model/errors.hpp"
#include "system/host.hpp"

namespace rdmabench {

Crew::Crew(std::span<const std::unique_ptr<Station>> stations, End end, const Order& order,
           const Placement& placement, std::span<const unsigned> cpus)
    : latency_(stations[0]->cell.latency()),
      leads_(latency_ ? end == End::kClient : stations[0]->cell.sends(end)) {
  if (!stations[0]->cell.active(end)) return;
  tallies_.resize(stations.size());
  not_ready_ = running_ = stations.size();
  sending_ = leads_ ? stations.size() : 0;
  const auto run = [this, stations, order, &placement, cpus](std::size_t index) {
    try {
      if (!placement.pin_this_thread(cpus[index])) pinned_ = false;
      work(*stations[index], order, tallies_[index]);
    } catch (...) {
      // The first error is the cause; the others are Abandoned, or follow from it.
      const std::scoped_lock lock(error_lock_);
      if (!error_) error_ = std::current_exception();
      signals_.abandon = true;
    }
    if (--running_ == 0 || signals_.abandon) bell_.ring();
  };
  try {
    for (std::size_t index = 0; index < stations.size(); ++index) threads_.emplace_back(run, index);
  } catch (const std::system_error& error) {
    signals_.abandon = true;
    throw Failure(fmt::format("cannot start {} threads: {}", stations.size(), error.what()));
  }
}

Crew::~Crew() { signals_.abandon = true; }

void Crew::work(Station& station, const Order& order, ThreadTally& tally) {
  for (--not_ready_; not_ready_ > 0; std::this_thread::yield()) station.check_in(signals_, false);
  const std::uint64_t received_before = station.receiver ? station.receiver->total() : 0;
  const CpuTime cpu_before = cpu_time_of_this_thread();
  const auto begin = Clock::now();

  if (leads_) {
    (latency_ ? ping : stream)(station, order, signals_, tally);
    // The watcher wakes only when all have finished: it would take a CPU from those still timing.
    if (--sending_ == 0) bell_.ring();
  }
  if (!latency_) sink(station, signals_);
  if (latency_ && !leads_) echo(station, signals_);

  const double seconds = seconds_of(Clock::now() - begin);
  const CpuTime cpu = cpu_time_of_this_thread();
  tally.user_pct = 100 * (cpu.user - cpu_before.user) / seconds;
  tally.system_pct = 100 * (cpu.system - cpu_before.system) / seconds;
  if (station.receiver) tally.received = station.receiver->total() - received_before;
}

bool Crew::any_left(const std::atomic<std::size_t>& count) {
  bell_.silence();
  const bool any = count > 0;
  throw_if_failed();
  return any;
}

void Crew::throw_if_failed() {
  const std::scoped_lock lock(error_lock_);
  if (error_) std::rethrow_exception(error_);
}

bool Crew::still_sending() { return any_left(sending_); }
bool Crew::running() { return any_left(running_); }

}  // namespace rdmabench
