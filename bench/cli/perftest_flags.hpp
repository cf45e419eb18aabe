#pragma once

#include <string>
#include <vector>

#include "import/perftest/command_line.hpp"
#include "node/node.hpp"

/// What a perftest command line means to us. All of these throw InputError.
namespace rdmabench {

/// `words` start with the program's name. Refuses, by name, each flag that we lack.
PerftestCommand accepted_command(std::vector<std::string> words);

/// The scenario file for the test, with these memories.
std::string scenario_for(const PerftestCommand& command, Memory client, Memory server);

/// The options of `run` and `serve` that say the same about this node.
std::vector<std::string> node_words(const PerftestCommand& command);
NodeOptions node_options_for(const PerftestCommand& command);

/// Whether the flag is about the test, and not about one end's node or output.
bool shapes_the_test(const std::string& flag);

std::string perftest_help();

}  // namespace rdmabench
