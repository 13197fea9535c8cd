#pragma once

// Calls, the stack, and control flow that differs between lanes.

#include <cstdint>

#include "fixture.hpp"

// NOLINTNEXTLINE(misc-no-recursion)
[[gnu::noinline]] __host__ __device__ inline unsigned fibonacci(unsigned n) {
  return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2);
}

[[gnu::noinline]] __host__ __device__ inline unsigned twice(unsigned n) { return 2 * n; }

/// The pointer is flat, and may lead to the caller's stack.
[[gnu::noinline]] __host__ __device__ inline void scatter(std::uint64_t* wide, std::int8_t* narrow, unsigned seed) {
  for (unsigned i = 0; i < 40; ++i) {
    wide[i * 7 % 40] = std::uint64_t{seed} * (i + 0x1'0000'0001);
    narrow[i * 3 % 40] = static_cast<std::int8_t>(seed + i);
  }
}

struct calls_and_stack {
  __host__ __device__ void operator()(unsigned a, unsigned b, unsigned c, outcomes<std::uint64_t>& out) const {
    out(fibonacci(a % 7));
    unsigned (*volatile const chosen)(unsigned) = b % 2 == 0 ? twice : fibonacci;
    out(chosen(c % 6));

    std::uint64_t wide[40];
    std::int8_t narrow[40];
    scatter(wide, narrow, a);
    out(wide[b % 40]);
    out(narrow[c % 40]);

    // It stays in registers, which are then indexed.
    using row = unsigned __attribute__((ext_vector_type(32)));
    row values = a;
    for (unsigned i = 0; i < 32; ++i) values[i] *= i + c;
    values[b % 32] = 1;
    out(values[c % 32]);

    unsigned steps = 0;
    for (unsigned n = (a % 100) + 1; n != 1 && steps <= b % 64; ++steps) n = n % 2 == 0 ? n / 2 : (3 * n) + 1;
    out(steps);
    switch (c % 5) {
      case 0: return out(a);
      case 1: out(b); [[fallthrough]];
      case 3: return out(a ^ b);
      default: return;
    }
  }
};

TEST_CASE("calls, the stack and divergent branches") {
#if HIP_VERSION_MAJOR >= 6
  must(hipDeviceSetLimit(hipLimitStackSize, 16 << 10));
#endif
  check_against_cpu<calls_and_stack, std::uint64_t>(seeded_triples(256, any_integer<unsigned>));
  check_against_cpu<calls_and_stack, std::uint64_t, true>(seeded_triples(64, any_integer<unsigned>));
}
