// Peers that go without advancing a signal, and pool blocks that peers have.

#include <poll.h>
#include <unistd.h>

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <optional>
#include <vector>

#include <doctest/doctest.h>

#include <hawser/hawser.hpp>

#include "ipc/suite.hpp"
#include "support/threads.hpp"

namespace {

void attach_and_leave(const channel& link) {
  const hawser::signal held = attach_signal(device{}, link.receive());
  meet(link);
}

struct with_one_block : leak_check {
  [[nodiscard]] auto take() const { return hawser::allocate<int>(blocks, 1024); }
  [[nodiscard]] bool is_reserved() const { return blocks.stats().live_blocks == 1; }

  device dev;
  hawser::pool<backend, hawser::cached_t> blocks{dev, cached, {.limit_bytes = 4096, .shareable = true}};
};

}  // namespace

TEST_SUITE_BEGIN("peers");

TEST_CASE_FIXTURE(with_signal,
                  "each kind of waiter learns that the last peer has left, though the handle is still here") {
  peer other{[](const channel& link) { attach_and_leave(link); }};
  const hawser::ipc_handle handle = share(s);
  CHECK(s.at(1).wait_for(a_roll_call) == wait_status::pending);
  other.link.send(handle);
  CHECK(s.at(1).wait_for(a_roll_call) == wait_status::pending);

  hawser::queue q{dev};
  const hawser::point queued = q.wait(s.at(1));
  const hawser::pollable event{s.at(1)};
  meet(other.link);
  CHECK(failure_of(s.at(1)) == errc::peer_lost);
  CHECK(THROWN_BY(hawser::wait_all({s.at(1)})) == errc::peer_lost);
  CHECK(failure_of(queued) == errc::peer_lost);
  pollfd request{.fd = event.native(), .events = POLLIN, .revents = 0};
  CHECK(::poll(&request, 1, -1) == 1);
}

TEST_CASE_FIXTURE(with_signal, "a signal that has lost its peers can be shared again") {
  const hawser::point end = s.at(1);
  peer first{[](const channel&) { ::pause(); }};
  first.link.send(share(s));
  first.kill();
  CHECK(failure_of(end) == errc::peer_lost);

  const hawser::ipc_handle again = share(s);
  CHECK(end.wait_for(a_roll_call) == wait_status::pending);
  peer second{[](const channel& link) { attach_signal(device{}, link.receive()).advance_to(1); }};
  second.link.send(again);
  end.wait();
}

TEST_CASE_FIXTURE(with_signal, "a process that advances the signal itself does not miss its peers") {
  hawser::queue q{dev};
  const hawser::signal go{dev};
  SUBCASE("it has") { s.advance_to(1); }
  SUBCASE("it has queued a signal") { q.wait(go.at(1)), q.signal(s, 1); }
  peer other{[](const channel& link) { attach_and_leave(link); }};
  other.link.send(share(s));
  meet(other.link);
  CHECK(other.succeeds());
  CHECK(s.at(2).wait_for(a_roll_call) == wait_status::pending);
  go.advance_to(1);
}

TEST_CASE_FIXTURE(with_signal, "a handle that comes back to its process was no peer") {
  const auto [left, right] = channel::pair();
  left.send(share(s));
  const hawser::signal again = attach_signal(device{}, right.receive());
  CHECK(s.at(1).wait_for(a_roll_call) == wait_status::pending);
}

TEST_CASE_FIXTURE(with_signal, "a forked child's copy of a handle is a peer") {
  const hawser::ipc_handle handle = share(s);
  auto ends = channel::pair();
  const pid_t child = fork_to([&ends] { meet(ends.second); });
  CHECK(s.at(1).wait_for(a_roll_call) == wait_status::pending);
  meet(ends.first);
  CHECK(succeeds(child));
  CHECK(failure_of(s.at(1)) == errc::peer_lost);
}

TEST_CASE_FIXTURE(leak_check, "whoever attaches learns that the maker has left, though it keeps the handle") {
  peer maker{[](const channel& link) {
    const hawser::signal made{device{}, shareable};
    link.send(share(made));
    meet(link);
  }};
  const hawser::ipc_handle handle = maker.link.receive();
  const hawser::signal s = attach_signal(device{}, handle);
  CHECK(s.at(1).wait_for(a_roll_call) == wait_status::pending);
  meet(maker.link);
  CHECK(failure_of(s.at(1)) == errc::peer_lost);
}

TEST_CASE_FIXTURE(with_one_block, "a shared block stays reserved for a handle, an attachment, and a handle to that") {
  std::optional handle = share(take());
  CHECK(is_reserved());
  std::optional attached = attach_buffer<int>(device{}, *handle, cached);
  handle.reset();
  CHECK(is_reserved());
  handle = share(attached->slice(1, 1));
  attached.reset();
  check_refusal(THROWN_BY(take()), errc::out_of_memory, "handles and attachments keep 4096 bytes");
  handle.reset();
  CHECK(take().size() == 1024);
  CHECK(!is_reserved());
}

TEST_CASE_FIXTURE(with_one_block, "a shared block stays reserved in a channel and in a peer, until that dies") {
  peer other{[](const channel& link) {
    const auto block = attach_buffer<int>(device{}, link.receive(), cached);
    await_fate(link);
  }};
  other.link.send(share(take()));
  CHECK(is_reserved());
  meet(other.link);
  CHECK(is_reserved());
  const sleeping_thread taker{[this] { CHECK(take().size() == 1024); }};
  other.kill();
}

TEST_CASE_FIXTURE(with_one_block, "only a block's handle has version 2, and attached blocks take no descriptor each") {
  const auto version_of = [](const hawser::ipc_handle& handle) {
    std::uint32_t version = 0;
    std::memcpy(&version, &handle.bytes()[8], sizeof version);
    return version;
  };
  CHECK(version_of(share(take())) == 2);
  CHECK(version_of(share(hawser::allocate<int>(dev, 1, cached, shareable))) == 1);

  const device elsewhere;
  std::vector attached{attach_buffer<int>(elsewhere, share(hawser::allocate<int>(blocks, 1)), cached)};
  const std::ptrdiff_t descriptors = count_entries("/proc/self/fd");
  while (attached.size() < 10)
    attached.push_back(attach_buffer<int>(elsewhere, share(hawser::allocate<int>(blocks, 1)), cached));
  CHECK(count_entries("/proc/self/fd") == descriptors);
  CHECK(blocks.stats().live_blocks == 10);
}

TEST_SUITE_END();
