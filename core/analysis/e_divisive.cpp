#include "analysis/e_divisive.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "analysis/change_points.hpp"
#include "base/hash.hpp"

namespace rdmabench {
namespace {

constexpr int kMaxShuffles = 9999;
constexpr std::size_t kShortSegment = 128;
constexpr std::size_t kShortestWindow = 16;

/// A value, and its rank among the segment's values, the smallest first.
struct Ranked {
  double value;
  std::uint32_t rank;
};

struct Split {
  double energy = 0;
  std::size_t at = 0;
};

/// The scaled energy statistic, from the sums of distances between and within two parts of m and n
/// values.
double energy_of(double between, double left, double right, double m, double n) {
  return 2 * (between * (m - 1) * (n - 1) - left * n * (n - 1) - right * m * (m - 1)) /
         ((m + n) * (m - 1) * (n - 1));
}

/// Finds the split of a segment with the greatest energy statistic. A dip in the middle does not
/// show when the whole segment is cut in two, so the second part may end anywhere, as in
/// E-divisive. Trying every end takes quadratic time, so a long segment is searched in overlapping
/// windows.
class Splitter {
 public:
  explicit Splitter(std::size_t length)
      : tree_(length + 1), to_earlier_(length), to_later_(length) {}

  /// May stop early, at the first split whose energy reaches `target_energy`.
  Split best(std::span<const Ranked> segment, double target_energy) {
    if (segment.size() <= kShortSegment) return best_of_every_start(segment);
    Split best;
    for (std::size_t width = kShortestWindow; best.energy < target_energy; width *= 4) {
      if (2 * width > segment.size()) width = segment.size();
      for (std::size_t begin = 0; best.energy < target_energy; begin += width / 2) {
        begin = std::min(begin, segment.size() - width);
        if (const Split split = best_in(segment.subspan(begin, width)); split.energy > best.energy)
          best = {split.energy, begin + split.at};
        if (begin + width == segment.size()) break;
      }
      if (width == segment.size()) break;
    }
    return best;
  }

 private:
  struct Node {
    double count = 0;
    double sum = 0;
  };

  /// For each value, the sum of its distances to those that come before it in this order.
  template <class Iterator, class Out>
  void sum_distances(const Iterator& begin, const Iterator& end, Out out) {
    // A Fenwick tree over the ranks gives the count and the sum of the smaller ones.
    Node all;
    for (Iterator at = begin; at != end; ++at, ++out) {
      Node smaller;
      for (std::size_t node = at->rank; node > 0; node &= node - 1)
        smaller = {smaller.count + tree_[node].count, smaller.sum + tree_[node].sum};
      *out = at->value * (2 * smaller.count - all.count) + all.sum - 2 * smaller.sum;
      for (std::size_t node = at->rank + 1; node < tree_.size(); node += node & (~node + 1))
        tree_[node] = {tree_[node].count + 1, tree_[node].sum + at->value};
      all = {all.count + 1, all.sum + at->value};
    }
    std::ranges::fill(tree_, Node());
  }

  void sum_distances(std::span<const Ranked> window) {
    constexpr std::size_t kMaxWithoutTree = 64;
    if (window.size() > kMaxWithoutTree) {
      sum_distances(window.begin(), window.end(), to_earlier_.begin());
      sum_distances(window.rbegin(), window.rend(), to_later_.rend() - std::ssize(window));
      return;
    }
    for (std::size_t i = 0; i < window.size(); ++i) {
      double sum = 0;
      for (std::size_t j = 0; j < i; ++j) {
        const double distance = std::abs(window[i].value - window[j].value);
        sum += distance;
        to_later_[j] += distance;
      }
      to_earlier_[i] = sum;
      to_later_[i] = 0;
    }
  }

