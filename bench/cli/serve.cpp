#include <fmt/format.h>

#include <future>

#include "base/text.hpp"
#include "cli/node_options.hpp"
#include "fleet/names.hpp"
#include "fleet/rails.hpp"
#include "node/server.hpp"
#include "protocol/secrets.hpp"
#include "system/host.hpp"

namespace rdmabench {
namespace {

/// A rail that is missing does not stop the others: its clients get the error, and so name the NIC.
NodeOptions node_options_on_rail(Arguments arguments, const std::string& rail, const Log& log) {
  try {
    const auto [name, value] = option_for_rail(rail);
    arguments.set_default(name, value);
  } catch (const CannotRun& error) {
    log(error.what());
    arguments.set_default("device", rail);
  }
  return node_options(arguments);
}

std::vector<std::string> rails_to_serve(const Arguments& arguments, std::uint16_t first_port) {
  auto rails = arguments.parsed("rails", expand_names).value_or(std::vector<std::string>());
  for (const char* name : {"device", "source", "once"}) {
    if (!rails.empty() && arguments.has(name))
      throw InputError(fmt::format("--rails and --{} contradict each other", name));
  }
  if (rails.size() > 1 && (first_port == 0 || first_port + rails.size() - 1 > UINT16_MAX))
    throw InputError(fmt::format("--rails needs {} ports in a row from --port", rails.size()));
  return rails;
}

/// The first rail takes the listener, and each of the others the next port.
void serve_rails(const Arguments& arguments, const std::vector<std::string>& rails, HostPort where,
                 FileDescriptor first, const ServerOptions& shared) {
  std::vector<FileDescriptor> listeners(rails.size());
  std::vector<ServerOptions> options(rails.size(), shared);
  listeners[0] = std::move(first);
  for (std::size_t i = 0; i < rails.size(); ++i, ++where.port) {
    if (i > 0) listeners[i] = listen_on(where);
    options[i].node = node_options_on_rail(arguments, rails[i], shared.log);
    shared.log(fmt::format("{} is on port {}", rails[i], where.port));
  }
  std::stop_source stop;
  std::vector<std::future<void>> servers;
  servers.reserve(rails.size());
  for (std::size_t i = 0; i < rails.size(); ++i) {
    servers.push_back(std::async(std::launch::async, [&, i] {
      try {
        serve(listeners[i], options[i], stop.get_token());
      } catch (const std::exception&) {
        stop.request_stop();
        throw;
      }
    }));
  }
  for (std::future<void>& server : servers) server.get();
}

ExitStatus serve_sweeps(const Arguments& arguments) {
  refuse_operands(arguments);
  const auto log = [](const std::string& line) {
    print_note(format_timestamp(std::chrono::system_clock::now()) + " " + line);
  };
  ServerOptions options{
      node_options(arguments), token_option(arguments), false, arguments.has("once"), log, log};
  if (arguments.has("no-auth") && arguments.has("token-file")) {
    throw InputError("--no-auth and --token-file contradict each other");
  }
  HostPort where =
      arguments
          .parsed("bind", [](std::string_view text) { return parse_host_port(text, kDefaultPort); })
          .value_or(HostPort{"", kDefaultPort});
  where.port = arguments.parsed("port", parse_port).value_or(where.port);
  const std::vector<std::string> rails = rails_to_serve(arguments, where.port);
  require_device(options.node.device.name);
  raise_resource_limits();
  catch_stop_signals();

  FileDescriptor listener = listen_on(where);
  const Address bound = local_address_of(listener.get()).value_or(Address(Address::Bytes{}));
  const HostPort reachable{bound.wildcard() ? host_name() : bound.host(), bound.port()};
  options.log("listening on " + HostPort{bound.host(), bound.port()}.text());
  if (arguments.has("no-auth")) {
    options.token.clear();
    options.log(
        "--no-auth: anyone who reaches this port can use this node's RDMA device and memory");
  } else if (options.token.empty() && !bound.loopback()) {
    options.token = random_hex();
    options.trust_loopback = true;
    // To standard output, which is for the user, and not to the log.
    print_result(fmt::format(
        "On the client, run:\n  RDMABENCH_TOKEN={} rdmabench run SCENARIO --server {}\n",
        options.token, shell_quoted(reachable.text())));
  }
  if (rails.empty()) {
    serve(listener, options);
  } else {
    serve_rails(arguments, rails, {where.host, bound.port()}, std::move(listener), options);
  }
  return ExitStatus::kOk;
}

}  // namespace

Command serve_command() {
  return {"serve", "", "Serve sweep after sweep",
          with_node_options(
              {{"bind", "ADDRESS", "Where to listen for clients (default: everywhere)"},
               {"port", "N", "The TCP port (default 18600; 0 picks a free one)", 'p'},
               {"rails", "LIST", "Serve each of these devices or interfaces, on ports in a row"},
               {"once", "", "Exit after one sweep"},
               {"no-auth", "", "Let clients in without a token"}}),
          serve_sweeps};
}

}  // namespace rdmabench
