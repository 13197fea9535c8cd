// What needs the rig: injected faults, and its count of the driver's buffers.

#include <array>
#include <deque>

#include "hsa/fixture.hpp"
#include "rig.hpp"
#include "support/peer.hpp"

using rig::fault;

TEST_SUITE_BEGIN("hsa faults");

TEST_CASE_FIXTURE(with_gpu, "a trap fails its point, the later ones and their signals, and no other queue") {
  const hawser::signal after{dev};
  hawser::queue dependent{dev};
  std::array<hawser::point, 5> points;
  {
    const gate held;
    const rig::injection trap{fault::queue_error, 2};
    dispatch.launch(q, held.obstacle());
    points = {append(q, 0), append(q, 1), append(q, 2), q.call([this] { order.push_back(1); }), append(q, 3)};
    q.signal(after, 1);
    dependent.wait(points[2]);
    held.open();
    refused(THROWN_BY(q.finish()), errc::device_failed, "HSA_STATUS_ERROR_EXCEPTION");
  }
  CHECK(reached(points[0]));
  for (const hawser::point& each : {points[1], points[2], points[3], points[4], after.at(1), append(q, 4)}) {
    CHECK(failure_of(each) == errc::device_failed);
  }
  CHECK(THROWN_BY(dependent.finish()) == errc::device_failed);
  CHECK(order.empty());
  append(hawser::queue{dev, manual()}, 5).wait();
  CHECK(appended_before_failure() == ints{0, 5});
}

TEST_CASE_FIXTURE(with_gpu, "a trap frees the submitters that race with it, and a point is reached if its kernel ran") {
  for (int round = 0; round < 20; ++round) {
    list.copy_from_host(ints(list.size()));
    hawser::queue small{dev, {.size = 8}};
    const rig::injection trap{fault::queue_error, 10L * round};
    std::array<std::vector<hawser::point>, 2> points;
    on_threads(2, [&](std::size_t thread) {
      while (!failed(points[thread].emplace_back(append(small, 1)))) {
      }
    });
    CHECK(THROWN_BY(small.finish()) == errc::device_failed);
    CHECK(std::ranges::count_if(points[0], reached) + std::ranges::count_if(points[1], reached) == 10 * round);
    CHECK(appended_before_failure().size() == 10 * round);
  }
}

TEST_CASE_FIXTURE(with_gpu, "reset gives a queue that has trapped a new ring") {
  for (int round = 0; round < 3; ++round) {
    {
      const rig::injection trap{fault::queue_error};
      CHECK(failure_of(append(q, -1)) == errc::device_failed);
    }
    q.reset();
    q.fill(list, 0);
    append(q, round);
    CHECK(appended() == ints{round});
  }
}

TEST_CASE_FIXTURE(with_gpu, "call_native fails if it returns the runtime's error") {
  q.call_native([](hsa_queue_t* /*queue*/) { return HSA_STATUS_SUCCESS; }).wait();
  CHECK(failure_of(q.call_native([](hsa_queue_t* /*queue*/) { return HSA_STATUS_ERROR; })).mentions("call_native"));
}

TEST_CASE_FIXTURE(with_gpu, "a trap in a timed launch or inside call_native fails the queue") {
  const rig::injection trap{fault::queue_error};
  const hawser::stopwatch watch;
  CHECK(failure_of(append(q.timed(watch), 1)) == errc::device_failed);
  CHECK(!watch.reading());
  CHECK(failure_of(hawser::queue{dev}.call_native([this](hsa_queue_t* queue) { submit_by_hand(queue, note(1)); })) ==
        errc::device_failed);
}

TEST_CASE_FIXTURE(with_packets, "a trap on a ring fails the signal of a dispatch that has left its slot") {
  const rig::injection trap{fault::queue_error};
  aql::ring ring{dev};
  ring.submit(note(1, done.native()));
  CHECK(THROWN_BY(done.wait()) == errc::packet_failed);
  CHECK(failure_of(ring.error()) == errc::device_failed);
}

TEST_CASE("a memory fault fails every queue, ring and copy, and the process ends in good order") {
  peer other{[](const hawser::channel&) {
    const device dev;
    const hawser::hsa::kernel append = hawser::hsa::code_object{dev, code_path()}.kernel("append");
    const auto values = holding(dev, ints(2), hawser::device_local);
    const auto shared = hawser::allocate<int>(dev, 1, hawser::device_local, hawser::shareable);
    const aql::counting_signal never{dev, 1};
    const aql::counting_signal blocked{dev, 1};
    aql::ring ring{dev};
    ring.submit(aql::barrier_and_packet{.dependencies = {never.native()}, .completion_signal = blocked.native()});
    hawser::queue idle{device{1}};
    hawser::queue q{dev};

    const outcome result = failure_of(q.launch(grid{1, 1}, append, hawser::detail::pointer_at<int>(0xABC000), 1));
    expect(result == errc::device_failed && result.mentions("memory fault at address 0xabc000"));
    expect(THROWN_BY(blocked.wait()) == errc::packet_failed);
    expect(failure_of(idle.submit(hawser::command::marker{})) == errc::device_failed ||
           failure_of(idle.last_point()) == errc::device_failed);
    expect(THROWN_BY(contents(values)) == errc::device_failed);
    expect(THROWN_BY(hawser::queue{dev}) == errc::device_failed);
    expect(THROWN_BY(hawser::hsa::code_object{dev, code_path()}) == errc::device_failed);
  }};
  CHECK(other.succeeds());
}

