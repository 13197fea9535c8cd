#include <pthread.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <cstdint>
#include <cstring>
#include <optional>
#include <span>
#include <sstream>

#include "hsa/fixture.hpp"
#include "hsa/kernels.hpp"
#include "support/peer.hpp"

namespace {

using namespace std::chrono_literals;

struct vendors_dim3 {
  unsigned x, y, z;
};

template <class T>
T value_at(const std::vector<std::byte>& bytes, std::size_t offset) {
  T value{};
  std::memcpy(&value, &bytes.at(offset), sizeof value);
  return value;
}

/// The hidden arguments of a launch, in a block that other launches have left dirty.
std::vector<std::byte> hidden_arguments(with_gpu& test, const char* build, const grid& shape, std::size_t size) {
  bulk dirt{};
  std::ranges::fill(dirt.items, -1);
  const auto sink = holding(test.dev, ints(1));
  for (int i = 0; i < 40; ++i) test.q.launch(grid{1, 1}, test.code.kernel("take_bulk"), dirt, out(sink)).wait();

  const auto bytes = hawser::allocate<std::byte>(test.dev, size, hawser::cached);
  test.q.launch(shape, hawser::hsa::code_object{test.dev, code_path(build)}.kernel("copy_hidden"), out(bytes), size)
      .wait();
  return contents(bytes);
}

}  // namespace

TEST_SUITE_BEGIN("hsa launches");

TEST_CASE_FIXTURE(with_gpu, "arguments of every size arrive where the compiler put them") {
  const auto result = holding(dev, std::vector<double>(6));
  q.launch(grid{1, 1}, code.kernel("mix"), char{1}, 2.5, padded{3, 4.5}, short{-5}, out(result.slice(1, 5))).wait();
  CHECK(contents(result) == std::vector<double>{0, 1, 2.5, 3, 4.5, -5});
}

TEST_CASE_FIXTURE(with_gpu, "a grid has up to three dimensions, and may be empty") {
  const hawser::hsa::kernel number = code.kernel("number_threads");
  for (const grid& shape : {grid{6, 20}, grid{{3, 2}, {5, 4}}, grid{{1, 2, 3}, vendors_dim3{5, 2, 2}}}) {
    const auto b = holding(dev, ints(121, 120), hawser::device_local);
    q.launch(shape, number, out(b)).wait();
    CHECK(contents(b) == counting(121));
  }
  q.launch(grid{{4, 0}, 1}, appender, inout(list), 1).wait();
  CHECK(appended_before_failure().empty());
}

TEST_CASE_FIXTURE(with_gpu, "a graph of grids keeps its code and arguments") {
  const auto b = holding(dev, counting(4));
  const hawser::graph step = hawser::record(dev, [&](auto& into) {
    const hawser::hsa::code_object own{dev, code_path()};
    into.launch(grid{1, 4, 4 * sizeof(int)}, own.kernel("reverse"), inout(b));
    into.launch(grid{1, 2, 2 * sizeof(int)}, own.kernel("reverse"), inout(b));
  });
  q.replay(step);
  CHECK(contents(b) == ints{2, 3, 1, 0});
  q.replay(step);
  CHECK(contents(b) == ints{1, 0, 3, 2});
}

TEST_CASE_FIXTURE(with_gpu, "a grid's shared memory comes on top of the kernel's own") {
  const auto b = holding(dev, counting(4));
  q.launch(grid{1, 4, 4 * sizeof(int)}, code.kernel("reverse"), inout(b)).wait();
  CHECK(contents(b) == ints{3, 2, 1, 0});
  CHECK(code.kernel("reverse").group_segment_size() == 256);
  CHECK(code.kernel("reverse").max_threads() == 64);
}

TEST_CASE_FIXTURE(with_gpu, "the hidden arguments of version 4 are zeros") {
  CHECK(hidden_arguments(*this, "version4", grid{{2, 3}, {4, 5}}, 56) == std::vector<std::byte>(56));
}

TEST_CASE_FIXTURE(with_gpu, "the hidden arguments of version 5 describe the grid") {
  const std::vector<std::byte> bytes = hidden_arguments(*this, "version5", grid{{2, 3}, {4, 5}, 48}, 256);
  CHECK(value_at<std::array<std::uint32_t, 3>>(bytes, 0) == std::array{2U, 3U, 1U});
  CHECK(value_at<std::array<std::uint16_t, 6>>(bytes, 12) == std::array<std::uint16_t, 6>{4, 5, 1, 0, 0, 0});
  CHECK(value_at<std::array<std::uint64_t, 3>>(bytes, 40) == std::array<std::uint64_t, 3>{});
  CHECK(value_at<std::uint16_t>(bytes, 64) == 2);
  CHECK(value_at<std::array<std::uint64_t, 6>>(bytes, 72) == std::array<std::uint64_t, 6>{});
  CHECK(value_at<std::uint32_t>(bytes, 120) == 48);
  CHECK(value_at<std::uint64_t>(bytes, 200) == hawser::detail::address_of(q.native()));
}

