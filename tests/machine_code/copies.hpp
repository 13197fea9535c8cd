#pragma once

// The runtimes' own kernels, and the copy engine.

#include <algorithm>
#include <cstddef>
#include <memory>
#include <vector>

#include "fixture.hpp"

TEST_CASE("fills and copies at odd addresses") {
  std::vector<char> wanted(10'007);
  const on_device<char> bytes{wanted.size()};
  must(hipMemset(bytes.get() + 3, 9, 4000));
  must(hipMemcpy(bytes.get() + 5001, bytes.get() + 2, 4003, hipMemcpyDeviceToDevice));
  std::fill_n(&wanted[3], 4000, 9);
  std::fill_n(&wanted[5002], 4000, 9);
  CHECK((bytes.contents() == wanted));
}

TEST_CASE("a rectangle is copied to the device, within it, and back") {
  constexpr std::size_t width = 37;
  constexpr std::size_t height = 21;
  const std::vector<int> values = seeded_ints(64 * height);
  void* block = nullptr;
  must(hipHostMalloc(&block, values.size() * sizeof(int), 0));
  const std::unique_ptr<int, hipError_t (*)(void*)> pinned{static_cast<int*>(block), hipHostFree};
  std::copy(values.begin(), values.end(), pinned.get());

  const on_device<int> first{48 * height};
  const on_device<int> second{40 * height};
  const auto copy = [](int* to, std::size_t to_pitch, const int* from, std::size_t from_pitch) {
    must(hipMemcpy2D(to, to_pitch * sizeof(int), from, from_pitch * sizeof(int), width * sizeof(int), height,
                     hipMemcpyDefault));
  };
  copy(first.get() + 1, 48, pinned.get() + 2, 64);
  copy(second.get(), 40, first.get() + 1, 48);
  copy(pinned.get() + 20, 64, second.get(), 40);

  std::vector<int> wanted = values;
  for (std::size_t y = 0; y < height; ++y) std::copy_n(&values[(y * 64) + 2], width, &wanted[(y * 64) + 20]);
  CHECK(std::equal(wanted.begin(), wanted.end(), pinned.get()));
}
