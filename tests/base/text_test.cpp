#include "base/text.hpp"

#include "base/spelling.hpp"
#include "support/program.hpp"

namespace rdmabench::test {
namespace {

TEST(Text, EveryCommonEncodingBecomesTheSameUtf8) {
  using namespace std::string_view_literals;
  for (const std::string_view bytes : {"a\xC2\xB5"sv,
                                       "\xEF\xBB\xBF"
                                       "a\xC2\xB5"sv,
                                       "a\xB5"sv,
                                       "\xFF\xFE"
                                       "a\0\xB5\0"sv,
                                       "\xFE\xFF\0a\0\xB5"sv, "a\0\xB5\0"sv}) {
    EXPECT_EQ(to_utf8(bytes), "aµ");
  }
  EXPECT_EQ(to_utf8("\xFF\xFE\x3D\xD8\x80\xDE"), "\U0001F680");
  EXPECT_EQ(to_utf8("\xB5s \xC2\xB5s \xE9t\xE9"), "µs µs été") << "Latin-1 and UTF-8 in one file";
  EXPECT_EQ(to_utf8(""), "");
}

TEST(Text, TheHintNamesTheNearestSpellingOrAll) {
  const Words valid{"repetitions", "qps", "size", "tos"};
  EXPECT_EQ(spelling_hint("szie", valid), "did you mean \"size\"?");
  EXPECT_EQ(spelling_hint("QP", valid), "did you mean \"qps\"?");
  EXPECT_EQ(spelling_hint("qp", std::vector<std::string>{"op", "qps"}), "did you mean \"qps\"?");
  EXPECT_EQ(spelling_hint("repetition", valid), "did you mean \"repetitions\"?");
  EXPECT_EQ(spelling_hint("banana", valid), "choose from repetitions, qps, size, tos");
}

TEST(Text, TheHintNamesAllThatFitEquallyAndNoneThatOnlyLookAlike) {
  EXPECT_EQ(spelling_hint("cpu", Words{"client_cpu", "size", "server_cpu"}),
            R"(did you mean "client_cpu" or "server_cpu"?)");
  EXPECT_EQ(spelling_hint("--host", Words{"--port", "--hosts"}), R"(did you mean "--hosts"?)");
  for (const char* wrong : {"", "--", "ip", "--all"})
    EXPECT_EQ(spelling_hint(wrong, Words{"op", "--db"}), "choose from op, --db") << wrong;
}

TEST(Text, AQuotedWordSurvivesTheShell) {
  for (const std::string word : {"plain", "", "a b", "it's", R"($(echo x) `y` "z" \ *)"}) {
    EXPECT_EQ(execute({"sh", "-c", "printf '<%s>' " + shell_quoted(word)}).out, "<" + word + ">");
  }
}

}  // namespace
}  // namespace rdmabench::test
