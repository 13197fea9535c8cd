#pragma once

#include <concepts>
#include <cstddef>
#include <source_location>
#include <type_traits>

#include <hawser/base/detail/address.hpp>
#include <hawser/base/detail/internals.hpp>
#include <hawser/memory/buffer.hpp>
#include <hawser/memory/detail/allocation.hpp>
#include <hawser/memory/row_layout.hpp>
#include <hawser/memory/strided.hpp>
#include <hawser/memory/view.hpp>
#include <hawser/queue/detail/argument_claim.hpp>

namespace hawser {

/// Which bytes a command touches, and how.
struct buffer_access {
  access_mode mode = access_mode::read;  ///< Whether the bytes are read, written or both.
  const void* allocation = nullptr;      ///< Equal for slices and pool blocks of one allocation; null if there is none.
  byte_range range;                      ///< The bytes, within the allocation.
  std::source_location where;            ///< The line that named them.
};

/// For authors of backends: asks `pointer_for` and `bind` for the CPU's pointers, whatever the buffers' backend.
struct cpu_view {};

/// Who is to use a pointer: the device of a backend, or the CPU.
template <class T>
concept viewer = std::same_as<T, cpu_view> || device_backend<T>;

namespace detail {

struct no_shape {};

template <class T, class B, class Kind>
[[nodiscard]] const auto& state_of_span(const buffer<T, B, Kind>& source) noexcept {
  return internals::state_of(source);
}

template <class T, class B, class Kind, std::size_t Rank>
[[nodiscard]] const auto& state_of_span(const buffer_view<T, B, Kind, Rank>& source) noexcept {
  return internals::state_of(source.span());
}

/// What a function gets for some elements, and what that takes besides a pointer.
template <class T, std::size_t Rank>
struct access_to {
  using type = strided<T, Rank>;
  using shape = view_shape<Rank>;
};

template <class T>
struct access_to<T, 1> {
  using type = T*;
  using shape = no_shape;
};

}  // namespace detail

/// A `buffer` or a `buffer_view`.
template <class T>
concept buffer_or_view = requires(const T& source) { detail::state_of_span(source); };

/// A `buffer` or a `buffer_view` whose elements are not const.
template <class T>
concept writable_buffer_or_view = buffer_or_view<T> && element<typename T::element_type>;

/// A buffer or, with a `Rank` above 1, a view as a command's argument; see `in`, `out` and `inout`. One that is kept
/// keeps the memory.
template <element T, memory_backend B, memory_kind Kind, access_mode Mode, std::size_t Rank = 1>
  requires detail::valid_rank<Rank>
class buffer_argument {
  using seen_as = detail::access_to<std::conditional_t<Mode == access_mode::read, const T, T>, Rank>;

 public:
  using value_type = T;    ///< The type of the elements, without `const`.
  using backend_type = B;  ///< The backend that it belongs to.
  using kind_type = Kind;  ///< The kind of memory.

  /// How a kernel gets a buffer's elements.
  using pointer = std::conditional_t<Mode == access_mode::read, const T*, T*>;

  /// What the function receives: a `pointer`, or for a view a `strided`.
  using received_type = typename seen_as::type;

  static constexpr access_mode mode = Mode;  ///< Whether the command reads, writes or does both.
  static constexpr std::size_t rank = Rank;  ///< The number of dimensions.

  /// Names a buffer or a view. `in`, `out` and `inout` call this.
  template <buffer_or_view Source>
    requires std::same_as<typename Source::value_type, T> && (Source::rank == Rank) &&
             (Mode == access_mode::read || writable_buffer_or_view<Source>)
  buffer_argument(const Source& source, std::source_location where) noexcept
      : buffer_argument{source, where, detail::claim_tag{}, detail::state_of_span(source).allocation} {}

  /// Makes a copy, which keeps the memory too.
  buffer_argument(const buffer_argument&) noexcept = default;

  /// Moves it. One that was moved from still keeps the memory, and stays usable.
  buffer_argument(buffer_argument&&) noexcept = default;

  /// Replaces it with a copy of the other.
  buffer_argument& operator=(const buffer_argument&) noexcept = default;

  /// Replaces it with the other argument.
  buffer_argument& operator=(buffer_argument&&) noexcept = default;
  [[gnu::always_inline]] ~buffer_argument() = default;

  /// The number of elements, without a view's gaps.
  [[nodiscard]] std::size_t size() const noexcept { return size_bytes() / sizeof(T); }

  /// The size of the elements together, in bytes.
  [[nodiscard]] std::size_t size_bytes() const noexcept { return Rank == 1 ? range_.size : layout().size_bytes(); }

  /// How the elements lie in rows.
  [[nodiscard]] row_layout layout() const noexcept {
    if constexpr (Rank == 1) {
      return {.row_bytes = range_.size};
    } else {
      return shape_.layout(sizeof(T));
    }
  }

