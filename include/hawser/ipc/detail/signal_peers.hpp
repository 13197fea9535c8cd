#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <bitset>
#include <cstddef>
#include <cstring>
#include <memory>
#include <mutex>
#include <tuple>
#include <vector>

#include <hawser/ipc/detail/rights.hpp>
#include <hawser/ipc/detail/signal_layout.hpp>
#include <hawser/os/per_process.hpp>
#include <hawser/os/process.hpp>
#include <hawser/sync/detail/signal_plans.hpp>

namespace hawser::detail {

using signal_id = std::array<std::byte, 16>;

/// What this process knows of one shared signal, on all its devices: its own part, and whether it counts on peers.
struct signal_peers {
  /// Has a new signal's id show which process made it.
  static void sign(signal_id& id) noexcept { std::memcpy(id.data(), &per_process<process_token>().value, 8); }

  /// Thread-safe.
  [[nodiscard]] static std::shared_ptr<signal_peers> of(const signal_id& id) {
    auto& all = per_process<table>();
    const std::lock_guard lock{all.mutex};
    if (all.entries.size() == all.entries.capacity())
      std::erase_if(all.entries, [](const entry& each) { return each.peers.expired(); });
    auto found = std::lower_bound(all.entries.begin(), all.entries.end(), id,
                                  [](const entry& each, const signal_id& wanted) { return each.id < wanted; });
    if (found == all.entries.end() || found->id != id) found = all.entries.insert(found, {.id = id, .peers = {}});
    std::shared_ptr<signal_peers> peers = found->peers.lock();
    if (peers) return peers;
    found->peers = peers = std::make_shared<signal_peers>();
    peers->came_from_a_peer = std::memcmp(id.data(), &per_process<process_token>().value, 8) != 0;
    return peers;
  }

  /// Thread-safe. Says that a right has gone to other processes, or with -1 that one has come back. `change()` runs
  /// under the lock.
  template <class Change>
  void note_travel(int count, Change change) noexcept {
    if (process.forked()) return change();
    const std::lock_guard lock{mutex};
    change();
    travellers = std::max(travellers + count, 0);
    if (count > 0) deserted.store(false);
  }

  signal_plans plans;
  std::atomic<bool> deserted{false};
  fork_stamp process;

  std::mutex mutex;  ///< For the rest.
  int travellers = 0;
  bool came_from_a_peer = false;
  std::bitset<std::tuple_size_v<decltype(signal_layout::holders)>> own_slots;

 private:
  struct entry {
    signal_id id;
    std::weak_ptr<signal_peers> peers;
  };

  struct [[gnu::visibility("default")]] table {
    std::mutex mutex;
    std::vector<entry> entries;  ///< By id.
  };
};

}  // namespace hawser::detail
