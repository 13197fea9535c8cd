// A tool library that tries the adapter's edges, as the variable TOOL_MODE says.

#include <cstdint>
#include <cstdio>
#include <exception>
#include <stdexcept>
#include <string_view>
#include <vector>

#include <hawser/backend/hsa_tool.hpp>

#include "support/roles.hpp"

namespace {

namespace aql = hawser::aql;

void print(const std::exception_ptr& error) try {
  std::rethrow_exception(error);
} catch (const std::exception& failure) {
  std::fprintf(stderr, "tool: %s\n", failure.what());
}

bool is_scale(const aql::packet& packet) {
  return packet.type() == aql::packet_type::kernel_dispatch &&
         packet.as<aql::kernel_dispatch_packet>().grid_size[0] == 1792;
}

/// Makes each of the program's kernels run this often.
aql::handler repeat(int times) {
  return [times](const aql::packet& packet, std::uint64_t /*id*/, aql::writer write) {
    for (int i = 0; i < (is_scale(packet) ? times : 1); ++i) write(packet);
  };
}

void throw_once(const aql::packet& packet, std::uint64_t /*id*/, aql::writer write) {
  static int seen = 0;
  if (is_scale(packet) && ++seen == 1) throw std::runtime_error{"boom"};
  write(packet);
}

std::vector<aql::handler> make_handlers(hsa_agent_t /*gpu*/, const hsa_queue_t* /*queue*/) {
  const std::string_view mode = environment("TOOL_MODE");
  if (mode == "expand") return {repeat(3), repeat(3)};
  if (mode == "drop") return {repeat(0)};
  if (mode == "throw") return {throw_once};
  return {nullptr};
}

}  // namespace

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" bool OnLoad(HsaApiTable* table, std::uint64_t /*version*/, std::uint64_t /*failed_count*/,
                       const char* const* /*failed_names*/) {
  hawser::hsa::intercept_queues(*table, {.make_handlers = make_handlers, .on_error = print});
  return true;
}
