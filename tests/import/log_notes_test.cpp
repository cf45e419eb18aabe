// Pieces of logs among a person's notes, and commands of vendors' forks.
#include "import/placed_logs.hpp"

namespace rdmabench::test {
namespace {

using testing::ElementsAre;

std::string bare_table(std::int64_t size, double gbps) {
  return kGigabitHeader + gigabit_row(size, gbps);
}

Words summaries_of(const std::vector<std::string>& files, const ImportOptions& options = {}) {
  Words lines;
  for (const CellResult& result : read_logs(files, options).run.cells) {
    std::string& line = lines.emplace_back(fmt::format(
        "{} {} {}", name_of(result.cell.op()), value_text(Axis::kSize, result.cell[Axis::kSize]),
        name_of(result.cell.memory(End::kClient))));
    if (result.status != Status::kOk) line += " failed";
    for (const double figure : main_figures(result)) line += fmt::format(" {:g}", figure);
  }
  return lines;
}

TEST(LogNotes, ATableThatRepeatsAnotherWithoutItsBannerIsACopy) {
  const std::string whole = PlacedLog{.gbps = 96}.text();
  const std::string copy = "On the other pod:\n" + bare_table(65536, 96);
  ImportOptions with_verb;
  with_verb.axes[Axis::kOp] = static_cast<AxisValue>(Op::kWrite);
  for (const auto& files : {Words{whole + copy}, Words{copy + whole}, Words{copy, whole}}) {
    EXPECT_THAT(summaries_of(files), ElementsAre("write 65536 host 96"));
    EXPECT_THAT(summaries_of(files, with_verb), ElementsAre("write 65536 host 96"));
  }
  EXPECT_THAT(error_of([&] { cells_in(whole + "Later:\n" + bare_table(65536, 96.01)); }),
              HasSubstr("name their verb"));
}

TEST(LogNotes, PhrasesThatSomeoneQuotesDidNotHappen) {
  const std::string log = "$ ib_write_bw b\n" + bare_table(65536, 96);
  for (const char* note :
       {"- If you see `Couldn't allocate MR`, load the module.\n",
        "`Completion with error at client`\n", "\"Failed to modify QP\" means a wrong GID.\n",
        "Last week we got Couldn't connect to b:18515 here\n",
        "It should say \"using DMA-BUF for GPU buffer\" too.\n",
        "Look for initializing CUDA in the output.\n"}) {
    EXPECT_THAT(summaries_of({log + note}), ElementsAre("write 65536 host 96")) << note;
    EXPECT_THAT(summaries_of({note + log}), ElementsAre("write 65536 host 96")) << note;
  }
  for (const char* error : {"Couldn't allocate MR\n", "[stderr] Couldn't allocate MR\n",
                            "the test failed: Couldn't allocate MR\n",
                            "\"stderr\": \"Couldn't allocate MR\", \"rc\": 1\n"}) {
    EXPECT_THAT(summaries_of({std::string("$ ib_write_bw b\n") + error}),
                ElementsAre("write 65536 host failed"))
        << error;
  }
}

TEST(LogNotes, TablesAfterAListOfCommandsGoWithTheirOwn) {
  const auto read = [](const std::string& commands, std::int64_t first, std::int64_t second,
                       const char* between = "and then\n") {
    return summaries_of({commands + bare_table(first, 40) + between + bare_table(second, 70)});
  };
  EXPECT_THAT(read("ib_send_bw -s 2048 b\nib_send_bw -s 4096 b\n", 2048, 4096),
              ElementsAre("send 2048 host 40", "send 4096 host 70"));
  EXPECT_THAT(read("ib_read_bw -s 4096 b\nib_send_bw -s 2048 b\n", 2048, 4096),
              ElementsAre("send 2048 host 40", "read 4096 host 70"));
  for (const char* between : {"and then\n", ""}) {
    EXPECT_THAT(read("ib_send_bw --use_cuda=0 b\nib_send_bw b\n", 65536, 65536, between),
                ElementsAre("send 65536 peermem 40", "send 65536 host 70"));
  }
  for (const char* in_doubt : {"ib_read_bw b\nib_send_bw b\n", "ib_send_bw\nib_send_bw b\n"})
    EXPECT_THAT(error_of([&] { read(in_doubt, 65536, 65536); }), HasSubstr("name their verb"))
        << in_doubt;
}

TEST(LogNotes, AnUnknownFlagThatNamesAGpuIsNotHostMemory) {
  const auto memory = [](const std::string& flags, const ImportOptions& options = {}) {
    return name_of(cells_in("./ib_send_bw b " + flags + "\n" + bare_table(65536, 44), options)
                       .at(0)
                       .cell.memory(End::kClient));
  };
  for (const char* flags : {"--cuda_device 1", "--gpu=0", "--gpu-id 2", "--use_hip=0",
                            "--use_rocm_bus_id=0000:05:00.0", "--use_ze=0", "--use-gdr", "--npu 3"})
    EXPECT_EQ(memory(flags), "other") << flags;
  EXPECT_EQ(memory("--use_zettachip=0"), "unknown");
  EXPECT_EQ(memory("--input_size 4"), "host");
  ImportOptions options;
  options.axes[Axis::kClientMemory] = static_cast<AxisValue>(Memory::kDmabuf);
  EXPECT_EQ(memory("--cuda_device 1", options), "dmabuf");
  const PlacedLog with_lines{.command = "$ ib_write_bw --cuda_device 1 b", .gpu_lines = kCudaLines};
  EXPECT_THAT(summaries_of({with_lines.text()}), ElementsAre("write 65536 peermem 390"));
}

}  // namespace
}  // namespace rdmabench::test