TEST_CASE_FIXTURE(with_gpu, "a launch that does not suit its kernel is refused, and the queue goes on") {
  const auto bad = [](const outcome& result, const char* reason) { refused(result, errc::invalid_argument, reason); };
  const grid one{1, 1};
  bad(THROWN_BY(q.launch(one, appender, inout(list))), "'append' takes 2 arguments, and was given 1");
  bad(THROWN_BY(q.launch(one, appender, inout(list), 1.0)), "a value of 4 bytes as argument 2, and was given double");
  bad(THROWN_BY(q.launch(one, appender, list.device_address(), 1)), "a pointer of 8 bytes as argument 1");
  bad(THROWN_BY(q.launch(one, code.kernel("copy_hidden"), nullptr, in(list))), "a value of 8 bytes as argument 2");
  bad(THROWN_BY(q.launch(grid{1, {8, 9}}, code.kernel("reverse"), inout(list))), "up to 64 threads, not 8 x 9 x 1");
  bad(THROWN_BY(q.launch(grid{1, {1 << 22, 1 << 21, 1 << 21}}, appender, inout(list), 1)), "up to 1024 threads");
  bad(THROWN_BY(q.launch(one, code.kernel("take_bulk"), padded{}, out(list))), "a value of 3600 bytes as argument 1");
  bad(THROWN_BY(q.launch(grid{1 << 24, 256}, appender, inout(list), 1)), "4294967296 x 1 x 1 threads in all");
  bad(THROWN_BY(q.launch(grid{1, 1, UINT32_MAX}, code.kernel("reverse"), inout(list))), "has 256 bytes of shared");
  append(q, 7).wait();
  CHECK(appended() == ints{7});
}

TEST_CASE_FIXTURE(with_gpu,
                  "a kernel runs only on the GPU that it was loaded for" * doctest::skip(lacks_second_gpu())) {
  const device second{1};
  hawser::queue other{second};
  CHECK(THROWN_BY(other.replay(hawser::record(dev, [](auto& /*into*/) {}))).mentions("recorded for GPU 0"));
  const auto b = holding(dev, ints{0, 0});
  refused(THROWN_BY(other.launch(grid{1, 1}, appender, inout(b), 4)), errc::invalid_argument, "loaded for GPU 0");
  other.launch(grid{1, 1}, hawser::hsa::code_object{second, code_path()}.kernel("append"), inout(b), 4).wait();
  CHECK(contents(b) == ints{1, 4});
}

