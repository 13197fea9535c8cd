// The offsets and numbers of HSA's ABI.

#include <cstddef>

#include <hawser/aql/packet.hpp>

namespace {

using namespace hawser::aql;  // NOLINT(google-build-using-namespace)

using dispatch = kernel_dispatch_packet;
static_assert(offsetof(dispatch, dimensions) == 2 && offsetof(dispatch, workgroup_size) == 4);
static_assert(offsetof(dispatch, grid_size) == 12 && offsetof(dispatch, private_segment_size) == 24);
static_assert(offsetof(dispatch, group_segment_size) == 28 && offsetof(dispatch, kernel_object) == 32);
static_assert(offsetof(dispatch, kernarg_address) == 40 && offsetof(dispatch, completion_signal) == 56);

using agent = agent_dispatch_packet;
static_assert(offsetof(agent, function) == 2 && offsetof(agent, return_address) == 8);
static_assert(offsetof(agent, arguments) == 16 && offsetof(agent, completion_signal) == 56);

static_assert(offsetof(barrier_and_packet, dependencies) == 8 && offsetof(barrier_or_packet, completion_signal) == 56);

using value = barrier_value_packet;
static_assert(offsetof(value, format) == 2 && offsetof(value, signal) == 8 && offsetof(value, value) == 16);
static_assert(offsetof(value, mask) == 24 && offsetof(value, condition) == 32);
static_assert(offsetof(value, completion_signal) == 56 && offsetof(packet, completion_signal) == 56);

static_assert(dispatch{}.header == 0x1502 && barrier_and_packet{}.header == 0x1503 && agent{}.header == 0x1504);
static_assert(barrier_or_packet{}.header == 0x1505 && value{}.header == 0x1500 && value{}.format == 2);
static_assert(header::from_bits(0x0101).type == packet_type::invalid && packet{}.head == 1);

constexpr header loose{
    .type = packet_type::barrier_or, .barrier = false, .acquire = fence_scope::agent, .release = fence_scope::none};
static_assert(loose.bits() == 0x0205 && header::from_bits(0x0205) == loose);

}  // namespace
