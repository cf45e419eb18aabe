#pragma once

#include "cli/command.hpp"
#include "node/node.hpp"

/// The options with which `run` and `serve` choose their own node's device, GPU, CPUs and limits.
namespace rdmabench {

/// `options`, followed by the node options.
std::vector<Option> with_node_options(std::vector<Option> options);

NodeOptions node_options(const Arguments& arguments);

/// From --token-file or RDMABENCH_TOKEN; empty if there is none.
std::string token_option(const Arguments& arguments);

/// The IP address that the option gives, as such or as a host name.
std::optional<Address> address_option(const Arguments& arguments, std::string_view name);

}  // namespace rdmabench
