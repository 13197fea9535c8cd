#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <exception>
#include <type_traits>

#include <hawser/queue/argument.hpp>
#include <hawser/queue/kernel.hpp>
#include <hawser/sync/point.hpp>

// Tells the usual mistakes in a launch apart. A constraint alone would refuse them with pages that name no remedy.

namespace hawser::detail {

enum class mistake : std::uint8_t {
  none,
  no_range,
  bare_buffer,
  writes_input,
  not_const,
  bad_result,
  narrow_init,
  no_match,
  no_tile
};

/// `inout(b)` for `in(b)`, and any other argument as it is.
template <class T>
struct made_writable {
  using type = T;
};
template <class T, class B, class Kind, std::size_t Rank>
struct made_writable<buffer_argument<T, B, Kind, access_mode::read, Rank>> {
  using type = buffer_argument<T, B, Kind, access_mode::read_write, Rank>;
};

template <class F, std::size_t Rank, class... Args>
[[nodiscard]] constexpr mistake mistake_in_kernel() noexcept {
  if constexpr ((is_buffer<Args> || ...)) {
    return mistake::bare_buffer;
  } else if constexpr (kernel<F, Rank, Args...>) {
    return mistake::none;
  } else if constexpr (kernel<F, Rank, typename made_writable<Args>::type...>) {
    return mistake::writes_input;
  } else if constexpr (requires { typename kernel_result<F&, Rank, Args...>; }) {  // a reference ignores the const
    return mistake::not_const;
  } else {
    return mistake::no_match;
  }
}

template <class Result, class F, std::size_t Rank, class... Args>
[[nodiscard]] constexpr mistake mistake_in_reduce() noexcept {
  return output_argument<Result> ? mistake_in_kernel<F, Rank, Args...>() : mistake::bad_result;
}

/// For a reduction that gives a `T`. With an `init` of 0, a sum of doubles would be one of ints.
template <class T, class F, std::size_t Rank, class... Args>
[[nodiscard]] constexpr mistake mistake_in_result() noexcept {
  if constexpr (mistake_in_kernel<F, Rank, Args...>() != mistake::none) {
    return mistake_in_kernel<F, Rank, Args...>();
  } else {
    using term = std::remove_cvref_t<kernel_result<F, Rank, Args...>>;
    if constexpr (std::integral<T> && std::is_arithmetic_v<term>) {
      return std::floating_point<term> || sizeof(term) > sizeof(T) ? mistake::narrow_init : mistake::none;
    } else {
      return std::convertible_to<term, T> ? mistake::none : mistake::narrow_init;
    }
  }
}

template <class F, std::size_t Rank, class... Args>
[[nodiscard]] constexpr mistake mistake_in_tiles() noexcept {
  if constexpr ((is_buffer<Args> || ...)) {
    return mistake::bare_buffer;
  } else if constexpr (tile_kernel<F, Rank, Args...>) {
    return mistake::none;
  } else if constexpr (tile_kernel<F, Rank, typename made_writable<Args>::type...>) {
    return mistake::writes_input;
  } else {
    return tile_kernel<F&, Rank, Args...> ? mistake::not_const : mistake::no_tile;
  }
}

/// For a function that cannot be called as it is.
template <class F, class... Args>
[[nodiscard]] constexpr mistake mistake_in_call() noexcept {
  if constexpr ((is_buffer<Args> || ...)) {
    return mistake::bare_buffer;
  } else {
    return host_function<F, typename made_writable<Args>::type...> ? mistake::writes_input : mistake::none;
  }
}

/// Never compiles. `Dependent` only puts that off until the caller is instantiated.
template <mistake Made, class Result = point, class... Dependent>
Result explain() {
  // clang-format off
  static_assert(Made != mistake::no_range,
                "launch takes a range first: write hawser::range{n}");
  static_assert(Made != mistake::bare_buffer,
                "say what the function does with each buffer: pass hawser::in(b), hawser::out(b) or hawser::inout(b)");
  static_assert(Made != mistake::writes_input,
                "in(b) gives a const pointer: pass out(b) or inout(b) for a buffer that is written, or take const T*");
  static_assert(Made != mistake::not_const,
                "a kernel is called from many threads: make its operator() const, and do not make a lambda mutable");
  static_assert(Made != mistake::bad_result,
                "to store the result of reduce in a buffer, pass hawser::out(result) after the range");
  static_assert(Made != mistake::narrow_init,
                "the result has the type of init, which cannot hold the kernel's terms: write 0.0 or std::size_t{0}");
  static_assert(Made != mistake::no_tile,
                "the kernel must take a hawser::tile of the range's rank, and then each argument in order");
  static_assert(Made != mistake::no_match,
                "the kernel must take a std::size_t for each dimension of the range, and then each argument in order");
  // clang-format on
  std::terminate();
}

}  // namespace hawser::detail
