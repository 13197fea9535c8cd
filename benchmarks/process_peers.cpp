// The round trip of `processes.cpp` through what the system offers, and through the least that two processes can do.

#include <semaphore.h>
#include <sys/eventfd.h>
#include <sys/mman.h>

#include <array>
#include <cstdint>
#include <memory>
#include <new>

#include <hawser/base/unique_fd.hpp>

#include "child.hpp"
#include "support.hpp"

namespace {

/// Two `T`s that a forked child shares.
template <class T>
std::shared_ptr<std::array<T, 2>> shared_pair() {
  using pair = std::array<T, 2>;
  void* const page = ::mmap(nullptr, sizeof(pair), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  if (page == MAP_FAILED) throw std::bad_alloc{};
  return {::new (page) pair{}, [](pair* both) { ::munmap(both, sizeof(pair)); }};
}

/// `give(side, round)` lets `take(side, round)` return.
template <class Give, class Take>
void ping_pong(benchmark::State& state, Give give, Take take) {
  const child other{[&] {
    for (std::uint64_t round = 1;; ++round) take(0U, round), give(1U, round);
  }};
  time_trips(state, [&](std::uint64_t round) { give(0U, round), take(1U, round); });
}

void two_shared_words(benchmark::State& state) {
  const auto words = shared_pair<word>();
  ping_pong(
      state, [&](unsigned side, std::uint64_t round) { (*words)[side].value.store(round, std::memory_order_release); },
      [&](unsigned side, std::uint64_t round) { spin_until((*words)[side], round); });
}

void semaphores(benchmark::State& state) {
  struct alignas(word) padded {
    sem_t semaphore;
  };
  const auto both = shared_pair<padded>();
  for (padded& each : *both) ::sem_init(&each.semaphore, 1, 0);
  ping_pong(
      state, [&](unsigned side, std::uint64_t) { ::sem_post(&(*both)[side].semaphore); },
      [&](unsigned side, std::uint64_t) { ::sem_wait(&(*both)[side].semaphore); });
}

void eventfds(benchmark::State& state) {
  const std::array both{hawser::unique_fd{::eventfd(0, EFD_CLOEXEC)}, hawser::unique_fd{::eventfd(0, EFD_CLOEXEC)}};
  ping_pong(
      state, [&](unsigned side, std::uint64_t) { ::eventfd_write(both[side].get(), 1); },
      [&](unsigned side, std::uint64_t count) { ::eventfd_read(both[side].get(), &count); });
}

}  // namespace

void register_process_peers() {
  contender("process round trip/two spinning words", two_shared_words);
  contender("process round trip/POSIX semaphore", semaphores);
  contender("process round trip/eventfd", eventfds);
  contender("process one core/POSIX semaphore", on_one_cpu(semaphores));
  contender("process one core/eventfd", on_one_cpu(eventfds));
}
