// Writes and sends are answered by the server, and count half the round trip. Reads and atomics
// count all of it, from the post to the completion. Both as in perftest.
#include <algorithm>

#include "base/errors.hpp"
#include "traffic/worker.hpp"

namespace rdmabench {
namespace {

constexpr std::uint64_t kMinPings = 16;
constexpr unsigned kSpinsBetweenChecks = 1024;

/// When a UC or UD ping counts as lost: at first, and then at least, and in longest round trips.
constexpr Nanoseconds kFirstPatience = std::chrono::milliseconds(500);
constexpr Nanoseconds kMinPatience = std::chrono::milliseconds(50);
constexpr int kPatienceInTrips = 4;
/// Lost pings are slow and so are few: as a share of all, a dead path would look like slight loss.
constexpr unsigned kMaxLostInARow = 20;

/// What the pinging and the answering end have in common.
class Player {
 public:
  Player(Worker& worker, WorkerSignals& signals) : worker_(worker), signals_(signals) {}

  void reap() {
    for (const ibv_wc& completion : worker_.queues.sends().poll<false>()) {
      worker_.send_qps[WorkId::send_qp(completion.wr_id)].completed +=
          WorkId::messages(completion.wr_id);
    }
  }

  /// One fruitless look. Returns true now and then, when the caller may do slower checks too.
  bool spin() {
    worker_.idle();
    if (++spins_ % kSpinsBetweenChecks != 0 && !worker_.software_device) return false;
    worker_.check_in(signals_, false);
    reap();
    return true;
  }

  void await_completions(const SendQp& send_qp, std::uint64_t still_allowed) {
    for (reap(); send_qp.posted - send_qp.completed > still_allowed; reap()) spin();
  }

  void make_room(const SendQp& send_qp) {
    await_completions(send_qp, worker_.queues.spec().send_depth - 1);
  }

  /// The tag travels as immediate data, or as the last byte of a plain write.
  void set_tag(SendQp& send_qp, std::uint32_t tag) const {
    send_qp.immediate = tag;
    if (worker_.outgoing_tag != nullptr) {
      worker_.outgoing_tag[send_qp.index * worker_.layout.region] = static_cast<std::byte>(tag);
    }
  }

  /// Whether a plain write has arrived on this lane since the last call.
  [[nodiscard]] bool tag_changed(std::size_t send_qp) const {
    const std::byte tag = worker_.incoming_tag[send_qp * worker_.layout.region];
    return std::exchange(worker_.tags_seen[send_qp], tag) != tag;
  }

 private:
  Worker& worker_;
  WorkerSignals& signals_;
  unsigned spins_ = 0;
};

class Pinger {
 public:
  Pinger(Worker& worker, WorkerSignals& signals, WorkerStats& stats)
      : worker_(worker),
        signals_(signals),
        stats_(stats),
        player_(worker, signals),
        lossy_(worker.cell.lossy()),
        fetches_(worker.cell.fetches()),
        sums_(worker.send_qps.size()) {}

  void run(const PhaseSpec& phase) {
    const std::uint64_t send_qps = worker_.send_qps.size();
    const std::uint64_t min = phase.iterations > 0
                                  ? phase.iterations * send_qps
                                  : std::max(send_qps, phase.measured ? kMinPings : 1);
    total_.time = Clock::now();
    const auto deadline = total_.time + (phase.iterations > 0 ? Nanoseconds() : phase.duration);
    stats_.timeline.start(total_.time);
    for (; stats_.sent < min || total_.time < deadline ||
           (lost_in_a_row_ > 0 && phase.iterations == 0);
         ++stats_.sent) {
      time_one(worker_.send_qps[stats_.sent % send_qps]);
    }
    for (const SendQp& send_qp : worker_.send_qps) player_.await_completions(send_qp, 0);
    stats_.timeline.add(total_);
    stats_.histogram = histogram_.buckets();
    for (const Mark& sum : sums_) {
      if (sum.messages > 0) stats_.send_qps.push_back(sum.latency_ns / sum.messages);
    }
  }

 private:
  void time_one(SendQp& send_qp) {
    player_.make_room(send_qp);
    // A byte's tags go round from 1 to 255, because the destination starts at 0.
    const auto tag =
        static_cast<std::uint32_t>(worker_.receiver ? send_qp.posted : send_qp.posted % 255 + 1);
    player_.set_tag(send_qp, tag);
    sent_at_ = Clock::now();
    worker_.poster->post(send_qp, 1);
    const bool answered = fetches_           ? await_fetch(send_qp)
                          : worker_.receiver ? await_receive(send_qp)
                                             : await_write(send_qp);
    worker_.check_in(signals_, answered);
    if (answered) {
      record(send_qp, total_.time - sent_at_);
    } else {
      ++stats_.lost_pings;
    }
    lost_in_a_row_ = answered ? 0 : lost_in_a_row_ + 1;
    if (lost_in_a_row_ == kMaxLostInARow) {
      throw Failure(std::to_string(kMaxLostInARow) + " pings in a row were lost; check the link");
    }
  }

