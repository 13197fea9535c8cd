#include <array>
#include <cstdint>
#include <optional>

#include "hsa/fixture.hpp"
#include "support/peer.hpp"

using counter = aql::counting_signal<backend>;

TEST_SUITE_BEGIN("hsa packets");

TEST_CASE_FIXTURE(with_packets, "a ring is a queue of the runtime's, and so is a counting signal") {
  aql::ring ring{dev, {.size = 1 << 20}};
  CHECK(ring.size() == ring.native()->size);
  ring.submit(note(0));
  submit_by_hand(ring.native(), note(1, done.native()));
  done.wait();
  CHECK(hsa_signal_load_relaxed({done.native().handle}) == 0);
  CHECK(order == counting(2));
}

TEST_CASE_FIXTURE(with_packets,
                  "code that knows only the runtime writes to a proxy, through an expansion and many laps") {
  aql::proxy proxy{aql::ring{dev, {.size = 64}}};
  ints ids;
  proxy.add_handler([&](const aql::packet& packet, std::uint64_t id, aql::writer write) {
    ids.push_back(static_cast<int>(id));
    for (int i = 0; i < (id == 5 ? 200 : 1); ++i) write(aql::barrier_and_packet{});
    write(packet);
  });
  hsa_queue_t* const queue = proxy.native();
  CHECK(queue->size == 64);
  done.store(500);
  for (int i = 0; i < 500; ++i) submit_by_hand(queue, note(i, done.native()));
  done.wait();
  CHECK(order == counting(500));
  CHECK(ids == counting(500));
}

TEST_CASE_FIXTURE(with_packets, "such code shares a proxy with direct submissions") {
  aql::proxy proxy{aql::ring{dev, {.size = 64, .producers = aql::producers::one}}};
  int seen = 0;
  proxy.add_handler([&seen](const aql::packet& packet, std::uint64_t, aql::writer write) { ++seen, write(packet); });
  done.store(8000);
  const aql::packet barrier = aql::barrier_and_packet{.completion_signal = done.native()};
  on_threads(4, [&](std::size_t thread) {
    for (int i = 0; i < 2000; ++i) {
      if (thread % 2 == 0) submit_by_hand(proxy.native(), barrier);
      if (thread % 2 == 1) proxy.submit(barrier);
    }
  });
  done.wait();
  CHECK(seen == 8000);
}

TEST_CASE_FIXTURE(with_packets, "what a handler throws for such code fails the packet, and is kept") {
  aql::proxy proxy{aql::ring{dev}};
  proxy.add_handler(
      [](const aql::packet& packet, std::uint64_t id, aql::writer write) { id == 0 ? throw_boom() : write(packet); });
  submit_by_hand(proxy.native(), note(0, done.native()));
  CHECK(THROWN_BY(done.wait()) == errc::packet_failed);
  while (!proxy.error()) std::this_thread::yield();
  CHECK(failure_of(proxy.error()) == "boom");
  proxy.submit(note(1));
  drain(proxy);
  CHECK(order == ints{1});
}

TEST_CASE_FIXTURE(with_packets, "destroying a proxy runs what such code has rung for") {
  {
    const aql::proxy proxy{aql::ring{dev}};
    for (int i = 0; i < 100; ++i) submit_by_hand(proxy.native(), note(i));
  }
  CHECK(order == counting(100));
}

TEST_CASE_FIXTURE(with_packets, "an unwinding exception does not wait for a proxy whose ring is blocked and full") {
  const counter never{dev, 1};
  const auto fail_midway = [&] {
    const aql::proxy proxy{aql::ring{dev, {.size = 64}}};
    submit_by_hand(proxy.native(), aql::barrier_and_packet{.dependencies = {never.native()}});
    for (int i = 0; i < 100; ++i) submit_by_hand(proxy.native(), note(i, done.native()));
    throw_boom();
  };
  CHECK(thrown_by(fail_midway) == "boom");
  CHECK(done.value() < 0);
  CHECK(order.empty());
}