  static Split best_of_every_start(std::span<const Ranked> segment) {
    // Sums of distances, indexed by where the split is: within the first part, and between the
    // first part and the second as far as `end`.
    std::array<double, kShortSegment + 1> left{};
    std::array<double, kShortSegment + 1> between{};
    Split best;
    for (std::size_t end = 1; end <= segment.size(); ++end) {
      double to_first_part = 0;
      for (std::size_t at = 1; at < end; ++at) {
        to_first_part += std::abs(segment[at - 1].value - segment[end - 1].value);
        between[at] += to_first_part;
      }
      left[end] = left[end - 1] + to_first_part;
      for (std::size_t at = kMinSegmentLength; at + kMinSegmentLength <= end; ++at) {
        const double energy = energy_of(between[at], left[at], left[end] - left[at] - between[at],
                                        static_cast<double>(at), static_cast<double>(end - at));
        if (energy > best.energy) best = {energy, at};
      }
    }
    return best;
  }

  Split best_in(std::span<const Ranked> window) {
    sum_distances(window);
    const double total =
        std::accumulate(to_earlier_.begin(), to_earlier_.begin() + std::ssize(window), 0.0);
    double left = 0;
    double right = total;
    Split best;
    for (std::size_t at = 1; at + kMinSegmentLength <= window.size(); ++at) {
      left += to_earlier_[at - 1];
      right -= to_later_[at - 1];
      if (at < kMinSegmentLength) continue;
      const double energy = energy_of(total - left - right, left, right, static_cast<double>(at),
                                      static_cast<double>(window.size() - at));
      if (energy > best.energy) best = {energy, at};
    }
    return best;
  }

  std::vector<Node> tree_;
  std::vector<double> to_earlier_;
  std::vector<double> to_later_;
};

/// Whether at most one shuffle in a thousand has as good a split. That takes 999 shuffles if none
/// has, and up to 9,999 if the result is close. A long segment passes early if its energy is
/// several times the best of the first shuffles, since the shuffles' energies have an exponential
/// tail.
bool passes_permutation_test(Splitter& splitter, std::vector<Ranked> segment, double energy) {
  constexpr std::size_t kMinLengthToStopEarly = 60;
  constexpr double kSignificance = 0.001;
  const double target_energy = energy * (1 - 1e-9);
  std::uint64_t draws = 0;
  double best = 0;
  double as_good = 0;
  for (int done = 1;; ++done) {
    for (std::size_t i = segment.size(); i > 1; --i)
      std::swap(segment[i - 1], segment[hash_combine(segment.size(), ++draws) % i]);
    const double shuffled = splitter.best(segment, target_energy).energy;
    best = std::max(best, shuffled);
    as_good += shuffled >= target_energy ? 1 : 0;
    const double expected = kSignificance * done;
    if (as_good > expected + 2.5 * std::sqrt(expected) + 0.3) return false;
    if ((as_good + 1) / (done + 1) <= kSignificance) return true;
    if (done == kMaxShuffles) return false;
    if (segment.size() >= kMinLengthToStopEarly &&
        ((done >= 9 && energy > 8 * best) || (done >= 49 && energy > 3 * best)))
      return true;
  }
}

void split_recursively(std::span<const double> logs, std::size_t offset,
                       std::vector<std::size_t>& cuts) {
  if (logs.size() < 2 * kMinSegmentLength) return;
  const auto [min, max] = std::ranges::minmax(logs);
  if (100 * std::expm1(max - min) < kMinChangePointPct) return;
  std::vector<std::uint32_t> order(logs.size());
  std::iota(order.begin(), order.end(), 0U);
  std::ranges::sort(order, {}, [&](std::uint32_t at) { return logs[at]; });
  std::vector<Ranked> segment(logs.size());
  for (std::uint32_t rank = 0; rank < order.size(); ++rank)
    segment[order[rank]] = {logs[order[rank]], rank};

  Splitter splitter(segment.size());
  const Split split = splitter.best(segment, INFINITY);
  if (split.at == 0 || !passes_permutation_test(splitter, std::move(segment), split.energy)) return;
  split_recursively(logs.first(split.at), offset, cuts);
  cuts.push_back(offset + split.at);
  split_recursively(logs.subspan(split.at), offset + split.at, cuts);
}

}  // namespace

std::vector<std::size_t> e_divisive_cuts(std::span<const double> logs) {
  std::vector<std::size_t> cuts;
  split_recursively(logs, 0, cuts);
  return cuts;
}

}  // namespace rdmabench
