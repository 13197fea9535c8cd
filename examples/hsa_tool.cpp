// A tool library that logs the dispatches of any ROCm program, such as one written in HIP, with no change to it.
//
//   g++ -std=c++20 -O2 -Iinclude -shared -fPIC examples/hsa_tool.cpp -lhsa-runtime64 -o libhsa_tool.so
//   HSA_TOOLS_LIB=$PWD/libhsa_tool.so ./program

#include <cinttypes>
#include <cstdint>
#include <cstdio>
#include <exception>
#include <vector>

#include <hawser/backend/hsa_tool.hpp>

namespace {

namespace aql = hawser::aql;

/// `aql::proxy::add_handler` takes the same.
aql::handler log_dispatches(std::uint64_t queue) {
  return [queue](const aql::packet& packet, std::uint64_t id, aql::writer write) {
    if (packet.type() == aql::packet_type::kernel_dispatch) {
      const auto [x, y, z] = packet.as<aql::kernel_dispatch_packet>().grid_size;
      std::fprintf(stderr, "queue %" PRIu64 " packet %" PRIu64 ": dispatch of %u x %u x %u\n", queue, id, x, y, z);
    }
    write(packet);
  };
}

}  // namespace

/// The runtime calls it while it starts. If it returns false, the program runs without the tool.
// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" bool OnLoad(HsaApiTable* table, std::uint64_t /*version*/, std::uint64_t /*failed_count*/,
                       const char* const* /*failed_names*/) try {
  const auto make_handlers = [](hsa_agent_t /*gpu*/, const hsa_queue_t* queue) {
    return std::vector{log_dispatches(queue->id)};
  };
  hawser::hsa::intercept_queues(*table, {.make_handlers = make_handlers});
  return true;
} catch (const std::exception& failure) {
  std::fprintf(stderr, "%s\n", failure.what());
  return false;
}
