#pragma once

// The tests of this folder are plain HIP, and check the rig's reading of machine code against the CPU's own run.

#include <hip/hip_runtime.h>

#include <cmath>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <limits>
#include <random>
#include <type_traits>
#include <vector>

#include <doctest/doctest.h>

#include "on_device.hpp"

/// What a function of three values works out, and on which lines.
template <class T>
struct outcomes {
  static constexpr int most = 96;

  template <class Value>
  __host__ __device__ void operator()(Value value, int line = __builtin_LINE()) {
    values[count] = static_cast<T>(value);  // NOLINT(bugprone-signed-char-misuse, cert-str34-c)
    lines[count++] = line;
  }

  T values[most];
  int lines[most];
  int count;
};

template <class T>
struct triple {
  T a;
  T b;
  T c;
};

/// With `IsUniform`, each workgroup has one triple, so the compiler uses the scalar registers where it can.
template <bool IsUniform, class T, class Result, class Function>
__global__ void work_out(const triple<T>* __restrict__ inputs, outcomes<Result>* __restrict__ outputs) {
  // NOLINTNEXTLINE(readability-static-accessed-through-instance)
  const unsigned place = IsUniform ? blockIdx.x : (blockIdx.x * 64) + threadIdx.x;
  const triple<T> input = inputs[place];
  outputs[place].count = 0;
  Function{}(input.a, input.b, input.c, outputs[place]);
}

/// Floats agree if they are within `slack` units of rounding. Without slack, the sign of a zero counts.
template <class T>
bool agree(T found, T wanted, double slack) {
  if constexpr (std::is_integral_v<T>) {
    return found == wanted;
  } else {
    const auto a = static_cast<double>(found);
    const auto b = static_cast<double>(wanted);
    if (std::isnan(b) || slack == 0)
      return std::isnan(b) ? std::isnan(a) : a == b && std::signbit(a) == std::signbit(b);
    using limits = std::numeric_limits<T>;
    return a == b || std::abs(a - b) <= slack * limits::epsilon() * std::fmax(std::abs(b), limits::min());
  }
}

/// Runs `Function` on the GPU and the CPU. The number of inputs is a multiple of 64.
template <class Function, class Result, bool IsUniform = false, class T>
void check_against_cpu(const std::vector<triple<T>>& inputs, double slack = 0) {
  const on_device<triple<T>> sent{inputs};
  const on_device<outcomes<Result>> made{inputs.size()};
  const auto count = static_cast<unsigned>(inputs.size());
  work_out<IsUniform, T, Result, Function>
      <<<IsUniform ? count : count / 64, IsUniform ? 1 : 64>>>(sent.get(), made.get());
  const std::vector<outcomes<Result>> found = made.contents();
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    const auto [a, b, c] = inputs[i];
    outcomes<Result> wanted{};
    Function{}(a, b, c, wanted);
    REQUIRE(found[i].count == wanted.count);
    for (int k = 0; k < wanted.count; ++k) {
      if (agree(found[i].values[k], wanted.values[k], slack)) continue;
      const auto shown = [](auto value) { return static_cast<long double>(value); };
      FAIL("line ", wanted.lines[k], " gives ", shown(found[i].values[k]), ", not ", shown(wanted.values[k]), ", for ",
           shown(a), ", ", shown(b), " and ", shown(c));
    }
  }
}

/// `make(random)` returns one value.
template <class Make>
auto seeded_triples(std::size_t count, Make make) {
  std::mt19937_64 random{count};
  std::vector<triple<decltype(make(random))>> made(count);
  for (auto& each : made) each = {make(random), make(random), make(random)};
  return made;
}

/// Of every magnitude, and often at the edge of one.
template <class T>
T any_integer(std::mt19937_64& random) {
  const std::uint64_t magnitude = random() % 4 == 0 ? ~std::uint64_t{0} : random();
  const std::uint64_t value = (magnitude >> (random() % 64)) + (random() % 2);
  return static_cast<T>(random() % 2 == 0 ? value : -value);
}

inline std::vector<int> seeded_ints(std::size_t count) {
  std::mt19937 random{static_cast<unsigned>(count)};
  std::vector<int> made(count);
  for (int& each : made) each = static_cast<int>(random() % 2001) - 1000;
  return made;
}
