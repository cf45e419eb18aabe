#include "fleet/remote.hpp"
#include "protocol/lines.hpp"
#include "support/cells.hpp"
#include "support/program.hpp"

namespace rdmabench::test {
namespace {

TEST(OlderAgent, IsSentOnlyTheCellsThatItCanRunAndTheRestAreSkipped) {
  AgentRequest request;
  request.plan = plan_from_json(R"({"matrix": {"hugepages": [true, false]}})");
  std::set<std::string> names = Features::ours().names();
  names.erase("axis:hugepages");
  Json hello = encode_agent_message({AgentMessage::Kind::kHello, {{"version", "0.1.5"}}});
  hello["features"] = names;
  const AgentMessage first_cell{.kind = AgentMessage::Kind::kCell, .position = 0};

  // It says hello, keeps its request, and reports the first cell of that as ok.
  const Scratch scratch;
  RemoteAgent agent(
      {"sh", "-c",
       R"(printf 'Welcome\n{"rdmabench":9,"type":"new"}\n%s' "$1"; grep -m1 . >"$0"; printf %s "$2"; cat >/dev/null)",
       scratch.path("request"), to_line(hello), to_line(encode_agent_message(first_cell))},
      std::chrono::seconds(60));
  agent.send_request(request);
  std::vector<AgentMessage> messages;
  while (messages.size() < 2 && agent.error().empty()) {
    agent.poll_events(std::chrono::milliseconds(10));
    while (auto message = agent.take_message()) messages.push_back(std::move(*message));
  }

  ASSERT_EQ(messages.size(), 2U) << agent.error();
  EXPECT_EQ(messages[0].position, 0U);
  EXPECT_EQ(messages[0].result.status, Status::kSkipped);
  EXPECT_THAT(messages[0].result.fault.text, HasSubstr("the axis hugepages; upgrade the client"));
  EXPECT_EQ(messages[1].position, 1U);
  EXPECT_EQ(messages[1].result.status, Status::kOk);
  const Json cells = Json::parse(read_file(scratch.path("request")))["cells"];
  ASSERT_EQ(cells.size(), 1U);
  EXPECT_FALSE(cells[0]["cell"].contains("hugepages"));
}

}  // namespace
}  // namespace rdmabench::test
