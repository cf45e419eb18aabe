#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <vector>

/// Lists of nodes and rails as people and Slurm write them. Each parser throws InputError.
namespace rdmabench {

/// `node[01-64,70],rack[1-2]-n[1-8]`: each name once, in order. Commas and white space separate,
/// and
/// `#` starts a comment.
std::vector<std::string> expand_names(std::string_view list);

/// `a:b,node[1-4]:node[5-8]`: clients and their servers, first with first. A single name on one
/// side pairs with all on the other.
std::vector<std::pair<std::string, std::string>> expand_pairs(std::string_view list);

}  // namespace rdmabench
