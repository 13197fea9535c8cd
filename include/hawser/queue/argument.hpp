#pragma once

#include <concepts>
#include <cstddef>
#include <source_location>
#include <type_traits>

#include <hawser/base/detail/address.hpp>
#include <hawser/base/detail/internals.hpp>
#include <hawser/memory/buffer.hpp>
#include <hawser/memory/detail/allocation.hpp>
#include <hawser/queue/detail/argument_claim.hpp>

namespace hawser {

/// Which bytes a command touches, and how.
struct buffer_access {
  access_mode mode = access_mode::read;
  const void* allocation = nullptr;  ///< Equal for slices and pool blocks of one allocation; null if there is none.
  byte_range range;
  std::source_location where;
};

/// For authors of backends: asks `pointer_for` and `bind` for the CPU's pointers, whatever the buffers' backend.
struct cpu_view {};

/// Who is to use a pointer: the device of a backend, or the CPU.
template <class T>
concept viewer = std::same_as<T, cpu_view> || device_backend<T>;

/// A buffer as a command's argument; see `in`, `out` and `inout`. One that is kept keeps the memory.
template <element T, memory_backend B, memory_kind Kind, access_mode Mode>
class buffer_argument {
 public:
  using value_type = T;
  using backend_type = B;
  using kind_type = Kind;

  /// What the function receives.
  using pointer = std::conditional_t<Mode == access_mode::read, const T*, T*>;

  static constexpr access_mode mode = Mode;

  buffer_argument(const buffer<T, B, Kind>& source, std::source_location where) noexcept
      : buffer_argument{source, where, detail::claim_tag{}, detail::internals::state_of(source).allocation} {}

  // One that was moved from still keeps the memory, and stays usable.
  buffer_argument(const buffer_argument&) noexcept = default;
  buffer_argument(buffer_argument&&) noexcept = default;
  buffer_argument& operator=(const buffer_argument&) noexcept = default;
  buffer_argument& operator=(buffer_argument&&) noexcept = default;
  [[gnu::always_inline]] ~buffer_argument() = default;

  [[nodiscard]] std::size_t size() const noexcept { return range_.size / sizeof(T); }
  [[nodiscard]] std::size_t size_bytes() const noexcept { return range_.size; }

  [[nodiscard]] buffer_access access() const noexcept {
    return {.mode = Mode,
            .allocation = state_ != nullptr ? &state_->whole() : nullptr,
            .range = {range_.offset, range_.size},
            .where = where_};
  }

  /// The device's address if `Viewer` is the buffer's own backend or the CPU has none, and else the CPU's.
  template <viewer Viewer>
  [[nodiscard]] pointer pointer_for() const {
    if (state_ == nullptr) return nullptr;
    if constexpr (std::derived_from<B, Viewer> || !cpu_visible<Kind>) {
      return detail::pointer_at<T>(state_->memory().device_address() + range_.offset);
    } else {
      return reinterpret_cast<T*>(state_->memory().data() + range_.offset);
    }
  }

  /// For backends: the memory that `access().range` is a part of; null if there is no allocation.
  [[nodiscard]] typename B::memory* memory() const noexcept { return state_ != nullptr ? &state_->memory() : nullptr; }

 private:
  friend detail::internals;

  /// The claim is made of what follows, and is none if nothing does.
  template <class... Claim>
  buffer_argument(const buffer<T, B, Kind>& source, std::source_location where, detail::claim_tag /*tag*/,
                  Claim&... claim) noexcept
      : state_{detail::internals::state_of(source).allocation.get()},
        range_{detail::internals::state_of(source).range},
        where_{where},
        claim_{claim...} {}

  /// The same with no claim, for the length of a submission.
  buffer_argument(const buffer_argument& lender, detail::claim_tag /*tag*/) noexcept
      : state_{lender.state_}, range_{lender.range_}, where_{lender.where_} {}

