#pragma once

#include <string>
#include <string_view>

/// Finds the name of the host that a test ran on in the text around perftest's output. Each
/// function returns an empty string if the text names none.
namespace rdmabench {

/// Takes what stands before the program on a command line. The target of a launcher such as `ssh`
/// or `kubectl exec` outranks the prompt.
std::string host_of_command(std::string_view before_program);

/// Takes the prefix of a line of output: `node7: ` from pdsh, or `[pod/a-1/main] ` from kubectl.
std::string host_in_prefix(std::string_view prefix);

/// Whether this could be a host's name or address, and is no variable or placeholder.
bool is_literal_host(std::string_view word);

}  // namespace rdmabench
