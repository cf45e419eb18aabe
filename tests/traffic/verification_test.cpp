#include "traffic/verification.hpp"

#include <cstring>
#include <random>

#include "support/cells.hpp"
#include "support/program.hpp"
#include "traffic/stats.hpp"

namespace rdmabench::test {
namespace {

/// Bytes for the verifier to work on; the test moves them as a NIC would.
class PlainBuffer : public Buffer {
 public:
  explicit PlainBuffer(std::size_t size) : bytes(size, std::byte{0xA5}) {}
  [[nodiscard]] std::uint64_t address() const override { return 0; }
  [[nodiscard]] const ibv_mr& region() const override { return region_; }
  [[nodiscard]] std::byte* host_pointer() const override { return nullptr; }
  void write(std::size_t offset, std::span<const std::byte> from) override {
    std::ranges::copy(from, &bytes.at(offset));
  }
  void clear(std::size_t offset, std::size_t size) override {
    std::fill_n(&bytes.at(offset), size, std::byte{0});
  }
  void read(std::size_t offset, std::span<std::byte> to) override {
    std::copy_n(&bytes.at(offset), to.size(), to.begin());
  }

  std::vector<std::byte> bytes;

 private:
  ibv_mr region_{};
};

struct Staged {
  explicit Staged(const std::string& members, std::uint64_t client_salt = 1)
      : cell(cell_with(members + R"(, "qps": 2)")) {
    Verifier(cell, End::kClient, source, client_salt).fill_buffers();
    verifier.fill_buffers();
  }

  std::byte* deliver(std::size_t from_qp, std::size_t to_qp, std::uint64_t message = 0) {
    std::byte* to = &destination.bytes[server.target_offset(to_qp) + server.step(message)];
    std::memcpy(to, &source.bytes[client.initiator_offset(from_qp) + client.step(message)],
                cell.size());
    return to;
  }

  std::string complaint(const DeliveryRecord& delivery = {}) {
    return error_of<Failure>([&] { verifier.check(delivery); });
  }

  Cell cell;
  BufferLayout client{cell, End::kClient};
  BufferLayout server{cell, End::kServer};
  PlainBuffer source{client.bytes};
  PlainBuffer destination{server.bytes};
  Verifier verifier{cell, End::kServer, destination, 1};
};

constexpr const char* kNoComplaint = "(nothing was thrown)";

TEST(Verification, AnySingleWrongOrMissingByteIsFound) {
  std::mt19937 random(5);
  for (const unsigned size : {2U, 7U, 64U, 65U, 2048U, 2049U, 4096U, 300'001U}) {
    Staged staged("\"size\": " + std::to_string(size));
    staged.deliver(0, 0);
    staged.deliver(1, 1);
    std::byte* message = staged.deliver(1, 1, random());
    ASSERT_EQ(staged.complaint(), kNoComplaint) << size;
    for (const std::size_t at : {std::size_t{0}, random() % size, std::size_t{size - 1}}) {
      for (const std::byte fault : {std::byte{0}, message[at] ^ std::byte{0x10}}) {
        const std::byte right = std::exchange(message[at], fault);
        EXPECT_THAT(staged.complaint(),
                    AllOf(HasSubstr("QP 2 of 2"), HasSubstr("offset " + std::to_string(at))))
            << size;
        message[at] = right;
      }
    }
  }
}

TEST(Verification, NothingAnotherQpsDataAndAnEarlierRepetitionsAllFail) {
  Staged untouched(R"("size": 1)");
  untouched.deliver(0, 0);
  EXPECT_THAT(untouched.complaint(), HasSubstr("QP 2 of 2 is untouched"));

  Staged crossed(R"("size": 100)");
  crossed.deliver(0, 1);
  crossed.deliver(1, 0);
  EXPECT_THAT(crossed.complaint(), HasSubstr("damaged"));

  Staged stale(R"("size": 100)", 2);
  stale.deliver(0, 0);
  stale.deliver(1, 1);
  EXPECT_THAT(stale.complaint(), HasSubstr("damaged"));
}

TEST(Verification, OverUdOnlyQpsWithArrivalsMustHoldData) {
  Staged staged(R"("op": "send", "transport": "ud", "size": 100)");
  staged.deliver(0, 0);
  EXPECT_EQ(staged.complaint({{}, {}, {true, false}}), kNoComplaint);
  EXPECT_THAT(staged.complaint({{}, {}, {true, true}}), HasSubstr("untouched"));
}

TEST(Verification, AtomicsMustAddUp) {
  Staged staged(R"("op": "fetch_add")");
  staged.destination.bytes[staged.server.target_offset(0)] = std::byte{3};
  staged.destination.bytes[staged.server.target_offset(0) + staged.server.step(5)] = std::byte{2};
  EXPECT_EQ(staged.complaint({{}, {5, 0}, {}}), kNoComplaint);
  EXPECT_THAT(staged.complaint({{}, {6, 0}, {}}), HasSubstr("counts 5 after 6 atomics"));
}

TEST(TrafficStats, AStallShowsInItsSliceHoweverLongTheWindow) {
  std::vector<WorkerStats> threads(2);
  for (WorkerStats& thread : threads) {
    thread.send_qps = {&thread == threads.data() ? 10.0 : 30.0};
    thread.timeline.start({});
    double messages = 0;
    for (int millisecond = 1; millisecond <= 100'000; ++millisecond) {
      if (millisecond / 10'000 != 3) ++messages;
      const Mark mark{Clock::time_point(std::chrono::milliseconds(millisecond)), messages, 0};
      millisecond < 100'000 ? thread.timeline.offer(mark) : thread.timeline.add(mark);
    }
  }
  const TrafficStats stats = combined(threads, false);
  EXPECT_DOUBLE_EQ(stats.seconds, 100);
  EXPECT_EQ(std::pair(stats.min_per_qp, stats.max_per_qp), std::pair(10.0, 30.0));
  ASSERT_EQ(stats.slices.size(), 10U);
  for (std::size_t i = 0; i < 10; ++i) EXPECT_NEAR(stats.slices[i], i == 3 ? 0 : 2000, 100) << i;
}

}  // namespace
}  // namespace rdmabench::test
