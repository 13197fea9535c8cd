// What the items of one kernel do to each other, and what a kernel leaves unset.

#include <cstddef>
#include <cstdint>
#include <vector>

#include "checked/fixture.hpp"

namespace {

/// A kernel of one type for many cases, each of which would otherwise compile a launch of its own.
struct any_kernel {
  void operator()(std::size_t i, int* values) const { function(i, values); }
  void (*function)(std::size_t, int*);
};

struct any_tile_kernel {
  void operator()(hawser::tile<1> t, int* shared, int* values) const { function(t, shared, values); }
  void (*function)(hawser::tile<1>, int*, int*);
};

using one_item = hawser::item<1>;

struct with_kernels : with_checks {
  template <class Argument>
  void launch(std::size_t count, void (*function)(std::size_t, int*), const Argument& argument) {
    q.launch(hawser::range{count}, any_kernel{function}, argument).wait();
  }

  void launch_tiles(void (*function)(hawser::tile<1>, int*, int*)) {
    const hawser::tiles shape{hawser::range{64}, hawser::range{16}};
    q.launch(shape, any_tile_kernel{function}, hawser::local<int>(16), inout(b)).wait();
  }

  void expect_one(hazard_kind kind, const char* phrase) const {
    INFO(report());
    REQUIRE(dev.hazards().size() == 1);
    CHECK(to_string(dev.hazards()[0].kind) == to_string(kind));
    CHECK(report().find(phrase) != std::string::npos);
  }
};

}  // namespace

TEST_SUITE_BEGIN("hazards");