  detail::allocation<B, Kind>* state_;
  byte_range range_;
  std::source_location where_;
  detail::argument_claim claim_;
};

namespace detail {

template <access_mode Mode, class T, class B, class Kind>
[[nodiscard]] buffer_argument<T, B, Kind, Mode> argument_on_loan(const buffer<T, B, Kind>& source,
                                                                 std::source_location where,
                                                                 statement_loan& loan) noexcept {
  return internals::make<buffer_argument<T, B, Kind, Mode>>(source, where, claim_tag{},
                                                            internals::state_of(source).allocation, loan);
}

}  // namespace detail

/// Hands a function `const T*`, and declares that it only reads.
template <element T, memory_backend B, memory_kind Kind>
[[nodiscard]] buffer_argument<T, B, Kind, access_mode::read> in(
    const buffer<T, B, Kind>& source, std::source_location where = std::source_location::current(),
    detail::statement_loan&& loan = {}) noexcept {
  return detail::argument_on_loan<access_mode::read>(source, where, loan);
}

/// Hands a function `const T*`, and declares that it only reads. The result keeps the temporary buffer's memory.
template <element T, memory_backend B, memory_kind Kind>
[[nodiscard]] buffer_argument<T, B, Kind, access_mode::read> in(
    const buffer<T, B, Kind>&& source, std::source_location where = std::source_location::current()) noexcept {
  return {source, where};
}

/// Hands a function `T*`, and declares that it only writes.
template <element T, memory_backend B, memory_kind Kind>
[[nodiscard]] buffer_argument<T, B, Kind, access_mode::write> out(
    const buffer<T, B, Kind>& target, std::source_location where = std::source_location::current(),
    detail::statement_loan&& loan = {}) noexcept {
  return detail::argument_on_loan<access_mode::write>(target, where, loan);
}

/// Hands a function `T*`, and declares that it only writes. The result keeps the temporary buffer's memory.
template <element T, memory_backend B, memory_kind Kind>
[[nodiscard]] buffer_argument<T, B, Kind, access_mode::write> out(
    const buffer<T, B, Kind>&& target, std::source_location where = std::source_location::current()) noexcept {
  return {target, where};
}

/// Hands a function `T*`, and declares that it reads and writes.
template <element T, memory_backend B, memory_kind Kind>
[[nodiscard]] buffer_argument<T, B, Kind, access_mode::read_write> inout(
    const buffer<T, B, Kind>& target, std::source_location where = std::source_location::current(),
    detail::statement_loan&& loan = {}) noexcept {
  return detail::argument_on_loan<access_mode::read_write>(target, where, loan);
}

/// Hands a function `T*`, and declares that it reads and writes. The result keeps the temporary buffer's memory.
template <element T, memory_backend B, memory_kind Kind>
[[nodiscard]] buffer_argument<T, B, Kind, access_mode::read_write> inout(
    const buffer<T, B, Kind>&& target, std::source_location where = std::source_location::current()) noexcept {
  return {target, where};
}

namespace detail {

template <class T>
inline constexpr bool is_buffer = false;
template <class T, class B, class Kind>
inline constexpr bool is_buffer<buffer<T, B, Kind>> = true;

template <class T>
inline constexpr bool is_buffer_argument = false;
template <class T, class B, class Kind, access_mode Mode>
inline constexpr bool is_buffer_argument<buffer_argument<T, B, Kind, Mode>> = true;

template <class T>
struct lowering {
  using type = T;
};
template <class T, class B, class Kind, access_mode Mode>
struct lowering<buffer_argument<T, B, Kind, Mode>> {
  using type = typename buffer_argument<T, B, Kind, Mode>::pointer;
};

/// What a function receives for an argument of type `T`.
template <class T>
using lowered = typename lowering<T>::type;

/// A queue's member hands its own parameter on to a command.
template <class T>
[[nodiscard]] decltype(auto) lend(T& argument) noexcept {
  if constexpr (is_buffer_argument<T>) {
    return internals::make<T>(argument, claim_tag{});
  } else {
    return std::move(argument);
  }
}

template <access_mode Mode, class T, class B, class Kind>
[[nodiscard]] buffer_argument<T, B, Kind, Mode> lend(const buffer<T, B, Kind>& source,
                                                     std::source_location where) noexcept {
  return internals::make<buffer_argument<T, B, Kind, Mode>>(source, where, claim_tag{});
}

template <class Viewer, class T>
[[nodiscard]] decltype(auto) lower(T& argument) {
  if constexpr (is_buffer_argument<T>) {
    return argument.template pointer_for<Viewer>();
  } else {
    return std::move(argument);
  }
}

}  // namespace detail

/// What `in` returns.
template <class T>
concept input_argument = detail::is_buffer_argument<T> && T::mode == access_mode::read;

/// What `out` and `inout` return.
template <class T>
concept output_argument = detail::is_buffer_argument<T> && T::mode != access_mode::read;

/// What a kernel can be given: a value, or a buffer wrapped in `in`, `out` or `inout`.
template <class T>
concept kernel_argument = std::move_constructible<T> && !detail::is_buffer<T>;

/// What a compiled kernel can be given: a buffer wrapped in `in`, `out` or `inout`, or a value that is its bytes.
template <class T>
concept grid_argument = kernel_argument<T> && std::is_trivially_copyable_v<detail::lowered<T>>;

}  // namespace hawser
