// Lambdas, atomics, tiles, views as arguments, and reductions that give their value.

#include <algorithm>
#include <climits>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>

#include "conformance/queue_fixture.hpp"

using hawser::item;
using hawser::range;
using hawser::tile;

namespace {

/// Each item applies every operation, to a word of its own kind.
template <class T>
struct every_atomic {
  HAWSER_FN void operator()(std::size_t i, T* cells) const {
    const auto own = static_cast<T>(i);
    hawser::atomic_ref{cells[0]}.fetch_add(own);
    hawser::atomic_ref{cells[1]}.fetch_sub(1);
    hawser::atomic_ref{cells[2]}.fetch_min(own + 5);
    hawser::atomic_ref{cells[3]}.fetch_max(own);
    hawser::atomic_ref{cells[5]}.fetch_add(hawser::atomic_ref{cells[4]}.exchange(1));
    const hawser::atomic_ref counter{cells[6]};
    for (T seen = counter.load(); !counter.compare_exchange_weak(seen, seen + 2);) {
    }
    hawser::atomic_ref{cells[7]}.store(7);
    if constexpr (std::integral<T>) {
      const auto bit = static_cast<T>(T{1} << (i % 3));
      hawser::atomic_ref{cells[8]}.fetch_or(bit);
      hawser::atomic_ref{cells[9]}.fetch_and(static_cast<T>(~bit));
      hawser::atomic_ref{cells[10]}.fetch_xor(own);
    }
  }

  /// The same in local memory, by one tile.
  HAWSER_FN void operator()(tile<1> t, T* shared, T* cells) const {
    t.for_each([&](item<1> i) { i.number < 11 ? void(shared[i.number] = cells[i.number]) : void(); });
    t.for_each([&](item<1> i) { (*this)(i.number, shared); });
    t.for_each([&](item<1> i) { i.number < 11 ? void(cells[i.number] = shared[i.number]) : void(); });
  }
};

struct transpose {
  static constexpr std::size_t side = 8;

  HAWSER_FN void operator()(tile<2> t, int* shared, hawser::strided<const int, 2> a, hawser::strided<int, 2> b) const {
    t.for_each([&](item<2> i) { shared[(i.local[1] * side) + i.local[0]] = a(i.global[0], i.global[1]); });
    t.for_all([&](item<2> i) {
      if (i.local[0] < t.extent[1] && i.local[1] < t.extent[0])
        b(t.origin[1] + i.local[0], t.origin[0] + i.local[1]) = shared[(i.local[0] * side) + i.local[1]];
    });
  }
};

/// Passes each item's place through a variable of its own and two parts of local memory.
struct describe_items {
  HAWSER_FN void operator()(tile<3> t, char* marks, std::uint64_t* places, hawser::strided<int, 3> out) const {
    hawser::per_item<std::size_t> own;
    t.for_all([&](item<3> i) {
      own[i] = i.local[0] + (10 * i.local[1]) + (100 * i.local[2]);
      marks[i.number] = 1;
      places[i.number] = t.index[0] + (10 * t.index[1]) + (100 * t.index[2]);
    });
    t.for_each([&](item<3> i) {
      const std::size_t other = (t.size[0] * t.size[1] * t.size[2]) - 1 - i.number;
      out(i.global[0], i.global[1], i.global[2]) += static_cast<int>(own[i] + (1000 * places[other])) * marks[other];
    });
  }
};

struct touch_the_end {
  HAWSER_FN void operator()(tile<1> t, int* shared, std::size_t count, int* out) const {
    t.for_each([&](item<1> i) { shared[count - 1 - i.number] = 1; });
    t.for_each([&](item<1> i) { hawser::atomic_ref{*out}.fetch_add(shared[count - t.size[0] + i.number]); });
  }
};

struct value_at {
  HAWSER_FN int operator()(std::size_t i, const int* values) const { return hawser::clamp(values[i], -5, 9000); }
  HAWSER_FN int operator()(std::size_t x, std::size_t y, hawser::strided<const int, 2> part) const {
    return part(x, y);
  }
};

}  // namespace

TEST_SUITE_BEGIN("kernels");

TEST_CASE_FIXTURE(with_queue, "lambdas, with and without captures, make a histogram") {
  const auto values = holding(dev, ints(5003));
  const auto bins = holding(dev, std::vector<unsigned>(10), hawser::cached);
  const auto modulus = static_cast<int>(bins.size());
  q.launch(
      range{5003}, [modulus] HAWSER_FN(std::size_t i, int* v) { v[i] = static_cast<int>(i) % modulus; }, out(values));
  q.launch(
      range{5003},
      [] HAWSER_FN(std::size_t i, const int* v, unsigned* h) { hawser::atomic_ref{h[v[i]]}.fetch_add(1U); }, in(values),
      inout(bins));
  CHECK(contents(bins) == std::vector<unsigned>{501, 501, 501, 500, 500, 500, 500, 500, 500, 500});
}

TEST_CASE_TEMPLATE("no atomic operation is lost, in a buffer or in local memory", T, int, std::uint64_t, float,
                   double) {
  const hawser::device<backend> dev;
  auto q = queue_for(dev);
  const std::vector<T> start{0, 1000, 1000, 0, 1, 0, 0, 0, 8, 15, 0};
  std::vector<T> expected{8385, 870, 5, 129, 1, 130, 260, 7, 8, 15, 0};
  if (std::integral<T>) std::ranges::copy(std::vector<T>{15, 8, 1}, expected.begin() + 8);
  const auto in_buffer = holding(dev, start);
  const auto in_local = holding(dev, start);
  q.launch(range{130}, every_atomic<T>{}, inout(in_buffer));
  q.launch(hawser::tiles{range{130}, range{192}}, every_atomic<T>{}, hawser::local<T>(11), inout(in_local));
  CHECK((contents(in_buffer) == expected));
  CHECK((contents(in_local) == expected));
}

