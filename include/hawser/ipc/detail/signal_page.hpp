#pragma once

#include <sched.h>

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <exception>
#include <memory>
#include <mutex>
#include <new>
#include <utility>

#include <hawser/base/detail/deadline.hpp>
#include <hawser/ipc/detail/holder_locks.hpp>
#include <hawser/ipc/detail/shared_failure.hpp>
#include <hawser/ipc/detail/signal_layout.hpp>
#include <hawser/ipc/detail/signal_peers.hpp>
#include <hawser/ipc/detail/watcher_pool.hpp>
#include <hawser/memory/detail/aliases.hpp>
#include <hawser/memory/detail/shared_object.hpp>
#include <hawser/os/futex.hpp>
#include <hawser/os/mapping.hpp>
#include <hawser/os/sealed_file.hpp>
#include <hawser/sync/detail/counter.hpp>
#include <hawser/sync/detail/remote_counter.hpp>

namespace hawser::detail {

/// The file of a new signal.
[[nodiscard]] inline unique_fd make_signal_file(const char* call) {
  unique_fd file = make_sealed_file(call, "hawser-signal", signal_layout::size);
  const mapping pages = mapping::of_file(call, file.get(), signal_layout::size);
  auto* const page = ::new (pages.bytes().data()) signal_layout;
  std::memcpy(page->magic_and_version.data(), wire_writer{signal_format}.finish().data(),
              page->magic_and_version.size());
  return file;
}

/// The file of a shared signal, opened anew and mapped.
struct signal_mapping {
  /// Throws `errc::bad_handle` unless the object's file is a signal's.
  signal_mapping(const char* call, const shared_object& shared)
      : opened{shared.source, {.file = open(call, shared.exported.file), .token = {}}},
        pages{mapping::of_file(call, opened.exported.file.get(), signal_layout::size)} {
    const auto header = page->magic_and_version;
    wire_reader{call, signal_format, header}.expect_end();
  }

  /// A handle's own open file may have a lock, which must not live on in this mapping.
  static unique_fd open(const char* call, const unique_fd& file) {
    check_sealed_file(call, file, signal_layout::size);
    return reopen(call, file);
  }

  shared_object opened;
  mapping pages;
  std::shared_ptr<signal_peers> peers_known = signal_peers::of(opened.source.id);
  signal_layout* page = std::launder(reinterpret_cast<signal_layout*>(pages.bytes().data()));
};

/// The counter of a shared signal, in a page that all of its processes map. Thread-safe.
class signal_page final : signal_mapping, public remote_counter {
 public:
  /// Throws `errc::bad_handle` unless the object's file is a signal's.
  signal_page(const char* call, const shared_object& shared, std::shared_ptr<watcher_pool> watchers)
      : signal_mapping{call, shared},
        remote_counter{{.value = &page->value,
                        .wanted = &page->wanted,
                        .wakes = &page->wake_futex,
                        .causes = {&page->failures[0].cause, &page->failures[1].cause}},
                       peers_known->plans,
                       peers_known->deserted},
        watchers_{std::move(watchers)} {}

  [[nodiscard]] const shared_object& object() const noexcept { return opened; }
  [[nodiscard]] const std::shared_ptr<signal_peers>& peers() const noexcept { return peers_known; }
  [[nodiscard]] holder_locks holders() const noexcept { return {*page, opened.exported.file}; }

  [[nodiscard]] std::exception_ptr error(std::size_t failure) const noexcept override {
    return failure_.error(failure);
  }
  [[nodiscard]] std::uint64_t bound(std::size_t failure) const noexcept override { return failure_.bound(failure); }

  void fail(const std::exception_ptr& error, std::uint64_t spared) noexcept override {
    failure_.record(error, spared);
    wake_all();
  }

  void report_death(pid_t process) noexcept {
    fail(make_error(errc::peer_lost, "signal: process ", process, " ended without releasing it, at value ",
                    value().load()),
         0);
  }

  void check_holders() noexcept override {
    if (failure_.conclusive()) return;
    const holder_locks::finding found = holders().check();
    if ((found.dead || found.empty) && !has_its_file()) return;
    if (found.dead) {
      report_death(*found.dead);
    } else if (found.empty) {
      fail(abandoned_at(value().load()), 0);
    } else if (!plans().advances.load() && plans().rights.load() != 0) {
      const std::unique_lock lock{peers_known->mutex, std::try_to_lock};
      if (lock && (peers_known->travellers != 0 || peers_known->came_from_a_peer))
        peers_known->deserted.store(!holders().has_peers(peers_known->own_slots) && has_its_file());
    }
  }

  [[nodiscard]] std::uint64_t digest_of_holders() const noexcept override { return holders().digest(); }

  /// With no right of its own, the process waits for a peer or is told that none is left.
  [[nodiscard]] bool may_change() noexcept override {
    if (const std::unique_lock lock{peers_known->mutex, std::try_to_lock};
        !lock || plans().rights.load() == 0 || holders().has_peers(peers_known->own_slots) || !has_its_file())
      return true;
    check_holders();
    return false;
  }

  /// For a process that is making a handle with the right: forgets the peers that have gone.
  void expect_new_peers() const noexcept {
    if (peers_known->process.forked()) return;
    const std::lock_guard lock{peers_known->mutex};
    if (holders().has_peers(peers_known->own_slots)) return;
    peers_known->travellers = 0;
    peers_known->came_from_a_peer = false;
    peers_known->deserted.store(false);
  }

  void want(std::uint64_t target) noexcept override {
    std::uint64_t lowest = page->wanted.load();
    while (target < lowest && !page->wanted.compare_exchange_weak(lowest, target)) {
    }
  }

  [[nodiscard]] futex move_futex() noexcept override {
    page->waker_cpu.store(::sched_getcpu(), std::memory_order_relaxed);
    page->woken_at.store(clock::now().time_since_epoch().count(), std::memory_order_relaxed);
    page->wake_futex.fetch_add(1);
    return wake_futex();
  }

  [[nodiscard]] wake_note latest_wake() const noexcept override {
    return {.cpu = page->waker_cpu.load(std::memory_order_relaxed),
            .when = deadline{clock::duration{page->woken_at.load(std::memory_order_relaxed)}}};
  }

  [[nodiscard]] std::unique_ptr<remote_watch> make_watch() override { return watchers_->make_watch(); }

 private:
  /// A program that closes all its descriptors may have another file under this number, whose locks say nothing.
  [[nodiscard]] bool has_its_file() const noexcept { return key_of_file(opened.exported.file.get()) == file_key_; }

  void wake_all() noexcept override {
    page->wanted.store(signal_layout::none);
    futex_wake(move_futex());
  }

  alias_key file_key_ = key_of_file(opened.exported.file.get());
  shared_failure failure_{*page};
  std::shared_ptr<watcher_pool> watchers_;
};

}  // namespace hawser::detail