TEST_CASE_FIXTURE(with_kernels, "two items may not write one element") {
  SUBCASE("a histogram") {
    launch(100'000, [](std::size_t i, int* v) { v[i * 7 % 64] += 1; }, inout(b));
  }
  SUBCASE("neighbours") {
    launch(4, [](std::size_t i, int* v) { v[i / 2] = static_cast<int>(i + 5); }, inout(b));
  }
  SUBCASE("two tiles") {
    launch_tiles([](hawser::tile<1> t, int* /*shared*/, int* v) { t.for_each([&](one_item i) { v[i.number] += 1; }); });
  }
  SUBCASE("a read of a neighbour's element within a tile") {
    launch_tiles([](hawser::tile<1> t, int* /*shared*/, int* v) {
      t.for_each([&](one_item i) { v[i.global[0]] += v[i.global[0] ^ 1U]; });
    });
  }
  expect_one(hazard_kind::race, "has items that use them at once");
}

TEST_CASE_FIXTURE(with_kernels, "items may share a flag, and a word that they update atomically") {
  launch(100'000, [](std::size_t i, int* v) { hawser::atomic_ref{v[i % 2]}.fetch_add(1), v[2] = 5; }, inout(b));
  CHECK(contents(b.slice(0, 3)) == ints{50'001, 50'001, 5});
  launch_tiles([](hawser::tile<1> t, int* shared, int* v) {
    t.for_each([&](one_item i) { shared[i.number] = 0; });
    t.for_each([&](one_item i) { v[i.global[0]] = hawser::atomic_ref{shared[0]}.fetch_add(1); });
  });
  CHECK(std::ranges::count(b.read(), 15) == 4);
  CHECK(report() == "");
}

TEST_CASE_FIXTURE(with_kernels, "the items of one for_each may not race on local memory") {
  SUBCASE("a missing barrier") {
    launch_tiles([](hawser::tile<1> t, int* shared, int* v) {
      t.for_each([&](one_item i) { shared[i.number] = static_cast<int>(i.number); });
      t.for_each([&](one_item i) { shared[i.number] = shared[15 - i.number]; });
      t.for_each([&](one_item i) { v[i.global[0]] = shared[i.number]; });
    });
  }
  SUBCASE("a plain count") {
    launch_tiles([](hawser::tile<1> t, int* shared, int* /*v*/) {
      t.for_each([&](one_item i) { shared[i.number] = 0; });
      t.for_each([&](one_item /*i*/) { shared[3] += 1; });
    });
  }
  expect_one(hazard_kind::race, "of a tile's local memory");
}

TEST_CASE_FIXTURE(with_kernels, "a value that crosses local memory with no barrier is a race") {
  launch_tiles([](hawser::tile<1> t, int* shared, int* v) {
    t.for_each([&](one_item i) { shared[i.number] = 4, v[i.global[0]] = shared[15 - i.number]; });
  });
  expect_one(hazard_kind::race, "split the for_each");
}

TEST_CASE_FIXTURE(with_kernels, "an atomic operation may not read what was never written") {
  SUBCASE("a buffer") {
    const auto bins = hawser::allocate<int>(dev, 8, hawser::device_local);
    launch(50, [](std::size_t i, int* v) { hawser::atomic_ref{v[i % 8]}.fetch_add(1); }, out(bins));
  }
  SUBCASE("local memory") {
    launch_tiles([](hawser::tile<1> t, int* shared, int* /*v*/) {
      t.for_each([&](one_item /*i*/) { hawser::atomic_ref{shared[1]}.fetch_add(1); });
    });
  }
  expect_one(hazard_kind::uninitialized_read, "updates them atomically");
}

TEST_CASE_FIXTURE(with_kernels, "what a kernel leaves unset in an out may not be read, until another has set it") {
  const auto cells = hawser::allocate<int>(dev, 64, hawser::device_local);
  launch(62, [](std::size_t i, int* v) { v[i + 1] = 3; }, AT(first, out(cells)));
  q.copy(cells.slice(1, 62), b.slice(0, 62));
  launch(1, [](std::size_t /*i*/, int* v) { v[0] = 3; }, AT(first, out(cells)));
  SUBCASE("read too early") {
    AT(second, q.copy(cells, b)).wait();
    expect_only(hazard_kind::uninitialized_read, {252, 4});
  }
  SUBCASE("filled in parts") {
    launch(1, [](std::size_t /*i*/, int* v) { v[63] = 3; }, out(cells));
    CHECK(contents(cells) == ints(64, 3));
    CHECK(report() == "");
  }
}

TEST_CASE_FIXTURE(with_checks, "neither an element's padding nor a view's gaps count as unset") {
  struct padded {
    char tag;
    double value;
  };
  const auto records = hawser::allocate<padded>(dev, 12, hawser::cached);
  const auto part = records.view(hawser::range{2, 3}, 4);
  const auto set = [](std::size_t x, std::size_t y, hawser::strided<padded, 2> all) {
    all(x, y).tag = 1, all(x, y).value = 2;
  };
  q.launch(part.extent(), set, out(part));
  q.copy(part, hawser::allocate<padded>(dev, 6, hawser::device_local)).wait();
  CHECK(part.read()(1, 2).value == 2);
  CHECK(report() == "");

  q.launch(hawser::range{3, 1}, set, out(part)).wait();
  CHECK(report().find("writes between the rows of its view") != std::string::npos);
}

TEST_CASE_FIXTURE(with_checks, "manual queues may write different columns at once") {
  const auto matrix = holding(dev, ints(64), hawser::device_local).view(hawser::range{8, 8});
  q.fill(matrix.crop({0, 0}, hawser::range{4, 8}), 1);
  other.fill(matrix.crop({4, 0}, hawser::range{4, 8}), 2).wait();
  q.finish();
  CHECK(report() == "");
}

TEST_CASE_FIXTURE(with_kernels, "a kernel may be given the device's pointers, and not the host's") {
  const auto add = [](std::size_t i, const int* from, int* to, int* /*declared*/) { to[i] += from[i]; };
  q.launch(hawser::range{64}, add, static_cast<const int*>(b.native()), result.native(), inout(result)).wait();
  CHECK(contents(result) == ints(64, 1));
  CHECK(report() == "");

  const ints ordinary(64);
  q.launch(hawser::range{64}, add, ordinary.data(), result.native(), inout(result)).wait();
  expect_one(hazard_kind::host_pointer, "argument 1 of launch at");
}

TEST_SUITE_END();
