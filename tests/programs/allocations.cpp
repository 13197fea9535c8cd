// A program of its own, because it replaces operator new.

#include <malloc.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <exception>
#include <functional>
#include <new>
#include <thread>

#include <hawser/hawser.hpp>
#include <hawser/monitor.hpp>

#include "support/checks.hpp"
#include "support/gate.hpp"

namespace {

std::atomic<std::size_t> allocations{0};
std::atomic<std::size_t> first_refused{SIZE_MAX};
std::atomic<std::size_t> largest_granted{SIZE_MAX};

void* counted(std::size_t size, std::size_t alignment) {
  if (++allocations >= first_refused || size > largest_granted) throw std::bad_alloc{};
  void* const block = std::aligned_alloc(alignment, (size + alignment) / alignment * alignment);
  if (block == nullptr) throw std::bad_alloc{};
  return block;
}

void use_everything() {
  const hawser::device<hawser::host_backend> dev;
  hawser::monitor m;
  m.watch(dev);
  const auto visit = m.region("all");
  hawser::proxy_queue first{hawser::queue{dev}, m.interceptor()};
  hawser::queue second{dev, {.on_error = [](const std::exception_ptr&) {}}};
  const hawser::pool p{dev, hawser::cached};
  const hawser::signal s{dev, hawser::shareable};
  const auto ends = hawser::channel::pair();
  ends.first.send(share(s, hawser::wait_only));
  const hawser::pollable event{attach_signal(dev, ends.second.receive()).at(1)};
  const auto block = hawser::allocate<int>(p, 1 << 18, first);
  first.wait(s.at(1));
  first.fill(block, 1);
  second.launch(hawser::range{block.size()}, [](std::size_t i, int* each) { ++each[i]; }, inout(block));
  second.signal(s, 2);
  s.advance_to(1);
  second.finish();
  static_cast<void>(m.report());
}

}  // namespace

// Out of line, or GCC would see free() given a pointer from new.
[[gnu::noinline]] void* operator new(std::size_t size) { return counted(size, alignof(std::max_align_t)); }
[[gnu::noinline]] void* operator new(std::size_t size, std::align_val_t step) {
  return counted(size, static_cast<std::size_t>(step));
}
[[gnu::noinline]] void operator delete(void* block) noexcept { std::free(block); }
[[gnu::noinline]] void operator delete(void* block, std::size_t /*size*/) noexcept { std::free(block); }
[[gnu::noinline]] void operator delete(void* block, std::align_val_t /*step*/) noexcept { std::free(block); }
[[gnu::noinline]] void operator delete(void* block, std::size_t /*size*/, std::align_val_t /*step*/) noexcept {
  std::free(block);
}

TEST_CASE("typical commands, and waits for them, allocate nothing") {
  constexpr std::size_t count = 1 << 18;
  const hawser::device<hawser::host_backend> dev;
  const auto a = hawser::allocate<float>(dev, count, hawser::cached);
  const auto b = hawser::allocate<float>(dev, count, hawser::device_local);
  const hawser::signal s{dev};
  hawser::queue first{dev, {.size = 4}};
  hawser::proxy_queue second{hawser::queue{dev}, [](auto command, auto next) { next(std::move(command)); }};
  const auto axpy = [](std::size_t i, float k, const float* x, const float* y, float* z) { z[i] = (k * x[i]) + y[i]; };
  const auto round = [&](std::size_t size) {
    first.fill(a, 1);
    first.copy(a.slice(0, size), b.slice(0, size));
    first.launch(hawser::range{size}, axpy, 2.0F, in(a), in(a), out(b));
    second.wait(first.signal(s, s.value() + 1));
    second.call([](const float*) {}, in(a));
    second.reduce(
        hawser::range{size}, out(a), 0, std::plus{}, [](std::size_t i, const float* x) { return x[i]; }, in(b));
    hawser::wait_all({second.submit(hawser::command::marker{"end"}), first.last_point()});
    return a.read()[0];
  };

  const std::size_t at_start = allocations;
  for (const std::size_t size : {count, std::size_t{8}, std::size_t{8}, count}) round(size);
  const std::size_t warm = allocations;
  float total = 0;
  for (int i = 0; i < 100; ++i) total += round(i % 10 == 0 ? count : 8);
  const std::size_t at_end = allocations;
  CHECK(warm > at_start);  // the counter works: a buffer's second queue and a queue's first signal each take a vector
  CHECK(at_end == warm);
  CHECK(total == 3 * ((10 * count) + (90 * std::size_t{8})));
}

TEST_CASE("memory may run out at any allocation, and the program gets an exception") {
  constexpr int needed_no_more = 7;
  std::size_t granted = 0;
  for (int status = 0; WEXITSTATUS(status) != needed_no_more; ++granted) {
    const pid_t child = ::fork();
    if (child == 0) {
      ::alarm(20);
      first_refused = allocations + granted + 1;
      try {
        use_everything();
      } catch (const std::exception&) {
        ::_exit(0);
      }
      ::_exit(allocations < first_refused ? needed_no_more : 0);
    }
    CAPTURE(granted);
    REQUIRE(::waitpid(child, &status, 0) == child);
    REQUIRE(WIFEXITED(status));
  }
  CHECK(granted > 50);
}

TEST_CASE("a ring that there is no memory for is an error of Hawser's") {
  const hawser::device<hawser::host_backend> dev;
  largest_granted = 1 << 20;
  const outcome result = THROWN_BY(hawser::queue{dev, {.size = 1 << 20}});
  largest_granted = SIZE_MAX;
  CHECK(result == hawser::errc::out_of_memory);
  CHECK(result.mentions("1048576 slots"));
}

TEST_CASE("a monitor keeps nothing for threads that have ended") {
  const hawser::monitor m{{.trace_records = 0}};
  const auto heap_after = [&m](int threads) {
    while (threads-- != 0) std::jthread{[&m] { m.region("request").close(); }}.join();
    return ::mallinfo2().uordblks + ::mallinfo2().hblkhd;
  };
  const std::size_t warm = heap_after(1000);
  CHECK(heap_after(4000) < warm + 32'000);
}
