// What takes a device compiler, which for CUDA is nvcc with `-x cu`.

#include <atomic>
#include <chrono>
#include <cstdint>
#include <functional>
#include <optional>

#include "gpu/spy.hpp"

using hawser::device_local;
using hawser::grid;
using hawser::range;
using namespace std::chrono_literals;

// NOLINTBEGIN(misc-use-internal-linkage, readability-static-accessed-through-instance)
extern "C" __global__ void do_nothing() {}

extern "C" __global__ void describe_launch(std::int8_t small, double large, int* out) {
  const unsigned shape[]{gridDim.x, blockDim.x, gridDim.y, blockDim.y, gridDim.z, blockDim.z};
  for (const unsigned each : shape) *out++ = static_cast<int>(each);
  *out++ = small;  // NOLINT(bugprone-signed-char-misuse, cert-str34-c)
  *out = static_cast<int>(large);
}
// NOLINTEND(misc-use-internal-linkage, readability-static-accessed-through-instance)

namespace {

struct spin {
  HAWSER_FN void operator()(std::size_t /*i*/, volatile int* flags) const {
    flags[0] = 1;
    while (flags[1] == 0) {
    }
  }
};

/// Holds a queue in a kernel that has started. Declare it after the queue and its buffers, since a free waits for it.
template <class B>
class device_gate {
 public:
  device_gate(const hawser::device<B>& dev, hawser::queue<B>& q)
      : flags_{hawser::allocate<int>(dev, 2, hawser::cached)} {
    flags_.copy_from_host(ints{0, 0});
    point = q.launch(range{1}, spin{}, inout(flags_));
    while (std::atomic_ref<int>{flags_.data()[0]} == 0) std::this_thread::yield();
  }

  device_gate(const device_gate&) = delete;
  device_gate& operator=(const device_gate&) = delete;
  ~device_gate() { open(); }

  void open() const { std::atomic_ref<int>{flags_.data()[1]} = 1; }

  hawser::point point;

 private:
  hawser::buffer<int, B, hawser::cached_t> flags_;
};

struct count_visit {
  HAWSER_FN void operator()(std::size_t i, int* out) const { ++out[i]; }

  HAWSER_FN void operator()(std::size_t x, std::size_t y, std::size_t z, int* out, std::size_t width,
                            std::size_t height) const {
    ++out[(((z * height) + y) * width) + x];
  }
};

struct weight {
  HAWSER_FN int operator()(std::size_t i) const { return static_cast<int>(i % 7); }
  HAWSER_FN int operator()(std::size_t x, std::size_t y, std::size_t z) const {
    return static_cast<int>(x + (10 * y) + (100 * z));
  }
};

/// A run of indices, which joins only with the one that follows it. It is too large for a block of 256 threads.
struct run_of {
  std::size_t begin;
  std::size_t end;
  char padding[200];
};

struct join_runs {
  HAWSER_FN run_of operator()(std::size_t i) const { return {i + 1, i + 2, {}}; }
  HAWSER_FN run_of operator()(const run_of& a, const run_of& b) const {
    return {a.begin, a.end == b.begin ? b.end : 0, {}};
  }
};

/// Loading a kernel may wait for the device, so those that are launched behind a gate are run once before.
struct with_kernels : with_spy {
  with_kernels() { q.launch(range{1}, count_visit{}, inout(zeros(1))).wait(); }

  hawser::buffer<int, spied_backend, hawser::cached_t> counter = zeros(1);

  hawser::point count_on(hawser::queue<spied_backend>& target) const {
    return target.launch(range{1}, count_visit{}, inout(counter));
  }
};

}  // namespace

TEST_SUITE_BEGIN("gpu kernels");

