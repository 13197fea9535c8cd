// A histogram in two ways: with a lambda and atomic operations on the bins, and with bins that each tile has to itself.
//
//   g++ -std=c++20 -O2 -Iinclude examples/histogram.cpp

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <exception>
#include <vector>

#include <hawser/core.hpp>

constexpr std::size_t bin_count = 256;
constexpr std::size_t values_per_tile = std::size_t{1} << 14;

/// A tile has an item for each bin. It counts its share of the values in local memory, where a CPU needs no lock and a
/// GPU is fast, and then adds its bins to the total.
struct count_in_tiles {
  HAWSER_FN void operator()(hawser::tile<1> t, unsigned* own_bins, const std::uint8_t* values, std::size_t count,
                            unsigned* bins) const {
    const std::size_t first = t.index[0] * values_per_tile;
    const std::size_t last = hawser::min(first + values_per_tile, count);
    t.for_each([&](hawser::item<1> i) { own_bins[i.number] = 0; });
    t.for_each([&](hawser::item<1> i) {
      for (std::size_t at = first + i.number; at < last; at += bin_count)
        hawser::atomic_ref{own_bins[values[at]]}.fetch_add(1U);
    });
    t.for_each([&](hawser::item<1> i) { hawser::atomic_ref{bins[i.number]}.fetch_add(own_bins[i.number]); });
  }
};

int main() try {
  constexpr std::size_t count = 100'003;
  std::vector<std::uint8_t> input(count);
  std::vector<unsigned> expected(bin_count);
  for (std::size_t i = 0; i < count; ++i) ++expected[input[i] = static_cast<std::uint8_t>(i * i / 7)];

  const hawser::device<hawser::default_backend> dev;
  hawser::queue q{dev};
  const auto values = hawser::allocate<std::uint8_t>(dev, count, hawser::device_local);
  const auto bins = hawser::allocate<unsigned>(dev, bin_count, hawser::cached);
  values.copy_from_host(input);

  q.fill(bins, 0);
  q.launch(
      hawser::range{count},
      [] HAWSER_FN(std::size_t i, const std::uint8_t* v, unsigned* h) { hawser::atomic_ref{h[v[i]]}.fetch_add(1U); },
      in(values), inout(bins));
  const bool is_simple_right = std::ranges::equal(bins.read(), expected);

  const std::size_t tile_count = (count + values_per_tile - 1) / values_per_tile;
  q.fill(bins, 0);
  q.launch(hawser::tiles{hawser::range{tile_count * bin_count}, hawser::range{bin_count}}, count_in_tiles{},
           hawser::local<unsigned>(bin_count), in(values), count, inout(bins));
  const auto fullest = q.reduce(
      hawser::range{bin_count}, 0U, hawser::maximum{}, [] HAWSER_FN(std::size_t i, const unsigned* h) { return h[i]; },
      in(bins));

  std::printf("The fullest bin has %u of %zu values\n", fullest.get(), count);
  return is_simple_right && std::ranges::equal(bins.read(), expected) ? 0 : 1;
} catch (const std::exception& failure) {
  std::fprintf(stderr, "%s\n", failure.what());
  return 1;
}