  // Each of these stops the clock, by setting total_.time, and returns whether the answer came.

  bool await_fetch(const SendQp& send_qp) {
    player_.await_completions(send_qp, 0);
    total_.time = Clock::now();
    return true;
  }

  bool await_receive(const SendQp& send_qp) {
    Receiver& receiver = *worker_.receiver;
    for (;;) {
      const std::span<const ibv_wc> arrivals = receiver.arrivals();
      if (arrivals.empty() && gave_up()) return false;
      if (arrivals.empty()) continue;
      total_.time = Clock::now();
      bool answered = !lossy_;
      for (const ibv_wc& arrival : arrivals) {
        answered = answered || (receiver.lane_of(arrival) == send_qp.index &&
                                arrival.imm_data == send_qp.immediate);
        receiver.replace(arrival);
      }
      if (answered) return true;
    }
  }

  bool await_write(const SendQp& send_qp) {
    const auto tag = static_cast<std::byte>(send_qp.immediate);
    while (!player_.tag_changed(send_qp.index) || worker_.tags_seen[send_qp.index] != tag) {
      if (gave_up()) return false;
    }
    total_.time = Clock::now();
    return true;
  }

  bool gave_up() {
    if (!player_.spin() || !lossy_) return false;
    total_.time = Clock::now();
    // One more look after the time is up, in case it was this thread that was held up.
    return total_.time - sent_at_ > patience_ && std::exchange(overdue_, sent_at_) == sent_at_;
  }

  void record(const SendQp& send_qp, Nanoseconds trip) {
    const auto latency = static_cast<std::uint64_t>(fetches_ ? trip.count() : trip.count() / 2);
    histogram_.add(latency);
    stats_.min_ns = std::min(stats_.min_ns, latency);
    stats_.max_ns = std::max(stats_.max_ns, latency);
    patience_ = std::max(kMinPatience, Nanoseconds(2 * stats_.max_ns) * kPatienceInTrips);
    for (Mark* sum : {&total_, &sums_[send_qp.index]}) {
      sum->messages += 1;
      sum->latency_ns += static_cast<double>(latency);
    }
    stats_.timeline.offer(total_);
  }

  Worker& worker_;
  WorkerSignals& signals_;
  WorkerStats& stats_;
  Player player_;
  bool lossy_;
  bool fetches_;
  unsigned lost_in_a_row_ = 0;
  Histogram histogram_;
  Mark total_;
  std::vector<Mark> sums_;
  Clock::time_point sent_at_;
  Clock::time_point overdue_;
  Nanoseconds patience_ = kFirstPatience;
};

}  // namespace

void ping(Worker& worker, const PhaseSpec& phase, WorkerSignals& signals, WorkerStats& stats) {
  Pinger(worker, signals, stats).run(phase);
}

void echo(Worker& worker, WorkerSignals& signals) {
  Player player(worker, signals);
  const auto answer = [&](std::size_t index, std::uint32_t tag) {
    SendQp& send_qp = worker.send_qps[index];
    player.set_tag(send_qp, tag);
    worker.poster->post(send_qp, 1);
    player.make_room(
        send_qp);  // for the next answer, while the client's clock is not waiting for us
  };
  for (std::size_t next = 0; !signals.peer_finished.load(std::memory_order_relaxed);) {
    bool idle = true;
    if (worker.receiver) {
      for (const ibv_wc& arrival : worker.receiver->arrivals()) {
        answer(worker.receiver->lane_of(arrival), arrival.imm_data);
        worker.receiver->replace(arrival);
        idle = false;
      }
    }
    // Pings go round the lanes in order. Only where they can be lost may one be left out.
    const std::size_t watched = worker.receiver       ? 0
                                : worker.cell.lossy() ? worker.send_qps.size()
                                                      : 1;
    for (std::size_t i = 0, send_qp = next; i < watched && idle; ++i) {
      const std::size_t following = send_qp + 1 == worker.send_qps.size() ? 0 : send_qp + 1;
      if (player.tag_changed(send_qp)) {
        answer(send_qp, std::to_integer<std::uint32_t>(worker.tags_seen[send_qp]));
        next = following;
        idle = false;
      }
      send_qp = following;
    }
    if (idle) player.spin();
  }
  for (const SendQp& send_qp : worker.send_qps) player.await_completions(send_qp, 0);
}

}  // namespace rdmabench
