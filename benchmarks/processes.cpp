// Signals and frames between two processes, and how soon a death is noticed.

#include <poll.h>

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <string>
#include <thread>
#include <utility>
#include <vector>

#include <hawser/hawser.hpp>

#include "child.hpp"
#include "support.hpp"

namespace {

using namespace std::chrono_literals;

using backend = hawser::host_backend;
using frame = hawser::buffer<std::uint64_t, backend, hawser::cached_t>;

/// One process's view: a signal that it advances, and the other's.
struct side {
  explicit side(hawser::channel end) : link{std::move(end)}, theirs{exchange()} {}

  hawser::signal exchange() const {  // NOLINT(modernize-use-nodiscard)
    link.send(hawser::share(mine, hawser::wait_only));
    return hawser::attach_signal(dev, link.receive());
  }

  [[nodiscard]] frame attach() const {
    return hawser::attach_buffer<std::uint64_t>(dev, link.receive(), hawser::cached);
  }

  hawser::channel link;
  hawser::device<backend> dev;
  hawser::signal mine{dev, hawser::shareable};
  hawser::signal theirs;
};

/// This process's side, and a child that runs `work` on the other.
struct couple {
  template <class Work>
  explicit couple(Work work, std::pair<hawser::channel, hawser::channel> ends = hawser::channel::pair())
      : other{[&] { work(side{std::move(ends.second)}); }}, here{(ends.second.close(), std::move(ends.first))} {}

  void trip(std::uint64_t round) const {
    here.mine.advance_to(round);
    here.theirs.at(round).wait();
  }

  child other;
  side here;
};

void await(const hawser::pollable& event) {
  pollfd request{.fd = event.native(), .events = POLLIN, .revents = 0};
  ::poll(&request, 1, -1);
}

void answer_by_thread(const side& there) {
  for (std::uint64_t round = 1;; ++round) {
    there.theirs.at(round).wait();
    there.mine.advance_to(round);
  }
}

void answer_by_queue(const side& there) {
  hawser::queue q{there.dev};
  for (std::uint64_t round = 1;; ++round) {
    q.wait(there.theirs.at(round));
    q.signal(there.mine, round);
  }
}

void answer_by_pollable(const side& there) {
  hawser::pollable event{there.theirs.at(1)};
  for (std::uint64_t round = 1;; ++round) {
    await(event);
    there.mine.advance_to(round);
    event.rearm(there.theirs.at(round + 1));
  }
}

template <auto Answer>
void round_trip(benchmark::State& state) {
  const couple both{Answer};
  time_trips(state, [&](std::uint64_t round) { both.trip(round); });
}

/// The sender stamps both ends of the frame, and the receiver answers only if it finds both stamps.
void stamp(const frame& target, std::uint64_t round) {
  const auto words = target.write();
  words[0] = words[words.size() - 1] = round;
}

void check_stamps(const frame& source, std::uint64_t round) {
  const auto words = source.read();
  if (words[0] != round || words[words.size() - 1] != round) throw std::runtime_error{"the frame did not arrive"};
}

frame make_frame(const side& here, std::size_t bytes) {
  frame made =
      hawser::allocate<std::uint64_t>(here.dev, bytes / sizeof(std::uint64_t), hawser::cached, hawser::shareable);
  std::ranges::fill(made.overwrite(), 0);
  return made;
}

void attached_frame(benchmark::State& state, std::size_t bytes) {
  const couple both{[](const side& there) {
    const frame shared = there.attach();
    for (std::uint64_t round = 1;; ++round) {
      there.theirs.at(round).wait();
      check_stamps(shared, round);
      there.mine.advance_to(round);
    }
  }};
  const frame shared = make_frame(both.here, bytes);
  both.here.link.send(hawser::share(shared));
  time_trips(state, [&](std::uint64_t round) { stamp(shared, round), both.trip(round); });
}

/// The receiver maps the frame and unmaps it again each time. If it `reads`, it also pays for the page faults.
void new_frame(benchmark::State& state, std::size_t bytes, bool reads) {
  const couple both{[=](const side& there) {
    for (std::uint64_t round = 1;; ++round) {
      there.theirs.at(round).wait();
      if (const frame shared = there.attach(); reads) {
        check_stamps(shared, round);
      } else if (shared.size_bytes() != bytes) {
        return;
      }
      there.mine.advance_to(round);
    }
  }};
  const frame shared = make_frame(both.here, bytes);
  time_trips(state, [&](std::uint64_t round) {
    stamp(shared, round);
    both.here.link.send(hawser::share(shared));
    both.trip(round);
  });
}

/// `wait(side, point)` is under way when the child, which has `ballast` bytes in use, is killed, at a different phase
/// of its sleep each time.
template <class Wait>
void death(const char* name, Wait wait, std::size_t ballast = 0) {
  contender(name, 10, [=](benchmark::State& state) {
    using clock = std::chrono::steady_clock;
    std::chrono::duration<double> worst{};
    for (std::chrono::milliseconds delay{2}; state.KeepRunning(); delay += std::chrono::milliseconds{5}) {
      const couple both{[ballast](const side& there) {
        const std::vector<char> resident(ballast, 1);
        benchmark::DoNotOptimize(resident.data());
        answer_by_thread(there);
      }};
      both.trip(1);
      const hawser::point never = both.here.theirs.at(2);
      clock::time_point killed;
      std::thread killer{[&] {
        std::this_thread::sleep_for(delay);
        killed = clock::now();
        both.other.kill();
      }};
      wait(both.here, never);
      const clock::time_point known = clock::now();
      killer.join();
      worst = std::max<std::chrono::duration<double>>(worst, known - killed);
      if (never.wait_for(1h) != hawser::wait_status::peer_lost) state.SkipWithError("the death was not reported");
    }
    state.counters["figure"] = worst.count();
  });
}

}  // namespace

void register_processes() {
  contender("process round trip/hawser", round_trip<answer_by_thread>);
  contender("process round trip/hawser, to a queue", round_trip<answer_by_queue>);
  contender("process round trip/hawser, to a pollable", round_trip<answer_by_pollable>);
  contender("process one core/hawser", on_one_cpu(round_trip<answer_by_thread>));
  for (const auto& [label, size] : {std::pair{"4 KiB", std::size_t{4} << 10}, {"64 MiB", std::size_t{64} << 20}}) {
    contender(std::string{"frame/"} + label, 50'000, [bytes = size](auto& state) { attached_frame(state, bytes); });
    contender(std::string{"new frame/"} + label, 1000, [bytes = size](auto& state) { new_frame(state, bytes, false); });
    contender(std::string{"new frame/"} + label + ", reading both ends", 1000,
              [bytes = size](auto& state) { new_frame(state, bytes, true); });
  }

  constexpr std::size_t gibibyte = std::size_t{1} << 30;
  const auto block = [](const side&, const hawser::point& p) { benchmark::DoNotOptimize(p.wait_for(1h)); };
  death("death/a thread", block);
  death("death/a thread; the peer has 1 GiB", block, gibibyte);
  death(
      "death/that peer's socket closing",
      [](const side& here, const hawser::point&) { benchmark::DoNotOptimize(here.link.receive_message()); }, gibibyte);
  death("death/a queue", [](const side& here, const hawser::point& p) {
    benchmark::DoNotOptimize(hawser::queue{here.dev}.wait(p).wait_for(1h));
  });
  death("death/a pollable", [](const side&, const hawser::point& p) { await(hawser::pollable{p}); });
}
