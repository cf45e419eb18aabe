// A window runs from an empty pipe to an empty pipe: the clock starts before the first post and
// stops at the last completion. So every message counted was moved within the time counted, however
// many were in flight or unsignalled. To end on time, posting stops when what is in flight will
// take the rest of the window at the rate seen so far.
#include <algorithm>
#include <cmath>

#include "traffic/worker.hpp"

namespace rdmabench {
namespace {

/// A window grows until it has this many messages, and at least two on each QP.
constexpr std::uint64_t kMinMessages = 16;
/// A window that ends before this share of its time gets another round for the rest.
constexpr double kLongEnough = 0.98;
constexpr unsigned kTurnsBetweenReviews = 64;

class Sender {
 public:
  Sender(Worker& worker, WorkerSignals& signals, WorkerStats& stats)
      : worker_(worker),
        signals_(signals),
        stats_(stats),
        lanes_(worker.send_qps),
        completions_(worker.queues.sends()),
        poster_(*worker.poster),
        depth_(worker.cell.tx_depth()),
        list_(worker.cell.post_list()),
        on_credit_(worker.credit != nullptr),
        books_(lanes_.size()) {
    starved_.reserve(lanes_.size());
    retrying_.reserve(lanes_.size());
    for (const SendQp& send_qp : lanes_) books_[send_qp.index].posted_before = send_qp.posted;
  }

  void run(const PhaseSpec& phase) {
    const std::uint64_t min = phase.measured ? std::max(kMinMessages, 2 * lanes_.size()) : 1;
    begin_ = now_ = Clock::now();
    deadline_ = begin_ + phase.duration;
    stats_.timeline.start(begin_);
    if (phase.iterations > 0) {
      round(phase.iterations);
    } else {
      while (posted_ < min ||
             to_seconds(now_ - begin_) < kLongEnough * to_seconds(phase.duration)) {
        round(quota(min - std::min(min, posted_)));
      }
    }
    stats_.sent = posted_;
    for (const SendQp& send_qp : lanes_) {
      const Book& book = books_[send_qp.index];
      stats_.send_qps.push_back(static_cast<double>(send_qp.posted - book.posted_before) /
                                to_seconds(book.busy));
    }
  }

 private:
  struct Book {
    std::uint64_t posted_before = 0;
    std::uint64_t announced = 0;
    Nanoseconds busy{};
    bool starved = false;
  };

  /// Messages for each lane, if the time left holds no more than fit in its queue.
  [[nodiscard]] std::uint64_t quota(std::uint64_t min) const {
    const double fitting = std::max(worker_.rate * to_seconds(deadline_ - now_), 1.0);
    const double each =
        std::ceil(std::max(fitting, static_cast<double>(min)) / static_cast<double>(lanes_.size()));
    return each > depth_ ? SendQp::kOpenEnded : round_up(static_cast<std::uint64_t>(each), list_);
  }

  /// From an empty pipe to an empty pipe.
  void round(std::uint64_t each) {
    const bool open = each == SendQp::kOpenEnded;
    round_begin_ = now_;
    target_ = open ? SendQp::kOpenEnded : posted_ + each * lanes_.size();
    review_at_ = open ? 0 : SendQp::kOpenEnded;
    for (SendQp& send_qp : lanes_) {
      send_qp.stop_at = open ? SendQp::kOpenEnded : send_qp.posted + each;
      refill(send_qp);
    }
    while (completed_ < target_) turn();
    if (worker_.cell.lossy()) await_settlement();
    if (worker_.flush_read_address != 0) await_delivery();
    now_ = Clock::now();
    stats_.timeline.add({now_, static_cast<double>(completed_), 0});
    worker_.rate = static_cast<double>(completed_) / to_seconds(now_ - begin_);
    worker_.check_in(signals_, true);
  }

  [[gnu::always_inline]] void turn() {
    const std::span<const ibv_wc> batch = completions_.poll<false>();
    for (std::size_t i = 0; i < batch.size();) {
      const std::size_t index = WorkId::send_qp(batch[i].wr_id);
      std::uint64_t messages = 0;
      for (; i < batch.size() && WorkId::send_qp(batch[i].wr_id) == index; ++i) {
        messages += WorkId::messages(batch[i].wr_id);
      }
      SendQp& send_qp = lanes_[index];
      send_qp.completed += messages;
      completed_ += messages;
      if (send_qp.completed == send_qp.stop_at) {
        note_finished(send_qp);
      } else {
        refill(send_qp);
      }
    }
    const bool received = on_credit_ && serve_both_sides();
    if (batch.empty() && !received) worker_.idle();
    if (posted_ >= review_at_ || --turns_to_review_ == 0) review();
  }

  [[gnu::always_inline]] void refill(SendQp& send_qp) {
    std::uint64_t room =
        std::min(depth_ - (send_qp.posted - send_qp.completed), send_qp.stop_at - send_qp.posted);
    if (on_credit_) room = within_credit(send_qp, room);
    posted_ += poster_.post(send_qp, static_cast<std::uint32_t>(room));
  }

