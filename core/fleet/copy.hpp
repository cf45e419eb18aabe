#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "base/units.hpp"

/// `fleet --copy`: bringing rdmabench to the nodes that lack it. The program is one file.
namespace rdmabench {

/// Returns a function that gives the bytes to copy: those of the program in a release tarball, or
/// with an empty `tarball` those of the running program. A tarball is read at once, and throws
/// InputError if it is no release. The running program is read only when the function is called.
std::function<std::string()> program_to_copy(const std::string& tarball);

struct NodeProgram {
  std::string path;     ///< where this version of rdmabench is on the node
  std::string error;    ///< or else why the node has none
  bool copied = false;  ///< it was not there before
};

/// The local command that runs these words on a node.
using RemoteCommand = std::function<std::vector<std::string>(
    const std::string& node, const std::vector<std::string>& words)>;

/// Finds this version on each node, or else copies `program` into the user's cache directory there.
/// `timeout` is for each step on each node. Throws CannotRun if no remote command can be started.
std::map<std::string, NodeProgram> find_or_copy_program(const std::vector<std::string>& nodes,
                                                        const std::string& program,
                                                        const RemoteCommand& remote,
                                                        Nanoseconds timeout);

}  // namespace rdmabench