TEST_CASE_FIXTURE(with_queue, "tiles transpose views whose edges do not divide evenly") {
  for (const auto& [width, height] : {std::pair<int, int>{29, 19}, {8, 16}, {1, 1}, {0, 5}, {5, 0}}) {
    const auto source = holding(dev, counting(1000)).view(range{width, height}, 32);
    const auto target = holding(dev, ints(1000, -1));
    q.launch(hawser::tiles{source.extent(), range{8, 8}}, transpose{}, hawser::local<int>(64), in(source),
             out(target.view(range{height, width}, 20)));
    ints expected(1000, -1);
    for (int i = 0; i < width * height; ++i)
      *(expected.begin() + (i / width) + (std::ptrdiff_t{i % width} * 20)) = (i % width) + (i / width * 32);
    CHECK((contents(target) == expected));
  }
}

TEST_CASE_FIXTURE(with_queue, "tiles of three dimensions visit each item once, which knows its place") {
  const auto cells = holding(dev, ints(std::size_t{11} * 7 * 9));
  q.launch(hawser::tiles{range{11, 7, 9}, range{5, 3, 7}}, describe_items{}, hawser::local<char>(105),
           hawser::local<std::uint64_t>(105), inout(cells.view(range{11, 7, 9})));
  ints expected = counting(cells.size());
  for (int& each : expected) {
    const int x = each % 11;
    const int y = each / 11 % 7;
    const int z = each / 77;
    each = (x % 5) + (10 * (y % 3)) + (100 * (z % 7)) + (1000 * ((x / 5) + (10 * (y / 3)) + (100 * (z / 7))));
  }
  CHECK((contents(cells) == expected));
}

TEST_CASE_FIXTURE(with_queue, "a tile may have all that the device says, and no more") {
  const hawser::device_properties limits = device_of_queue(dev).properties();
  const std::size_t cells = limits.local_memory_bytes / sizeof(int);
  const auto total = holding(dev, ints{0});
  const auto launch = [&](std::size_t items, std::size_t count) {
    return q.launch(hawser::tiles{range{2 * items}, range{items}}, touch_the_end{}, hawser::local<int>(count), count,
                    inout(total));
  };
  CHECK(limits.compute_units > 0);
  const outcome crowded = THROWN_BY(launch(limits.max_tile_items + 1, cells));
  CHECK((crowded == errc::invalid_argument && crowded.mentions("has 1025 items, more than the device's 1024")));
  const outcome greedy = THROWN_BY(launch(1, cells + 1));
  CHECK(
      (greedy == errc::invalid_argument && greedy.mentions(std::to_string(limits.local_memory_bytes + 4) + " bytes")));
  CHECK(THROWN_BY(launch(0, 1)).mentions("a tile of 0 items"));
  CHECK(THROWN_BY(launch(1, SIZE_MAX / 2)) == errc::invalid_argument);
  launch(limits.max_tile_items, cells);
  CHECK(contents(total) == ints{2048});
}

TEST_CASE_FIXTURE(with_queue, "a reduction gives its value, which outlives the queue") {
  const auto values = holding(dev, counting(10'000));
  const auto sum = [&](auto& on, int count) { return on.reduce(range{count}, 7, std::plus{}, value_at{}, in(values)); };
  std::optional<hawser::result<int>> kept;
  {
    auto other = queue_for(dev);
    kept = sum(other, 100);
  }
  const hawser::result<int> none = sum(q, 0);
  CHECK(sum(q, 9000).get() == 7 + (9000 * 8999 / 2));
  CHECK((reached(none.point()) && none.get() == 7 && kept->get() == 4957));

  const auto part = values.view(range{100, 100}).crop({3, 2}, range{7, 5});
  CHECK(q.reduce(part.extent(), INT_MAX, hawser::minimum{}, value_at{}, in(part)).get() == 203);
  CHECK(q.reduce(range{10'000}, INT_MIN, hawser::maximum{}, value_at{}, in(values)).get() == 9000);

  q.call(throw_boom);
  CHECK(THROWN_BY(sum(q, 5).get()) == "boom");
}

TEST_CASE_FIXTURE(with_queue, "results that are kept never share their memory") {
  const auto values = holding(dev, ints{1});
  std::vector<hawser::result<int>> results;
  results.reserve(4200);
  for (int i = 0; i < 4200; ++i) results.push_back(q.reduce(range{1}, i, std::plus{}, value_at{}, in(values)));
  int expected = 0;
  CHECK(std::ranges::all_of(results, [&](const hawser::result<int>& each) { return each.get() == ++expected; }));
}

TEST_CASE_FIXTURE(with_queue, "a reduction of two passes is one command, and is timed as one") {
  const auto values = holding(dev, counting(9000));
  const hawser::stopwatch watch;
  const gate held{q};
  const std::uint64_t before = q.last_point().value();
  const auto sum = q.timed(watch).reduce(range{9000}, 0, std::plus{}, value_at{}, in(values));
  CHECK(sum.point().value() == before + 1);
  held.open();
  CHECK(sum.get() == 9000 * 8999 / 2);
  CHECK(watch.reading().value_or(hawser::time_span{}).elapsed().count() > 0);
}

TEST_SUITE_END();
