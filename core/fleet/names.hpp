#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <vector>

/// Lists of nodes and rails as people and Slurm write them. Each parser throws InputError.
namespace rdmabench {

/// Expands a list such as `node[01-64,70],rack[1-2]-n[1-8]`, giving each name once and in order.
/// Commas and white space separate the names, and a `#` starts a comment.
std::vector<std::string> expand_names(std::string_view list);

/// As `expand_names`, and also reads MPI's hostfiles. Their process counts and other settings, as
/// in `node1 slots=8` and `node1:8`, are left out.
std::vector<std::string> expand_hosts(std::string_view list);

/// Expands a list such as `a:b,node[1-4]:node[5-8]` into pairs of client and server. The first name
/// on the left goes with the first on the right, and so on. A single name on one side pairs with
/// every name on the other.
std::vector<std::pair<std::string, std::string>> expand_pairs(std::string_view list);

}  // namespace rdmabench
