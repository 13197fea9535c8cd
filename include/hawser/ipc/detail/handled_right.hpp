#pragma once

#include <fcntl.h>
#include <pthread.h>
#include <unistd.h>

#include <atomic>
#include <exception>
#include <memory>
#include <mutex>
#include <utility>

#include <hawser/base/detail/intrusive.hpp>
#include <hawser/base/detail/process_wide.hpp>
#include <hawser/ipc/detail/rights.hpp>
#include <hawser/ipc/detail/signal_peers.hpp>

namespace hawser::detail {

/// Follows the right in an `ipc_handle` out of the process, so that the handle itself does not pass for a peer.
/// Thread-safe.
///
/// A channel sends a right of its own. After a fork the child keeps the open file, and the parent gets a new one.
class handled_right : public boost::intrusive::list_base_hook<> {
 public:
  /// `file` is this process's own right, and outlives this.
  handled_right(int file, std::shared_ptr<signal_peers> peers) : file_{file}, peers_{std::move(peers)} {
    const std::lock_guard lock{all().mutex};
    all().rights.push_back(*this);
  }

  handled_right(const handled_right&) = delete;
  handled_right& operator=(const handled_right&) = delete;

  ~handled_right() {
    const std::lock_guard lock{all().mutex};
    all().rights.erase(all().rights.iterator_to(*this));
  }

  [[nodiscard]] signal_peers& peers() const noexcept { return *peers_; }
  [[nodiscard]] unique_fd open_traveller(const char* call) const { return open_travelling_right(call, file_); }

  /// For when the program has seen the descriptor, and so may have passed it on. It counts as a peer until all its
  /// copies are closed.
  void expose() noexcept {
    if (!is_exposed_.exchange(true)) peers_->note_travel(1, [this] { let_travel(file_); });
  }

 private:
  struct [[gnu::visibility("default")]] list {
    list() noexcept {
      static_cast<void>(own_byte());  // so that a child has its token before it takes its rights home
      ::pthread_atfork([] { all().mutex.lock(); },
                       [] { after_fork([](handled_right& each) { each.leave_to_child(); }); },
                       [] { after_fork([](handled_right& each) { each.take_from_parent(); }); });
    }

    std::mutex mutex;
    boost::intrusive::list<handled_right, boost::intrusive::constant_time_size<false>> rights;
  };

  [[nodiscard]] static list& all() { return process_wide<list>(); }

  static void after_fork(void (*step)(handled_right&)) noexcept {
    for (handled_right& each : all().rights) {
      if (!each.is_exposed_.load()) step(each);
    }
    all().mutex.unlock();
  }

  void leave_to_child() noexcept try {
    const unique_fd fresh = open_own_right("fork", file_);
    peers_->note_travel(1, [&] {
      let_travel(file_);
      ::dup3(fresh.get(), file_, O_CLOEXEC);
    });
  } catch (const std::exception&) {
    expose();
  }

  void take_from_parent() noexcept { take_home(file_); }  // NOLINT(readability-make-member-function-const)

  int file_;
  std::shared_ptr<signal_peers> peers_;
  std::atomic<bool> is_exposed_{false};
};

}  // namespace hawser::detail
