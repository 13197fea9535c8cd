// What kernels do to their arguments.

#include <algorithm>
#include <cstddef>
#include <functional>

#include <hawser/backend/host.hpp>

#include "checked/fixture.hpp"

namespace {

struct store_at {
  void operator()(std::size_t i, const int* target, std::ptrdiff_t shift) const {
    const_cast<int*>(target)[static_cast<std::ptrdiff_t>(i) + shift] = -7;
  }
};

struct increment {
  void operator()(std::size_t i, const int* from, int* to) const { to[i] = from[i] + 1; }
};

struct carry_over {
  int operator()(std::size_t i, const int* from, int* to) const { return to[i] = from[i]; }
};

}  // namespace

TEST_SUITE_BEGIN("hazards");

TEST_CASE_FIXTURE(with_checks, "a kernel may not write to an in argument") {
  const auto input = AT(first, hawser::allocate<int>(dev, 64, hawser::device_local));
  q.fill(input, 1);
  AT(second, q.launch(hawser::range{2}, store_at{}, in(input), std::ptrdiff_t{5})).wait();
  expect_only(hazard_kind::write_to_input, {20, 8});
}

TEST_CASE_FIXTURE(with_checks, "a hazard inside a graph names the line that recorded it") {
  const auto input = AT(first, hawser::allocate<int>(dev, 64, hawser::device_local));
  q.replay(hawser::record(dev, [&](auto& into) {
     into.fill(input, 1);
     AT(second, into.launch(hawser::range{2}, store_at{}, in(input), std::ptrdiff_t{5}));
   })).wait();
  expect_only(hazard_kind::write_to_input, {20, 8});
}

TEST_CASE_FIXTURE(with_checks, "a graph on the CPU makes the syncs that the device's buffers need") {
  const hawser::device<hawser::host_backend> cpu;
  const hawser::graph step =
      hawser::record(cpu, [&](auto& into) { into.launch(hawser::range{64}, increment{}, in(b), out(result)); });
  for (const int value : {3, 5}) {
    q.fill(b, value).wait();
    hawser::queue{cpu}.replay(step).wait();
    q.copy(result, b).wait();
    CHECK(contents(b) == ints(64, value + 1));
  }
  CHECK_MESSAGE(dev.hazards().empty(), report());
}

TEST_CASE_FIXTURE(with_checks, "a graph's command races with another queue's") {
  const hawser::graph step = hawser::record(dev, [&](auto& into) { AT(first, into.fill(b.slice(0, 16), 1)); });
  let_run(q.replay(step));
  AT(second, other.fill(b.slice(0, 16), 2)).wait();
  expect_only(hazard_kind::race, {0, 64});
}

TEST_CASE_FIXTURE(with_checks, "a kernel's write outside its slice is found, and harms no neighbour") {
  const auto whole = AT(first, hawser::allocate<int>(dev, 64, hawser::uncached));
  q.fill(whole, 1);
  std::ptrdiff_t shift = 0;
  SUBCASE("after it") { shift = 1; }
  SUBCASE("before it") { shift = -1; }
  AT(second, q.launch(hawser::range{8}, store_at{}, out(whole.slice(8, 8)), shift)).wait();
  CHECK(std::ranges::count(whole.read(), -7) == 7);
  expect_only(hazard_kind::out_of_bounds, {shift > 0 ? 64U : 28U, 4});
}

TEST_CASE_FIXTURE(with_checks, "a range that is far too large is found, even in a kernel that only copies") {
  const auto target = AT(first, hawser::allocate<int>(dev, 64, hawser::cached));
  SUBCASE("a launch") { AT(second, q.launch(hawser::range{100'000}, carry_over{}, in(b), out(target))); }
  SUBCASE("a reduction") {
    AT(second, q.reduce(hawser::range{5000}, out(result), 0, std::bit_or{}, carry_over{}, in(b), out(target)));
  }
  q.finish();
  expect_only(hazard_kind::out_of_bounds, {256, 16384});
}

TEST_CASE_FIXTURE(with_checks, "one buffer may be both in and out, and what a kernel leaves alone stays") {
  const hawser::stopwatch watch;
  q.launch(hawser::range{64}, increment{}, in(b), out(b));
  q.timed(watch).launch(hawser::range{4}, increment{}, in(b.slice(0, 8)), out(b.slice(4, 8))).wait();
  CHECK(contents(b.slice(2, 8)) == ints{2, 2, 3, 3, 3, 3, 2, 2});
  CHECK(report().empty());
}

TEST_CASE_FIXTURE(with_checks, "the writes of a kernel that throws are kept, and are ordered before its failure") {
  const auto write_and_throw = [](std::size_t /*i*/, int* values) { values[0] = 4, throw_boom(); };
  CHECK(failure_of(q.launch(hawser::range{1}, write_and_throw, out(b))) == "boom");
  CHECK(b.read()[0] == 4);
  CHECK(report().empty());
}

TEST_SUITE_END();
