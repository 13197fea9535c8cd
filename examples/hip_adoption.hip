// A HIP program gains Hawser a piece at a time. Each stage does the same job, y += 2 x, and any is a place to stop.
//
//   hipcc -std=c++20 -O2 -Iinclude --offload-arch=gfx90a examples/hip_adoption.hip

#include <hip/hip_runtime.h>

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <cstdio>
#include <stdexcept>
#include <vector>

#include <hawser/backend/hip.hpp>
#include <hawser/hawser.hpp>

// What the program has to begin with: a kernel, a stream and two arrays.

extern "C" __global__ void saxpy(unsigned count, float a, const float* x, float* y) {  // NOLINT(*-internal-linkage)
  const unsigned i = (blockIdx.x * blockDim.x) + threadIdx.x;  // NOLINT(*-accessed-through-instance)
  if (i < count) y[i] += a * x[i];
}

namespace {

constexpr unsigned count = 1 << 16;
constexpr unsigned threads = 256;
constexpr std::size_t size_bytes = count * sizeof(float);

void check(hipError_t status) {
  if (status != hipSuccess) throw std::runtime_error{hipGetErrorName(status)};
}

struct application {
  application() {
    check(hipStreamCreate(&stream));
    check(hipMalloc(&x, size_bytes));
    check(hipMalloc(&y, size_bytes));
    const std::vector ones(count, 1.0F);
    check(hipMemcpy(x, ones.data(), size_bytes, hipMemcpyDefault));
    check(hipMemcpy(y, ones.data(), size_bytes, hipMemcpyDefault));
  }

  application(const application&) = delete;
  application& operator=(const application&) = delete;

  ~application() {
    static_cast<void>(hipFree(y));
    static_cast<void>(hipFree(x));
    static_cast<void>(hipStreamDestroy(stream));
  }

  [[nodiscard]] bool has_everywhere(float expected) const {
    std::vector<float> found(count);
    check(hipMemcpy(found.data(), y, size_bytes, hipMemcpyDefault));
    return std::count(found.begin(), found.end(), expected) == count;
  }

  hipStream_t stream = nullptr;
  float* x = nullptr;
  float* y = nullptr;
};

void launch_saxpy(hipStream_t stream, const float* x, float* y) {
  saxpy<<<count / threads, threads, 0, stream>>>(count, 2.0F, x, y);
  check(hipGetLastError());
}

void plain_hip(const application& app) {
  launch_saxpy(app.stream, app.x, app.y);
  check(hipStreamSynchronize(app.stream));
}

// Then Hawser comes in.

using device = hawser::device<hawser::hip_backend>;

/// A queue on the program's stream gives a wait with a timeout, which HIP lacks. The launch is untouched.
void borrow_the_stream(const application& app) {
  hawser::queue q = hawser::borrow(device{}, app.stream);
  const hawser::point done = q.call_native(launch_saxpy, app.x, app.y);
  while (done.wait_for(std::chrono::seconds{1}) == hawser::wait_status::pending) std::puts("still working");
  done.wait();
}

/// Buffers on the program's pointers have checked slices and copies. The kernel can be held back for a signal that
/// another thread or process has yet to give.
void borrow_the_pointers(const application& app) {
  const device dev;
  hawser::queue q = hawser::borrow(dev, app.stream);
  const auto x = hawser::borrow(dev, app.x, count, hawser::device_local);
  const auto y = hawser::borrow(dev, app.y, count, hawser::device_local);
  const hawser::signal input_ready{dev};
  q.wait(input_ready.at(1));
  q.launch(hawser::grid{count / threads, threads}, saxpy, count, 2.0F, in(x), inout(y));
  input_ready.advance_to(1);
  q.finish();
}

struct axpy {
  HAWSER_FN void operator()(std::size_t i, float a, const float* x, float* y) const { y[i] += a * x[i]; }
};

/// With its own queue, its own memory and a functor, the code runs on CUDA and on the CPU too. `x` may be dropped while
/// the kernel still needs it.
template <hawser::functor_backend B>
hawser::point portable(const hawser::device<B>& dev, hawser::queue<B>& q,
                       const hawser::buffer<float, B, hawser::device_local_t>& y) {
  const auto x = hawser::allocate<float>(dev, y.size(), hawser::device_local);
  q.fill(x, 1.0F);
  return q.launch(hawser::range{y.size()}, axpy{}, 2.0F, in(x), inout(y));
}

void own_the_rest(const application& app) {
  const device dev;
  hawser::queue q{dev};
  portable(dev, q, hawser::borrow(dev, app.y, count, hawser::device_local)).wait();
}

}  // namespace

int main() try {
  const application app;
  float expected = 1;
  for (const auto stage : {plain_hip, borrow_the_stream, borrow_the_pointers, own_the_rest}) {
    stage(app);
    expected += 2;
    if (!app.has_everywhere(expected)) return 1;
    std::printf("y is %.0f\n", expected);
  }
} catch (const std::exception& failure) {
  std::fprintf(stderr, "%s\n", failure.what());
  return 1;
}
