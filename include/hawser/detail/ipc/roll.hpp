#pragma once

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <tuple>

#include <hawser/detail/descriptor.hpp>
#include <hawser/detail/ipc/signal_layout.hpp>
#include <hawser/error.hpp>
#include <hawser/unique_fd.hpp>

namespace hawser::detail {

/// Opens a memfd anew. Unlike a duplicate, the result has none of the original's locks, and can take its own.
[[nodiscard]] inline unique_fd reopen(const char* call, const unique_fd& file) {
  // Not /proc/self, which is empty once the main thread has ended.
  const std::string path = concat("/proc/thread-self/fd/", file.get());
  return own_descriptor(call, "opening a signal's file again through /proc", ::open(path.c_str(), O_RDWR | O_CLOEXEC));
}

/// Who may advance a shared signal. Thread-safe.
///
/// The kernel keeps the roll, as open-file-description locks on the signal's file. Such a lock lasts exactly as long as
/// the open file does, be that in a descriptor, a mapping or a socket's queue, and has nothing to do with threads or
/// process ids. Whatever has the right to advance shares a lock on byte 0. A holder also locks byte 1 + i alone, and
/// then claims slot i; it clears the claim before it lets go. So a slot that is claimed but not locked is a dead
/// process's.
class roll {
 public:
  static constexpr std::size_t most_holders = std::tuple_size_v<decltype(signal_layout::slots)>;

  struct finding {
    std::optional<pid_t> dead;  ///< A holder that has died, by its id in its own namespace.
    bool empty = true;  ///< Neither a holder nor a handle is left. That is final, since it takes one to make another.
  };

  /// `file` has no locks, so that it sees everybody's.
  roll(signal_layout& page, const unique_fd& file) noexcept : page_{&page}, file_{&file} {}

  /// An open file that stands for the right to advance.
  [[nodiscard]] unique_fd open_right(const char* call) const {
    unique_fd right = reopen(call, *file_);
    if (!try_lock(call, right, F_RDLCK, right_byte)) {
      throw_error(errc::bad_handle, call, ": the signal's file has a lock that is not Hawser's");
    }
    return right;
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
    return claimant_in(page_->slots[slot].load());
  }

  void claim(std::size_t slot) const noexcept {
    const auto count = static_cast<std::uint32_t>((page_->slots[slot].load() + 1) | 1U);
    page_->slots[slot].store((static_cast<std::uint64_t>(::getpid()) << pid_shift) | count);
  }

  void unclaim(std::size_t slot) const noexcept {
    page_->slots[slot].store(static_cast<std::uint32_t>((page_->slots[slot].load() | 1U) + 1));
  }

  [[nodiscard]] finding call() const noexcept {
    const finding first = search();
    if (first.dead || !first.empty || locked(right_byte)) return {.dead = first.dead, .empty = false};
    // A handle may have become a holder and died since the search, which must not pass for a release.
    return {.dead = search().dead, .empty = true};
  }

 private:
  static constexpr off_t right_byte = 0;
  static constexpr unsigned pid_shift = 32;

  static off_t byte_of(std::size_t slot) noexcept { return static_cast<off_t>(slot) + 1; }

  static std::optional<pid_t> claimant_in(std::uint64_t slot) noexcept {
    return slot % 2 != 0 ? std::optional{static_cast<pid_t>(slot >> pid_shift)} : std::nullopt;
  }

  /// Looks at the holders alone.
  [[nodiscard]] finding search() const noexcept {
    finding found;
    for (std::size_t slot = 0; slot < most_holders && !found.dead; ++slot) {
      const std::uint64_t seen = page_->slots[slot].load();
      if (!claimant_in(seen)) continue;
      found.empty = false;
      // The count tells a claim that stood throughout from one that was cleared and made again.
      if (!locked(byte_of(slot)) && page_->slots[slot].load() == seen) found.dead = claimant_in(seen);
    }
    return found;
  }

  static struct flock lock_on(short type, off_t byte) noexcept {
    struct flock range{};
    range.l_type = type;
    range.l_start = byte;
    range.l_len = 1;
    return range;
  }

  static bool try_lock(const char* call, const unique_fd& file, short type, off_t byte) {
    struct flock range = lock_on(type, byte);
    if (::fcntl(file.get(), F_OFD_SETLK, &range) == 0) return true;
    if (errno != EAGAIN && errno != EACCES) refuse_resource(call, "locking a signal's file", errno);
    return false;
  }

  /// In doubt, true: a death is never reported on a guess.
  [[nodiscard]] bool locked(off_t byte) const noexcept {
    struct flock range = lock_on(F_WRLCK, byte);
    return ::fcntl(file_->get(), F_OFD_GETLK, &range) != 0 || range.l_type != F_UNLCK;
  }

  signal_layout* page_;
  const unique_fd* file_;
};

}  // namespace hawser::detail
