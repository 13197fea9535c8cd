#include <pthread.h>

#include <cstdint>
#include <thread>

#include "gpu/fixture.hpp"

using hawser::device_local;

namespace {

void set_all(native_stream stream, int* values, std::size_t count, std::uint32_t value) {
  must(api::fill(values, value, count, stream));
}

}  // namespace

TEST_SUITE_BEGIN("gpu streams");

TEST_CASE_FIXTURE(with_queue, "call_native issues its work in the queue's order, also behind a wait") {
  const auto b = holding(dev, ints(4), device_local);
  const hawser::signal go{dev};
  q.fill(b, 1);
  q.call_native(set_all, out(b.slice(1, 3)), std::size_t{3}, 2U).wait();
  CHECK(contents(b) == ints{1, 2, 2, 2});

  q.wait(go.at(1));
  q.fill(b.slice(2, 2), 3);
  const hawser::point done = q.call_native(set_all, out(b.slice(3, 1)), std::size_t{1}, 4U);
  CHECK(pending(done));
  go.advance_to(1);
  done.wait();
  CHECK(contents(b) == ints{1, 2, 3, 4});
}

TEST_CASE_FIXTURE(with_queue, "call_native fails if it returns the vendor's error, or leaves one behind") {
  const auto bad_call = [](native_stream /*stream*/) { return api::set_device(99); };
  SUBCASE("returned") { q.call_native(bad_call); }
  SUBCASE("left") {
    q.call_native([bad_call](native_stream stream) { static_cast<void>(bad_call(stream)); });
  }
  const outcome result = THROWN_BY(q.finish());
  CHECK((result == errc::device_failed && result.mentions("call_native")));
  CHECK(api::peek_error() == api::success);

  q.reset();
  static_cast<void>(bad_call({}));
  q.call_native([](native_stream /*stream*/) { return 7; }).wait();
  api::clear_error();
}

TEST_CASE_FIXTURE(with_device, "call_native may not use its own queue, and what it throws fails that") {
  for (const bool is_held : {false, true}) {
    hawser::queue q{dev};
    hawser::queue other{dev};
    const hawser::signal go{dev};
    const hawser::point before = q.fill(holding(dev, ints(1), device_local), 1);
    if (is_held) q.wait(go.at(1));
    const hawser::point bad = q.call_native([&](native_stream stream) {
      CHECK(stream == q.native());
      CHECK(THROWN_BY(q.submit(hawser::command::marker{})) == errc::would_deadlock);
      other.wait(before);
      throw_boom();
    });
    go.advance_to(1);
    CHECK(failure_of(bad) == "boom");
    CHECK(THROWN_BY(q.finish()) == "boom");
    CHECK(reached(before));
    other.finish();
  }
}

TEST_CASE_FIXTURE(with_device, "a queue on a borrowed stream takes its place among the owner's work") {
  constexpr std::size_t count = 1 << 20;
  const gpu::owned_stream<api> own{{.is_independent = true}};
  const auto b = holding(dev, ints(count), device_local);
  const auto seen = holding(dev, ints(3));
  {
    hawser::queue q = hawser::borrow(dev, own.native());
    CHECK(q.native() == own.native());
    set_all(own.native(), b.native(), count, 1);
    q.copy(b.slice(count - 1, 1), seen.slice(0, 1));
    set_all(own.native(), b.native(), count, 2);
    q.submit(hawser::command::marker{}).wait();
    b.slice(count - 1, 1).copy_to_host({seen.data() + 1, 1});
    set_all(own.native(), b.native(), count, 3);
    q.call([&] { b.slice(count - 1, 1).copy_to_host({seen.data() + 2, 1}); });
  }
  CHECK(contents(seen) == ints{1, 2, 3});
  set_all(own.native(), b.native(), 1, 4);
  must(api::synchronize(own.native()));
  CHECK(contents(b.slice(0, 1)) == ints{4});
}

TEST_CASE_FIXTURE(with_device, "the null stream can be borrowed") {
  const auto b = holding(dev, ints(2), device_local);
  hawser::borrow(dev, native_stream{}).fill(b, 6).wait();
  CHECK(contents(b) == ints{6, 6});
}

TEST_CASE_FIXTURE(with_queue, "a graph is refused by a queue of another device" * doctest::skip(has_one_gpu())) {
  const auto y = holding(dev, ints(4));
  const hawser::graph step = hawser::record(dev, [&](auto& into) { into.fill(y, 4); });
  auto elsewhere = queue_for(hawser::device<backend>{1});
  CHECK(THROWN_BY(elsewhere.replay(step)) == errc::invalid_argument);
  elsewhere.finish();
  q.replay(step);
  CHECK(contents(y) == ints(4, 4));
}

TEST_CASE_FIXTURE(with_queue, "another device's stream is refused" * doctest::skip(has_one_gpu())) {
  CHECK(THROWN_BY(hawser::borrow(hawser::device<backend>{1}, q.native())).mentions("is on GPU 0, not on GPU 1"));
}

TEST_CASE_FIXTURE(with_queue, "a point is reached although nobody waits for it") {
  const auto b = holding(dev, ints(1), device_local);
  for (int round = 0; round < 3; ++round) {
    const hawser::point done = q.fill(b, round);
    while (pending(done)) std::this_thread::yield();
    CHECK(contents(b) == ints{round});
  }
}

TEST_CASE_FIXTURE(with_queue, "a call that ends its thread fails the queue, which another thread then serves") {
  for (int round = 0; round < 2; ++round) {
    CHECK(failure_of(q.call([] { ::pthread_exit(nullptr); })).mentions("ended its thread"));
    q.reset();
    q.call([] {}).wait();
  }
}

TEST_CASE_FIXTURE(with_device, "threads feed two queues that wait for each other's work") {
  constexpr std::size_t rounds = 200;
  hawser::queue writer{dev, {.size = 8}};
  hawser::queue reader{dev, {.size = 8}};
  on_threads(3, [&](std::size_t /*thread*/) {
    const auto slot = holding(dev, ints(1), device_local);
    const auto seen = holding(dev, ints(rounds, -1));
    hawser::point read;
    for (std::size_t i = 0; i < rounds; ++i) {
      writer.wait(read);
      reader.wait(writer.fill(slot, static_cast<int>(i)));
      read = reader.copy(slot, seen.slice(i, 1));
      if (i % 16 == 0) reader.call([] {});
    }
    read.wait();
    CHECK((contents(seen) == counting(rounds)));
  });
}

TEST_CASE_FIXTURE(with_spy, "a copy of a view is one call of the runtime's, from a queue or from the host") {
  const auto tall = zeros(4000, hawser::device_local).view(hawser::range{3, 500}, 8);
  const auto packed = zeros(1500);
  book.copies = 0;
  q.copy(tall, packed);
  tall.copy_from_host(ints(1500));
  CHECK(book.copies == 2);
}

TEST_SUITE_END();
