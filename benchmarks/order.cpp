// What inferring the order costs.

#include <array>
#include <cstddef>
#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include <hawser/hawser.hpp>

#include "order.hpp"
#include "support.hpp"

namespace {

using counts = hawser::buffer<std::uint64_t, hawser::host_backend, hawser::cached_t>;

struct store_step {
  HAWSER_FN void operator()(std::size_t i, std::uint64_t* slice, std::uint64_t step) const { slice[i] = step; }
};

struct add_slice {
  HAWSER_FN void operator()(std::size_t i, const std::uint64_t* slice, std::uint64_t* sum) const { sum[i] += slice[i]; }
};

counts zeros(const hawser::device<hawser::host_backend>& dev, std::size_t count) {
  counts made = hawser::allocate<std::uint64_t>(dev, count, hawser::cached);
  made.copy_from_host(std::vector<std::uint64_t>(count));
  return made;
}

template <hawser::ordering Ordering>
void ring_of_slices(benchmark::State& state) {
  constexpr bool by_hand = Ordering == hawser::ordering::manual;
  const hawser::device<hawser::host_backend> dev;
  hawser::queue producer{dev, {.ordering = Ordering}};
  hawser::queue consumer{dev, {.ordering = Ordering}};
  const counts ring = zeros(dev, ring_slices * 16);
  const counts sum = zeros(dev, 1);
  std::array<counts, ring_slices> slices;
  for (std::size_t i = 0; i < ring_slices; ++i) slices[i] = ring.slice(i * 16, 16);
  std::array<hawser::point, ring_slices> consumed;
  while (state.KeepRunning()) {
    for (std::uint64_t step = 0; step < order_steps; ++step) {
      const std::size_t i = step % ring_slices;
      if constexpr (by_hand) {
        producer.wait(consumed[i]);
        consumer.wait(producer.launch(hawser::range{1}, store_step{}, out(slices[i]), step));
        consumed[i] = consumer.launch(hawser::range{1}, add_slice{}, in(slices[i]), inout(sum));
      } else {
        producer.launch(hawser::range{1}, store_step{}, out(slices[i]), step);
        consumer.launch(hawser::range{1}, add_slice{}, in(slices[i]), inout(sum));
      }
    }
    consumer.finish();
  }
  expect_all_ran(state, sum.read()[0], order_total);
  report_time_each(state, 2 * order_steps);
}

/// The queue is held, so that every slice has an unfinished command while each gets a second, in a scattered order.
void slices_in_use(benchmark::State& state, std::size_t count) {
  const hawser::device<hawser::host_backend> dev;
  hawser::queue q{dev, {.size = 1 << 18}};
  const hawser::signal go{dev};
  const counts all = zeros(dev, count);
  const auto launch_on_each = [&] {
    for (std::size_t i = 0; i < count; ++i)
      q.launch(hawser::range{1}, add_one{}, inout(all.slice(i * 7919 % count, 1)));
  };
  while (state.KeepRunning()) {
    state.PauseTiming();
    const std::uint64_t round = go.value() + 1;
    q.wait(go.at(round));
    launch_on_each();
    state.ResumeTiming();
    launch_on_each();
    state.PauseTiming();
    go.advance_to(round);
    q.finish();
    state.ResumeTiming();
  }
  expect_all_ran(state, all.read()[count - 1], 2);
  report_time_each(state, count);
}

}  // namespace

void register_order() {
  contender("ring of slices/hawser", ring_of_slices<hawser::ordering::inferred>);
  contender("ring of slices/hawser, with hand-placed waits", ring_of_slices<hawser::ordering::manual>);
  for (const auto& [name, count] : {std::pair{"1,000", 1000U}, {"10,000", 10'000U}, {"100,000", 100'000U}})
    contender(std::string{"slices/"} + name, 2,
              [size = count](benchmark::State& state) { slices_in_use(state, size); });
}
