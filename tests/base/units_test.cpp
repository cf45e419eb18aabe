#include "base/units.hpp"

#include <random>

#include "support/program.hpp"

namespace rdmabench::test {
namespace {

TEST(Units, SizesAsPeopleTypeThem) {
  for (const char* text : {"65536", "64K", "64k", "64 KiB", "64KB", " 64Ki ", "0x10000", "0.0625M",
                           "65536 B", "64\u00A0KiB", "6.5536e4"}) {
    EXPECT_EQ(parse_size(text), 65536) << text;
  }
  for (const char* text :
       {"", "K", "-1", "1.5", "64 Q", "65,536", "1e300", "nan", "inf", "0x", "64K2"}) {
    EXPECT_THAT(error_of([&] { parse_size(text); }), HasSubstr("is not a size")) << text;
  }
}

TEST(Units, AnySizeReadsBackFromItsLabel) {
  std::mt19937_64 random(1);
  for (int i = 0; i < 500; ++i) {
    const auto bytes = static_cast<std::int64_t>((random() % 5000 + 1) << (random() % 31));
    EXPECT_EQ(parse_size(format_size(bytes)), bytes);
  }
}

TEST(Units, TimesNeedTheirUnit) {
  using namespace std::chrono_literals;
  EXPECT_EQ(parse_duration("50ms"), 50ms);
  EXPECT_EQ(parse_duration("1.5 S"), 1500ms);
  EXPECT_EQ(parse_duration("20µs"), 20us);
  EXPECT_EQ(parse_duration("2min"), 120s);
  EXPECT_EQ(parse_duration("0"), 0s);
  EXPECT_THAT(error_of([] { parse_duration("5"); }), HasSubstr("with its unit"));
  EXPECT_EQ(format_duration(250ms), "250 ms");
  EXPECT_EQ(format_duration(59600ms), "1 min 00 s");
  EXPECT_EQ(format_duration(3725s), "1 h 02 min");
}

TEST(Units, RatesTellBitsFromBytes) {
  EXPECT_DOUBLE_EQ(parse_gbps("380Gb/s"), 380);
  EXPECT_DOUBLE_EQ(parse_gbps("50 Mbit/s"), 0.05);
  EXPECT_DOUBLE_EQ(parse_gbps("12GB/s"), 96);
  EXPECT_DOUBLE_EQ(parse_gbps("1000 MiB/s"), 8.388608);
  EXPECT_DOUBLE_EQ(parse_mpps("800kpps"), 0.8);
  EXPECT_DOUBLE_EQ(parse_microseconds("1.5ms"), 1500);
}

TEST(Units, TimestampsBecomeUtc) {
  for (const char* text :
       {"2026-01-05T02:00:00Z", "2026-01-05 02:00", "2026-01-05T03:30:00.250+01:30",
        "2026-01-04T21:00:00-05", "2026-01-05 04:00:00 +0200", "20260105T0200z",
        " 2026-01-05t02:00:00,123456789 ", "2026-01-05T01:59:60Z"}) {
    EXPECT_EQ(parse_timestamp(text), "2026-01-05T02:00:00Z") << text;
  }
  for (const char* text :
       {"2026-02-30", "05/01/2026", "2026-01-05T25:00", "yesterday", "2026-01-05T02:00Z!", "",
        "2026-13-01", "1969-12-31", "2026-01-05T02:00+25"}) {
    EXPECT_THAT(error_of([&] { parse_timestamp(text); }), HasSubstr("is not a time")) << text;
  }
  EXPECT_EQ(parse_timestamp("2028-02-29"), "2028-02-29T00:00:00Z");
}

TEST(Units, SmallFiguresKeepThreeDigits) {
  EXPECT_EQ(format_figure(391.87), "391.87");
  EXPECT_EQ(format_figure(0.048851), "0.0489");
  EXPECT_EQ(format_figure(0), "0.00");
}

}  // namespace
}  // namespace rdmabench::test
