#pragma once

#include <array>
#include <cmath>
#include <cstdint>
#include <limits>

#include "fixture.hpp"

/// Of every class, and often a small whole number or half of one.
template <class T>
T any_float(std::mt19937_64& random) {
  constexpr double infinity = std::numeric_limits<double>::infinity();
  constexpr std::array<int, 3> widest{26, 150, 1075};
  const int range = random() % 2 == 0 ? 8 : widest.at(sizeof(T) / 4);
  const std::array<double, 8> values{
      std::array{0.0, infinity, std::nan(""), 1.0}.at(random() % 4),
      static_cast<double>(random() % 20) / 2,
  };
  const std::size_t kind = random() % values.size();
  const double fraction = std::uniform_real_distribution<double>{}(random);
  const double size =
      kind < 2 ? values.at(kind) : std::ldexp(fraction, (static_cast<int>(random() % 2148) % (2 * range)) - range);
  return static_cast<T>(random() % 2 == 0 ? size : -size);
}

// NOLINTBEGIN(readability-implicit-bool-conversion)
/// What IEEE 754 rounds exactly.
struct exact_arithmetic {
  template <class T>
  __host__ __device__ void operator()(T a, T b, T c, outcomes<T>& out) const {
    out(a + b);
    out(a - std::abs(b));
    out(-a * c);
    out((a * 4) + T{0.5});
    out(a * T{0.3F});
    out(a / b);
    out(1 / c);
    out(std::fma(a, b, -c));
    out(std::fmod(a, b));
    out(std::fmin(a, b) + 0);  // the CPU may return either zero
    out(std::fmax(std::fmax(a, b), c) + 0);
    out(std::fmin(std::fmax(a, T{0}), T{1}) + 0);
    out(std::floor(a));
    out(std::ceil(a));
    out(std::trunc(a));
    out(std::rint(a));
    out(std::round(a) + 0);  // Clang 15 loses the sign of a zero
    out(std::copysign(a, std::isnan(b) ? T{1} : b));
    out(std::ldexp(a, -20));
    int exponent = 0;
    out(std::frexp(a, &exponent));
    out(std::isfinite(a) ? exponent : 0);
    out((a < b) + (2 * (a >= c)) + (4 * (b == c)) + (8 * (a != b)) + (16 * !(a > c)) +
        (32 * __builtin_isunordered(a, b)));
    out(std::isnan(a) + (2 * std::isinf(b)) + (4 * std::isfinite(c)) + (8 * __builtin_isnormal(a)));
    out(a > 0 ? b : -c);

    const T small = std::abs(a) < T{2e9} ? a : T{-7.5};
    const T large = std::abs(b) < T{9e18} ? b : T{1e15};
    out(static_cast<std::int32_t>(small));
    out(static_cast<std::uint32_t>(std::abs(small)));
    out(static_cast<std::int64_t>(large) / 3);
    out(static_cast<std::uint64_t>(std::abs(large)) / 3);
    out(static_cast<std::uint8_t>(static_cast<std::int32_t>(small) >> 8U));
    out(static_cast<float>(static_cast<double>(a) * 1.1));
  }
};

struct half_arithmetic {
  using half = _Float16;
  using pair = half __attribute__((ext_vector_type(2)));

  __host__ __device__ void operator()(half a, half b, half c, outcomes<float>& out) const {
    const auto rounded = [](half value) { return value; };  // the CPU would keep more digits
    out(rounded(a + b));
    out(rounded(-a * c));
    out(rounded(a - half{2}));
    out(rounded(a * half{0.3F}));
    out(rounded(a / b));
    out((a < b) + (2 * (a == c)) + (4 * __builtin_isnan(b)));
    out(a > half{0} ? b : c);
    out(std::fma(static_cast<float>(a), static_cast<float>(b), static_cast<float>(c) * 3));
    out(static_cast<half>(std::fma(static_cast<float>(a), static_cast<float>(c), 0.1F)));
    out(static_cast<half>(static_cast<std::int16_t>(a > half{-1000} && a < half{1000} ? a : half{3})));
    const pair sum = pair{a, b} + pair{c, a};
    const pair product = -sum * sum.yx;
    const pair doubled = product * half{2};
    for (const pair each : {sum, product, doubled}) out(each.x), out(each.y);
  }
};
// NOLINTEND(readability-implicit-bool-conversion)

