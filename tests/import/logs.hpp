#pragma once

#include <fmt/format.h>

#include "import/importer.hpp"
#include "import/perftest/run_builder.hpp"
#include "support/program.hpp"

/// Made-up logs in perftest's shapes, and a way to read them without a database.
namespace rdmabench::test {

inline const std::string kRule = std::string(87, '-') + "\n";
inline constexpr const char* kGigabitHeader =
    " #bytes     #iterations    BW peak[Gb/sec]    BW average[Gb/sec]   MsgRate[Mpps]\n";
inline constexpr const char* kCudaLines =
    "initializing CUDA\nListing all CUDA devices in system:\nCUDA device 0: PCIe address is "
    "0A:00\n\n"
    "[pid = 7, dev = 0] device name = [Some GPU]\ncuMemAlloc() of a 131072 bytes GPU buffer\n";
inline constexpr const char* kDmabufLine =
    "using DMA-BUF for GPU buffer address at 0x7f0000000000\n";

inline std::string gigabit_row(std::int64_t size, double gbps) {
  return fmt::format(" {:<7}    5000           {:<7.2f}            {:<7.2f}\t\t   {:.6f}\n", size,
                     gbps + 1, gbps, gbps * 1e3 / 8 / static_cast<double>(size));
}

struct FakeLog {
  std::string table = kGigabitHeader + gigabit_row(65536, 96.5) + kRule;
  std::string title = "RDMA_Write BW Test";
  bool server = false;
  int psn = 1;
  int mtu = 4096;
  bool cm = false;

  [[nodiscard]] std::string text(const std::string& memory_lines = "") const {
    const auto address = [&](std::string_view whose, bool servers) {
      return fmt::format(
          " {} address: LID 0000 QPN 0x{:04x} PSN 0x{:x}\n GID: 00:00:255:255:192:00:02:0{}\n",
          whose, servers ? 17 : 18, psn * 2 + (servers ? 1 : 0), servers ? 1 : 2);
    };
    return fmt::format(
        "{0}{1}{2}                    {3}\n Dual-port       : OFF\t\tDevice         : mlx5_0\n"
        " Number of qps   : 2\t\tTransport type : IB\n Connection type : RC\t\tUsing SRQ      : "
        "OFF\n"
        " PCIe relax order: ON\n{4} CQ Moderation   : 1\n Mtu             : {5}[B]\n"
        " Link type       : Ethernet\n Max inline data : 0[B]\n rdma_cm QPs\t : {6}\n"
        " Data ex. method : {7}\n{2}{8}{9}{2}{10}",
        server ? "\n****************\n* Waiting for client to connect... *\n****************\n"
               : "",
        memory_lines, kRule, title, server ? "" : " TX depth        : 128\n", mtu,
        cm ? "ON" : "OFF", cm ? "rdma_cm \tTOS    : 41" : "Ethernet", address("local", server),
        address("remote", !server), table);
  }
};

struct ReadLogs {
  Run run;
  std::vector<std::string> notes;
};

inline ReadLogs read_logs(const std::vector<std::string>& files,
                          const ImportOptions& options = {}) {
  constexpr std::size_t kPiece = 61;  // so that characters and line ends are split between pieces
  Importer importer(options);
  for (const std::string_view bytes : files) {
    const auto source = [&](const auto& take) {
      for (std::size_t at = 0; at < bytes.size(); at += kPiece) take(bytes.substr(at, kPiece));
    };
    if (const std::string why = importer.read("f.log", source, false); !why.empty())
      throw InputError(why);
  }
  PerftestRunBuilder logs(importer.logs(), options);
  ReadLogs read{logs.build("2026-01-05T02:00:00Z"), importer.logs().notes};
  for (std::size_t position = 0; position < read.run.cells.size(); ++position) {
    CellResult& result = read.run.cells[position];
    logs.samples(position, [&](const Sample& sample) { result.samples.push_back(sample); });
    result.method.erase("log");
  }
  return read;
}

/// Without the places in their methods, so that logs of different shapes give equal cells.
inline std::vector<CellResult> cells_in(const std::string& log, const ImportOptions& options = {}) {
  std::vector<CellResult> cells = read_logs({log}, options).run.cells;
  for (CellResult& result : cells)
    std::erase_if(result.method, [](const auto& entry) { return is_place_field(entry.first); });
  return cells;
}

}  // namespace rdmabench::test
