#pragma once

#include "import/logs.hpp"

namespace rdmabench::test {

/// A client's log of ib_write_bw, with only the lines that its members ask for.
struct PlacedLog {
  double gbps = 390;
  std::string nic = "mlx5_0";
  // Without these initialisers, GCC warns wherever a test leaves a member out.
  // NOLINTBEGIN(readability-redundant-member-init)
  std::string command = {};  ///< with its prompt
  std::string gpu_lines = {};
  std::string addresses = {};
  // NOLINTEND(readability-redundant-member-init)
  std::string transport = "RC";
  int mtu = 4096;
  bool cm = false;

  [[nodiscard]] std::string text() const {
    return fmt::format(
        "{}\n{}{} RDMA_Write BW Test\n Dual-port : OFF  Device : {}\n Number of qps : 1\n"
        " Connection type : {}\n TX depth : 128\n Mtu : {}[B]\n rdma_cm QPs : {}\n{}{}{}{}",
        command, gpu_lines, kRule, nic, transport, mtu, cm ? "ON" : "OFF", addresses,
        kGigabitHeader, gigabit_row(65536, gbps), kRule);
  }
};

/// The address lines of a RoCE test between 192.0.2.`local` and 192.0.2.`remote`.
inline std::string roce_addresses(int local, int remote, int psn) {
  const auto end = [&](const char* whose, int host) {
    return fmt::format(
        " {} address: LID 0000 QPN 0x{:04x} PSN 0x{:x}\n"
        " GID: 00:00:00:00:00:00:00:00:00:00:255:255:192:00:02:{:02}\n",
        whose, host, psn, host);
  };
  return end("local", local) + end("remote", remote);
}

inline std::string cuda_lines(int index, const std::string& bus) {
  return fmt::format(
      "initializing CUDA\nCUDA device {0}: PCIe address is {1}\nPicking device No. {0}\n"
      "[pid = 7, dev = {0}] device name = [Some GPU]\ncuMemAlloc() of a 131072 bytes GPU buffer\n",
      index, bus);
}

}  // namespace rdmabench::test
