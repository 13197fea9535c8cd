#pragma once

#include <concepts>
#include <cstdint>
#include <type_traits>

#include <hawser/config.hpp>
#include <hawser/kernel/detail/cpu_kernel.hpp>

// The few relaxed operations that `atomic_ref` is made of, for each compiler.
//
// Only these cross PCIe. Any other that an AMD GPU applies to the host's memory is silently lost.

namespace hawser::detail {

/// An unsigned integer of the size of `T`, as CUDA's calls take it.
template <class T>
using word_of = std::conditional_t<sizeof(T) == 4, unsigned, unsigned long long>;

template <class T>
[[nodiscard]] HAWSER_FN bool has_same_bits(T a, T b) noexcept {
  return __builtin_bit_cast(word_of<T>, a) == __builtin_bit_cast(word_of<T>, b);
}

/// Integers wrap.
template <class T>
[[nodiscard]] HAWSER_FN T wrapping_sum(T a, T b) noexcept {
  using number = std::conditional_t<std::integral<T>, word_of<T>, T>;
  return static_cast<T>(static_cast<number>(a) + static_cast<number>(b));
}

#ifdef __CUDA_ARCH__

template <class T>
struct shared_word {
  HAWSER_FN T load() const noexcept { return *static_cast<volatile T*>(target); }
  HAWSER_FN void store(T value) const noexcept { *static_cast<volatile T*>(target) = value; }
  HAWSER_FN T exchange(T value) const noexcept { return __builtin_bit_cast(T, ::atomicExch(word(), bits(value))); }

  HAWSER_FN bool compare_exchange(T& expected, T value) const noexcept {
    const word_of<T> wanted = bits(expected);
    const word_of<T> found = ::atomicCAS(word(), wanted, bits(value));
    expected = __builtin_bit_cast(T, found);
    return found == wanted;
  }

  HAWSER_FN T add(T value) const noexcept {
    if constexpr (std::integral<T>) {
      return static_cast<T>(::atomicAdd(word(), bits(value)));
    } else {
      return ::atomicAdd(target, value);
    }
  }

  HAWSER_FN word_of<T>* word() const noexcept { return reinterpret_cast<word_of<T>*>(target); }
  HAWSER_FN static word_of<T> bits(T value) noexcept { return __builtin_bit_cast(word_of<T>, value); }

  T* target;
};

#else

template <class T>
struct shared_word {
  [[nodiscard]] HAWSER_FN T load() const noexcept {
    T found{};
    __atomic_load(target, &found, __ATOMIC_RELAXED);
    return found;
  }

  HAWSER_FN void store(T value) const noexcept { __atomic_store(target, &value, __ATOMIC_RELAXED); }

  [[nodiscard]] HAWSER_FN T exchange(T value) const noexcept {
    T found{};
    __atomic_exchange(target, &value, &found, __ATOMIC_RELAXED);
    return found;
  }

  HAWSER_FN bool compare_exchange(T& expected, T value) const noexcept {
    return __atomic_compare_exchange(target, &expected, &value, false, __ATOMIC_RELAXED, __ATOMIC_RELAXED);
  }

  [[nodiscard]] HAWSER_FN T add(T value) const noexcept {
#ifdef __HIP_DEVICE_COMPILE__
    return __hip_atomic_fetch_add(target, value, __ATOMIC_RELAXED, __HIP_MEMORY_SCOPE_SYSTEM);
#else
    if constexpr (std::integral<T>) {
      return __atomic_fetch_add(target, value, __ATOMIC_RELAXED);
    } else {
      T found = load();
      while (!compare_exchange(found, found + value)) {
      }
      return found;
    }
#endif
  }

  T* target;
};

#endif

/// A word of a tile's local memory on a CPU, which needs no lock. It is volatile, or the lanes of a vector could race.
template <class T>
struct private_word {
  [[nodiscard]] HAWSER_FN T load() const noexcept { return *target; }
  HAWSER_FN void store(T value) const noexcept { *target = value; }

  [[nodiscard]] HAWSER_FN T exchange(T value) const noexcept {
    const T found = load();
    store(value);
    return found;
  }

  HAWSER_FN bool compare_exchange(T& expected, T value) const noexcept {
    const T found = load();
    const bool is_equal = has_same_bits(found, expected);
    if (is_equal) store(value);
    expected = found;
    return is_equal;
  }

  [[nodiscard]] HAWSER_FN T add(T value) const noexcept {
    const T found = load();
    store(wrapping_sum(found, value));
    return found;
  }

  volatile T* target;
};

/// Returns `operation(word)`, with whichever of the two suits the place. `reads` says whether it needs the old value.
template <class T, class Operation>
HAWSER_FN auto on_word(T* target, [[maybe_unused]] bool reads, Operation operation) noexcept {
#if !defined(__CUDA_ARCH__) && !defined(__HIP_DEVICE_COMPILE__)
  if (reinterpret_cast<std::uintptr_t>(target) - cpu_local_memory < cpu_local_bytes) [[likely]]
    return operation(private_word<T>{target});
  if (kernel_observer* const told = observer_of_this_kernel) [[unlikely]]
    told->on_atomic(target, sizeof(T), reads);
#endif
  return operation(shared_word<T>{target});
}

}  // namespace hawser::detail
