#pragma once

#include <cstdint>
#include <limits>
#include <type_traits>

#include "fixture.hpp"

// NOLINTBEGIN(bugprone-signed-char-misuse, cert-str34-c, readability-implicit-bool-conversion)
struct integer_arithmetic {
  template <class T>
  __host__ __device__ void operator()(T a, T b, T c, outcomes<T>& out) const {
    using bits = std::make_unsigned_t<T>;
    using wide = std::common_type_t<bits, unsigned>;
    constexpr unsigned width = sizeof(T) * 8;
    const wide x = static_cast<bits>(a);
    const wide y = static_cast<bits>(b);
    const wide z = static_cast<bits>(c);
    const auto least = [](T p, T q) { return p < q ? p : q; };
    const auto most = [](T p, T q) { return p < q ? q : p; };
    const T divisor = b == 0 || b == static_cast<T>(-1) ? T{3} : b;
    const auto shift = static_cast<unsigned>(y % width);
    T wrapped = 0;

    out(x + y);
    out(x - y);
    out(1000 - x);
    out(x + y + z);
    out(x * y);
    out((x * z) + y);
    out(a / divisor);
    out(a % divisor);
    out(a / 7);
    out(a % 1000);
    out((static_cast<unsigned>(x & 0xFF'FFFF) * static_cast<unsigned>(y & 0xFF'FFFF)) + static_cast<unsigned>(z));
    out((std::int64_t{static_cast<std::int16_t>(a)} * static_cast<std::int16_t>(b)) >> 3U);
    out((std::int64_t{static_cast<std::int32_t>(a)} * static_cast<std::int32_t>(b)) >> 32U);
    out((std::uint64_t{static_cast<std::uint32_t>(x)} * static_cast<std::uint32_t>(y)) >> 32U);
    out(__builtin_add_overflow(a, b, &wrapped));
    out(__builtin_sub_overflow(a, c, &wrapped));
    out(__builtin_mul_overflow(a, b, &wrapped));
    out(static_cast<bits>(x + z) < x ? std::numeric_limits<bits>::max() : x + z);
    out(x > z ? x - z : 0);
    out(a < b ? y - x : x - y);
    out(a < T{} ? -x : x);

    out(least(a, b));
    out(most(a, b));
    out(least(least(b, c), a));
    out(most(most(a, c), b));
    out(most(least(a, T{100}), T{10}));
    out((a < b) + (2 * (a <= c)) + (4 * (b == c)) + (8 * (a != T{5})) + (16 * (c > T{77})) + (32 * (b >= T{3})));

    out((x & y) | z);
    out(~(x ^ y));
    out((x & ~z) | (y & z));
    out((x ^ z) + y);
    out(x << shift);
    out(a >> shift);
    out((x << shift) | (x >> ((width - shift) % width)));
    out((x << 3U) + y);
    out((x >> 5U) & 0x3FU);
    out(static_cast<std::int8_t>(x >> 3U));
    out((x >> shift) & 1U ? y : z);
    out(x | (wide{1} << shift));
    out(__builtin_popcountll(x));
    out(x != 0 ? __builtin_clzll(x) : -1);
    out(x != 0 ? __builtin_ctzll(x) : -1);
    out(__builtin_bitreverse64(x) >> (64 - width));
    out(__builtin_bswap64(x) >> (64 - width));
    out((x & 0xFF00U) | ((y >> 8U) & 0xFFU) | (z << 16U));
    out(((x >> 8U) & 0xFFU) * (y & 0xFFU));
  }
};

/// Two 16-bit integers in each register.
struct packed_integers {
  using pair = std::uint16_t __attribute__((ext_vector_type(2)));
  using signed_pair = std::int16_t __attribute__((ext_vector_type(2)));

  __host__ __device__ void operator()(unsigned a, unsigned b, unsigned c, outcomes<unsigned>& out) const {
    const auto x = __builtin_bit_cast(pair, a);
    const auto y = __builtin_bit_cast(pair, b);
    const auto z = __builtin_bit_cast(pair, c);
    const auto word = [](auto value) { return __builtin_bit_cast(unsigned, value); };
    out(word(x + y));
    out(word(x - y.yx));
    out(word((x * y) + z));
    out(word(x.xx * 5));
    out(word(x << (y & 15)));
    out(word(x >> (y & 15)));
    out(word(__builtin_bit_cast(signed_pair, a) >> 3));
    out(word(__builtin_elementwise_min(x, z)));
    out(word(__builtin_elementwise_max(__builtin_bit_cast(signed_pair, a), __builtin_bit_cast(signed_pair, b))));
    out(word(pair{x.y, z.x}));
  }
};
// NOLINTEND(bugprone-signed-char-misuse, cert-str34-c, readability-implicit-bool-conversion)

TEST_CASE_TEMPLATE("integers", T, std::int8_t, std::uint16_t, std::int16_t, std::uint32_t, std::int32_t, std::uint64_t,
                   std::int64_t) {
  check_against_cpu<integer_arithmetic, T>(seeded_triples(2048, any_integer<T>));
}

TEST_CASE_TEMPLATE("integers in scalar registers", T, std::uint32_t, std::int32_t, std::uint64_t, std::int64_t) {
  check_against_cpu<integer_arithmetic, T, true>(seeded_triples(256, any_integer<T>));
}

TEST_CASE("packed integers") {
  check_against_cpu<packed_integers, unsigned>(seeded_triples(1024, any_integer<unsigned>));
}
