// Uses the backend in custom_backend.hpp. It has no queues, so a host queue works on its buffers.
//
//   g++ -std=c++20 -O2 -Iinclude examples/custom_backend.cpp

#include <cstddef>
#include <cstdint>
#include <cstdio>

#include <hawser/hawser.hpp>

#include "custom_backend.hpp"

struct mask {
  HAWSER_FN void operator()(std::size_t i, std::uint8_t* key) const { key[i] ^= 0x36; }
};

int main() try {
  hawser::queue q{hawser::device<hawser::host_backend>{}};

  // Falls back to ordinary memory if the first backend has no device.
  return hawser::with_backend<locked_backend, hawser::host_backend>([&q](const auto& dev) {
    const auto key = hawser::allocate<std::uint8_t>(dev, 32, hawser::cached);
    q.fill(key, 0xFF);
    q.launch(hawser::range{key.size()}, mask{}, hawser::inout(key));
    std::printf("%zu bytes of %s, in an allocation of %zu\n", key.size(), dev.name().c_str(), key.capacity_bytes());
    return key.read()[31] == 0xC9 ? 0 : 1;
  });
} catch (const std::exception& failure) {
  std::fprintf(stderr, "%s\n", failure.what());
  return 1;
}
