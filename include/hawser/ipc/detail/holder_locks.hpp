#pragma once

#include <fcntl.h>
#include <unistd.h>

#include <bitset>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <tuple>

#include <hawser/base/error.hpp>
#include <hawser/base/unique_fd.hpp>
#include <hawser/ipc/detail/rights.hpp>
#include <hawser/ipc/detail/signal_layout.hpp>
#include <hawser/os/byte_lock.hpp>

namespace hawser::detail {

/// Who may advance a shared signal. Thread-safe.
///
/// The kernel keeps the list, as locks on bytes of the signal's file. Whatever has the right to advance shares a lock
/// on byte 0. A holder also locks byte 1 + i alone, and then claims slot i; it clears the claim before it lets go. So a
/// slot that is claimed but not locked is a dead process's.
class holder_locks {
 public:
  static constexpr std::size_t most_holders = std::tuple_size_v<decltype(signal_layout::holders)>;

  struct finding {
    std::optional<pid_t> dead;  ///< A holder that has died, by its id in its own namespace.
    bool empty = true;  ///< Neither a holder nor a handle is left. That is final, since it takes one to make another.
  };

  /// `file` has no locks, so that it sees everybody's.
  holder_locks(signal_layout& page, const unique_fd& file) noexcept : page_{&page}, file_{&file} {}

  /// An open file that stands for the right to advance.
  [[nodiscard]] unique_fd open_right(const char* call) const { return open_own_right(call, file_->get()); }

  /// Whether there is a right outside this process, whose slots are `own`. Release 1's holders show only by their
  /// slots.
  [[nodiscard]] bool has_peers(const std::bitset<most_holders>& own) const noexcept {
    if (locked(own_byte())) return true;
    for (std::size_t slot = 0; slot < most_holders; ++slot) {
      if (!own[slot] && claimant(slot)) return true;
    }
    return false;
  }

  /// Locks a slot for `right`, which may then claim it.
  [[nodiscard]] static std::size_t reserve(const char* call, const unique_fd& right) {
    for (std::size_t slot = 0; slot < most_holders; ++slot) {
      if (try_lock(call, right, F_WRLCK, byte_of(slot))) return slot;
    }
    throw_error(errc::out_of_resources, call, ": the signal has ", most_holders,
                " holders that may advance it, which is the limit; share it wait_only with those that only wait");
  }

  /// The process whose claim is on a slot, if there is one.
  [[nodiscard]] std::optional<pid_t> claimant(std::size_t slot) const noexcept {
    return claimant_in(page_->holders[slot].load());
  }

  /// Slots are taken from the lowest up, so it stops at the first that has never been.
  [[nodiscard]] std::uint64_t digest() const noexcept {
    constexpr std::uint64_t above_any_pid = (std::uint64_t{1} << 22) + 15;
    std::uint64_t mixed = 0;
    for (std::size_t slot = 0; slot < most_holders && page_->holders[slot].load() != 0; ++slot) {
      if (const std::optional<pid_t> found = claimant(slot))
        mixed = (mixed * above_any_pid) + static_cast<std::uint64_t>(*found);
    }
    return mixed;
  }

  void claim(std::size_t slot) const noexcept {
    const auto count = static_cast<std::uint32_t>((page_->holders[slot].load() + 1) | 1U);
    page_->holders[slot].store((static_cast<std::uint64_t>(::getpid()) << pid_shift) | count);
  }

  void unclaim(std::size_t slot) const noexcept {
    page_->holders[slot].store(static_cast<std::uint32_t>((page_->holders[slot].load() | 1U) + 1));
  }

  [[nodiscard]] finding check() const noexcept {
    const finding first = search();
    if (first.dead || !first.empty || locked(right_byte)) return {.dead = first.dead, .empty = false};
    // A handle may have become a holder and died since the search, which must not pass for a release.
    return {.dead = search().dead, .empty = true};
  }

 private:
  static constexpr unsigned pid_shift = 32;

  static std::int64_t byte_of(std::size_t slot) noexcept { return static_cast<std::int64_t>(slot) + 1; }

  static std::optional<pid_t> claimant_in(std::uint64_t slot) noexcept {
    return slot % 2 != 0 ? std::optional{static_cast<pid_t>(slot >> pid_shift)} : std::nullopt;
  }

  /// Looks at the holders alone.
  [[nodiscard]] finding search() const noexcept {
    finding found;
    for (std::size_t slot = 0; slot < most_holders && !found.dead; ++slot) {
      const std::uint64_t seen = page_->holders[slot].load();
      if (!claimant_in(seen)) continue;
      found.empty = false;
      // The count tells a claim that stood throughout from one that was cleared and made again.
      if (!locked(byte_of(slot)) && page_->holders[slot].load() == seen) found.dead = claimant_in(seen);
    }
    return found;
  }

  /// A death is never reported on a guess.
  [[nodiscard]] bool locked(std::int64_t byte) const noexcept { return is_locked(*file_, byte); }

  signal_layout* page_;
  const unique_fd* file_;
};

}  // namespace hawser::detail
