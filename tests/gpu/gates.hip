// Events, waits and frees, while a kernel holds the device.

#include <algorithm>
#include <atomic>
#include <chrono>
#include <memory>
#include <optional>
#include <vector>

#include "gpu/device_gate.hpp"

TEST_SUITE_BEGIN("gpu gates");

TEST_CASE_FIXTURE(with_kernels, "a point does not wait for a later kernel") {
  const hawser::point early = count_on(q);
  const device_gate held{dev, q};
  early.wait();
  CHECK(held.point.wait_for(2ms) == wait_status::pending);
}

TEST_CASE_FIXTURE(with_kernels, "a point does not wait for what is issued to the native stream afterwards") {
  const hawser::point early = count_on(q);
  hawser::queue stranger = hawser::borrow(dev, q.native());
  const device_gate held{dev, stranger};
  early.wait();
  CHECK(pending(held.point));
}

TEST_CASE_FIXTURE(with_kernels, "a signal does not wait for a later kernel, although no point is kept") {
  const hawser::signal s{dev};
  count_on(q);
  q.signal(s, 1);
  const device_gate held{dev, q};
  s.at(1).wait();
  CHECK(contents(counter) == ints{1});
}

TEST_CASE_FIXTURE(with_kernels, "events are used again") {
  for (int i = 0; i < 100; ++i) count_on(q).wait();
  CHECK(book.records >= 100);
  CHECK(book.events_made <= 2);
}

TEST_CASE_FIXTURE(with_kernels, "queues and devices give back their streams and events") {
  const int before = book.handles;
  {
    const hawser::device<spied_backend> opened;
    hawser::queue first{opened};
    hawser::queue second{opened};
    const device_gate held{opened, first};
    second.wait(count_on(first));
    second.timed(hawser::stopwatch{}).launch(range{1}, count_visit{}, inout(counter));
    CHECK(book.handles > before);
  }
  CHECK(book.handles.load() == before);
}

TEST_CASE_FIXTURE(with_kernels, "commands whose points are dropped share an event") {
  const hawser::signal go{dev};
  q.wait(go.at(1));
  for (int i = 0; i < 500; ++i) count_on(q);
  const hawser::signal ended{dev};
  q.signal(ended, 1);
  book.records = 0;
  go.advance_to(1);
  ended.at(1).wait();
  CHECK(book.records.load() <= 5);
  CHECK(contents(counter) == ints{500});
}

TEST_CASE_FIXTURE(with_kernels, "a read waits for its own writer, and not for the next command on the device") {
  const auto flags = zeros(2);
  count_on(q);
  q.launch(range{1}, spin{}, inout(flags));
  CHECK(contents(counter) == ints{1});
  std::atomic_ref<int>{flags.data()[1]} = 1;
  q.finish();
}

TEST_CASE_FIXTURE(with_kernels, "an order that is inferred between two streams is left to the device") {
  hawser::queue other{dev};
  const device_gate held{dev, q};
  count_on(q);
  const int before = book.launches;
  count_on(other);
  CHECK((book.launches == before + 1 && book.waits == 1));
  held.open();
  CHECK(contents(counter) == ints{2});
}

TEST_CASE_FIXTURE(with_kernels, "a wait for a command that the device has is left to the device") {
  hawser::queue other{dev};
  const device_gate held{dev, q};
  const int before = book.launches;
  const hawser::point waited = other.wait(held.point);
  const hawser::point done = count_on(other);
  while (book.launches == before) std::this_thread::yield();
  CHECK(book.waits == 1);
  CHECK(waited.wait_for(2ms) == wait_status::pending);
  CHECK(pending(done));
  held.open();
  waited.wait();
  CHECK(reached(held.point));
  done.wait();
  CHECK(contents(counter) == ints{1});
}

TEST_CASE_FIXTURE(with_kernels, "a wait that is over lets later commands through while the device is busy") {
  const hawser::signal go{dev};
  const device_gate held{dev, q};
  const int before = book.launches;
  q.wait(go.at(1));
  count_on(q);
  CHECK(book.launches == before);
  go.advance_to(1);
  while (book.launches == before) std::this_thread::yield();
  CHECK(pending(held.point));
}

TEST_CASE_FIXTURE(with_kernels, "cancel fails what is held, and spares what the device has") {
  const hawser::signal never{dev};
  const device_gate held{dev, q};
  const hawser::point issued = count_on(q);
  q.wait(never.at(1));
  const hawser::point kept_back = count_on(q);
  q.cancel();
  CHECK((pending(kept_back) && pending(issued)));
  held.open();
  issued.wait();
  CHECK(failure_of(kept_back) == errc::cancelled);
  CHECK(THROWN_BY(q.finish()) == errc::cancelled);
  CHECK(left_in(dev, counter) == ints{1});
}

TEST_CASE_FIXTURE(with_kernels, "dropping a buffer and copying from the host do not wait for a busy device") {
  std::optional dropped = zeros(1, device_local);
  const auto kept = zeros(1, device_local);
  const device_gate held{dev, q};
  kept.copy_from_host(ints{3});
  CHECK(contents(kept) == ints{3});
  dropped.reset();
  CHECK(pending(held.point));
  held.open();
  book.frees.wait(0);
}

TEST_CASE_FIXTURE(with_kernels, "what is dropped on a busy device serves the next allocation that it fits") {
  const device_gate held{dev, q};
  const int before = book.allocations;
  for (std::size_t i = 0; i < 100; ++i) CHECK(hawser::allocate<int>(dev, 1000 - i, device_local).size() == 1000 - i);
  CHECK(book.allocations - before <= 2);
}

