#pragma once

#include <string>

#include "import/perftest/command_line.hpp"

/// Translates a perftest command line into the cells that measure the same thing.
namespace rdmabench::workflow {

/// Whether the flag, by its long name, says what to measure (`size`). The other flags are about one
/// end's devices (`ib-dev`) or its output (`report_gbits`).
bool is_test_flag(const std::string& flag);

/// A run that has not started, with one cell for each message size. The text of its one scenario is
/// a file that `rdmabench run` takes. The command's own memory is the client's. Throws InputError.
Run plan_perftest(const PerftestCommand& command, Memory server_memory);

}  // namespace rdmabench::workflow
