// Random mixes of accesses, from several threads, lose no write and read nothing stale on a model of the cache.

#include <array>
#include <atomic>
#include <random>
#include <vector>

#include <hawser/hawser.hpp>

#include "support/cache_model.hpp"
#include "support/checks.hpp"
#include "support/threads.hpp"

namespace {

/// Bytes that one thread has to itself. They share cache lines with those of the others.
struct cache_cell {
  hawser::byte_range range;
  std::uint8_t value = 0;
};

/// One thread's accesses. Each checks what it finds, and a write leaves the next value.
class cache_user {
 public:
  using imported = hawser::buffer<std::uint8_t, modelled_backend, hawser::cached_t>;

  cache_user(cache_model& model, const std::array<imported, 2>& imports, std::atomic<int>& wrong, unsigned seed)
      : model_{&model}, imports_{&imports}, wrong_{&wrong}, random_{seed} {}

  void step(std::vector<cache_cell>& cells) {
    cache_cell& own = cells[pick(cells.size())];
    // Where guards cover different lines, two threads could take them in opposite orders.
    cache_cell& inner = model_->behaviour().is_whole ? cells[pick(cells.size())] : own;
    switch (pick(6)) {
      case 0: return with_guard(own, [] {});
      case 1: return with_guard(own, [&] { with_guard(inner, [] {}); });
      case 2: return on_the_cpu(own, cells[pick(cells.size())]);
      case 3: return on_a_device(own);
      case 4: return with_loan(own);
      default: return static_cast<void>(queues_[pick(2)].call([] {}).wait_for(std::chrono::microseconds{50}));
    }
  }

 private:
  [[nodiscard]] std::size_t pick(std::size_t count) { return random_() % count; }
  [[nodiscard]] hawser::access_mode pick_mode() { return static_cast<hawser::access_mode>(1 + pick(3)); }
  [[nodiscard]] imported bytes_of(const cache_cell& own) {
    return (*imports_)[pick(2)].slice(own.range.offset, own.range.size);
  }

  /// The work of an access that is being made now, to do when its turn comes.
  [[nodiscard]] auto work(cache_cell& own, hawser::access_mode mode, bool by_cpu) const {
    const cache_cell before = own;
    if (mode != hawser::access_mode::read) ++own.value;
    return [model = model_, wrong = wrong_, before, mode, by_cpu](auto... /*arguments*/) {
      if (mode != hawser::access_mode::write && !model->holds(by_cpu, before.range, before.value)) ++*wrong;
      if (mode != hawser::access_mode::read)
        model->store(by_cpu, before.range, static_cast<std::uint8_t>(before.value + 1));
    };
  }

  template <class Meanwhile>
  void with_guard(cache_cell& own, Meanwhile meanwhile) {
    const hawser::access_mode mode = pick_mode();
    const auto under = [&](auto /*guard*/) {
      work(own, mode, true)();
      meanwhile();
      work(own, mode == hawser::access_mode::read ? mode : hawser::access_mode::read_write, true)();
    };
    if (mode == hawser::access_mode::read) return under(bytes_of(own).read());
    under(mode == hawser::access_mode::write ? bytes_of(own).overwrite() : bytes_of(own).write());
  }

  void on_the_cpu(cache_cell& from, cache_cell& to) {
    const auto read = work(from, hawser::access_mode::read, true);
    const auto write = work(to, hawser::access_mode::write, true);
    queues_[pick(2)].call([=](auto... /*pointers*/) { read(), write(); }, in(bytes_of(from)), out(bytes_of(to)));
  }

  void on_a_device(cache_cell& own) {
    hawser::queue<hawser::host_backend>& q = queues_[pick(2)];
    if (pick(2) == 0) {
      q.call_device(work(own, hawser::access_mode::read, false), in(bytes_of(own)));
    } else {
      q.call_device(work(own, hawser::access_mode::read_write, false), inout(bytes_of(own)));
    }
  }

  void with_loan(cache_cell& own) {
    const hawser::access_mode mode = pick_mode();
    const hawser::loan lent = lend(bytes_of(own), mode);
    work(own, mode, false)();
  }

  cache_model* model_;
  const std::array<imported, 2>* imports_;
  std::atomic<int>* wrong_;
  std::minstd_rand random_;
  hawser::device<hawser::host_backend> cpu_;
  std::array<hawser::queue<hawser::host_backend>, 2> queues_{hawser::queue{cpu_}, hawser::queue{cpu_}};
};

/// Returns how many accesses found other bytes than they should.
int count_wrong_accesses(const sync_behaviour& behaviour, unsigned seed) {
  constexpr std::size_t users = 3;
  cache_model model{behaviour, seed};
  const hawser::unique_fd file = hawser::detail::make_sealed_file("test", "test", cache_model::size);
  const auto import = [&] {
    return hawser::import_dma_buf<std::uint8_t>(hawser::device<modelled_backend>{&model}, file.get(), hawser::cached);
  };
  const std::array imports{import(), import()};

  std::minstd_rand random{seed};
  std::array<std::vector<cache_cell>, users> cells;
  for (std::size_t at = 0, next = 0; at < cache_model::size; ++next) {
    const std::size_t wanted = random() % 3 == 0 ? 128 - (at % 64) : 1 + (random() % 150);
    at += cells[next % users].emplace_back(cache_cell{{at, std::min(wanted, cache_model::size - at)}}).range.size;
  }

  std::atomic<int> wrong{0};
  on_threads(users, [&](std::size_t thread) {
    cache_user user{model, imports, wrong, static_cast<unsigned>((seed * users) + thread)};
    for (int step = 0; step < 100; ++step) user.step(cells[thread]);
  });
  for (const std::vector<cache_cell>& own : cells) {
    for (const cache_cell& each : own) wrong += model.holds(false, each.range, each.value) ? 0 : 1;
  }
  return wrong;
}

}  // namespace

TEST_SUITE_BEGIN("caches");

TEST_CASE("no mix of guards, commands, loans, slices, imports and threads loses a write") {
  constexpr std::array behaviours{
      sync_behaviour{"a dma-buf on arm64, or the later DPU driver", true, false},
      sync_behaviour{"a dma-buf on 32-bit Arm, or on an older arm64", true, true},
      sync_behaviour{"u-dma-buf, or an earlier DPU driver", false, false},
      sync_behaviour{"ranges whose end of a read discards", false, true},
  };
  for (const sync_behaviour& behaviour : behaviours) {
    for (unsigned seed = 1; seed <= 8; ++seed) {
      INFO(std::string{behaviour.name}, ", seed ", seed);
      CHECK(count_wrong_accesses(behaviour, seed) == 0);
    }
  }
}

TEST_SUITE_END();
