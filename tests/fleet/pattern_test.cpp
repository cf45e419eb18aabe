#include <set>

#include "base/text.hpp"
#include "fleet/names.hpp"
#include "model/fleet_plan.hpp"
#include "support/program.hpp"

namespace rdmabench::test {
namespace {

TEST(FleetNames, ExpandAsSlurmWritesThem) {
  EXPECT_EQ(expand_names("node[08-10,7],login"),
            (Words{"node08", "node09", "node10", "node7", "login"}));
  EXPECT_EQ(expand_names("r[1-2]n[9-10].ib"),
            (Words{"r1n9.ib", "r1n10.ib", "r2n9.ib", "r2n10.ib"}));
  EXPECT_EQ(expand_names("\xEF\xBB\xBF# racks [old]\r\na  # spare\r\n\r\nb[1, 2],\ta\r\n"),
            (Words{"a", "b1", "b2"}));
  EXPECT_TRUE(naturally_before("node2", "node10"));
  EXPECT_FALSE(naturally_before("b1", "a2"));
}

TEST(FleetNames, BadListsAreRefusedWithTheCause) {
  for (const auto& bad : std::vector<Words>{{"n[1-4", "unmatched"},
                                            {"n1]", "unmatched"},
                                            {"n[4-1]", "backwards"},
                                            {"n[a-c]", "numbers and ranges"},
                                            {"n[]", "numbers and ranges"},
                                            {"n[1-]", "numbers and ranges"},
                                            {"n[1-999999999]", "over 100000"},
                                            {"a[1-999]b[1-999]", "over 100000"},
                                            {"-v", "start with -"},
                                            {"./hosts", "cannot contain a /"},
                                            {" , ", "empty"}}) {
    EXPECT_THAT(error_of([&] { expand_names(bad[0]); }), HasSubstr(bad[1])) << bad[0];
  }
}

TEST(FleetNames, AnMpiHostfileGivesOnlyItsNodes) {
  for (const char* hostfile :
       {"a slots=8\nb slots=8 max_slots=16\n",
        "# two nodes\r\na slots = 8 # GPUs\r\nb\tmax-slots =4\r\n", "a:8\nb:8\n",
        "a:4 binding=user:0,2,4-6\nb ifhn=b-ib\n", "a\na\nb\nb\n", "a:2,b:2"}) {
    EXPECT_EQ(expand_hosts(hostfile), (Words{"a", "b"})) << hostfile;
  }
  EXPECT_EQ(expand_hosts("n[1-2]:8 root@c slots=1 fd00::8"),
            (Words{"n1", "n2", "root@c", "fd00::8"}));
  EXPECT_EQ(expand_names("mlx4_0:2"), (Words{"mlx4_0:2"})) << "a rail keeps its port";
  for (const auto& bad : std::vector<Words>{{"a port=2222", "SSH port"},
                                            {"a username=ops", "USER@HOST"},
                                            {"rank 0=a slot=1", "rankfile"},
                                            {"a\n^b", "cannot be excluded"},
                                            {"slots=8", "cannot contain a ="}}) {
    EXPECT_THAT(error_of([&] { expand_hosts(bad[0]); }), HasSubstr(bad[1])) << bad[0];
  }
}

TEST(FleetNames, PairsGoFirstWithFirstOrOneWithAll) {
  EXPECT_EQ(expand_pairs("a[1-2]:b[3-4], c:d[1,5]"),
            (std::vector<std::pair<std::string, std::string>>{
                {"a1", "b3"}, {"a2", "b4"}, {"c", "d1"}, {"c", "d5"}}));
  EXPECT_THAT(error_of([] { expand_pairs("a,b"); }), HasSubstr("CLIENT:SERVER"));
  EXPECT_THAT(error_of([] { expand_pairs("a:a"); }), HasSubstr("itself"));
  EXPECT_THAT(error_of([] { expand_pairs("a[1-2]:b[1-3]"); }), HasSubstr("2 clients"));
}

struct Meetings {
  std::multiset<std::size_t> peers;
  int client_surplus = 0;
};

/// Also checks that no round has a node twice.
std::vector<Meetings> meetings_in(const std::vector<Round>& rounds, std::size_t nodes) {
  std::vector<Meetings> meetings(nodes);
  for (const Round& round : rounds) {
    std::set<std::size_t> busy;
    for (const auto& [client, server] : round) {
      busy.insert({client, server});
      meetings.at(client).peers.insert(server);
      meetings.at(server).peers.insert(client);
      ++meetings[client].client_surplus;
      --meetings[server].client_surplus;
    }
    EXPECT_EQ(busy.size(), 2 * round.size());
  }
  return meetings;
}

void expect_cover(const std::vector<Round>& rounds, std::size_t nodes, std::size_t peers) {
  EXPECT_LE(rounds.size(), peers + nodes % 2) << nodes;
  for (const Meetings& node : meetings_in(rounds, nodes)) {
    EXPECT_GE(node.peers.size(), peers) << nodes;
    EXPECT_EQ(std::ranges::adjacent_find(node.peers), node.peers.end()) << nodes;
    EXPECT_LE(std::abs(node.client_surplus), 1) << nodes;
  }
}

TEST(FleetPattern, EveryPatternCoversEachNodeInFewRoundsAndBothRoles) {
  for (std::size_t nodes = 2; nodes <= 33; ++nodes) {
    expect_cover(rounds_of_all_pairs(nodes), nodes, nodes - 1);
    if (nodes > 2) expect_cover(rounds_of_ring(nodes), nodes, 2);
    for (const std::size_t cover : {1U, 3U, 4U})
      expect_cover(rounds_of_sample(nodes, cover, nodes), nodes, std::min(cover, nodes - 1));
  }
  EXPECT_EQ(rounds_of_ring(2), (std::vector<Round>{{{0, 1}}, {{1, 0}}}));
}

TEST(FleetPattern, ASampleDependsOnItsSeedAlone) {
  EXPECT_EQ(rounds_of_sample(64, 4, 1), rounds_of_sample(64, 4, 1));
  EXPECT_NE(rounds_of_sample(64, 4, 1), rounds_of_sample(64, 4, 2));
}

TEST(FleetPattern, GivenPairsShareARoundUnlessTheyShareANode) {
  EXPECT_EQ(rounds_of_pairs({{0, 1}, {1, 2}, {3, 4}, {0, 1}}),
            (std::vector<Round>{{{0, 1}, {3, 4}}, {{1, 2}}}));
}

}  // namespace
}  // namespace rdmabench::test
