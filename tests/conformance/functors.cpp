#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <functional>
#include <limits>

#include "conformance/queue_fixture.hpp"

using hawser::range;

namespace {

struct add_index {
  HAWSER_FN void operator()(std::size_t i, int* out) const { out[i] += static_cast<int>(i); }

  HAWSER_FN void operator()(std::size_t x, std::size_t y, int* out, std::size_t width) const {
    (*this)((y * width) + x, out);
  }

  HAWSER_FN void operator()(std::size_t x, std::size_t y, std::size_t z, int* out, std::size_t width,
                            std::size_t height) const {
    (*this)(x, (z * height) + y, out, width);
  }
};

template <std::size_t Count>
struct look_up {
  HAWSER_FN void operator()(std::size_t i, int* out, int bias) const { out[i] = table[Count - 1 - i] + bias; }

  int table[Count];  // NOLINT(*-avoid-c-arrays): std::array has no device functions
};

struct own_index {
  HAWSER_FN std::uint64_t operator()(std::size_t i) const { return i; }
  HAWSER_FN std::uint64_t operator()(std::size_t x, std::size_t y) const { return x + (1000 * y); }
};

struct sum {
  static constexpr bool commutative = true;

  template <class T>
  HAWSER_FN T operator()(T left, T right) const {
    return left + right;
  }
};

/// Composes maps x -> a x + b, packed as (a, b) in the halves of a word. Associative, but not commutative.
struct compose {
  HAWSER_FN std::uint64_t operator()(std::uint64_t first, std::uint64_t second) const {
    const std::uint64_t factor = second >> 32U;
    return (((first >> 32U) * factor) << 32U) | (((first * factor) + second) & UINT32_MAX);
  }
};

struct map_of_index {
  HAWSER_FN std::uint64_t operator()(std::size_t i) const { return (((2 * i) + 3) << 32U) | (i % 1000); }
};

struct interval {
  HAWSER_FN interval(int from, int to) : low{from}, high{to} {}
  int low;
  int high;
};

struct hull {
  HAWSER_FN interval operator()(std::size_t i, const int* values) const { return {values[i], values[i]}; }

  HAWSER_FN interval operator()(interval a, interval b) const {
    return {a.low < b.low ? a.low : b.low, a.high > b.high ? a.high : b.high};
  }
};

struct element_at {
  HAWSER_FN int operator()(std::size_t i, const int* values) const { return values[i]; }
};

/// out = a + factor * b, or factor * b without a.
struct stream_step {
  HAWSER_FN void operator()(std::size_t i, double* out, double factor, const double* b) const {
    out[i] = factor * b[i];
  }

  HAWSER_FN void operator()(std::size_t i, double* out, const double* a, double factor, const double* b) const {
    out[i] = a[i] + (factor * b[i]);
  }
};

struct product {
  HAWSER_FN double operator()(std::size_t i, const double* a, const double* b) const { return a[i] * b[i]; }
};

constexpr std::array<std::size_t, 10> sizes{0, 1, 2, 31, 255, 256, 257, 1025, 70'001, 600'011};

}  // namespace

TEST_SUITE_BEGIN("functors");

TEST_CASE_FIXTURE(with_queue, "a launch visits each index once, and no other") {
  for (const std::size_t size : sizes) {
    const auto b = holding(dev, ints(size + 1));
    q.launch(range{size}, add_index{}, inout(b)).wait();
    ints expected = counting(size);
    expected.push_back(0);
    CHECK_MESSAGE((contents(b) == expected), size);
  }
}

TEST_CASE_FIXTURE(with_queue, "launches cover two and three dimensions") {
  using shape = std::array<std::size_t, 3>;
  for (const auto& [width, height, depth] :
       {shape{1, 1, 1}, shape{5, 3, 2}, shape{1, 700, 3}, shape{331, 127, 11}, shape{0, 4, 4}, shape{4, 4, 0}}) {
    const std::size_t size = width * height * depth;
    const auto flat = holding(dev, ints(size));
    const auto solid = holding(dev, ints(size));
    q.launch(range{width, height * depth}, add_index{}, inout(flat), width);
    q.launch(range{width, height, depth}, add_index{}, inout(solid), width, height).wait();
    CHECK((contents(flat) == counting(size)));
    CHECK((contents(solid) == counting(size)));
  }
}

TEST_CASE_FIXTURE(with_queue, "a launch sees a slice, and copies of its functor and arguments of any size") {
  const auto b = holding(dev, ints(4));
  const gate held{q};
  const auto launch = [&]<std::size_t Count>(look_up<Count> functor, std::size_t at) {
    functor.table[Count - 1] = Count;
    q.launch(range{1}, functor, out(b.slice(at, 1)), 1000);
    functor.table[Count - 1] = 0;
  };
  launch(look_up<1>{}, 1);
  launch(look_up<40>{}, 2);
  launch(look_up<500>{}, 3);
  held.open();
  q.finish();
  CHECK(contents(b) == ints{0, 1001, 1040, 1500});
}

TEST_CASE("a range refuses negative sizes and overflow") {
  CHECK(THROWN_BY(range{-1}) == errc::invalid_argument);
  CHECK(THROWN_BY(range{2, SIZE_MAX}) == errc::invalid_argument);
  CHECK(THROWN_BY(range{1 << 30, 1 << 30, 1 << 30}) == errc::invalid_argument);
  CHECK(range{SIZE_MAX, SIZE_MAX, 0}.size() == 0);
}