TEST_CASE_FIXTURE(with_packets, "a dispatch that the GPU refuses stops its ring") {
  aql::ring ring{dev};
  aql::kernel_dispatch_packet packet = note(1, done.native());
  packet.dimensions = 0;
  ring.submit(packet);
  CHECK(THROWN_BY(done.wait()) == errc::packet_failed);
  refused(failure_of(ring.error()), errc::bad_packet, "type 2 at id 0");
}

TEST_CASE_FIXTURE(with_packets, "one process's ring waits on another's through a shared counting signal") {
  peer other{[](const hawser::channel& link) {
    const device own;
    const hawser::ipc_handle handle = link.receive();
    std::optional first = attach_counting_signal(own, handle);
    const counter shared = attach_counting_signal(own, handle);
    expect(first->native() == shared.native() && shared.value() == 2);
    first.reset();
    link.send(share(shared));
    aql::ring ring{own};
    meet(link);
    ring.submit(aql::barrier_and_packet{.completion_signal = shared.native()});
    shared.wait(aql::condition::equal, 1);
    meet(link);
    meet(link);
    ring.submit(aql::barrier_and_packet{.completion_signal = shared.native()});
  }};
  const counter shared{dev, 2, hawser::shareable};
  aql::ring ring{dev};
  ring.submit(aql::barrier_and_packet{.dependencies = {shared.native()}});
  ring.submit(note(1, done.native()));
  other.link.send(share(shared));
  CHECK(attach_counting_signal(dev, other.link.receive()).native() == shared.native());
  meet(other.link);
  meet(other.link);
  CHECK(stays_blocked(done));
  meet(other.link);
  done.wait();
  CHECK(order == ints{1});
  CHECK(other.succeeds());
}

TEST_CASE_FIXTURE(with_device, "a counting signal is shared only if it is shareable, and attaches only as itself") {
  refused(THROWN_BY(share(counter{dev, 1})), errc::invalid_argument, "not shareable");
  const counter shared{dev, 1, hawser::shareable};
  CHECK(share(shared).description().object == hawser::ipc_object::counting_signal);
  refused(THROWN_BY(attach_signal(dev, share(shared))), errc::bad_handle, "'counting signal', not 'signal'");
  refused(THROWN_BY(attach_counting_signal(dev, share(hawser::signal{dev, hawser::shareable}))), errc::bad_handle,
          "'signal', not 'counting signal'");
}

TEST_CASE_FIXTURE(with_device, "a counting signal that has gone is stale, while its process lives and after") {
  peer other{[](const hawser::channel& link) {
    link.send(share(counter{device{}, 1, hawser::shareable}));
    const counter kept{device{}, 1, hawser::shareable};
    link.send(share(kept));
    await_fate(link);
  }};
  const std::array handles{other.link.receive(), other.link.receive()};
  meet(other.link);
  refused(THROWN_BY(attach_counting_signal(dev, handles[0])), errc::bad_handle, "stale");
  CHECK(other.kill());
  refused(THROWN_BY(attach_counting_signal(dev, handles[1])), errc::bad_handle, "stale");
}

TEST_CASE("a second GPU uses a shared counting signal, or refuses it rather than fault" *
          doctest::skip(lacks_second_gpu())) {
  peer other{[](const hawser::channel& link) {
    const device own{1};
    const outcome result = thrown_by([&] {
      const counter shared = attach_counting_signal(own, link.receive());
      aql::ring ring{own};
      ring.submit(aql::barrier_and_packet{.completion_signal = shared.native()});
      shared.wait();
    });
    send_text(link, result.message);
  }};
  const counter shared{device{1}, 1, hawser::shareable};
  other.link.send(share(shared));
  const std::string answer = receive_text(other.link);
  CHECK_MESSAGE((shared.value() == 0) == (answer.find("GPU 1 would fault") == std::string::npos), answer);
  CHECK(other.succeeds());
}

TEST_SUITE_END();
