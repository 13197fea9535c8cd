// Loads a code object, launches its kernel and times it, with no HIP runtime.
//
//   hipcc --genco --offload-arch=gfx90a examples/hsa_launch.hip -o scale.co
//   g++ -std=c++20 -O2 -Iinclude examples/hsa_launch.cpp -lhsa-runtime64 && ./a.out scale.co

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <exception>

#include <hawser/backend/hsa.hpp>
#include <hawser/hawser.hpp>

int main(int argc, char** argv) try {
  if (argc != 2) return std::fputs("usage: hsa_launch CODE_OBJECT\n", stderr), 2;
  constexpr unsigned count = 1'000'000;
  constexpr unsigned threads = 256;

  const hawser::device<hawser::hsa_backend> dev;
  const hawser::hsa::kernel scale = hawser::hsa::code_object{dev, argv[1]}.kernel("scale");
  const auto values = hawser::allocate<float>(dev, count, hawser::device_local);
  const auto result = hawser::allocate<float>(dev, count, hawser::cached);

  hawser::queue q{dev};
  const hawser::stopwatch watch;
  q.fill(values, 1.5F);
  q.timed(watch).launch(hawser::grid{(count + threads - 1) / threads, threads}, scale, hawser::inout(values), 2.0F,
                        count);
  q.copy(values, result);
  const bool is_right = std::ranges::count(result.read(), 3.0F) == count;

  if (const auto times = watch.reading()) {
    std::printf("%s ran the kernel in %.1f us\n", dev.name().c_str(),
                std::chrono::duration<double, std::micro>{times->elapsed()}.count());
  }
  return is_right ? 0 : 1;
} catch (const std::exception& failure) {
  std::fprintf(stderr, "%s\n", failure.what());
  return 1;
}
