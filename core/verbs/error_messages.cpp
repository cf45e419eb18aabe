#include "verbs/error_messages.hpp"

#include <fmt/format.h>

#include <cerrno>

#include "base/errors.hpp"
#include "system/file.hpp"

namespace rdmabench {
namespace {

std::string_view advice_for_errno(int error) {
  switch (error) {
    case ENOMEM:
    case EPERM:
      return "the locked-memory limit is the usual cause: raise it (ulimit -l unlimited; IPC_LOCK "
             "in a container), or ask for fewer QPs or smaller messages";
    case EACCES:
      return "this user may not open /dev/infiniband/*";
    case EOPNOTSUPP:
    case EPROTONOSUPPORT:
    case ENOSYS:
      return "the device or its driver lacks this feature";
    case EINVAL:
      return "the device rejects one of the cell's settings; compare them with `ibv_devinfo -v`";
    case ENODEV:
    case EIO:
      return "the RDMA device was removed or reset; see `dmesg`";
    case EADDRNOTAVAIL:
    case ENODATA:
      return "the address is on no RDMA interface that is up; see `ip address` and --source";
    case ETIMEDOUT:
    case EHOSTUNREACH:
    case ENETUNREACH:
    case ENETDOWN:
      return "the peer cannot be reached over the RDMA network; check the link, and ping its "
             "address";
    case ECONNREFUSED:
    case ECONNRESET:
      return "the peer is not listening there; check --rdma-address and the firewall";
    case EMFILE:
      return "raise the limit on open files (ulimit -n)";
    default:
      return "see `dmesg` for the driver's view";
  }
}

std::string_view advice_for_status(ibv_wc_status status) {
  switch (status) {
    case IBV_WC_RETRY_EXC_ERR:
    case IBV_WC_RESP_TIMEOUT_ERR:
      return "the peer stopped acknowledging; check the link, and that every switch on the path "
             "carries this MTU and TOS";
    case IBV_WC_RNR_RETRY_EXC_ERR:
      return "the peer had no receive posted; check that it is still running";
    case IBV_WC_LOC_PROT_ERR:
    case IBV_WC_LOC_ACCESS_ERR:
      return "this end's NIC could not reach its own buffer; for GPU memory check ACS, the IOMMU "
             "and the BIOS's MMIO settings here";
    case IBV_WC_REM_ACCESS_ERR:
    case IBV_WC_REM_OP_ERR:
      return "the peer's NIC could not reach its buffer; for GPU memory check ACS and the IOMMU "
             "there";
    case IBV_WC_REM_INV_REQ_ERR:
    case IBV_WC_BAD_RESP_ERR:
    case IBV_WC_LOC_LEN_ERR:
      return "the ends disagree on the packets; compare their ports' MTUs and firmware";
    case IBV_WC_WR_FLUSH_ERR:
      return "the QP had already failed; see the link's state and `dmesg` at both ends";
    default:
      return "see `dmesg` at both ends";
  }
}

}  // namespace

std::string explain_errno(std::string_view call, int error) {
  return fmt::format("{}: {} (errno {}); {}", call, errno_text(error), error,
                     advice_for_errno(error));
}

void throw_verbs_error(std::string_view call, int error) {
  const std::string message = explain_errno(call, error);
  if (error == EOPNOTSUPP || error == EPROTONOSUPPORT || error == ENOSYS)
    throw Unsupported(message);
  if (error == ENODEV || error == EIO) throw Lost(message);
  throw Failure(message);
}

std::string explain_completion(const ibv_wc& completion) {
  return fmt::format("QP {} completed with \"{}\" (status {}, vendor code {:#x}): {}",
                     completion.qp_num, ibv_wc_status_str(completion.status),
                     static_cast<int>(completion.status), completion.vendor_err,
                     advice_for_status(completion.status));
}

}  // namespace rdmabench
