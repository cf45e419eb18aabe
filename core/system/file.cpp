#include "system/file.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include <array>
#include <system_error>

#include "base/errors.hpp"
#include "base/text.hpp"

namespace rdmabench {
namespace {

/// On failure, errno has the cause.
std::optional<std::string> read_all(int fd) {
  if (fd < 0) return std::nullopt;
  std::string bytes;
  std::array<char, 4096> block{};
  for (;;) {
    const ssize_t count = read(fd, block.data(), block.size());
    if (count == 0) return bytes;
    if (count < 0) return std::nullopt;
    bytes.append(block.data(), static_cast<std::size_t>(count));
  }
}

}  // namespace

FileDescriptor::~FileDescriptor() {
  if (fd_ >= 0) close(fd_);
}

void make_nonblocking(int fd) { fcntl(fd, F_SETFL, fcntl(fd, F_GETFL) | O_NONBLOCK); }

WakeupFd::WakeupFd() : fd_(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)) {
  if (!fd_) throw CannotRun("eventfd: " + errno_text(errno));
}

void WakeupFd::notify() const { eventfd_write(fd_.get(), 1); }

void WakeupFd::clear() const {
  eventfd_t rings = 0;
  eventfd_read(fd_.get(), &rings);
}

std::string errno_text(int error) { return std::generic_category().message(error); }

std::string read_file(const std::string& path) {
  std::string bytes;
  read_in_chunks(path, [&](std::string_view piece) { bytes += piece; });
  return bytes;
}

void read_in_chunks(const std::string& path, const std::function<void(std::string_view)>& take) {
  const FileDescriptor file(path == "-" ? dup(STDIN_FILENO)
                                        : open(path.c_str(), O_RDONLY | O_CLOEXEC));
  std::array<char, 65536> piece;  // NOLINT(cppcoreguidelines-pro-type-member-init): read fills it
  for (std::size_t filled = 0;;) {
    const ssize_t count = file ? read(file.get(), &piece[filled], piece.size() - filled) : -1;
    if (count < 0) throw InputError(fmt::format("cannot read {}: {}", path, errno_text(errno)));
    filled += static_cast<std::size_t>(count);
    if (count == 0 || filled == piece.size()) take({piece.data(), std::exchange(filled, 0)});
    if (count == 0) return;
  }
}

void write_file(const std::string& path, std::string_view bytes) {
  const FileDescriptor file(open(path.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666));
  bool good = static_cast<bool>(file);
  while (good && !bytes.empty()) {
    const ssize_t count = write(file.get(), bytes.data(), bytes.size());
    good = count > 0;
    if (good) bytes.remove_prefix(static_cast<std::size_t>(count));
  }
  if (!good) throw CannotRun(fmt::format("cannot write {}: {}", path, errno_text(errno)));
}

std::optional<std::string> read_attribute(const std::string& path) {
  const FileDescriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  const auto bytes = read_all(file.get());
  return bytes ? std::optional(std::string(trimmed(*bytes))) : std::nullopt;
}

}  // namespace rdmabench
