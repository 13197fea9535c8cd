#include <array>
#include <cstddef>
#include <string>

#include "gpu/fixture.hpp"

namespace {

struct with_two_gpus {
  /// Copies whole buffers and then views, directly and from a graph, on a queue of each GPU.
  template <class From, class To>
  void check_copies(std::size_t from_home, std::size_t to_home, std::size_t width, std::size_t height) const {
    const std::size_t stride = width + 3;
    const ints source = counting(stride * height);
    ints rows_alone(source.size(), -1);
    for (std::size_t i = 0; i < source.size(); ++i) {
      if (i % stride < width) rows_alone[i] = source[i];
    }

    const auto from = holding(gpus[from_home], source, From{});
    const auto to = holding(gpus[to_home], source, To{});
    const hawser::range shape{width, height};
    const auto copy_all = [&](auto& target) { target.copy(from, to); };
    const auto copy_rows = [&](auto& target) { target.copy(from.view(shape, stride), to.view(shape, stride)); };

    for (const hawser::device<backend>& dev : gpus) {
      INFO("a queue on GPU ", dev.native(), ", from ", std::string{From::name}, " memory of ", from_home, " to ",
           std::string{To::name}, " memory of ", to_home);
      hawser::queue q{dev};
      const auto result_of = [&](const auto& submit) {
        to.copy_from_host(ints(source.size(), -1));
        submit(q);
        return contents(to);
      };
      const auto replaying = [&dev](const auto& submit) {
        return [steps = hawser::record(dev, submit)](hawser::queue<backend>& target) { target.replay(steps); };
      };
      CHECK((result_of(copy_all) == source));
      CHECK((result_of(copy_rows) == rows_alone));
      CHECK((result_of(replaying(copy_all)) == source));
      CHECK((result_of(replaying(copy_rows)) == rows_alone));
    }
  }

  std::array<hawser::device<backend>, 2> gpus{hawser::device<backend>{0}, hawser::device<backend>{1}};
};

}  // namespace

TEST_CASE_FIXTURE(with_two_gpus, "any queue copies between any two GPUs' memory" * doctest::skip(has_one_gpu())) {
  using hawser::cached_t, hawser::device_local_t, hawser::managed_t;
  for (const std::size_t from : {0U, 1U}) {
    for (const std::size_t to : {0U, 1U}) {
      check_copies<cached_t, device_local_t>(from, to, 50, 7);
      check_copies<device_local_t, cached_t>(from, to, 50, 7);
      check_copies<device_local_t, device_local_t>(from, to, 50, 7);
      check_copies<cached_t, cached_t>(from, to, 50, 7);
      check_copies<managed_t, device_local_t>(from, to, 50, 7);
      check_copies<device_local_t, managed_t>(from, to, 50, 7);
    }
  }
}

TEST_CASE_FIXTURE(with_two_gpus, "a copy between GPUs may be larger than the stage" * doctest::skip(has_one_gpu())) {
  check_copies<hawser::device_local_t, hawser::device_local_t>(0, 1, 1000, 600);
}

TEST_CASE_FIXTURE(with_two_gpus,
                  "a copy between GPUs keeps its place in the queue's stream" * doctest::skip(has_one_gpu())) {
  constexpr std::size_t count = 100'000;
  const auto here = holding(gpus[0], ints(count), hawser::device_local);
  const auto there = holding(gpus[1], ints(count), hawser::device_local);
  const std::shared_ptr<int> result = raw_ints(count, hawser::cached);
  hawser::queue q{gpus[0]};
  for (int value = 1; value <= 5; ++value) {
    q.fill(here, value);
    q.copy(here, there);
    q.fill(here, 0);
    q.copy(there, here);
    must(api::copy(result.get(), here.native(), count * sizeof(int), q.native()));
    must(api::synchronize(q.native()));
    CHECK((ints(result.get(), result.get() + count) == ints(count, value)));
  }
}

TEST_CASE_FIXTURE(with_two_gpus, "a fill of another GPU's memory works or is refused" * doctest::skip(has_one_gpu())) {
  using triple = std::array<int, 3>;
  for (const std::size_t home : {0U, 1U}) {
    const hawser::device<backend>& dev = gpus[1 - home];
    hawser::queue q{dev};
    const auto cells = holding(gpus[home], ints(6), hawser::device_local);
    const auto check_fill = [&](const auto& submit, const ints& expected) {
      for (const bool is_recorded : {false, true}) {
        cells.copy_from_host(ints(6));
        const outcome result = THROWN_BY(is_recorded ? q.replay(hawser::record(dev, submit)).wait() : submit(q));
        CHECK((result.mentions("cannot reach a buffer of GPU") || contents(cells) == expected));
      }
    };
    check_fill([&](auto& target) { target.fill(cells, 5); }, ints(6, 5));
    check_fill([&](auto& target) { target.fill(cells.as<triple>(), triple{1, 2, 3}); }, {1, 2, 3, 1, 2, 3});
    check_fill([&](auto& target) { target.fill(cells.view(hawser::range{2, 2}, 3), 5); }, {5, 5, 0, 5, 5, 0});
  }
}

TEST_CASE_FIXTURE(with_two_gpus, "a device may borrow another GPU's memory" * doctest::skip(has_one_gpu())) {
  for (const std::size_t home : {0U, 1U}) {
    const hawser::device<backend>& dev = gpus[1 - home];
    const auto cells = holding(gpus[home], ints(6), hawser::device_local);
    const auto alias = hawser::borrow(dev, cells.native(), cells.size(), hawser::device_local);
    alias.copy_from_host(counting(6));
    alias.view(hawser::range{2, 2}, 3).copy_from_host(ints(4, 9));
    const auto own = holding(dev, ints(6), hawser::device_local);
    hawser::queue{dev}.copy(alias, own).wait();
    CHECK(contents(own) == ints{9, 9, 2, 9, 9, 5});
    CHECK(contents(alias) == contents(cells));
  }
}
