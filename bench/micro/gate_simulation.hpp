#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <functional>
#include <random>
#include <vector>

#include "analysis/gate.hpp"

/// Simulated nightly runs, for the error rates of the gate and of `history`.
namespace rdmabench {

/// How figures vary when nothing has changed.
struct NoiseKind {
  double deviation = 0.02;      ///< between nights
  double correlation = 0;       ///< of a night with the night before
  double shared = 0;            ///< the share of the variance that all cells have in common
  double slow_cells = 0;        ///< the chance that a cell is 15% slow for one night
  double slow_repetitions = 0;  ///< the chance that one of a cell's 5 repetitions is 30% slow
};

/// A true loss that one night does not confirm. Nights count from 0.
struct LossKind {
  const char* name;
  int first_night;
  int deadline;                 ///< the last night on which it may first fail
  double (*level)(int nights);  ///< as a share of the true level, so many nights after the first
};

/// It has lost 10% after 35 nights.
inline double drifting(int nights) { return std::pow(0.997, nights); }
inline double down_every_second_night(int nights) { return nights % 2 == 0 ? 0.8 : 1; }

constexpr std::array<LossKind, 5> kLossKinds{{
    {"drift", 20, 54, drifting},
    {"drift_from_first_night", 0, 34, drifting},
    {"every_second_night", 20, 26, down_every_second_night},
    {"every_second_night_from_first", 1, 7, down_every_second_night},
    {"early_drop", 3, 9, [](int) { return 0.8; }},
}};

/// Each cell's noise, night after night, as a factor of about 1.
class NightlyNoise {
 public:
  NightlyNoise(std::uint64_t seed, const NoiseKind& kind, std::size_t cells)
      : kind_(kind), random_(seed), states_(cells + 1) {
    for (double& state : states_) state = normal_(random_);
  }

  std::vector<double> next() {
    const double r = kind_.correlation;
    for (double& state : states_) state = r * state + std::sqrt(1 - r * r) * normal_(random_);
    std::vector<double> factors(states_.size() - 1);
    for (std::size_t cell = 0; cell < factors.size(); ++cell) {
      factors[cell] = std::exp(kind_.deviation * (std::sqrt(1 - kind_.shared) * states_[cell] +
                                                  std::sqrt(kind_.shared) * states_.back())) *
                      (happens(kind_.slow_cells) ? 0.85 : 1);
    }
    return factors;
  }

  /// The first cell's factors for this many nights.
  std::vector<double> series(std::size_t nights) {
    std::vector<double> factors(nights);
    std::ranges::generate(factors, [&] { return next()[0]; });
    return factors;
  }

  Steadiness next_steadiness() {
    if (kind_.slow_repetitions == 0) return {};
    std::vector<double> repetitions(5);
    for (double& figure : repetitions)
      figure = (1 + 0.01 * normal_(random_)) * (happens(kind_.slow_repetitions) ? 0.7 : 1);
    return steadiness_of(repetitions, false);
  }

 private:
  bool happens(double chance) { return std::bernoulli_distribution(chance)(random_); }

  NoiseKind kind_;
  std::mt19937_64 random_;
  std::normal_distribution<double> normal_;
  std::vector<double> states_;  ///< the last is the one that all cells share
};

class GateSimulation {
 public:
  /// The share of its true level that a cell has on a night. Nights count from 0.
  using Truth = std::function<double(int night, std::size_t cell)>;

  GateSimulation(std::uint64_t seed, const NoiseKind& kind, std::size_t cells)
      : noise_(seed, kind, cells), cells_(cells, with_defaults({})) {
    for (std::size_t cell = 0; cell < cells; ++cell)
      cells_[cell][Axis::kSize] = static_cast<AxisValue>(cell) + 1;
  }

  std::vector<Judgement> next_night(const Truth& truth) {
    const std::vector<double> factors = noise_.next();
    std::vector<Observation> night(cells_.size());
    for (std::size_t cell = 0; cell < night.size(); ++cell) {
      night[cell].cell = &cells_[cell];
      night[cell].typical = 100 * factors[cell] * truth(night_, cell);
      night[cell].steadiness = noise_.next_steadiness();
    }
    ++night_;
    return gate_.judge({}, night);
  }

  /// Runs this many nights with no true change, and returns the share of them that fail.
  double failing_share(int nights) {
    int failing = 0;
    for (int night = 0; night < nights; ++night)
      failing +=
          failures(next_night([](int, std::size_t) { return 1; }), cells_.size()) > 0 ? 1 : 0;
    return static_cast<double>(failing) / nights;
  }

  /// Whether the loss, in the first `affected` cells, makes one of them fail by its deadline.
  bool fails_in_time(const LossKind& loss, std::size_t affected) {
    const Truth truth = [&](int night, std::size_t cell) {
      return night >= loss.first_night && cell < affected ? loss.level(night - loss.first_night)
                                                          : 1;
    };
    while (night_ <= loss.deadline) {
      if (failures(next_night(truth), affected) > 0 && night_ > loss.first_night) return true;
    }
    return false;
  }

  /// A tenth of the cells drop by 10%. Returns the share of them that fail on the second night.
  [[nodiscard]] double share_caught_by_second_night() const {
    const std::size_t dropped = cells_.size() / 10;
    const Truth drop = [&](int, std::size_t cell) { return cell < dropped ? 0.9 : 1; };
    GateSimulation fork = *this;
    fork.next_night(drop);
    return static_cast<double>(failures(fork.next_night(drop), dropped)) /
           static_cast<double>(dropped);
  }

 private:
  static std::ptrdiff_t failures(const std::vector<Judgement>& judgements, std::size_t among) {
    return std::ranges::count_if(std::span(judgements).first(among), [](const Judgement& one) {
      return one.verdict <= Verdict::kMissing;
    });
  }

  NightlyNoise noise_;
  std::vector<Cell> cells_;
  int night_ = 0;
  Gate gate_;
};

}  // namespace rdmabench
