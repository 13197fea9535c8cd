// A queue inside a program that also calls the runtime itself.

#include <array>
#include <cstdint>
#include <vector>

#include "gpu/device_gate.hpp"

#ifdef __HIP__
#define NEIGHBOUR(name) hip##name
#else
#define NEIGHBOUR(name) cuda##name
#endif

TEST_SUITE_BEGIN("gpu gates");

TEST_CASE_FIXTURE(with_kernels, "every command follows the default stream, unless its queue ignores that") {
  hawser::queue apart{dev, {.ignores_default_stream = true}};
  hawser::queue on_default = hawser::borrow(dev, native_stream{});
  const hawser::signal s{dev};
  const device_gate held{dev, on_default};
  count_on(apart).wait();
  hawser::point later;
  SUBCASE("a launch") { later = count_on(q); }
  SUBCASE("a call") {
    later = q.call([] {});
  }
  SUBCASE("a signal") { later = q.signal(s, 1); }
  CHECK(later.wait_for(20ms) == wait_status::pending);
  held.open();
  later.wait();
}

TEST_CASE_FIXTURE(with_kernels, "the default stream follows a queue") {
  hawser::queue on_default = hawser::borrow(dev, native_stream{});
  const device_gate held{dev, q};
  CHECK(count_on(on_default).wait_for(20ms) == wait_status::pending);
}

TEST_CASE_FIXTURE(with_kernels, "fills and copies within host memory neither block their submitter nor are held") {
  using odd = std::array<std::uint8_t, 3>;
  constexpr std::size_t count = (gpu::stage_size / sizeof(int)) + 5;
  const auto pinned = zeros(count);
  const auto managed = zeros(count, hawser::managed);
  const auto last = zeros(count, hawser::uncached);
  const auto bytes = hawser::allocate<odd>(dev, count, hawser::cached);
  const auto submit_all = [&](int value) {
    q.fill(pinned, value);
    q.copy(pinned, managed);
    q.fill(managed.slice(0, 1), -value);
    q.copy(managed, last);
    q.fill(bytes, odd{1, 2, static_cast<std::uint8_t>(value)});
  };
  submit_all(1);  // the runtime may wait for the device as it sets itself up
  const native_stream stream = q.native();
  {
    const device_gate held{dev, q};
    submit_all(7);
    bool has_run = false;
    q.call_native([&has_run](native_stream /*stream*/) { has_run = true; });
    CHECK(has_run);
    held.open();
    must(api::synchronize(stream));
    CHECK((last.data()[0] == -7 && last.data()[count - 1] == 7));
    CHECK((bytes.data()[count - 1] == odd{1, 2, 7}));
  }
  CHECK(std::ranges::count(last.read(), 7) == count - 1);
  CHECK(std::ranges::count(bytes.read(), odd{1, 2, 7}) == count);
}

TEST_CASE_FIXTURE(with_kernels,
                  "commands are refused while the program captures the stream, and its graph stays whole") {
  const native_stream stream = q.native();
  const auto target = zeros(1, device_local);
  hawser::queue other{dev};
  must(NEIGHBOUR(StreamBeginCapture)(stream, NEIGHBOUR(StreamCaptureModeGlobal)));
  must(api::fill(target.native(), std::uint32_t{5}, 1, stream));
  const outcome refused = THROWN_BY(count_on(q));
  count_on(other).wait();
  NEIGHBOUR(Graph_t) graph = nullptr;
  must(NEIGHBOUR(StreamEndCapture)(stream, &graph));
  std::size_t nodes = 0;
  must(NEIGHBOUR(GraphGetNodes)(graph, nullptr, &nodes));
  must(NEIGHBOUR(GraphDestroy)(graph));

  CHECK((refused == errc::not_supported && refused.mentions("being captured")));
  CHECK(nodes == 1);
  count_on(q).wait();
  CHECK(contents(counter) == ints{2});
}

TEST_SUITE_END();