/// Two floats in a pair of registers.
struct packed_floats {
  using pair = float __attribute__((ext_vector_type(2)));

  __host__ __device__ void operator()(float a, float b, float c, outcomes<float>& out) const {
    const pair sum = pair{a, b} + pair{c, a};
    const pair product = -sum * sum.yx;
    for (const pair each : {sum, product, product * 4, (product.xx * sum) - pair{b, c}}) out(each.x), out(each.y);
  }
};

/// The device's maths library, which builds on approximate instructions.
struct elementary_functions {
  template <class T>
  __host__ __device__ void operator()(T a, T b, T c, outcomes<T>& out) const {
    out(std::sqrt(std::abs(a)));
    out(std::cbrt(a));
    out(std::hypot(a, b));
    out(std::exp(a));
    out(std::exp2(b));
    out(std::log(std::abs(a)));
    out(std::log1p(std::abs(c)));
    out(std::pow(std::abs(a), c));
    out(std::sin(a * 1000));
    out(std::cos(b));
    out(std::sin(std::ldexp(a, std::numeric_limits<T>::max_exponent * static_cast<int>(std::abs(b) * 9) / 100)));
    out(std::tan(c));
    out(std::atan2(a, b));
    out(std::asin(c / 10));
    out(std::tanh(a));
    out(std::erf(b));
  }
};

TEST_CASE_TEMPLATE("floats", T, float, double) {
  check_against_cpu<exact_arithmetic, T>(seeded_triples(4096, any_float<T>));
  const auto moderate = [](std::mt19937_64& random) { return std::uniform_real_distribution<T>{-10, 10}(random); };
  check_against_cpu<elementary_functions, T>(seeded_triples(512, moderate), 4);
}

TEST_CASE("16-bit floats") { check_against_cpu<half_arithmetic, float>(seeded_triples(4096, any_float<_Float16>)); }
TEST_CASE("packed floats") { check_against_cpu<packed_floats, float>(seeded_triples(1024, any_float<float>)); }

static __global__ void fast_functions(float* values) {
  const float angle = values[0];
  values[0] = __sinf(angle);
  values[1] = __cosf(angle);
  values[2] = __expf(angle);
  values[3] = __frsqrt_rn(angle);
  // NOLINTNEXTLINE(bugprone-narrowing-conversions): it is one type under two names
  values[4] = static_cast<float>(__builtin_amdgcn_fracth(static_cast<_Float16>(angle)));
}

/// The mode's bits 4 and 5 say whether the denormals of 32-bit floats are kept.
// NOLINTNEXTLINE(readability-non-const-parameter): the assembly writes through it
static __global__ void halve_without_denormals(float* values) {
  asm volatile(
      "v_mul_f32 %0, 0.5, %0\n"
      "s_setreg_imm32_b32 hwreg(HW_REG_MODE, 4, 2), 0\n"
      "s_nop 2\n"
      "v_mul_f32 %1, 0.5, %1\n"
      "s_setreg_imm32_b32 hwreg(HW_REG_MODE, 4, 2), 3"
      : "+v"(values[0]), "+v"(values[1]));
}

TEST_CASE("denormals are flushed where the mode says so") {
  constexpr float least = std::numeric_limits<float>::min();
  const on_device<float> values{std::vector{least, least}};
  halve_without_denormals<<<1, 1>>>(values.get());
  CHECK(values.contents() == std::vector{least / 2, 0.0F});
}

TEST_CASE("the fast forms of functions") {
  const on_device<float> values{std::vector{2.5F, 0.0F, 0.0F, 0.0F, 0.0F}};
  fast_functions<<<1, 1>>>(values.get());
  const std::vector<float> found = values.contents();
  const std::array wanted{std::sin(2.5), std::cos(2.5), std::exp(2.5), 1 / std::sqrt(2.5), 0.5};
  for (std::size_t i = 0; i < wanted.size(); ++i) CHECK(found[i] == doctest::Approx(wanted.at(i)).epsilon(1e-5));
}
