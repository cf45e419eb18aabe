#include "runner/figures.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "model/errors.hpp"

namespace rdmabench {
namespace {

void set_counts(Sample& sample, const Cell& cell, std::uint64_t sent, std::uint64_t arrived) {
  if (arrived == 0) {
    throw Failure(fmt::format(
        "none of {} messages arrived; check the link, and that the path carries this MTU and TOS",
        sent));
  }
  sample.messages = arrived;
  if (!cell.lossy()) return;
  sample.lost = sent - arrived;
  sample.figures[Metric::kLoss] =
      100 * static_cast<double>(sent - arrived) / static_cast<double>(sent);
}

void set_latency(Sample& sample, const Cell& cell, const Tally& tally) {
  set_counts(sample, cell, tally.sent, tally.sent - tally.unanswered);
  Figures& figures = sample.figures;
  figures[Metric::kLatAvg] = tally.mean_ns / 1e3;
  figures[Metric::kLatMin] = static_cast<double>(tally.least_ns) / 1e3;
  figures[Metric::kLatMax] = static_cast<double>(tally.most_ns) / 1e3;
  figures[Metric::kSlowestQp] = tally.most_lane / 1e3;
  figures[Metric::kFastestQp] = tally.least_lane / 1e3;
  if (!tally.slices.empty()) {
    figures[Metric::kSlowestSlice] = std::ranges::max(tally.slices) / 1e3;
    figures[Metric::kFastestSlice] = std::ranges::min(tally.slices) / 1e3;
  }
  sample.seconds = tally.seconds;
  sample.histogram = tally.histogram;
  Histogram histogram;
  histogram.add(tally.histogram);
  set_percentiles(figures, histogram);
}

std::uint64_t arrivals(const Cell& cell, const Tally& sender, const Tally& receiver) {
  if (cell.lossy()) return std::min(receiver.received, sender.sent);
  if (cell.two_sided() && receiver.received != sender.sent) {
    throw Failure(fmt::format("{} messages were acknowledged, and {} received", sender.sent,
                              receiver.received));
  }
  return sender.sent;
}

void set_bandwidth(Sample& sample, const Cell& cell, const Tally& client, const Tally& server) {
  std::uint64_t sent = 0;
  std::uint64_t arrived = 0;
  double rate = 0;
  std::vector<double> lanes;
  std::vector<double> slices(Tally::kSlices);
  for (const auto& [sender, receiver] : {std::pair{&client, &server}, {&server, &client}}) {
    if (sender->sent == 0) continue;
    if (sender->slices.size() != slices.size() || sender->seconds <= 0)
      throw Failure("an end's account of the window makes no sense");
    const std::uint64_t count = arrivals(cell, *sender, *receiver);
    // Losses are known only in total, so QPs and slices share them evenly.
    const double share = static_cast<double>(count) / static_cast<double>(sender->sent);
    sent += sender->sent;
    arrived += count;
    rate += static_cast<double>(count) / sender->seconds;
    lanes.insert(lanes.end(), {sender->least_lane * share, sender->most_lane * share});
    for (std::size_t i = 0; i < slices.size(); ++i) slices[i] += sender->slices[i] * share;
  }
  set_counts(sample, cell, sent, arrived);
  const double gigabits = cell.size() * 8.0 / 1e9;
  Figures& figures = sample.figures;
  figures[Metric::kBandwidth] = rate * gigabits;
  figures[Metric::kMessageRate] = rate / 1e6;
  figures[Metric::kSlowestQp] = std::ranges::min(lanes) * gigabits;
  figures[Metric::kFastestQp] = std::ranges::max(lanes) * gigabits;
  figures[Metric::kSlowestSlice] = std::ranges::min(slices) * gigabits;
  figures[Metric::kFastestSlice] = std::ranges::max(slices) * gigabits;
  sample.seconds = std::max(client.seconds, server.seconds);
}

}  // namespace

Sample sample_from(const Cell& cell, const Account& client, const Account& server) {
  Sample sample;
  if (cell.latency()) {
    set_latency(sample, cell, client.tally);
  } else {
    set_bandwidth(sample, cell, client.tally, server.tally);
  }
  sample.figures[Metric::kClientUserCpu] = client.tally.user_pct;
  sample.figures[Metric::kClientSystemCpu] = client.tally.system_pct;
  sample.figures[Metric::kServerUserCpu] = server.tally.user_pct;
  sample.figures[Metric::kServerSystemCpu] = server.tally.system_pct;
  sample.client_counters = client.counters;
  sample.server_counters = server.counters;
  return sample;
}

}  // namespace rdmabench