TEST_CASE_FIXTURE(with_kernels,
                  "an allocation waits for a long backlog of frees, but not for a kernel that waits for it") {
  std::vector<hawser::buffer<int, spied_backend, hawser::device_local_t>> dropped(20);
  for (auto& each : dropped) each = hawser::allocate<int>(dev, 1, device_local);
  const device_gate held{dev, q};
  dropped.clear();
  SUBCASE("the kernel ends") {
    held.open();
    const auto larger = hawser::allocate<int>(dev, 1000, device_local);
    CHECK(book.frees >= 12);
  }
  SUBCASE("it does not") {
    const auto larger = hawser::allocate<int>(dev, 1000, device_local);
    CHECK(pending(held.point));
  }
}

TEST_CASE_FIXTURE(with_kernels, "with 16 launches in flight, at most 32 of their buffers wait to be freed") {
  std::vector<hawser::point> done;
  int most = 0;
  for (std::size_t i = 0; i < 200; ++i) {
    // No size fits one of the last few.
    const auto own = hawser::allocate<int>(dev, std::size_t{8} << (i % 7 * 2), device_local);
    done.push_back(q.launch(range{own.size()}, count_visit{}, inout(own)));
    if (i >= 16) done[i - 16].wait();
    most = std::max(most, book.allocations - book.frees - 16);
  }
  CHECK(most <= 32);
}

TEST_CASE("the thread that frees selects no other GPU" * doctest::skip(has_one_gpu())) {
  spied_api::record_book& book = *std::construct_at(&spied_api::book());
  must(api::set_device(1));
  {
    const hawser::device<spied_backend> dev{1};
    hawser::queue q{dev};
    std::optional dropped = hawser::allocate<int>(dev, 1, device_local);
    const device_gate held{dev, q};
    dropped.reset();
  }
  must(api::set_device(0));
  CHECK((book.frees == 1 && book.restores == 0));
}

TEST_CASE_FIXTURE(with_kernels, "a wait for another GPU is left to the devices" * doctest::skip(has_one_gpu())) {
  const hawser::device<spied_backend> second{1};
  hawser::queue other{second};
  const auto here = zeros(1, hawser::cached);
  const auto there = hawser::allocate<int>(second, 1, device_local);
  const device_gate held{dev, q};
  q.launch(range{1}, count_visit{}, inout(here));
  const int before = book.copies;
  other.copy(here, there);
  CHECK((book.waits == 1 && book.copies > before));
  held.open();
  CHECK(contents(there) == ints{1});
}

TEST_CASE_FIXTURE(with_kernels, "a thread that waits asks the runtime itself") {
  book.watched = std::this_thread::get_id();
  for (int i = 0; i < 1000 && book.watched_queries == 0; ++i) count_on(q).wait();
  CHECK(book.watched_queries > 0);
}

TEST_CASE_FIXTURE(with_kernels, "a kernel is timed by the device") {
  const hawser::stopwatch watch;
  const auto flags = zeros(2);
  const auto before = std::chrono::steady_clock::now();
  const hawser::point done = q.timed(watch).launch(range{1}, spin{}, inout(flags));
  while (std::atomic_ref<int>{flags.data()[0]} == 0) std::this_thread::yield();
  CHECK(done.wait_for(20ms) == wait_status::pending);
  std::atomic_ref<int>{flags.data()[1]} = 1;
  done.wait();
  const hawser::time_span times = watch.reading().value_or(hawser::time_span{});
  CHECK(times.start >= before);
  CHECK(times.elapsed() >= 19ms);
  CHECK(times.end <= std::chrono::steady_clock::now());
}

TEST_CASE_FIXTURE(with_kernels, "a fault fails the points, their signals and the queues that wait for them") {
  hawser::queue other{dev};
  const hawser::signal s{dev};
  const hawser::point good = count_on(q);
  good.wait();
  const device_gate held{dev, q};
  const hawser::point waiting = other.wait(count_on(q));
  q.signal(s, 1);
  const hawser::point call = q.call([] { FAIL("it ran"); });
  book.has_faulted = true;
  held.open();
  for (const hawser::point& each : {held.point, s.at(1), call, waiting}) CHECK(failure_of(each) == errc::device_failed);
  CHECK(THROWN_BY(q.finish()).mentions(api::text_of(api::not_supported)));
  CHECK(THROWN_BY(other.finish()) == errc::device_failed);
  CHECK(reached(good));
  book.has_faulted = false;
}

TEST_CASE_FIXTURE(with_kernels, "a launch that the runtime refuses fails its point and no earlier one") {
  const device_gate held{dev, q};
  book.refuses_launches = true;
  const hawser::point refused = count_on(q);
  held.open();
  CHECK(failure_of(refused) == errc::device_failed);
  held.point.wait();
}

TEST_CASE_FIXTURE(with_kernels, "without events, points are still reached in order") {
  hawser::queue fresh{dev};
  book.lacks_events = true;
  const device_gate held{dev, fresh};
  const hawser::point done = count_on(fresh);
  CHECK(done.wait_for(2ms) == wait_status::pending);
  held.open();
  done.wait();
  CHECK(contents(counter) == ints{1});
  CHECK(failure_of(fresh.timed(hawser::stopwatch{}).fill(zeros(1, device_local), 1)) == errc::out_of_resources);
}

TEST_SUITE_END();