TEST_CASE("a copy that faults returns") {
  peer other{[](const hawser::channel&) {
    const device dev;
    const auto values = holding(dev, ints(2), hawser::device_local);
    auto host = holding(dev, ints(2));
    const auto dangling = hawser::borrow(dev, host.data(), 2, hawser::cached);
    hawser::queue q{dev};
    q.copy(values, dangling).wait();
    host = {};
    expect(failure_of(q.copy(values, dangling)).mentions("memory fault"));
  }};
  CHECK(other.succeeds());
}

// When an allocation fails, a runtime with assertions aborts if it was for a ring, and ROCm 6.3 reads freed memory if
// any queue was ever destroyed. So this has a process of its own, which makes its queues beforehand and keeps them.
TEST_CASE("whichever allocation of the driver's fails, there is an error and nothing leaks") {
  peer other{[](const hawser::channel&) {
    const device first;
    const hawser::hsa::kernel append = hawser::hsa::code_object{first, code_path()}.kernel("append");
    const auto work = [&append](const device& dev, hawser::queue<backend>& q) {
      ints ordinary(2);
      const auto pinned = hawser::borrow(dev, ordinary.data(), 2, hawser::cached);
      const auto shared = hawser::allocate<int>(dev, 2, hawser::cached, hawser::shareable);
      const auto large = hawser::allocate<int>(dev, 1 << 20, hawser::device_local);
      q.fill(large, 0).wait();
      q.launch(grid{1, 1}, append, inout(large), 7);
      q.copy(large.slice(0, 2), pinned).wait();
      expect(ordinary == ints{1, 7});
    };
    std::deque<hawser::queue<backend>> queues;
    work(first, queues.emplace_back(first));

    long spared = 0;
    for (outcome result{.code = errc::out_of_memory}; result.code; ++spared) {
      const device dev;
      hawser::queue<backend>& q = queues.emplace_back(dev);
      const std::size_t buffers = rig::find()->count_buffers();
      const rig::injection no_memory{fault::allocation, spared};
      result = THROWN_BY(work(dev, q));
      expect(result == errc::out_of_memory || result == "nothing was thrown");
      expect(rig::find()->count_buffers() <= buffers + 2);  // the device keeps its stage, and the queue its arguments
    }
    expect(spared > 4);

    const auto list = holding(first, ints(2));
    hawser::queue<backend>& q = queues.emplace_back(first);
    {
      const rig::injection no_memory{fault::allocation};
      expect(THROWN_BY(q.launch(grid{1, 1}, append, inout(list), 1)) == errc::out_of_memory);
    }
    q.launch(grid{1, 1}, append, inout(list), 2).wait();
    expect(contents(list) == ints{1, 2});
  }};
  CHECK(other.succeeds());
}

// Debian builds ROCm with assertions, and one in 7.2 fails here.
TEST_CASE_FIXTURE(with_gpu, "a queue or a ring that the driver refuses is out of resources" *
                                doctest::skip(HSA_AMD_INTERFACE_VERSION_MINOR >= 15)) {
  const rig::injection no_queue{fault::queue_creation};
  refused(THROWN_BY(hawser::queue{dev}), errc::out_of_resources, "packets on GPU 0");
  CHECK(THROWN_BY(aql::ring{dev}) == errc::out_of_resources);
}

TEST_CASE_FIXTURE(with_device, "VRAM that is used up is an error with the sizes, and comes back") {
  constexpr std::size_t size = std::size_t{3} << 30;
  for (int round = 0; round < 2; ++round) {
    const auto most = hawser::allocate<std::byte>(dev, size, hawser::device_local);
    refused(THROWN_BY(hawser::allocate<std::byte>(dev, size, hawser::device_local)), errc::out_of_memory,
            "3221225472 bytes of device memory; the pool has 4294967296");
  }
}

TEST_CASE_FIXTURE(with_gpu, "a stream of launches takes no more memory as it goes on") {
  hawser::queue small{dev, {.size = 64}};
  for (int i = 0; i < 10'000; ++i) append(small, i);
  const std::size_t buffers = rig::find()->count_buffers();
  for (int i = 0; i < 20'000; ++i) append(small, i);
  CHECK(rig::find()->count_buffers() == buffers);
}

TEST_CASE_FIXTURE(with_gpu, "another driver's dma-buf is imported whole, on every release") {
  const std::size_t buffers = rig::find()->count_buffers();
  hawser::unique_fd file{rig::find()->make_dma_buf(8192)};
  auto first = hawser::import_dma_buf<int>(dev, file.get(), hawser::device_local);
  file = {};
  hawser::dma_buf again = export_dma_buf(first.slice(2, 3));
  auto second = hawser::import_dma_buf<int>(dev, again.fd.get(), hawser::device_local);
  CHECK(first.size() == 2048);
  CHECK(again.offset == 8);
  CHECK(rig::find()->count_buffers() == buffers + 1);
  first.copy_from_host(ints{4, 5}, 2046);
  CHECK(contents(second.slice(2046, 2)) == ints{4, 5});
  first = second = {};
  again = {};
  CHECK(rig::find()->count_buffers() == buffers);
}

TEST_CASE_FIXTURE(with_gpu, "two imports of one dma-buf share their order") {
  const hawser::unique_fd file{rig::find()->make_dma_buf(8192)};
  const auto first = hawser::import_dma_buf<int>(dev, file.get(), hawser::device_local);
  const auto second = hawser::import_dma_buf<int>(dev, file.get(), hawser::device_local);
  const hawser::signal go{dev};
  q.wait(go.at(1));
  q.fill(first.slice(0, 2), 7);
  CHECK(THROWN_BY(second.copy_from_host(ints{1}, 1)) == errc::ambiguous_order);
  second.copy_from_host(ints{1}, 2);
  go.advance_to(1);
  CHECK(contents(second.slice(0, 3)) == ints{7, 7, 1});
}

TEST_SUITE_END();
