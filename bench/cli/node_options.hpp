#pragma once

#include "cli/command.hpp"
#include "node/node.hpp"

/// The options that `run` and `serve` share: each end's say about its own node.
namespace rdmabench {

/// `options`, followed by the shared ones.
std::vector<Option> with_node_options(std::vector<Option> options);

NodeOptions node_options(const Arguments& arguments);

/// From --token-file or RDMABENCH_TOKEN; empty if there is none.
std::string token_option(const Arguments& arguments);

std::optional<Address> address_option(const Arguments& arguments, std::string_view name);

}  // namespace rdmabench
