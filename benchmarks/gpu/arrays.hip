// STREAM's five loops, beside kernels written by hand, and a sum beside CUB's. All use the same arrays.

#include <algorithm>
#include <array>
#include <cstddef>
#include <functional>
#include <string>

#include "contenders.hpp"
#include "vendor.hpp"

#if !defined(__HIP__)
#include <cub/device/device_reduce.cuh>
#define CUB cub
#elif __has_include(<hipcub/hipcub.hpp>)
#include <hipcub/hipcub.hpp>
#define CUB hipcub
#endif

namespace {

using array = hawser::buffer<double, backend, hawser::device_local_t>;

constexpr unsigned count = 1U << 26U;
constexpr double factor = 0.5;
constexpr int repeats = 20;

struct copy {
  HAWSER_FN void operator()(std::size_t i, const double* a, double* c) const { c[i] = a[i]; }
};

struct scale {
  HAWSER_FN void operator()(std::size_t i, const double* a, double* c) const { c[i] = factor * a[i]; }
};

struct add {
  HAWSER_FN void operator()(std::size_t i, const double* a, const double* b, double* c) const { c[i] = a[i] + b[i]; }
};

struct triad {
  HAWSER_FN void operator()(std::size_t i, const double* a, const double* b, double* c) const {
    c[i] = a[i] + (factor * b[i]);
  }
};

struct product {
  HAWSER_FN double operator()(std::size_t i, const double* a, const double* b) const { return a[i] * b[i]; }
};

struct element {
  HAWSER_FN double operator()(std::size_t i, const double* a) const { return a[i]; }
};

// The hand-written kernels have 32-bit indices, no check of bounds and pointers that do not alias.
// NOLINTBEGIN(readability-static-accessed-through-instance)

using input = const double* __restrict__;
using output = double* __restrict__;

__device__ unsigned own_index() { return (blockIdx.x * blockDim.x) + threadIdx.x; }

__global__ void copy_by_hand(input a, input /*b*/, output c) { c[own_index()] = a[own_index()]; }
__global__ void scale_by_hand(input a, input /*b*/, output c) { c[own_index()] = factor * a[own_index()]; }
__global__ void add_by_hand(input a, input b, output c) { c[own_index()] = a[own_index()] + b[own_index()]; }
__global__ void triad_by_hand(input a, input b, output c) {
  c[own_index()] = a[own_index()] + (factor * b[own_index()]);
}

/// Adds to `c[0]`.
__global__ void dot_by_hand(input a, input b, output c) {
  __shared__ double sums[1024];
  double sum = 0;
#pragma unroll 4
  for (unsigned i = own_index(); i < count; i += gridDim.x * blockDim.x) sum += a[i] * b[i];
  sums[threadIdx.x] = sum;
  for (unsigned half = blockDim.x / 2; half != 0; half /= 2) {
    __syncthreads();
    if (threadIdx.x < half) sums[threadIdx.x] += sums[threadIdx.x + half];
  }
  if (threadIdx.x == 0) atomicAdd(c, sums[0]);
}

// NOLINTEND(readability-static-accessed-through-instance)

struct arrays {
  static arrays& get() {
    static arrays& instance = *new arrays;
    return instance;
  }

  hawser::device<backend> dev;
  hawser::queue<backend> q{dev};
  raw_stream stream;
  array a = hawser::allocate<double>(dev, count, hawser::device_local);
  array b = hawser::allocate<double>(dev, count, hawser::device_local);
  array c = hawser::allocate<double>(dev, count, hawser::device_local);
};

/// The time of one of several loops in a row, which must leave `expected` in `c[index]`.
template <class Loop>
double time_loops(std::size_t index, double expected, Loop loop) {
  arrays& s = arrays::get();
  const auto run = [&](int times) {
    for (int i = 0; i < times; ++i) loop(s);
    s.q.finish();
    s.stream.synchronize();
  };
  s.q.fill(s.a, 2);
  s.q.fill(s.b, 6);
  s.q.fill(s.c, 0).wait();
  run(1);
  const double taken = seconds_of([&] { run(repeats); });
  std::array<double, 1> found{};
  s.c.copy_to_host(found, index);
  if (found[0] != expected) throw std::runtime_error{"wrong result"};
  return taken / repeats;
}

/// The peer gets its best size of block in each round.
template <class Ours>
void compare(contenders& all, const char* name, double expected, Ours ours, void (*theirs)(input, input, output)) {
  const bool sums = theirs == dot_by_hand;
  const std::size_t index = sums ? 0 : count - 1;
  all.jobs.push_back({name, name, milliseconds, 11, {{"hawser"}, {"by hand", 0.98}}});
  all.by_name[std::string{name} + "/hawser"] = [=] { return time_loops(index, expected, ours); };
  all.by_name[std::string{name} + "/by hand"] = [=] {
    double best = 1e9;
    for (const unsigned threads : {128U, 256U, 512U, 1024U}) {
      best = std::min(best, time_loops(index, expected, [=](arrays& s) {
                        if (sums) must(VENDOR(MemsetAsync)(s.c.native(), 0, sizeof(double), s.stream.handle));
                        const unsigned blocks = count / threads / (sums ? 64 : 1);
                        theirs<<<blocks, threads, 0, s.stream.handle>>>(s.a.native(), s.b.native(), s.c.native());
                      }));
    }
    return best;
  };
}

}  // namespace

void add_arrays(contenders& all) {
  const hawser::range whole{count};
  compare(
      all, "gpu stream copy", 2, [whole](arrays& s) { s.q.launch(whole, copy{}, in(s.a), out(s.c)); }, copy_by_hand);
  compare(
      all, "gpu stream scale", 1, [whole](arrays& s) { s.q.launch(whole, scale{}, in(s.a), out(s.c)); }, scale_by_hand);
  compare(
      all, "gpu stream add", 8, [whole](arrays& s) { s.q.launch(whole, add{}, in(s.a), in(s.b), out(s.c)); },
      add_by_hand);
  compare(
      all, "gpu stream triad", 5, [whole](arrays& s) { s.q.launch(whole, triad{}, in(s.a), in(s.b), out(s.c)); },
      triad_by_hand);
  compare(
      all, "gpu stream dot", 12.0 * count,
      [whole](arrays& s) { s.q.reduce(whole, out(s.c), 0, std::plus{}, product{}, in(s.a), in(s.b)); }, dot_by_hand);

  all.jobs.push_back({"gpu reduce", "A sum of doubles", milliseconds, 11, {{"hawser"}}});
  all.by_name["gpu reduce/hawser"] = [whole] {
    return time_loops(0, 2.0 * count,
                      [whole](arrays& s) { s.q.reduce(whole, out(s.c), 0, std::plus{}, element{}, in(s.a)); });
  };
#ifdef CUB
  all.jobs.back().rows.push_back({"CUB", 0.95});
  all.by_name["gpu reduce/CUB"] = [] {
    return time_loops(0, 2.0 * count, [](arrays& s) {
      std::size_t room = s.b.size_bytes();
      must(CUB::DeviceReduce::Sum(s.b.native(), room, s.a.native(), s.c.native(), static_cast<int>(count),
                                  s.stream.handle));
    });
  };
#endif
}
