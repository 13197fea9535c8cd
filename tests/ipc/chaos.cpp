// Kills a busy peer at random moments. Nobody may be left waiting, be told something false, or leak.

#include <algorithm>
#include <array>
#include <optional>
#include <random>
#include <thread>

#include "ipc/suite.hpp"

using namespace std::chrono_literals;

namespace {

/// Goes through every step of sharing, over and over, with nothing but its death to end it.
void churn(const channel& link) {
  const device dev;
  send_text(link, "started");
  const hawser::ipc_handle progress = link.receive();
  const hawser::ipc_handle memory = link.receive();
  const hawser::signal answers = attach_signal(dev, link.receive());
  hawser::queue q{dev};
  for (std::uint64_t step = 1;; ++step) {
    const hawser::signal held = attach_signal(dev, progress);
    const auto count = attach_buffer<std::uint64_t>(dev, memory, cached);
    const hawser::signal fresh{dev, shareable};
    link.send(share(fresh, wait_only));
    q.fill(count, step);
    q.signal(held, step);
    answers.at(step).wait();
    if (step % 2 == 0) fresh.fail(boom());
    q.finish();
  }
}

struct tally {
  int lost = 0;
  int abandoned = 0;
  std::uint64_t steps = 0;
};

void kill_once(const device& dev, std::chrono::microseconds delay, tally& seen) {
  peer victim{[](const channel& link) { churn(link); }};
  REQUIRE(receive_text(victim.link) == "started");
  const auto count = hawser::allocate<std::uint64_t>(dev, 1, cached, shareable);
  const hawser::signal answers{dev, shareable};
  const hawser::signal progress = [&] {
    const hawser::signal made{dev, shareable};
    victim.link.send(share(made));
    return attach_signal(dev, share(made, wait_only));
  }();
  victim.link.send(share(count));
  victim.link.send(share(answers, wait_only));

  const hawser::point never = progress.at(UINT64_MAX);
  const hawser::pollable event{never};
  hawser::queue q{dev};
  const hawser::point queued = q.wait(never);
  std::jthread answerer{[&] {
    for (std::uint64_t step = 1; progress.at(step).wait_for(1h) == wait_status::reached; ++step)
      answers.advance_to(step);
  }};
  std::vector<hawser::point> theirs;
  std::jthread receiver{[&] {
    while (const auto next = victim.link.receive_message())
      theirs.push_back(attach_signal(dev, next->handles.at(0)).at(1));
  }};

  std::this_thread::sleep_for(delay);
  CHECK(victim.kill());
  answerer.join();
  receiver.join();
  CHECK(readable(event, -1));

  // Between attachments it had only a handle.
  const outcome end = failure_of(never);
  CHECK((end == errc::peer_lost || end == errc::abandoned));
  CHECK(failure_of(queued).code == end.code);
  CHECK(count.read()[0] - progress.value() <= 1);
  CHECK(pending(answers.at(progress.value() + 1)));
  for (std::size_t i = 0; i < theirs.size(); ++i) {
    const outcome fate = failure_of(theirs[i]);
    CHECK((fate == (i % 2 == 0 ? errc::abandoned : errc::peer_failed) ||
           (fate == errc::peer_lost && i + 1 == theirs.size())));
  }
  ++(end == errc::peer_lost ? seen.lost : seen.abandoned);
  seen.steps += progress.value();
}

}  // namespace

TEST_CASE_FIXTURE(leak_check, "peers that are killed at random moments leave no hang and no leak") {
  const int rounds = environment("CI") != nullptr ? 150 : 1000;
  std::mt19937 random{2026};
  const device dev;
  tally seen;
  for (int round = 0; round < rounds; ++round) {
    CAPTURE(round);
    // From before the first attach to well into the loop, on fast builds and on slow ones.
    kill_once(dev, std::chrono::microseconds{random() % (32U << (random() % 11))}, seen);
    REQUIRE(holdings::now() == before);
  }
  MESSAGE(seen.lost, " lost, ", seen.abandoned, " abandoned, ", seen.steps, " steps");
  CHECK((seen.lost > 0 && seen.steps > 0));
}
