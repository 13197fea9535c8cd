#pragma once

// For the tests that take a device compiler.

#include <atomic>
#include <chrono>
#include <cstddef>
#include <thread>

#include "gpu/spy.hpp"

using hawser::device_local;
using hawser::grid;
using hawser::range;
using namespace std::chrono_literals;

struct spin {
  HAWSER_FN void operator()(std::size_t /*i*/, volatile int* flags) const {
    flags[0] = 1;
    while (flags[1] == 0) {
    }
  }
};

/// Holds a queue in a kernel that has started. Declare it after the queue and its buffers, since a free waits for it.
template <class B>
class device_gate {
 public:
  device_gate(const hawser::device<B>& dev, hawser::queue<B>& q)
      : flags_{hawser::allocate<int>(dev, 2, hawser::cached)} {
    flags_.copy_from_host(ints{0, 0});
    point = q.launch(range{1}, spin{}, inout(flags_));
    while (std::atomic_ref<int>{flags_.data()[0]} == 0) std::this_thread::yield();
  }

  device_gate(const device_gate&) = delete;
  device_gate& operator=(const device_gate&) = delete;
  ~device_gate() { open(); }

  void open() const { std::atomic_ref<int>{flags_.data()[1]} = 1; }

  hawser::point point;

 private:
  hawser::buffer<int, B, hawser::cached_t> flags_;
};

struct count_visit {
  HAWSER_FN void operator()(std::size_t i, int* out) const { ++out[i]; }

  HAWSER_FN void operator()(std::size_t x, std::size_t y, std::size_t z, int* out, std::size_t width,
                            std::size_t height) const {
    ++out[(((z * height) + y) * width) + x];
  }
};

/// Loading a kernel may wait for the device, so those that are launched behind a gate are run once before.
struct with_kernels : with_spy {
  with_kernels() { q.launch(range{1}, count_visit{}, inout(zeros(1))).wait(); }

  hawser::buffer<int, spied_backend, hawser::cached_t> counter = zeros(1);

  hawser::point count_on(hawser::queue<spied_backend>& target) const {
    return target.launch(range{1}, count_visit{}, inout(counter));
  }
};
