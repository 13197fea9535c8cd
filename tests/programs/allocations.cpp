// A program of its own, because it replaces operator new.

#include <atomic>
#include <cstddef>
#include <cstdlib>
#include <functional>
#include <new>

#include <hawser/hawser.hpp>

#include "support/checks.hpp"
#include "support/gate.hpp"

namespace {

std::atomic<std::size_t> allocations{0};

void* counted(std::size_t size, std::size_t alignment) {
  ++allocations;
  void* const block = std::aligned_alloc(alignment, (size + alignment) / alignment * alignment);
  if (block == nullptr) throw std::bad_alloc{};
  return block;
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