TEST_CASE_FIXTURE(with_gpu, "each launch keeps its arguments, through many laps of rings of every size") {
  int next = 0;
  for (const std::size_t size : {1U, 4U, 64U, 4096U}) {
    hawser::queue sized{dev, {.size = size}};
    for (const int end = next + (size == 1 ? 200 : 5000); next < end; ++next) append(sized, next);
  }
  CHECK((appended() == counting(15'200)));
}

TEST_CASE_FIXTURE(with_gpu, "a queue may be larger than the largest ring") {
  hawser::queue large{dev, {.size = 1 << 18}};
  REQUIRE(large.native()->size < 140'000);
  const gate held;
  dispatch.launch(large, held.obstacle());
  for (int i = 0; i < 140'000; ++i) REQUIRE(large.try_submit(hawser::command::marker{}));
  const hawser::point last = append(large, 1);
  held.open();
  last.wait();
  CHECK(appended() == ints{1});
}

TEST_CASE_FIXTURE(with_gpu, "kernels and the host's steps keep one order, from many threads") {
  const auto counts = holding(dev, ints(2001));
  on_threads(2, [&](std::size_t thread) {
    for (int i = 0; i < 1000; ++i) {
      if (thread == 0) q.launch(grid{1, 1}, appender, inout(counts), i);
      if (thread == 1) q.call([i](int* all) { all[++all[0]] = -1 - i; }, inout(counts));
    }
  });
  q.finish();
  std::array<int, 2> next{};
  for (const int each : counts.read(1, 2000)) REQUIRE((each >= 0 ? each : -1 - each) == next.at(each >= 0 ? 0 : 1)++);
}

TEST_CASE_FIXTURE(with_gpu, "a kernel sees what the host changes between launches, and the reverse") {
  const auto b = holding(dev, std::vector<float>{1});
  for (int i = 0; i < 5; ++i) {
    q.launch(grid{1, 1}, code.kernel("scale"), inout(b), 2.0F, 1U);
    q.call([](float* value) { *value += 1; }, inout(b));
  }
  q.finish();
  CHECK(b.read()[0] == 63);
}

TEST_CASE_FIXTURE(with_gpu, "launches wait for a host queue's point, which waits for a kernel") {
  hawser::queue other{dev};
  hawser::queue on_cpu{hawser::device<hawser::host_backend>{}};
  const gate held;
  on_cpu.wait(dispatch.launch(other, held.obstacle()));
  append(other, 1);
  q.wait(on_cpu.wait(other.last_point()));
  const hawser::point last = append(q, 2);
  CHECK(last.wait_for(2ms) == wait_status::pending);
  held.open();
  last.wait();
  CHECK(appended() == ints{1, 2});
}

TEST_CASE_FIXTURE(with_gpu, "to cancel, what the GPU was handed has started, and what is behind a wait has not") {
  const hawser::signal never{dev};
  const gate held;
  dispatch.launch(q, held.obstacle());
  const hawser::point handed_over = append(q, 1);
  q.wait(never.at(1));
  const hawser::point behind = append(q, 2);
  q.cancel();
  CHECK((pending(behind) && pending(handed_over)));
  held.open();
  CHECK(failure_of(behind) == errc::cancelled);
  CHECK(THROWN_BY(q.finish()) == errc::cancelled);
  CHECK(reached(handed_over));
  CHECK(appended_before_failure() == ints{1});
}

TEST_CASE_FIXTURE(with_gpu, "a call that ends its thread fails the queue, which another thread then serves") {
  for (int round = 0; round < 2; ++round) {
    CHECK(failure_of(q.call([] { ::pthread_exit(nullptr); })).mentions("ended its thread"));
    q.reset();
    q.call([] {}).wait();
  }
}

TEST_CASE_FIXTURE(with_gpu, "launches that nobody can tell apart share an interrupt and a system-wide release") {
  const auto mailbox = holding(dev, std::vector<unsigned>{0});
  const std::atomic_ref state{*mailbox.data()};
  q.launch(grid{1, 1}, code.kernel("call_host"), mailbox.native(), 1U);
  while (state != 1) std::this_thread::yield();
  for (int i = 0; i < 100; ++i) append(q, i);

  const std::span ring{static_cast<const aql::packet*>(q.native()->base_address), q.native()->size};
  CHECK(std::ranges::count_if(ring.first(101), [](const aql::packet& each) {
          return each.type() == aql::packet_type::kernel_dispatch && !each.completion_signal &&
                 aql::header::from_bits(each.head).release == aql::fence_scope::agent;
        }) >= 98);
  state = 0;
  CHECK((appended() == counting(100)));
}

TEST_CASE_FIXTURE(with_gpu, "the point of such a launch does not wait for a later kernel") {
  const auto mailbox = holding(dev, std::vector<unsigned>{0});
  const std::atomic_ref state{*mailbox.data()};
  const hawser::hsa::kernel call_host = code.kernel("call_host");
  q.launch(grid{1, 1}, call_host, mailbox.native(), 1U);
  const hawser::point early = append(q, 5);
  const hawser::point late = q.launch(grid{1, 1}, call_host, mailbox.native(), 2U);
  for (const unsigned number : {1U, 2U}) {
    while (state != number) std::this_thread::yield();
    if (number == 2) early.wait();
    CHECK(pending(late));
    state = 0;
  }
  late.wait();
}

TEST_CASE("HIP's number for a GPU follows its list of visible devices") {
  std::array<hawser::detail::hsa::gpu, 3> all;
  for (std::size_t i = 0; i < all.size(); ++i) all.at(i).ordinal = i;
  all[2].uuid = "GPU-12ab34";
  const auto number = [&all](const char* list) { return hip_ordinal_of(all[2], all, list).value_or(-1); };
  CHECK(ints{number(""), number("2"), number("1,2"), number("0,0,2"), number("1,GPU-12ab")} == ints{2, 0, 1, 1, 1});
  CHECK(ints{number("0,1"), number("7,2"), number("-1"), number("02")} == ints(4, -1));
}

TEST_CASE_FIXTURE(with_gpu, "a point turns reached though nobody waits for it") {
  for (int i = 0; i < 50; ++i) {
    for (const hawser::point launched = append(q, i); !reached(launched);) std::this_thread::yield();
  }
  CHECK(appended() == counting(50));
}

TEST_CASE_FIXTURE(with_gpu, "code and buffers may be dropped while their launches are still to run") {
  const auto result = holding(dev, ints(2));
  const gate held;
  dispatch.launch(q, held.obstacle());
  {
    const auto scratch = holding(dev, ints(2), hawser::cached);
    const hawser::hsa::kernel own = hawser::hsa::code_object{dev, code_path()}.kernel("append");
    q.launch(grid{1, 1}, own, inout(scratch), 1);
    q.launch(grid{1, 1}, own, inout(result), 9);
  }
  held.open();
  q.finish();
  CHECK(contents(result) == ints{1, 9});
}

TEST_CASE_FIXTURE(with_gpu, "a dispatch's timestamps cover the kernel, and not its time in the queue") {
  constexpr auto tolerance = 2ms;  // of the conversion between the clocks
  const auto now = std::chrono::steady_clock::now;
  const std::array<hawser::stopwatch, 2> watches;
  hawser::time_span inside;
  dispatch.launch(q.timed(watches[0]), [&] { inside = {now(), (std::this_thread::sleep_for(20ms), now())}; });
  append(q.timed(watches[1]), 1).wait();
  const hawser::time_span first = watches[0].reading().value_or(hawser::time_span{});
  const hawser::time_span second = watches[1].reading().value_or(hawser::time_span{});
  CHECK(first.elapsed() >= 19ms);
  CHECK(first.start <= inside.start + tolerance);
  CHECK(first.end + tolerance >= inside.end);
  CHECK(second.start + tolerance >= first.end);
  CHECK(second.end <= now() + tolerance);
}

TEST_CASE_FIXTURE(with_gpu, "timed launches fill a small ring and keep their order") {
  hawser::queue small{dev, {.size = 64}};
  const std::vector<hawser::stopwatch> watches(300);
  for (int i = 0; i < 300; ++i) append(small.timed(watches[static_cast<std::size_t>(i)]), i);
  small.finish();
  CHECK(appended() == counting(300));
  CHECK(std::ranges::all_of(watches, [](const hawser::stopwatch& each) { return each.reading().has_value(); }));
}

TEST_CASE_FIXTURE(with_gpu, "call_native's own packets run in the queue's order, and its point waits for them") {
  const gate held;
  dispatch.launch(q, [this] { order.push_back(0); });
  const hawser::point issued = q.call_native(
      [&](hsa_queue_t* queue, const int* pointer) {
        CHECK(pointer == list.native());
        for (int i = 1; i < 1500; ++i) submit_by_hand(queue, note(i));
        submit_by_hand(queue, dispatch.of(held.obstacle()));
      },
      in(list));
  dispatch.launch(q, [this] { order.push_back(1500); });
  held.wait_for_arrival();
  CHECK(issued.wait_for(2ms) == wait_status::pending);
  held.open();
  q.finish();
  CHECK(order == counting(1501));
}

TEST_CASE_FIXTURE(with_gpu, "a call_native that throws fails the queue, after its packets have run") {
  q.call_native([this](hsa_queue_t* queue) { submit_by_hand(queue, note(1)), throw_boom(); });
  append(q, 2);
  CHECK(THROWN_BY(q.finish()) == "boom");
  CHECK(order == ints{1});
  CHECK(appended_before_failure().empty());
}

TEST_CASE_FIXTURE(with_gpu, "an interceptor sees a kernel's name, grid and buffers") {
  std::ostringstream log;
  hawser::proxy_queue logged{hawser::queue{dev}, hawser::logging_interceptor{log}};
  logged.launch(grid{{1, 1}, 1}, appender, inout(list.slice(0, 2)), 3).wait();
  CHECK(log.str().starts_with("#1 launch append blocks=1x1x1 threads=1x1x1 inout=8B@0 at "));
  CHECK(appended() == ints{3});
}

TEST_CASE_FIXTURE(with_device, "a forked child may destroy what it inherits, and has no GPU") {
  struct objects {
    hawser::queue<backend> q;
    aql::proxy<backend> proxy;
    aql::counting_signal<backend> counter;
    hawser::hsa::code_object code;
    hawser::buffer<int, backend, hawser::device_local_t> values;
  };
  std::optional<objects> all{{hawser::queue{dev},
                              aql::proxy{aql::ring{dev}},
                              aql::counting_signal{dev, 1},
                              {dev, code_path()},
                              hawser::allocate<int>(dev, 2, hawser::device_local, hawser::shareable)}};
  static_cast<void>(all->proxy.native());
  all->q.fill(all->values, 0).wait();
  CHECK(succeeds(fork_to([&] {
    all.reset();
    expect(device::count() == 0 && THROWN_BY(device{}).mentions("before a fork"));
  })));
  all->q.launch(grid{1, 1}, all->code.kernel("append"), inout(all->values), 5).wait();
  CHECK(contents(all->values) == ints{1, 5});
}

TEST_SUITE_END();
