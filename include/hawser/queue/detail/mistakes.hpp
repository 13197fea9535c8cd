#pragma once

#include <cstddef>
#include <cstdint>

#include <hawser/queue/argument.hpp>
#include <hawser/queue/kernel.hpp>
#include <hawser/sync/point.hpp>

// Tells the usual mistakes in a launch apart. A constraint alone would refuse them with pages that name no remedy.

namespace hawser::detail {

enum class mistake : std::uint8_t { none, no_range, bare_buffer, writes_input, not_const, bad_result, no_match };

/// `inout(b)` for `in(b)`, and any other argument as it is.
template <class T>
struct made_writable {
  using type = T;
};
template <class T, class B, class Kind>
struct made_writable<buffer_argument<T, B, Kind, access_mode::read>> {
  using type = buffer_argument<T, B, Kind, access_mode::read_write>;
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
template <mistake Made, class... Dependent>
point explain() {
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
                "reduce stores its result in a buffer: pass hawser::out(result) after the range");
  static_assert(Made != mistake::no_match,
                "the kernel must take a std::size_t for each dimension of the range, and then each argument in order");
  // clang-format on
  return {};
}

}  // namespace hawser::detail
