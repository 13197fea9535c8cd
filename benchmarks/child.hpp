#pragma once

#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstdint>
#include <stdexcept>

#include "support.hpp"

/// A forked process that runs `work` until this kills it.
class child {
 public:
  template <class Work>
  explicit child(Work work) : id_{::fork()} {
    if (id_ < 0) throw std::runtime_error{"fork failed"};
    if (id_ != 0) return;
    ::prctl(PR_SET_PDEATHSIG, SIGKILL);
    try {
      work();
    } catch (...) {  // NOLINT(bugprone-empty-catch): the parent's wait reports it
    }
    ::_exit(1);
  }

  child(const child&) = delete;
  child& operator=(const child&) = delete;

  ~child() {
    kill();
    ::waitpid(id_, nullptr, 0);
  }

  void kill() const { ::kill(id_, SIGKILL); }

 private:
  pid_t id_;
};

/// Times `trip(round)`, with rounds from 1, after enough of them for both processes to have started and settled.
template <class Trip>
void time_trips(benchmark::State& state, Trip trip) {
  constexpr std::uint64_t warm_up = 200;
  std::uint64_t round = 0;
  while (round < warm_up) trip(++round);
  while (state.KeepRunning()) trip(++round);
  report_time_each(state, 1);
}

/// `function(state)` beside a process that never stops computing.
template <class Function>
auto beside_a_busy_process(Function function) {
  return [function](benchmark::State& state) {
    const child busy{[] { spin_until(word{}, 1); }};
    function(state);
  };
}

/// `function(state)` with this process, and so its children, on one CPU.
template <class Function>
auto on_one_cpu(Function function) {
  return [function](benchmark::State& state) {
    const one_cpu confined;
    function(state);
  };
}
