#include "workflow/serve.hpp"

#include <future>
#include <vector>

namespace rdmabench::workflow {

void serve_rails(std::span<const RailServer> rails) {
  std::stop_source stop;
  std::vector<std::future<void>> servers;
  servers.reserve(rails.size());
  for (const RailServer& rail : rails) {
    servers.push_back(std::async(std::launch::async, [&] {
      try {
        serve(rail.listener, rail.options, stop.get_token());
      } catch (const std::exception&) {
        stop.request_stop();
        throw;
      }
    }));
  }
  for (std::future<void>& server : servers) server.get();
}

}  // namespace rdmabench::workflow