  [[gnu::noinline]] std::uint64_t within_credit(const SendQp& send_qp, std::uint64_t room) {
    const std::uint64_t allowed =
        worker_.credit->settled(send_qp.index) + worker_.peer_credit_window;
    const std::uint64_t credit = allowed - std::min(allowed, send_qp.posted);
    if (credit >= room) return room;
    if (!std::exchange(books_[send_qp.index].starved, true)) starved_.push_back(send_qp.index);
    const bool all_gone = send_qp.posted - send_qp.completed == send_qp.unsignalled;
    if (credit < list_ && all_gone && worker_.cell.lossy()) announce(send_qp);
    return credit;
  }

  void announce(const SendQp& send_qp) {
    std::uint64_t& announced = books_[send_qp.index].announced;
    if (announced != send_qp.completed &&
        worker_.credit->announce(send_qp.index, send_qp.completed)) {
      announced = send_qp.completed;
    }
  }

  /// Gives the lanes that wait for credit another try. Returns whether anything arrived here.
  [[gnu::noinline]] bool serve_both_sides() {
    retrying_.swap(starved_);
    for (const std::uint32_t index : retrying_) {
      books_[index].starved = false;
      refill(lanes_[index]);
    }
    retrying_.clear();
    return worker_.receiver && worker_.receiver->serve();
  }

  /// A UC or UD send completes when it has left. The window ends when the peer has seen the last.
  [[gnu::noinline]] void await_settlement() {
    for (const SendQp& send_qp : lanes_) announce(send_qp);
    for (const SendQp& send_qp : lanes_) {
      while (worker_.credit->settled(send_qp.index) < send_qp.posted) {
        announce(send_qp);
        turn();
      }
    }
  }

  /// An iWARP write or send completes when TCP has taken it. A read behind it completes
  /// only when it has arrived.
  void await_delivery() {
    for (const SendQp& send_qp : lanes_)
      read_one_byte(send_qp, worker_.keys, worker_.flush_read_address);
    for (std::size_t waiting = lanes_.size(); waiting > 0;) {
      waiting -= completions_.poll<false>().size();
      if (!on_credit_ || !serve_both_sides()) worker_.idle();
      worker_.check_in(signals_, false);
    }
  }

  void note_finished(const SendQp& send_qp) {
    books_[send_qp.index].busy += Clock::now() - round_begin_;
  }

  [[gnu::noinline]] void review() {
    turns_to_review_ =
        worker_.software_device ? 1 : kTurnsBetweenReviews;  // giving way can take long
    now_ = Clock::now();
    const bool progressed = std::exchange(reviewed_, completed_) != completed_;
    worker_.check_in(signals_, progressed);
    const auto completed = static_cast<double>(completed_);
    if (progressed) stats_.timeline.offer({now_, completed, 0});
    if (target_ != SendQp::kOpenEnded) return;
    const double rate = std::max(worker_.rate, completed / to_seconds(now_ - begin_));
    review_at_ =
        completed_ + static_cast<std::uint64_t>(rate * std::max(to_seconds(deadline_ - now_), 0.0));
    if (posted_ >= review_at_) close();
  }

  /// A lane whose last messages were unsignalled needs one more, to learn that they are done.
  void close() {
    target_ = posted_;
    review_at_ = SendQp::kOpenEnded;
    for (SendQp& send_qp : lanes_) {
      const std::uint64_t more = send_qp.unsignalled > 0 ? list_ : 0;
      send_qp.stop_at = send_qp.posted + more;
      target_ += more;
      if (send_qp.completed == send_qp.stop_at) note_finished(send_qp);
      refill(send_qp);
    }
  }

  Worker& worker_;
  WorkerSignals& signals_;
  WorkerStats& stats_;
  std::span<SendQp> lanes_;
  CqSet& completions_;
  Poster& poster_;
  std::uint32_t depth_;
  std::uint32_t list_;
  bool on_credit_;
  std::vector<Book> books_;
  std::vector<std::uint32_t> starved_;
  std::vector<std::uint32_t> retrying_;

  // Counts over all lanes, since the step began.
  std::uint64_t posted_ = 0;
  std::uint64_t completed_ = 0;
  std::uint64_t reviewed_ = 0;
  std::uint64_t target_ = 0;     ///< the round ends when this many have completed
  std::uint64_t review_at_ = 0;  ///< posting this many may fill the window
  unsigned turns_to_review_ = 1;
  Clock::time_point begin_;
  Clock::time_point round_begin_;
  Clock::time_point now_;
  Clock::time_point deadline_;
};

}  // namespace

void stream(Worker& worker, const PhaseSpec& phase, WorkerSignals& signals, WorkerStats& stats) {
  Sender(worker, signals, stats).run(phase);
}

void sink(Worker& worker, WorkerSignals& signals) {
  if (!worker.receiver) return;
  for (;;) {
    const bool finished = signals.peer_finished;  // read first, so that the last poll comes after
    worker.check_in(signals, false);
    if (worker.receiver->serve()) continue;
    if (finished) return;
    worker.idle();
  }
}

}  // namespace rdmabench
