// What the host's rings do that a GPU's need not.

#include <array>
#include <cstdint>

#include "conformance/packet_fixture.hpp"

using aql::condition;
using counter = aql::counting_signal<backend>;

TEST_SUITE_BEGIN("host packets");

TEST_CASE_FIXTURE(with_packets, "a negative dependency turns a barrier's completion negative") {
  const counter dependency{dev, 1};
  aql::ring ring{dev};
  ring.submit(aql::barrier_and_packet{.dependencies = {dependency.native()}, .completion_signal = done.native()});
  dependency.store(-1);
  CHECK(done.wait(condition::less, 1) < 0);
  CHECK(failure_of(ring.error()) == errc::packet_failed);
}

TEST_CASE_FIXTURE(with_packets, "a malformed dispatch or barrier stops the ring with its reason") {
  const auto reason = [this](const aql::packet& packet) {
    aql::ring ring{dev, {.private_segment_size = 16, .group_segment_size = 256}};
    ring.submit(packet);
    CHECK(THROWN_BY(drain(ring)) == errc::packet_failed);
    return failure_of(ring.error());
  };
  const auto changed = [this](auto field, auto value) {
    aql::kernel_dispatch_packet packet = note(1);
    packet.*field = value;
    return packet;
  };
  using fields = aql::kernel_dispatch_packet;
  CHECK(reason(changed(&fields::dimensions, std::uint16_t{0})).mentions("0 dimensions"));
  CHECK(reason(changed(&fields::workgroup_size, std::array<std::uint16_t, 3>{0, 1, 1})).mentions("workgroup 0"));
  CHECK(reason(changed(&fields::grid_size, std::array<std::uint32_t, 3>{1, 2, 1})).mentions("axis 1"));
  CHECK(reason(changed(&fields::kernel_object, 0U)).mentions("no kernel object"));
  CHECK(reason(changed(&fields::private_segment_size, 17U)).mentions("private segment of 17"));
  CHECK(reason(changed(&fields::group_segment_size, 257U)).mentions("group segment of 257"));
  CHECK(reason(aql::barrier_or_packet{}).mentions("would never end"));
  CHECK(reason(aql::barrier_value_packet{.format = 9}).mentions("format 9"));
  CHECK(order.empty());
}

TEST_CASE_FIXTURE(with_packets, "a kernel may use neither its own ring nor its own proxy") {
  aql::ring ring{dev};
  aql::proxy proxy{aql::ring{dev}};
  ring.submit(dispatch.of([&] { CHECK(THROWN_BY(ring.submit(note(0))) == errc::would_deadlock); }));
  proxy.submit(dispatch.of([&] {
    CHECK(THROWN_BY(proxy.submit(note(1))) == errc::would_deadlock);
    CHECK(THROWN_BY(proxy.remove_handler({})) == errc::would_deadlock);
  }));
  drain(ring);
  drain(proxy);
  CHECK(order.empty());
}

TEST_SUITE_END();