TEST_CASE_FIXTURE(with_queue, "a reduction counts init once and writes one element") {
  const auto result = holding(dev, std::vector<std::uint64_t>{0, 77});
  for (const std::size_t size : sizes) {
    q.reduce(range{size}, out(result), 5, sum{}, own_index{}).wait();
    CHECK(contents(result) == std::vector<std::uint64_t>{5 + (size * (size - 1) / 2), 77});
  }
  q.reduce(range{1000, 300}, out(result), 0, sum{}, own_index{}).wait();
  CHECK(contents(result)[0] == std::uint64_t{300'000} * 299'999 / 2);
  CHECK(THROWN_BY(q.reduce(range{1}, out(result.slice(0, 0)), 0, sum{}, own_index{})) == errc::out_of_range);
}

TEST_CASE_FIXTURE(with_queue, "a reduction keeps its terms in order unless the operation commutes") {
  const auto result = holding(dev, std::vector<std::uint64_t>{0});
  for (const std::size_t size : sizes) {
    std::uint64_t expected = map_of_index{}(99);
    q.reduce(range{size}, out(result), expected, compose{}, map_of_index{}).wait();
    for (std::size_t i = 0; i < size; ++i) expected = compose{}(expected, map_of_index{}(i));
    CHECK_MESSAGE(contents(result)[0] == expected, size);
  }
}

TEST_CASE_FIXTURE(with_queue, "a reduction takes a struct with no default constructor") {
  const auto result = hawser::allocate<interval>(dev, 1, hawser::cached);
  q.reduce(range{5000}, out(result), interval{70, 70}, hull{}, hull{}, in(holding(dev, counting(5000)))).wait();
  CHECK(result.read()[0].low == 0);
  CHECK(result.read()[0].high == 4999);
}

TEST_CASE_FIXTURE(with_queue, "STREAM's loops give the known values, and the same sum on every run") {
  constexpr std::size_t count = 400'000;
  constexpr double epsilon = std::numeric_limits<double>::epsilon();
  const auto a = holding(dev, std::vector(count, 0.1));
  const auto b = holding(dev, std::vector(count, 0.2));
  const auto c = holding(dev, std::vector(count, 0.0));
  const auto dots = holding(dev, std::vector(4, 0.0));
  for (int round = 0; round < 3; ++round) {
    q.copy(a, c);
    q.launch(range{count}, stream_step{}, out(b), 0.4, in(c));
    q.launch(range{count}, stream_step{}, out(c), in(a), 1.0, in(b));
    q.launch(range{count}, stream_step{}, out(a), in(b), 0.4, in(c));
  }
  for (std::size_t i = 0; i < 4; ++i) q.reduce(range{count}, out(dots.slice(i, 1)), 0, sum{}, product{}, in(a), in(b));
  q.finish();

  const auto all_near = [](const auto& buffer, double expected, double tolerance) {
    return std::ranges::all_of(buffer.read(),
                               [&](double value) { return std::abs((value / expected) - 1) <= tolerance; });
  };
  constexpr double decay = 0.96 * 0.96;
  CHECK(all_near(a, 0.096 * decay, 100 * epsilon));
  CHECK(all_near(b, 0.04 * decay, 100 * epsilon));
  CHECK(all_near(c, 0.14 * decay, 100 * epsilon));
  CHECK(all_near(dots, 0.096 * decay * 0.04 * decay * count, 1e7 * epsilon));
  CHECK(all_near(dots, dots.read()[0], 0));
}

TEST_CASE_FIXTURE(with_queue,
                  "a graph's launches and reductions run in order, also if they are more than a ring holds") {
  constexpr std::size_t size = 300;
  const auto runner = device_of_queue(dev);
  const auto b = holding(dev, ints(size));
  const auto total = holding(dev, std::vector<std::uint64_t>{0, 0});
  const auto largest = holding(dev, ints(1));
  const hawser::graph step = hawser::record(runner, [&](auto& into) {
    for (int i = 0; i < 70; ++i) into.launch(range{size}, add_index{}, inout(b));
    into.launch(range{0}, add_index{}, inout(b));
    into.reduce(range{size}, out(largest), 5, hawser::maximum{}, element_at{}, in(b));
    into.reduce(range{70'001}, out(total), 1, sum{}, own_index{});
    CHECK(THROWN_BY(into.reduce(range{1}, std::uint64_t{0}, sum{}, own_index{})).mentions("reduce into out(buffer)"));
    CHECK(
        THROWN_BY(into.timed(hawser::stopwatch{}).launch(range{1}, add_index{}, inout(b))).mentions("which is timed"));
  });
  hawser::queue small{runner, {.size = 64}};
  const hawser::stopwatch watch;
  q.replay(step);
  small.replay(step);
  small.timed(watch).replay(step).wait();
  CHECK(watch.reading().has_value());
  CHECK(contents(largest)[0] == 3 * 70 * int{size - 1});
  CHECK(contents(total) == std::vector<std::uint64_t>{1 + (std::uint64_t{70'001} * 35'000), 0});
}

TEST_SUITE_END();
