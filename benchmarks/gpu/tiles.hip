// Tiles, atomics and views beside the same kernels written by hand. A GPU gives their times, and the rig counts their
// instructions.

#include <array>
#include <cstddef>
#include <cstdint>
#include <string>

#include "../tiled_kernels.hpp"
#include "contenders.hpp"
#include "rig.hpp"
#include "vendor.hpp"

namespace {

// The hand-written kernels have 32-bit indices, sizes of blocks that are known when compiling, and pointers that do not
// alias.
// NOLINTBEGIN(readability-static-accessed-through-instance, bugprone-implicit-widening-of-multiplication-result)

constexpr unsigned side = 32;

__global__ void histogram_by_hand(const std::uint8_t* __restrict__ values, unsigned* __restrict__ total) {
  constexpr unsigned bins = tiled::histogram::bins;
  constexpr unsigned run = tiled::histogram::run;
  __shared__ unsigned own[bins];
  own[threadIdx.x] = 0;
  __syncthreads();
  for (unsigned step = 0; step < tiled::histogram::steps; ++step) {
    const std::uint8_t* const first =
        values + (blockIdx.x * tiled::histogram::share) + (((step * bins) + threadIdx.x) * run);
    for (unsigned k = 0; k < run; ++k) atomicAdd(&own[first[k]], 1U);
  }
  __syncthreads();
  atomicAdd(&total[threadIdx.x], own[threadIdx.x]);
}

__global__ void transpose_by_hand(const float* __restrict__ a, float* __restrict__ b, unsigned n) {
  __shared__ float part[side][side + 1];
  const unsigned x = threadIdx.x;
  const unsigned y = threadIdx.y;
  part[y][x] = a[(((blockIdx.y * side) + y) * n) + (blockIdx.x * side) + x];
  __syncthreads();
  b[(((blockIdx.x * side) + y) * n) + (blockIdx.y * side) + x] = part[x][y];
}

__global__ void product_by_hand(const float* __restrict__ a, const float* __restrict__ b, float* __restrict__ c,
                                unsigned n) {
  __shared__ float left[side][side];
  __shared__ float right[side][side];
  const unsigned x = threadIdx.x;
  const unsigned y = threadIdx.y;
  const unsigned column = (blockIdx.x * side) + x;
  const unsigned row = (blockIdx.y * side) + y;
  float sum = 0;
  for (unsigned done = 0; done < n; done += side) {
    left[y][x] = a[(row * n) + done + x];
    right[y][x] = b[((done + y) * n) + column];
    __syncthreads();
    for (unsigned k = 0; k < side; ++k) sum += left[y][k] * right[k][x];
    __syncthreads();
  }
  c[(row * n) + column] = sum;
}

// NOLINTEND(readability-static-accessed-through-instance, bugprone-implicit-widening-of-multiplication-result)

struct squares {
  squares() {
    q.fill(values, 7);
    q.fill(a, 1);
    q.fill(b, 2);
  }

  static squares& get() {
    static squares& instance = *new squares;
    return instance;
  }

  template <class T>
  using on_device = hawser::buffer<T, backend, hawser::device_local_t>;
  using square = hawser::buffer_view<float, backend, hawser::device_local_t, 2>;

  [[nodiscard]] square make_square() const {
    return hawser::allocate<float>(dev, std::size_t{n} * n, hawser::device_local).view(hawser::range{n, n});
  }

  [[nodiscard]] dim3 blocks() const { return {n / side, n / side}; }

  unsigned n = rig::find() != nullptr ? 256 : 4096;
  hawser::device<backend> dev;
  hawser::queue<backend> q{dev};
  raw_stream stream;
  on_device<std::uint8_t> values = hawser::allocate<std::uint8_t>(dev, std::size_t{16} * n * n, hawser::device_local);
  on_device<unsigned> bins = hawser::allocate<unsigned>(dev, tiled::histogram::bins, hawser::device_local);
  square a = make_square();
  square b = make_square();
  square c = make_square();
};

using loop = void (*)(squares&);

double last_of_c(squares& s) {
  std::array<float, 1> found{};
  s.c.span().copy_to_host(found, s.c.size() - 1);
  return found[0];
}

/// The time of one loop in seconds or, on the rig, how many instructions its waves run.
double measure(loop once, bool (*is_right)(squares&)) {
  squares& s = squares::get();
  const auto run = [&](int times) {
    for (int i = 0; i < times; ++i) once(s);
    s.q.finish();
    s.stream.synchronize();
  };
  s.q.fill(s.bins, 0);
  s.q.fill(s.c, 0).wait();
  run(1);
  if (!is_right(s)) throw std::runtime_error{"wrong result"};
  constexpr int repeats = 10;
  if (rig::find() == nullptr) return seconds_of([&] { run(repeats); }) / repeats;
  const std::uint64_t before = rig::find()->count_instructions();
  run(1);
  return static_cast<double>(rig::find()->count_instructions() - before);
}

void add_pair(contenders& all, const char* name, row peer, bool (*is_right)(squares&), loop ours, loop theirs) {
  const bool counts = rig::find() != nullptr;
  all.jobs.push_back(
      {name, name, counts ? unit{"thousand instructions", 1e-3} : milliseconds, counts ? 1 : 11, {{"hawser"}, peer}});
  all.by_name[std::string{name} + "/hawser"] = [=] { return measure(ours, is_right); };
  all.by_name[std::string{name} + "/" + peer.name] = [=] { return measure(theirs, is_right); };
}

}  // namespace

void add_tiles(contenders& all) {
  const row by_hand{"by hand", 0.98};
  add_pair(
      all, "gpu histogram", by_hand,
      [](squares& s) {
        std::array<unsigned, 1> found{};
        s.bins.copy_to_host(found, 7);
        return found[0] == s.values.size();
      },
      [](squares& s) { tiled::histogram::launch(s.q, s.values, s.bins); },
      [](squares& s) {
        const auto blocks = static_cast<unsigned>(s.values.size() / tiled::histogram::share);
        histogram_by_hand<<<blocks, tiled::histogram::bins, 0, s.stream.handle>>>(s.values.native(), s.bins.native());
      });
  add_pair(
      all, "gpu transpose", by_hand, [](squares& s) { return last_of_c(s) == 1; },
      [](squares& s) { tiled::transpose::launch(s.q, s.a, s.c); },
      [](squares& s) {
        transpose_by_hand<<<s.blocks(), dim3{side, side}, 0, s.stream.handle>>>(s.a.span().native(),
                                                                                s.c.span().native(), s.n);
      });
  add_pair(
      all, "gpu product", by_hand, [](squares& s) { return last_of_c(s) == 2.0 * s.n; },
      [](squares& s) { tiled::product::launch(s.q, s.a, s.b, s.c); },
      [](squares& s) {
        product_by_hand<<<s.blocks(), dim3{side, side}, 0, s.stream.handle>>>(s.a.span().native(), s.b.span().native(),
                                                                              s.c.span().native(), s.n);
      });
  add_pair(
      all, "gpu strided", {"on pointers", 1 / 1.05}, [](squares& s) { return last_of_c(s) == 3; },
      [](squares& s) { s.q.launch(s.a.extent(), tiled::affine{}, in(s.a), out(s.c)); },
      [](squares& s) {
        s.q.launch(s.a.extent(), tiled::affine{}, in(s.a.span()), s.a.stride(1), out(s.c.span()), s.c.stride(1));
      });
}
