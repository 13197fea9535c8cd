#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>

#include <hawser/ipc/detail/wire.hpp>
#include <hawser/os/futex.hpp>

namespace hawser::detail {

inline constexpr format signal_format{.name = "signal's page", .magic = "HAWSERSG", .version = 1};

/// The page of a shared signal, as `docs/formats.md` describes it.
///
/// Any process may be stopped or killed between any two instructions, so there are no locks here. Any may also write
/// nonsense, so there are no pointers, and every index is checked where it is read.
struct signal_layout {
  static constexpr std::size_t size = 4096;
  static constexpr std::uint64_t none = UINT64_MAX;

  /// A failure. `cause` is set once, and then `bound`, by whoever gets there first.
  struct failure {
    std::atomic<std::uint64_t> cause{0};
    std::atomic<std::uint64_t> bound{none};  ///< The highest value that has not failed.
  };

  /// What does not fit in a cause. Each has one writer, which fills it in before it offers the cause.
  struct note {
    std::atomic<std::uint64_t> spared{0};
    std::atomic<std::uint64_t> length{0};
    std::array<std::atomic<char>, 624> text{};
  };

  std::array<std::byte, 12> magic_and_version{};

  // Written by whoever advances.
  alignas(128) std::atomic<std::uint64_t> value{0};

  // Written around sleeps.
  alignas(128) std::atomic<std::uint64_t> wanted{none};  ///< The lowest value that a sleeper waits for.
  futex_word wake_futex{0};
  std::atomic<std::int32_t> waker_cpu{-1};
  std::atomic<std::int64_t> woken_at{0};  ///< In nanoseconds of `CLOCK_MONOTONIC`.

  // Written at failures. The first failure spares values that a running command will reach; the second spares none.
  alignas(128) std::array<failure, 2> failures{};
  std::atomic<std::uint64_t> notes_taken{0};

  /// A process id above a count that is odd while the slot is claimed.
  alignas(128) std::array<std::atomic<std::uint64_t>, 128> holders{};

  std::array<note, 4> notes{};
};

static_assert(sizeof(signal_layout) == signal_layout::size);

}  // namespace hawser::detail
