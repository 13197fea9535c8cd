#pragma once

#include <concepts>

#include <hawser/config.hpp>
#include <hawser/device/concepts.hpp>
#include <hawser/kernel/compare.hpp>
#include <hawser/kernel/detail/atomic_word.hpp>

namespace hawser {

/// An integer or a floating-point number of 32 or 64 bits.
template <class T>
concept atomic_element =
    element<T> && (std::integral<T> || std::floating_point<T>) && (sizeof(T) == 4 || sizeof(T) == 8);

/// Lets the items of one kernel update a word of a buffer, or of a tile's local memory, together.
///
/// Each operation is indivisible and relaxed: it orders no other access. All are seen once the command has ended or, in
/// a tile, once the `for_each` has. The members that start with `fetch_` return the old value. Integers wrap.
template <atomic_element T>
class atomic_ref {
 public:
  using value_type = T;  ///< The type of the number.

  /// Refers to the number, which must outlive this.
  HAWSER_FN explicit atomic_ref(T& target) noexcept : target_{&target} {}

  /// Reads the number.
  [[nodiscard]] HAWSER_FN T load() const noexcept {
    return detail::on_word(target_, true, [](auto word) { return word.load(); });
  }

  /// Writes the number.
  HAWSER_FN void store(T value) const noexcept {
    detail::on_word(target_, false, [value](auto word) { word.store(value); });
  }

  // NOLINTBEGIN(modernize-use-nodiscard): the old value is seldom wanted

  /// Writes the number, and returns what it was.
  HAWSER_FN T exchange(T value) const noexcept {
    return detail::on_word(target_, false, [value](auto word) { return word.exchange(value); });
  }

  /// Stores `value` if the word has the bits of `expected`. Otherwise it returns false, with the word in `expected`.
  HAWSER_FN bool compare_exchange_strong(T& expected, T value) const noexcept {
    return detail::on_word(target_, true, [&](auto word) { return word.compare_exchange(expected, value); });
  }

  /// Writes `value` if the number equals `expected`, and returns true. Otherwise it loads `expected`.
  HAWSER_FN bool compare_exchange_weak(T& expected, T value) const noexcept {
    return compare_exchange_strong(expected, value);
  }

  /// Adds to the number, and returns what it was.
  HAWSER_FN T fetch_add(T value) const noexcept {
    return detail::on_word(target_, true, [value](auto word) { return word.add(value); });
  }

  /// Subtracts from the number, and returns what it was.
  HAWSER_FN T fetch_sub(T value) const noexcept {
    if constexpr (std::integral<T>) {
      return fetch_add(detail::wrapping_sum<T>(~value, 1));
    } else {
      return fetch_add(-value);
    }
  }

  /// Lowers the number to `value` if that is less, and returns what it was.
  HAWSER_FN T fetch_min(T value) const noexcept {
    return update([value](T old) { return hawser::min(old, value); });
  }

  /// Raises the number to `value` if that is more, and returns what it was.
  HAWSER_FN T fetch_max(T value) const noexcept {
    return update([value](T old) { return hawser::max(old, value); });
  }

  /// Clears the bits that `value` lacks, and returns what the number was.
  HAWSER_FN T fetch_and(T value) const noexcept
    requires std::integral<T>
  {
    return update([value](T old) { return old & value; });
  }

  /// Sets the bits of `value`, and returns what the number was.
  HAWSER_FN T fetch_or(T value) const noexcept
    requires std::integral<T>
  {
    return update([value](T old) { return old | value; });
  }

  /// Flips the bits of `value`, and returns what the number was.
  HAWSER_FN T fetch_xor(T value) const noexcept
    requires std::integral<T>
  {
    return update([value](T old) { return old ^ value; });
  }

 private:
  /// It stores nothing if nothing would change, as with most terms of a minimum.
  template <class Change>
  HAWSER_FN T update(Change change) const noexcept {
    return detail::on_word(target_, true, [change](auto word) {
      T old = word.load();
      while (!detail::has_same_bits(old, change(old)) && !word.compare_exchange(old, change(old))) {
      }
      return old;
    });
  }

  // NOLINTEND(modernize-use-nodiscard)

  T* target_;
};

}  // namespace hawser
