#include "conductor/remote_peer.hpp"

#include <sys/socket.h>

#include <nlohmann/json.hpp>

#include "support/assertions.hpp"

namespace rdmabench::test {
namespace {

/// The test plays a server of release 0.1.0.
class RemotePeerTest : public testing::Test {
 protected:
  static std::array<int, 2> connected_sockets() {
    std::array<int, 2> ends{};
    EXPECT_EQ(socketpair(AF_UNIX, SOCK_STREAM, 0, ends.data()), 0);
    return ends;
  }

  std::array<int, 2> sockets = connected_sockets();
  Channel server{FileDescriptor(sockets[0]), "the client"};
  RemotePeer peer{{std::make_unique<Channel>(FileDescriptor(sockets[1]), "the server"),
                   Features::from_hello(Json::object())}};
};

TEST_F(RemotePeerTest, ArmAndGoBecomeOneStartWhoseReplyIsTheFlows) {
  peer.send({5, message::Arm{{{}, 9, true}}});
  EXPECT_TRUE(is<message::Armed>(peer.take_reply({}).value_or(Reply())));
  peer.send({5, message::Go()});
  server.read_available();
  const Json start = server.take();
  EXPECT_EQ(start["type"], "start");
  EXPECT_EQ(start["order"]["iterations"], 9);
  EXPECT_FALSE(server.has_message());

  server.send({{"type", "started"}});
  peer.poll_events();
  EXPECT_EQ(peer.take_reply({}).value_or(Reply()).flow, 5U);
}

TEST_F(RemotePeerTest, ErrorsAreThrownOnceEachAndBeforeAnyReply) {
  server.send({{"type", "error"}, {"kind", "unsupported"}, {"reason", "first"}});
  server.send({{"type", "error"}, {"kind", "lost"}, {"reason", "second"}});
  server.send({{"type", "clean"}});
  EXPECT_EQ(error_of<Unsupported>([&] { peer.poll_events(); }), "first");
  EXPECT_EQ(error_of<Lost>([&] { peer.take_reply({}); }), "second");
  EXPECT_TRUE(is<message::Clean>(peer.take_reply({}).value_or(Reply())));
}

TEST_F(RemotePeerTest, ReportsOfProgressDoNotPileUpWhileNobodyWaitsForThem) {
  for (std::size_t i = 0; i < 2 * Channel::kMaxUnread; ++i) {
    server.send({{"type", "working"}});
    peer.poll_events();
  }
  EXPECT_TRUE(is<message::Working>(peer.take_reply({}).value_or(Reply())));
  EXPECT_FALSE(peer.take_reply({}));
}

}  // namespace
}  // namespace rdmabench::test
