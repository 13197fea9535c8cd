// A std::pmr::vector that grows in a pool, and that a kernel then works on where it lies.
//
//   g++ -std=c++20 -O2 -Iinclude examples/pmr_vector.cpp

#include <cstddef>
#include <cstdio>
#include <exception>
#include <memory_resource>
#include <vector>

#include <hawser/hawser.hpp>
#include <hawser/interop/pmr.hpp>

struct square {
  HAWSER_FN void operator()(std::size_t i, int* values) const { values[i] *= values[i]; }
};

int main() try {
  const hawser::device<hawser::default_backend> dev;
  hawser::queue q{dev};
  hawser::pool_resource resource{hawser::pool{dev, hawser::cached}};

  std::pmr::vector<int> values{&resource};
  for (int i = 0; i < 1000; ++i) values.push_back(i);

  const auto same = resource.buffer_of(values);
  same.sync_for_device();  // a vector has no guards, so the syncs are ours
  q.launch(hawser::range{same.size()}, square{}, hawser::inout(same)).wait();
  same.sync_for_cpu();

  std::printf("999 squared is %d\n", values.back());
  return values.back() == 998'001 ? 0 : 1;
} catch (const std::exception& failure) {
  std::fprintf(stderr, "%s\n", failure.what());
  return 1;
}
