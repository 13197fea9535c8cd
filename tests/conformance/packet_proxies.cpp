#include <array>
#include <atomic>
#include <chrono>
#include <cstdint>
#include <numeric>

#include "conformance/packet_fixture.hpp"

using counter = aql::counting_signal<backend>;

namespace {

struct with_proxy : with_packets {
  aql::proxy<backend> proxy{aql::ring{dev, {.size = 8}}};
};

bool is_dispatch(const aql::packet& packet) { return packet.type() == aql::packet_type::kernel_dispatch; }

}  // namespace

TEST_SUITE_BEGIN("packet proxies");

TEST_CASE_FIXTURE(with_proxy, "with no handler a packet passes, and its signal falls by one") {
  done.store(5);
  proxy.submit(note(1, done.native()));
  drain(proxy);
  CHECK(done.value() == 4);
  CHECK(order == ints{1});
}

TEST_CASE_FIXTURE(with_proxy, "the first handler added runs first, and later ones see its output") {
  const auto prefix = [this](int value) {
    return [this, value](const aql::packet& packet, std::uint64_t, aql::writer write) {
      write(std::array<aql::packet, 2>{note(value), packet});
    };
  };
  const aql::handler_id first = proxy.add_handler(prefix(1));
  proxy.add_handler(prefix(2));
  proxy.submit(note(0, done.native()));
  done.wait();
  CHECK(order == ints{2, 1, 2, 0});

  proxy.remove_handler(first);
  done.store(1);
  proxy.submit(note(0, done.native()));
  done.wait();
  CHECK(order == ints{2, 1, 2, 0, 2, 0});
  CHECK(THROWN_BY(proxy.remove_handler(first)) == errc::invalid_argument);
  CHECK(THROWN_BY(proxy.add_handler(nullptr)) == errc::invalid_argument);
}

TEST_CASE_FIXTURE(with_proxy, "a dropped packet still completes, after those before it") {
  const gate held;
  proxy.submit(dispatch.of(held.obstacle()));
  proxy.add_handler([](const aql::packet&, std::uint64_t, aql::writer) {});
  proxy.submit(note(1, done.native()));
  held.wait_for_arrival();
  CHECK(done.value() == 1);
  held.open();
  done.wait();
  CHECK(order.empty());
}

TEST_CASE_FIXTURE(with_proxy, "an expansion beyond the ring runs in order, and completes once, at the end") {
  const gate last;
  proxy.add_handler([&](const aql::packet& packet, std::uint64_t, aql::writer write) {
    if (!is_dispatch(packet)) return write(packet);
    for (int i = 0; i < 150; ++i) write(note(i));
    write(packet);
    write(packet);
  });
  proxy.submit(dispatch.of(last.obstacle(), done.native()));
  last.wait_for_arrival();
  CHECK(order == counting(150));
  CHECK(done.value() == 1);
  last.open();
  drain(proxy);
  CHECK(done.value() == 0);
}

TEST_CASE_FIXTURE(with_proxy, "batches that wrap around reach the handler and the device unbroken") {
  ints ids;
  proxy.add_handler([&ids](const aql::packet& packet, std::uint64_t id, aql::writer write) {
    if (is_dispatch(packet)) ids.push_back(static_cast<int>(id));
    write(packet);
  });
  for (int batch = 0; batch < 160; ++batch) {
    const std::uint64_t first = proxy.reserve(5);
    for (std::uint64_t id = first; id != first + 5; ++id) proxy.publish(id, note(static_cast<int>(id)));
    proxy.ring_doorbell(first + 4);
  }
  drain(proxy);
  CHECK(ids == counting(800));
  CHECK(order == counting(800));
  CHECK(proxy.read_index() == 801);
}

TEST_CASE_FIXTURE(with_proxy, "a submission behind a reservation that is not published runs after it") {
  const std::uint64_t reserved = proxy.reserve();
  proxy.submit(note(1, done.native()));
  CHECK(stays_blocked(done));
  proxy.publish(reserved, note(0));
  proxy.ring_doorbell(reserved);
  done.wait();
  CHECK(order == ints{0, 1});
}

TEST_CASE_FIXTURE(with_proxy, "a timing handler can give a dispatch a signal of its own") {
  using clock = std::chrono::steady_clock;
  const counter own{dev, 1};
  std::vector<clock::time_point> stamps;
  const auto stamp = [&stamps] { stamps.push_back(clock::now()); };
  proxy.add_handler([&](aql::packet packet, std::uint64_t, aql::writer write) {
    if (!is_dispatch(packet)) return write(packet);
    packet.completion_signal = own.native();
    write(dispatch.of(stamp));
    write(packet);
  });
  done.store(3);
  proxy.submit(dispatch.of([&] { order.push_back(static_cast<int>(done.value())); }, done.native()));
  own.wait();
  stamp();
  drain(proxy);
  CHECK(order == ints{3});
  CHECK(done.value() == 2);
  REQUIRE(stamps.size() == 2);
  CHECK(stamps[0] <= stamps[1]);
}

TEST_CASE_FIXTURE(with_proxy, "tracing can be switched on and off under two producers") {
  constexpr int each = 3000;
  int starts = 0;
  int ends = 0;
  int ran = 0;
  const aql::packet work = dispatch.of([&ran] { ++ran; });
  const aql::packet start = dispatch.of([&starts] { ++starts; });
  const aql::packet end = dispatch.of([&] { CHECK(++ends == starts); });
  const auto trace = [&](const aql::packet& packet, std::uint64_t, aql::writer write) {
    write(std::array{start, packet, end});
  };
  on_threads(3, [&](std::size_t thread) {
    for (int i = 0; thread != 0 && i < each; ++i) proxy.submit(work);
    for (int i = 0; thread == 0 && i < 1000; ++i) {
      const aql::handler_id id = proxy.add_handler(trace);
      proxy.submit(work);
      proxy.remove_handler(id);
    }
  });
  drain(proxy);
  CHECK(ran == (2 * each) + 1000);
  CHECK(starts >= 1000);
  CHECK(ends == starts);
}

TEST_CASE_FIXTURE(with_proxy, "a handler that throws loses its own packet alone, and fails its signal") {
  proxy.add_handler([](const aql::packet& packet, std::uint64_t id, aql::writer write) {
    write(packet);
    if (id == 1) throw_boom();
  });
  CHECK(THROWN_BY(proxy.submit(std::array<aql::packet, 3>{note(0), note(1, done.native()), note(2)})) == "boom");
  drain(proxy);
  CHECK(done.value() < 0);
  CHECK(order == ints{0, 2});
}

TEST_CASE_FIXTURE(with_proxy, "a handler may not use its own proxy") {
  proxy.add_handler([&](const aql::packet& packet, std::uint64_t, aql::writer write) {
    CHECK(THROWN_BY(proxy.submit(note(1))) == errc::would_deadlock);
    CHECK(THROWN_BY(proxy.remove_handler({})) == errc::would_deadlock);
    CHECK(THROWN_BY(write(aql::packet{})) == errc::bad_packet);
    write(packet);
  });
  proxy.submit(note(0, done.native()));
  done.wait();
  CHECK(proxy.write_index() == 1);
}

TEST_SUITE_END();
