#include <exception>

#include <hawser/aql.hpp>

#include "common.hpp"

namespace compat {
namespace {

static_assert(aql::packet_backend<host> && !aql::shares_counters<host> && aql::packet_layout<aql::barrier_or_packet>);
static_assert(std::is_class_v<host::packet_queue> && std::is_class_v<host::packet_inlet> &&
              std::is_class_v<host::counter>);

TEST_CASE("packets") {
  const aql::header head{.type = aql::packet_type::barrier_or,
                         .barrier = false,
                         .acquire = aql::fence_scope::none,
                         .release = aql::fence_scope::agent};
  CHECK((head.bits() == 0x805 && aql::header::from_bits(0x805) == head &&
         aql::header{}.release == aql::fence_scope::system));
  const aql::packet agent = aql::agent_dispatch_packet{
      .function = 1, .reserved0 = 0, .return_address = nullptr, .arguments = {2}, .reserved1 = 0};
  CHECK((agent.type() == aql::packet_type::agent_dispatch && agent.head >> 16U == 1 && agent.body[12] == std::byte{2}));
  const aql::packet wait = aql::barrier_value_packet{.format = aql::barrier_value_packet::amd_format,
                                                     .signal = aql::signal_handle{.handle = 3},
                                                     .value = 4,
                                                     .mask = 5,
                                                     .condition = aql::condition::not_equal,
                                                     .reserved2 = 0,
                                                     .reserved3 = {}};
  CHECK((wait.type() == aql::packet_type::vendor_specific && wait.as<aql::barrier_value_packet>().mask == 5));
  CHECK((aql::packet{}.type() == aql::packet_type::invalid && !aql::packet{}.completion_signal));
  static_assert(std::same_as<aql::barrier_and_packet, aql::barrier_packet<aql::packet_type::barrier_and>>);
}

TEST_CASE("counting signals") {
  const aql::counting_signal count{device<host>{}};
  count.store(5);
  count.add(2);
  count.subtract(1);
  count.bit_and(3);
  count.bit_or(8);
  count.bit_xor(1);
  CHECK((count.exchange(1) == 11 && count.compare_exchange(1, 2) == 1 && count.value() == 2 &&
         count == aql::counting_signal{count}));
  CHECK((count.wait(aql::condition::equal, 2) == 2 && !count.wait_for(aql::condition::less, 2, 0ms)));
  CHECK((count.wait_until(aql::condition::greater_equal, 2, now()) == 2 &&
         !count.wait_until(aql::condition::less, 2, now() + 1ms)));
}

TEST_CASE("rings and their proxies") {
  const device<host> dev;
  const aql::counting_signal done{dev, 2};
  aql::proxy front{aql::ring{dev, aql::ring_options{.size = 8,
                                                    .producers = aql::producers::one,
                                                    .private_segment_size = 0,
                                                    .group_segment_size = 16,
                                                    .on_error = [](const std::exception_ptr& /*cause*/) {}}}};
  int seen = 0;
  const aql::handler_id id =
      front.add_handler(aql::handler{[&seen](const aql::packet& next, std::uint64_t /*id*/, aql::writer write) {
        seen += next.type() == aql::packet_type::kernel_dispatch ? 1 : 0;
        write(next);
      }});
  const aql::host_kernel code = [](const aql::workgroup& group) {
    *static_cast<std::size_t*>(group.kernarg) += group.first[0] + group.size[0] + group.group_segment.size();
  };
  alignas(16) std::size_t sum = 0;
  const aql::packet dispatch = aql::kernel_dispatch_packet{.dimensions = 1,
                                                           .workgroup_size = {3, 1, 1},
                                                           .grid_size = {3, 1, 1},
                                                           .group_segment_size = 16,
                                                           .kernel_object = host::kernel_object(code),
                                                           .kernarg_address = &sum,
                                                           .completion_signal = done.native()};
  front.submit(dispatch);
  front.submit(std::span{&dispatch, 1});
  done.wait();
  front.remove_handler(id);
  CHECK((seen == 2 && sum == 38 && !front.error()));
  static_cast<void>(front.native());
  front.inactivate();

  aql::ring direct{dev, {.size = 8, .producers = aql::producers::many}};
  CHECK(
      (direct.reserve() == 0 && direct.try_reserve(1) == 1U && direct.write_index() == 2 && direct.read_index() == 0));
  for (const std::uint64_t each : {0U, 1U}) direct.publish(each, aql::barrier_and_packet{.dependencies = {}});
  direct.ring_doorbell(1);
  static_cast<void>(direct.native());
  direct.inactivate();
  CHECK((direct.slots().size() == direct.size() && direct.error()));
}

}  // namespace
}  // namespace compat
