#include "traffic/verification.hpp"

#include <cstring>
#include <random>

#include "support/cells.hpp"
#include "support/program.hpp"
#include "verbs/fault_code_thrown.hpp"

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

struct FilledBuffers {
  explicit FilledBuffers(const std::string& members, std::uint64_t client_salt = 1)
      : cell(cell_with(members + R"(, "qps": 2)")) {
    Verifier(cell, End::kClient, source, client_salt).fill_buffers();
    verifier.fill_buffers();
  }

  std::byte* deliver(std::size_t from_qp, std::size_t to_qp, std::uint64_t message = 0) {
    std::byte* to = &destination.bytes[server.target_offset(to_qp) + server.slot_offset(message)];
    std::memcpy(to, &source.bytes[client.initiator_offset(from_qp) + client.slot_offset(message)],
                cell.size());
    return to;
  }

  std::string verification_error(const DeliveryRecord& delivery = {}) {
    return error_of<Failure>([&] { verifier.check(delivery); });
  }

  Cell cell;
  BufferLayout client{cell, End::kClient};
  BufferLayout server{cell, End::kServer};
  PlainBuffer source{client.bytes};
  PlainBuffer destination{server.bytes};
  Verifier verifier{cell, End::kServer, destination, 1};
};

constexpr const char* kVerificationPasses = "(nothing was thrown)";

TEST(Verification, AnySingleWrongOrMissingByteIsFound) {
  std::mt19937 random(5);
  for (const unsigned size : {2U, 7U, 64U, 65U, 2048U, 2049U, 4096U, 300'001U}) {
    FilledBuffers buffers("\"size\": " + std::to_string(size));
    buffers.deliver(0, 0);
    buffers.deliver(1, 1);
    std::byte* message = buffers.deliver(1, 1, random());
    ASSERT_EQ(buffers.verification_error(), kVerificationPasses) << size;
    for (const std::size_t at : {std::size_t{0}, random() % size, std::size_t{size - 1}}) {
      for (const std::byte fault : {std::byte{0}, message[at] ^ std::byte{0x10}}) {
        const std::byte right = std::exchange(message[at], fault);
        EXPECT_THAT(buffers.verification_error(),
                    AllOf(HasSubstr("QP 2 of 2"), HasSubstr("offset " + std::to_string(at))))
            << size;
        message[at] = right;
      }
    }
  }
}

TEST(Verification, NoDataAnotherQpsDataAndStaleDataAllFail) {
  FilledBuffers untouched(R"("size": 1)");
  untouched.deliver(0, 0);
  EXPECT_THAT(untouched.verification_error(), HasSubstr("QP 2 of 2 is untouched"));
  EXPECT_EQ(fault_code_thrown<Failure>([&] { untouched.verifier.check({}); }), "data_mismatch");

  FilledBuffers crossed(R"("size": 100)");
  crossed.deliver(0, 1);
  crossed.deliver(1, 0);
  EXPECT_THAT(crossed.verification_error(), HasSubstr("damaged"));

  FilledBuffers stale(R"("size": 100)", 2);
  stale.deliver(0, 0);
  stale.deliver(1, 1);
  EXPECT_THAT(stale.verification_error(), HasSubstr("damaged"));
}

TEST(Verification, OverUdOnlyQpsWithArrivalsMustHoldData) {
  FilledBuffers buffers(R"("op": "send", "transport": "ud", "size": 100)");
  buffers.deliver(0, 0);
  EXPECT_EQ(buffers.verification_error({{}, {}, {true, false}}), kVerificationPasses);
  EXPECT_THAT(buffers.verification_error({{}, {}, {true, true}}), HasSubstr("untouched"));
}

TEST(Verification, AtomicsMustAddUp) {
  FilledBuffers buffers(R"("op": "fetch_add")");
  buffers.destination.bytes[buffers.server.target_offset(0)] = std::byte{3};
  buffers.destination.bytes[buffers.server.target_offset(0) + buffers.server.slot_offset(5)] =
      std::byte{2};
  EXPECT_EQ(buffers.verification_error({{}, {5, 0}, {}}), kVerificationPasses);
  EXPECT_THAT(buffers.verification_error({{}, {6, 0}, {}}), HasSubstr("sums to 5 after 6 atomics"));
}

}  // namespace
}  // namespace rdmabench::test