  /// The bytes that it names, with a view's gaps, and how they are used.
  [[nodiscard]] buffer_access access() const noexcept {
    return {.mode = Mode,
            .allocation = state_ != nullptr ? static_cast<const detail::ordered_memory*>(&state_->whole()) : nullptr,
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

  /// What the function receives, with the address that `pointer_for` gives.
  template <viewer Viewer>
  [[nodiscard]] received_type value_for() const {
    if constexpr (Rank == 1) {
      return pointer_for<Viewer>();
    } else {
      return shape_.at(pointer_for<Viewer>());
    }
  }

  /// For backends: the memory that `access().range` is a part of; null if there is no allocation.
  [[nodiscard]] typename B::memory* memory() const noexcept { return state_ != nullptr ? &state_->memory() : nullptr; }

 private:
  friend detail::internals;

  /// The claim is made of what follows, and is none if nothing does.
  template <buffer_or_view Source, class... Claim>
  buffer_argument(const Source& source, std::source_location where, detail::claim_tag /*tag*/, Claim&... claim) noexcept
      : state_{detail::state_of_span(source).allocation.get()},
        range_{detail::state_of_span(source).range},
        where_{where},
        claim_{claim...} {
    if constexpr (Rank != 1) shape_ = detail::internals::state_of(source).shape;
  }

  /// A copy with no claim, for the length of a submission.
  buffer_argument(const buffer_argument& lender, detail::claim_tag /*tag*/) noexcept
      : state_{lender.state_}, range_{lender.range_}, where_{lender.where_}, shape_{lender.shape_} {}

  detail::allocation<B, Kind>* state_;
  byte_range range_;
  std::source_location where_;
  detail::argument_claim claim_;
  [[no_unique_address]] typename seen_as::shape shape_;
};

/// What `in`, `out` and `inout` make of a buffer or a view.
template <buffer_or_view Source, access_mode Mode>
using argument_for = buffer_argument<typename Source::value_type, typename Source::backend_type,
                                     typename Source::kind_type, Mode, Source::rank>;

namespace detail {

template <access_mode Mode, class Source>
[[nodiscard]] argument_for<Source, Mode> argument_on_loan(const Source& source, std::source_location where,
                                                          statement_loan& loan) noexcept {
  return internals::make<argument_for<Source, Mode>>(source, where, claim_tag{}, state_of_span(source).allocation,
                                                     loan);
}

}  // namespace detail

/// Hands a function `const T*` or a `strided`, and declares that it only reads.
template <buffer_or_view Source>
[[nodiscard]] argument_for<Source, access_mode::read> in(const Source& source,
                                                         std::source_location where = std::source_location::current(),
                                                         detail::statement_loan&& loan = {}) noexcept {
  return detail::argument_on_loan<access_mode::read>(source, where, loan);
}

/// `in` of a temporary, whose memory the result keeps.
template <buffer_or_view Source>
[[nodiscard]] argument_for<Source, access_mode::read> in(
    const Source&& source, std::source_location where = std::source_location::current()) noexcept {
  return {source, where};
}

/// Hands a function `T*` or a `strided`, and declares that it only writes.
template <writable_buffer_or_view Source>
[[nodiscard]] argument_for<Source, access_mode::write> out(const Source& source,
                                                           std::source_location where = std::source_location::current(),
                                                           detail::statement_loan&& loan = {}) noexcept {
  return detail::argument_on_loan<access_mode::write>(source, where, loan);
}

/// `out` of a temporary, whose memory the result keeps.
template <writable_buffer_or_view Source>
[[nodiscard]] argument_for<Source, access_mode::write> out(
    const Source&& source, std::source_location where = std::source_location::current()) noexcept {
  return {source, where};
}

/// Hands a function `T*` or a `strided`, and declares that it reads and writes.
template <writable_buffer_or_view Source>
[[nodiscard]] argument_for<Source, access_mode::read_write> inout(
    const Source& source, std::source_location where = std::source_location::current(),
    detail::statement_loan&& loan = {}) noexcept {
  return detail::argument_on_loan<access_mode::read_write>(source, where, loan);
}

/// `inout` of a temporary, whose memory the result keeps.
template <writable_buffer_or_view Source>
[[nodiscard]] argument_for<Source, access_mode::read_write> inout(
    const Source&& source, std::source_location where = std::source_location::current()) noexcept {
  return {source, where};
}

namespace detail {

template <class T>
inline constexpr bool is_buffer = false;
template <class T, class B, class Kind>
inline constexpr bool is_buffer<buffer<T, B, Kind>> = true;
template <class T, class B, class Kind, std::size_t Rank>
inline constexpr bool is_buffer<buffer_view<T, B, Kind, Rank>> = true;

template <class T>
inline constexpr bool is_buffer_argument = false;
template <class T, class B, class Kind, access_mode Mode, std::size_t Rank>
inline constexpr bool is_buffer_argument<buffer_argument<T, B, Kind, Mode, Rank>> = true;

template <class T>
struct lowering {
  using type = T;
};
template <class T, class B, class Kind, access_mode Mode, std::size_t Rank>
struct lowering<buffer_argument<T, B, Kind, Mode, Rank>> {
  using type = typename buffer_argument<T, B, Kind, Mode, Rank>::received_type;
};

/// What a function receives for an argument of type `T`.
template <class T>
using lowered = typename lowering<T>::type;

template <class Viewer, class T>
[[nodiscard]] decltype(auto) lower(T& argument) {
  if constexpr (is_buffer_argument<T>) {
    return argument.template value_for<Viewer>();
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

namespace detail {

/// Of two buffers, views or arguments.
template <class From, class To>
concept copies_to = std::same_as<typename From::value_type, typename To::value_type> &&
                    (From::rank == To::rank || From::rank == 1 || To::rank == 1);

}  // namespace detail

/// What a kernel can be given: a value, or a buffer wrapped in `in`, `out` or `inout`.
template <class T>
concept kernel_argument = std::move_constructible<T> && !detail::is_buffer<T>;

/// What a compiled kernel can be given: a buffer wrapped in `in`, `out` or `inout`, or a value that is its bytes.
template <class T>
concept grid_argument = kernel_argument<T> && std::is_trivially_copyable_v<detail::lowered<T>>;

}  // namespace hawser
