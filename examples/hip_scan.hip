// A library that takes a stream, here rocPRIM, as one more command. Its temporary storage is a block of a pool, which
// is dropped at once and serves the next scan with no wait. CUB's algorithms are called in the same way.
//
//   hipcc -std=c++20 -O2 -Iinclude --offload-arch=gfx90a examples/hip_scan.hip

#include <hip/hip_runtime.h>

#include <cstddef>
#include <cstdio>
#include <exception>
#include <iostream>  // rocPRIM 5 needs it
#include <rocprim/device/device_scan.hpp>
#include <stdexcept>

#include <hawser/backend/hip.hpp>
#include <hawser/hawser.hpp>

using numbers = hawser::buffer<unsigned, hawser::hip_backend, hawser::device_local_t>;
using scratch_pool = hawser::pool<hawser::hip_backend, hawser::device_local_t>;

namespace {

/// to[i] = from[0] + ... + from[i]
void running_sums(hawser::queue<hawser::hip_backend>& q, const scratch_pool& scratch, const numbers& from,
                  const numbers& to) {
  const auto scan = [count = from.size()](void* storage, std::size_t& storage_size, const unsigned* input,
                                          unsigned* output, hipStream_t stream) {
    return rocprim::inclusive_scan(storage, storage_size, input, output, count, rocprim::plus<unsigned>{}, stream);
  };
  std::size_t size = 0;
  if (scan(nullptr, size, nullptr, nullptr, nullptr) != hipSuccess) throw std::runtime_error{"rocPRIM names no size"};

  // The error that the function returns, if any, fails the queue.
  q.call_native([scan, size](hipStream_t stream, std::byte* storage, const unsigned* input,
                             unsigned* output) mutable { return scan(storage, size, input, output, stream); },
                out(hawser::allocate<std::byte>(scratch, size, q)), in(from), out(to));
}

}  // namespace

int main() try {
  constexpr unsigned count = 10'000;
  const hawser::device<hawser::hip_backend> dev;
  hawser::queue q{dev};
  const scratch_pool scratch{dev, hawser::device_local};
  const numbers a = hawser::allocate<unsigned>(dev, count, hawser::device_local);
  const numbers b = hawser::allocate<unsigned>(dev, count, hawser::device_local);

  q.fill(a, 1);
  running_sums(q, scratch, a, b);
  running_sums(q, scratch, b, a);

  unsigned last = 0;
  a.copy_to_host({&last, 1}, count - 1);
  std::printf("The numbers up to %u add up to %u\n", count, last);
  return last == count * (count + 1) / 2 ? 0 : 1;
} catch (const std::exception& failure) {
  std::fprintf(stderr, "%s\n", failure.what());
  return 1;
}
