// Tiles, atomics and views on the host. Each peer works on the same buffers.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <opencv2/core/mat.hpp>
#include <optional>
#include <random>
#include <string>
#include <utility>

#include <hawser/core.hpp>

#include "openmp.hpp"
#include "support.hpp"
#include "tiled_kernels.hpp"

namespace {

template <class T>
using host_array = hawser::buffer<T, hawser::host_backend, hawser::cached_t>;

constexpr std::size_t large_side = 4000;  // beyond the cache, and no power of two
constexpr std::size_t small_side = 608;

struct tile_materials {
  tile_materials() {
    std::minstd_rand random{1};  // NOLINT(cert-msc*): every run gets the same
    std::ranges::generate(values.overwrite(), [&random] { return static_cast<std::uint8_t>(random() >> 8U); });
    q.fill(a, 1);
    q.fill(b, 2).wait();
  }

  [[nodiscard]] static auto square(const host_array<float>& cells, std::size_t side) {
    return cells.view(hawser::range{side, side});
  }
  [[nodiscard]] static auto plane(const host_array<std::uint8_t>& bytes) {
    return bytes.view(hawser::range{1920, 1080}, 2048);
  }

  hawser::device<hawser::host_backend> dev;
  hawser::queue<hawser::host_backend> q{dev};
  host_array<std::uint8_t> values = hawser::allocate<std::uint8_t>(dev, std::size_t{1} << 24, hawser::cached);
  host_array<std::uint8_t> frame = hawser::allocate<std::uint8_t>(dev, std::size_t{1920} * 1080, hawser::cached);
  host_array<unsigned> bins = hawser::allocate<unsigned>(dev, 256, hawser::cached);
  host_array<float> a = hawser::allocate<float>(dev, large_side* large_side, hawser::cached);
  host_array<float> b = hawser::allocate<float>(dev, a.size(), hawser::cached);
  host_array<float> c = hawser::allocate<float>(dev, a.size(), hawser::cached);
};

using tile_job = void (*)(tile_materials&);

/// `run` is timed, and must leave what `is_right` looks for.
void add_tile_job(const std::string& name, int iterations, bool (*is_right)(tile_materials&), tile_job run) {
  contender(name, iterations, [=](benchmark::State& state) {
    static tile_materials all;
    all.q.fill(all.bins, 0);
    all.q.fill(all.frame, 0);
    all.q.fill(all.c, 0).wait();
    std::optional<openmp::bound_team> team;
    if (name.ends_with("OpenMP")) team.emplace();
    run(all);
    if (!is_right(all)) state.SkipWithError("wrong result");
    while (state.KeepRunning()) run(all);
    report_time_each(state, 1);
  });
}

void register_tiled_kernels() {
  using m = tile_materials;
  const auto has_counted = [](m& s) {
    return std::cmp_equal(s.bins.read()[7], std::ranges::count(s.values.read(), 7));
  };
  add_tile_job("histogram/hawser", 3, has_counted,
               [](m& s) { tiled::histogram::launch(s.q, s.values, s.bins).wait(); });
  add_tile_job("histogram/OpenMP", 3, has_counted,
               [](m& s) { openmp::histogram(s.values.size(), s.values.data(), s.bins.data()); });
  add_tile_job("atomics/hawser", 1, has_counted, [](m& s) {
    const auto count = [](std::size_t i, const std::uint8_t* v, unsigned* bins) {
      hawser::atomic_ref{bins[v[i]]}.fetch_add(1U);
    };
    s.q.launch(hawser::range{s.values.size()}, count, in(s.values), inout(s.bins)).wait();
  });
  add_tile_job("atomics/OpenMP", 1, has_counted,
               [](m& s) { openmp::atomic_histogram(s.values.size(), s.values.data(), s.bins.data()); });

  const auto has_moved = [](m& s) { return s.c.read()[s.c.size() - 1] == 1; };
  add_tile_job("transpose/hawser", 3, has_moved, [](m& s) {
    tiled::transpose::launch(s.q, m::square(s.a, large_side), m::square(s.c, large_side)).wait();
  });
  add_tile_job("transpose/OpenMP", 3, has_moved, [](m& s) { openmp::transpose(large_side, s.a.data(), s.c.data()); });

  const auto has_multiplied = [](m& s) { return s.c.read()[(small_side * small_side) - 1] == 2 * small_side; };
  add_tile_job("product/hawser", 3, has_multiplied, [](m& s) {
    tiled::product::launch(s.q, m::square(s.a, small_side), m::square(s.b, small_side), m::square(s.c, small_side))
        .wait();
  });
  add_tile_job("product/OpenMP", 3, has_multiplied,
               [](m& s) { openmp::product(small_side, s.a.data(), s.b.data(), s.c.data()); });
}

void register_views() {
  using m = tile_materials;
  const auto has_copied = [](m& s) { return std::ranges::equal(s.frame.read(1920, 1920), s.values.read(2048, 1920)); };
  add_tile_job("plane/hawser, a command", 100, has_copied, [](m& s) { s.q.copy(m::plane(s.values), s.frame).wait(); });
  add_tile_job("plane/hawser, a host copy", 100, has_copied,
               [](m& s) { m::plane(s.values).copy_to_host({s.frame.data(), s.frame.size()}); });
  add_tile_job("plane/cv::Mat::copyTo", 100, has_copied, [](m& s) {
    cv::Mat target(1080, 1920, CV_8UC1, s.frame.data());
    cv::Mat(1080, 1920, CV_8UC1, s.values.data(), 2048).copyTo(target);
  });

  // It fits the cache, so that the arithmetic of indices would show.
  static constexpr hawser::range extent{500, 200};
  constexpr std::size_t stride = 512;
  const auto has_scaled = [](m& s) { return s.c.read()[(199 * stride) + 499] == 3; };
  add_tile_job("strided/strided", 300, has_scaled, [](m& s) {
    s.q.launch(extent, tiled::affine{}, in(s.a.view(extent, stride)), out(s.c.view(extent, stride))).wait();
  });
  add_tile_job("strided/pointers", 300, has_scaled,
               [](m& s) { s.q.launch(extent, tiled::affine{}, in(s.a), stride, out(s.c), stride).wait(); });
}

}  // namespace

void register_tiles() {
  register_tiled_kernels();
  register_views();
}
