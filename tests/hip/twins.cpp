// Twins of the `__global__` functions of the tests and the examples.

#include <cstdint>

#include "rig.hpp"

namespace {

/// From examples/hip_adoption.hip.
void saxpy(rig::launch& launch) {
  struct layout {
    std::uint32_t count;
    float a;
    std::uint64_t x, y;
  };
  const auto [count, a, x_address, y_address] = launch.arguments<layout>();
  const std::uint32_t covered = count < launch.grid[0] ? count : launch.grid[0];
  const auto* const x = static_cast<const float*>(launch.translate(x_address));
  auto* const y = static_cast<float*>(launch.translate(y_address));
  for (std::uint32_t i = 0; i < covered; ++i) y[i] += a * x[i];
}

/// From tests/gpu/kernels.hip.
void describe_launch(rig::launch& launch) {
  struct layout {
    std::int8_t small;
    double large;
    std::uint64_t out;
  };
  const auto [small, large, address] = launch.arguments<layout>();
  auto* out = static_cast<int*>(launch.translate(address));
  for (std::size_t axis = 0; axis < 3; ++axis) {
    *out++ = static_cast<int>(launch.grid.at(axis) / launch.workgroup.at(axis));
    *out++ = launch.workgroup.at(axis);
  }
  *out++ = small;  // NOLINT(bugprone-signed-char-misuse, cert-str34-c)
  *out = static_cast<int>(large);
}

// NOLINTNEXTLINE(cert-err58-cpp)
[[maybe_unused]] const bool added = rig::add_twin("saxpy", saxpy) &&
                                    rig::add_twin("describe_launch", describe_launch) &&
                                    rig::add_twin("do_nothing", [](rig::launch& /*launch*/) {});

}  // namespace
