// Each of the library's kernels, whose PTX must store. The macros add each way to call host code from one, which nvcc
// must refuse: left to itself, it would build an empty kernel. There are two, as it finds them in different passes.

#include <algorithm>
#include <cstddef>
#include <functional>

#include <hawser/backend/cuda.hpp>
#include <hawser/backend/host.hpp>
#include <hawser/hawser.hpp>
#include <hawser/monitor.hpp>

using hawser::range;

struct mark {
  HAWSER_FN void operator()(std::size_t i, float* y) const { y[i] = 7; }
  HAWSER_FN void operator()(std::size_t i, std::size_t j, std::size_t k, float* y) const { y[i + j + k] = 7; }
};

struct reverse {
  HAWSER_FN void operator()(hawser::tile<1> t, float* shared, float* y) const {
    t.for_each([&](hawser::item<1> i) { shared[i.number] = y[i.global[0]]; });
    t.for_each([&](hawser::item<1> i) { y[i.global[0]] = shared[63 - i.number]; });
  }
};

struct term {
  HAWSER_FN float operator()(std::size_t i) const { return static_cast<float>(i); }
};

struct larger {
  HAWSER_FN float operator()(float a, float b) const { return a < b ? b : a; }
};

struct unmarked_kernel {
  void operator()(std::size_t i, float* y) const { y[i] = 7; }
};

#ifdef WITH_MISTAKES
struct unmarked_term {
  float operator()(std::size_t /*i*/) const { return 1; }
};

struct unmarked_operation {
  float operator()(float a, float b) const { return a * b; }
};

float host_helper();
float helper_of_tile();

struct tile_calls_the_host {
  HAWSER_FN void operator()(hawser::tile<1> t, float* y) const {
    t.for_each([&](hawser::item<1> i) { y[i.number] = helper_of_tile(); });
  }
};

struct calls_the_host {
  HAWSER_FN void operator()(std::size_t i, float* y) const { y[i] = host_helper(); }
};

#endif

int main() {
  const hawser::device<hawser::cuda_backend> dev;
  hawser::queue q{dev};
  const auto y = hawser::allocate<float>(dev, 64, hawser::device_local);
  q.launch(range{64}, mark{}, out(y));
  q.launch(range{4, 4, 4}, mark{}, out(y));
  q.launch(hawser::tiles{range{64}, range{64}}, reverse{}, hawser::local<float>(64), inout(y));
  q.reduce(range{64}, out(y), 0.0F, std::plus{}, term{});
  q.reduce(range{64}, out(y), 0.0F, larger{}, term{});
  q.fill(hawser::allocate<double>(dev, 64, hawser::device_local), 0.1);
  hawser::wait_all({q.submit(hawser::command::marker{})});

#ifdef WITH_MISTAKES
  q.launch(range{64}, unmarked_kernel{}, out(y));
  q.launch(range{64}, calls_the_host{}, out(y));
  q.launch(hawser::tiles{range{64}, range{64}}, tile_calls_the_host{}, out(y));
  q.reduce(range{64}, out(y), 0.0F, std::plus{}, unmarked_term{});
  q.reduce(range{64}, out(y), 0.0F, unmarked_operation{}, term{});
#elif defined(WITH_STANDARD_FUNCTION)
  q.reduce(range{64}, out(y), 0.0F, std::ranges::max, term{});
#else
  // The host backend takes any functor, under nvcc too.
  const hawser::device<hawser::host_backend> cpu;
  hawser::queue{cpu}.launch(range{64}, unmarked_kernel{}, out(hawser::allocate<float>(cpu, 64, hawser::cached)));
#endif
}
