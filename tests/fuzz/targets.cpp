#include "fuzz/targets.hpp"

#include <sys/socket.h>

#include <array>
#include <nlohmann/json.hpp>

#include "base/errors.hpp"
#include "conductor/figures.hpp"
#include "import/importer.hpp"
#include "import/perftest/run_builder.hpp"
#include "protocol/agent_messages.hpp"
#include "protocol/channel.hpp"
#include "protocol/wire.hpp"
#include "report/exports.hpp"
#include "scenario/plan.hpp"

namespace rdmabench::test {
namespace {

/// Runs a parser, which may refuse in the way that its callers expect.
template <class Work>
void refusable(const Work& work) {
  try {
    work();
  } catch (const CellError&) {
    return;
  }
}

void read_as_every_message(const Json& json) {
  protocol_mismatch(json, End::kClient);
  Features::from_hello(json);
  decode_agent_message(json_text(json));
  refusable([&] {
    const Request request = decode_request(json);
    const auto* prepare = std::get_if<message::Prepare>(&request.body);
    if (prepare == nullptr) return;
    const Cell& cell = prepare->spec.cell;
    if (with_defaults(cell) == cell && !skip_reason(cell)) describe(cell);
  });
  refusable([&] {
    const Reply reply = decode_reply(json).value_or(Reply());
    const auto* stopped = std::get_if<message::Stopped>(&reply.body);
    if (stopped == nullptr) return;
    // The client's own report is always whole.
    EndReport own;
    own.stats.sent = 1;
    own.stats.seconds = 1;
    own.stats.slices.resize(TrafficStats::kSlices);
    sample_from(with_defaults({}), own, stopped->report);
  });
}

}  // namespace

void fuzz_log(std::string_view bytes) {
  const ImportOptions options;
  Importer importer(options);
  std::optional<PerftestRunBuilder> builder;
  try {
    importer.read(
        "f", [&](const auto& take) { take(bytes); }, true);
    builder.emplace(importer.logs(), options);
  } catch (const InputError&) {
    return;
  }
  PerftestRunBuilder& logs = *builder;
  Run run = logs.build("2026-01-05T02:00:00Z");
  if (run.cells.empty()) return;
  for (std::size_t position = 0; position < run.cells.size(); ++position)
    logs.samples(position,
                 [&](const Sample& sample) { run.cells[position].samples.push_back(sample); });
  std::vector<CellResult> cells;
  ExportReader again(options, "its export",
                     [&](ExportedRow&& row) { cells.push_back(std::move(row.result)); });
  for (const std::string& row : export_rows(run)) again.feed(row);
  again.finish();
  if (cells != run.cells) throw std::logic_error("the export reads back otherwise");
}

void fuzz_scenario(std::string_view bytes) {
  constexpr double kQuickly = 500;
  try {
    const Scenario scenario = parse_scenario(bytes, "f");
    double cells = 0;
    for (const auto* list : {&scenario.matrices, &scenario.include}) {
      for (const Matrix& matrix : *list) cells += matrix.size();
    }
    if (cells < kQuickly) estimated_duration(plan_run({scenario}, {}));
  } catch (const InputError&) {
    return;
  }
}

void fuzz_control(std::string_view bytes) {
  std::array<int, 2> ends{};
  socketpair(AF_UNIX, SOCK_STREAM, 0, ends.data());
  Channel channel(FileDescriptor{ends[0]}, "the peer");
  {
    const FileDescriptor peer(ends[1]);
    send(peer.get(), bytes.data(), bytes.size(), MSG_DONTWAIT);
  }
  try {
    for (;;) {
      channel.read_available();
      while (channel.has_message()) read_as_every_message(channel.take());
    }
  } catch (const PeerLost&) {
    return;
  }
}

}  // namespace rdmabench::test