TEST_CASE_FIXTURE(with_queue, "a __global__ function gets its grid, and arguments of its parameters' types") {
  const auto b = holding(dev, ints(9, -1), device_local);
  q.launch(grid{{2, 3, 4}, {5, 6, 7}, 128}, describe_launch, -8, 9, out(b.slice(1, 8)));
  q.launch(grid{0, 64}, describe_launch, 0, 0, out(b));
  q.launch(grid{1, 1}, do_nothing).wait();
  CHECK(contents(b) == ints{-1, 2, 5, 3, 6, 4, 7, -8, 9});

  const gate held{q};
  q.launch(grid{dim3{7}, dim3{1, 2}}, describe_launch, 1, 2.5F, b.native());
  held.open();
  q.finish();
  CHECK(contents(b) == ints{7, 1, 1, 2, 1, 1, 1, 2, 9});
}

TEST_CASE_FIXTURE(with_queue, "a grid beyond the device's limits is refused, and the queue goes on") {
  CHECK(THROWN_BY(q.launch(grid{1, 2048}, do_nothing)).mentions("2048 threads in a block along x"));
  CHECK(THROWN_BY(q.launch(grid{1, {64, 64}}, do_nothing)).mentions("4096 threads in a block"));
  CHECK(THROWN_BY(q.launch(grid{UINT32_MAX, 1}, do_nothing)).mentions("4294967295 blocks along x"));
  CHECK(THROWN_BY(q.launch(grid{1, 1, 1 << 20}, do_nothing)).mentions("1048576 bytes of shared memory"));
  q.launch(grid{1, 1024}, do_nothing).wait();
}

TEST_CASE_FIXTURE(with_spy, "a kernel reaches borrowed, shareable, uncached and managed memory") {
  ints ordinary(3);
  const auto shared = hawser::allocate<int>(dev, 3, hawser::cached, hawser::shareable);
  const auto visit = [this](const auto& b) {
    q.fill(b, 1);
    q.launch(range{2}, count_visit{}, inout(b.slice(1, 2))).wait();
    return contents(b);
  };
  CHECK(visit(hawser::borrow(dev, ordinary.data(), 3, hawser::cached)) == ints{1, 2, 2});
  CHECK(visit(hawser::attach_buffer<int>(hawser::device<spied_backend>{}, hawser::share(shared), hawser::cached)) ==
        ints{1, 2, 2});
  CHECK(visit(zeros(3, hawser::uncached)) == ints{1, 2, 2});
  CHECK(visit(zeros(3, hawser::managed)) == ints{1, 2, 2});
}

TEST_CASE_FIXTURE(with_spy, "a range beyond the limits of a grid is covered by several") {
  const auto line = zeros(3001);
  q.launch(range{3000}, count_visit{}, inout(line)).wait();
  CHECK(book.launches == 3);
  CHECK(std::ranges::count(line.read(), 1) == 3000);
  CHECK(line.read()[3000] == 0);

  const auto solid = zeros(std::size_t{330} * 13 * 5);
  q.launch(range{330, 13, 5}, count_visit{}, inout(solid), std::size_t{330}, std::size_t{13}).wait();
  CHECK(book.launches == 3 + (2 * 2 * 3));
  CHECK((contents(solid) == ints(solid.size(), 1)));
}

TEST_CASE_FIXTURE(with_spy, "reductions take standard operations, three dimensions and many tiles for each block") {
  const auto result = zeros(2, device_local);
  q.reduce(range{700'000}, out(result), 1, std::plus{}, weight{});
  q.reduce(range{4, 3, 2}, out(result.slice(1, 1)), 0, std::plus<int>{}, weight{}).wait();
  CHECK(contents(result) == ints{2'100'001, 36 + 240 + 1200});

  const auto whole = hawser::allocate<run_of>(dev, 1, hawser::cached);
  for (const std::size_t count : {0U, 1U, 256U, 257U, 8193U, 20'000U}) {
    q.reduce(range{count}, out(whole), run_of{0, 1, {}}, join_runs{}, join_runs{}).wait();
    CHECK(whole.read()[0].begin == 0);
    CHECK(whole.read()[0].end == count + 1);
  }
}

TEST_SUITE_END();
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
