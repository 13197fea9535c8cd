// Every death is reported, and nothing else is. `benchmarks/run death` measures how soon.

#include <sched.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <csignal>
#include <optional>
#include <string>
#include <thread>

#include "ipc/suite.hpp"

using namespace std::chrono_literals;

namespace {

/// The caller's next child is process 1 of a new namespace.
bool unshare_pids() { return ::unshare(CLONE_NEWPID) == 0 || ::unshare(CLONE_NEWUSER | CLONE_NEWPID) == 0; }

bool skip_namespaces() noexcept {
  if (environment("CI") != nullptr || environment(role_variable) != nullptr) return false;
  return !succeeds(fork_to([] { expect(unshare_pids()); }));
}

void hold_until_killed(const channel& link) {
  const hawser::signal held = attach_signal(device{}, link.receive());
  held.advance_to(1);
  await_fate(link);
}

struct with_peer : with_signal {
  /// Starts a peer, gives it the signal, and meets it.
  template <class Work>
  peer& start(Work work) {
    other = std::make_unique<peer>(work);
    other->link.send(share(s));
    meet(other->link);
    return *other;
  }

  void check_unharmed() const { CHECK(s.at(9).wait_for(a_roll_call) == wait_status::pending); }
  void check_lost() const { CHECK(failure_of(s.at(9)) == errc::peer_lost); }

  std::unique_ptr<peer> other;
};

}  // namespace

TEST_SUITE_BEGIN("deaths");

TEST_CASE_FIXTURE(with_peer, "each kind of waiter learns of a death by itself, and what was reached stays so") {
  const pid_t id = start([](const channel& link) { hold_until_killed(link); }).id();
  const hawser::signal local{dev};

  SUBCASE("a thread") {
    const sleeping_thread waiter{[&] { CHECK(failure_of(s.at(2)) == errc::peer_lost); }};
    other->kill();
  }
  SUBCASE("a timed wait") {
    const sleeping_thread waiter{[&] { CHECK(s.at(2).wait_for(1h) == wait_status::peer_lost); }};
    other->kill();
  }
  SUBCASE("a wait for several") {
    const hawser::signal second{dev, shareable};
    const sleeping_thread waiter{
        [&] { CHECK(hawser::wait_any_for({local.at(1), second.at(1), s.at(2)}, 1h).index == 2); }};
    other->kill();
  }
  SUBCASE("a queue, and the signals that it would have advanced") {
    hawser::queue q{dev};
    q.wait(s.at(2));
    q.signal(local, 1);
    other->kill();
    CHECK(local.at(1).wait_for(1h) == wait_status::peer_lost);
  }
  SUBCASE("a pollable") {
    const hawser::pollable event{s.at(2)};
    other->kill();
    CHECK(readable(event, -1));
  }
  SUBCASE("a loop on the status") {
    other->kill();
    while (pending(s.at(2))) std::this_thread::yield();
  }
  check_refusal(failure_of(s.at(2)), errc::peer_lost, ("process " + std::to_string(id) + " ended").c_str());
  CHECK(reached(s.at(1)));
}

TEST_CASE_FIXTURE(with_peer, "a new holder in a dead one's slot does not hide the death") {
  start([](const channel& link) { hold_until_killed(link); }).kill();
  const hawser::signal successor = attach_signal(device{}, share(s));
  check_lost();
}

TEST_CASE_FIXTURE(leak_check, "the death of the last holder is not an abandonment, even if it came before the attach") {
  peer other{[](const channel& link) {
    const hawser::signal own{device{}, shareable};
    link.send(share(own, wait_only));
    await_fate(link);
  }};
  const hawser::ipc_handle handle = other.link.receive();
  meet(other.link);
  other.kill();
  CHECK(attach_signal(device{}, handle).at(1).status() == wait_status::peer_lost);
}

TEST_CASE_FIXTURE(with_peer, "ending without a release is a death, however it is done") {
  SUBCASE("by exit") {
    start([](const channel& link) {
      const hawser::signal held = attach_signal(device{}, link.receive());
      meet(link);
      ::_exit(0);
    });
  }
  SUBCASE("by exec") {
    start([](const channel& link) {
      const hawser::signal held = attach_signal(device{}, link.receive());
      meet(link);
      ::execlp("sleep", "sleep", "200", nullptr);
    });
  }
  check_lost();
}

TEST_CASE_FIXTURE(with_peer, "a forked child that lives on does not hide a death") {
  start([](const channel& link) {
    const hawser::ipc_handle handle = link.receive();
    const hawser::signal held = attach_signal(device{}, handle);
    fork_to([&] { await_fate(link); });
    ::pause();
  }).kill();
  check_lost();
}

TEST_CASE_FIXTURE(with_peer, "a forked child that drops what it inherited, or dies with it, changes nothing") {
  start([](const channel& link) {
    const device own;
    std::optional held = attach_signal(own, link.receive());
    std::optional<hawser::pollable> event{held->at(1)};
    expect(succeeds(fork_to([] {})));
    expect(succeeds(fork_to([&] {
      expect(failure_of(held->at(1)).mentions("forked child"));
      expect(THROWN_BY(hawser::pollable{held->at(1)}).mentions("forked child"));
      expect(attach_signal(own, share(*held)).at(1).wait_for(1ms) == wait_status::pending);
      event.reset();
      held.reset();
    })));
    meet(link);
    expect(readable(*event, -1));
    await_fate(link);
  });
  check_unharmed();
  s.advance_to(1);
  meet(other->link);
  other->kill();
  check_lost();
}

TEST_CASE_FIXTURE(with_peer, "the end of the thread that attached is no death") {
  start([](const channel& link) {
    std::optional<hawser::signal> held;
    std::thread{[&] { held = attach_signal(device{}, link.receive()); }}.join();
    await_fate(link);
  });
  check_unharmed();
  other->kill();
  check_lost();
}

TEST_CASE_FIXTURE(with_peer, "nor is the end of the main thread, after which a process can still attach") {
  start([](const channel& link) {
    const hawser::signal held = attach_signal(device{}, link.receive());
    std::thread{[&] {
      for (std::string state; state.find(") Z ") == std::string::npos;)
        std::getline(std::ifstream{"/proc/self/stat"}, state);
      const hawser::signal second = attach_signal(device{}, share(held));
      await_fate(link);
      ::_exit(0);
    }}.detach();
    ::syscall(SYS_exit, 0);
  });
  check_unharmed();
  other->kill();
  check_lost();
}

TEST_CASE_FIXTURE(with_peer, "closing descriptors of the signal's file is no death") {
  start([](const channel& link) {
    const hawser::ipc_handle handle = link.receive();
    const hawser::signal held = attach_signal(device{}, handle);
    ::close(::dup(handle.native()));
    ::close(::open(("/proc/self/fd/" + std::to_string(handle.native())).c_str(), O_RDWR));
    static_cast<void>(share(held));
    static_cast<void>(attach_signal(device{}, handle));
    await_fate(link);
  });
  check_unharmed();
}

TEST_CASE_FIXTURE(with_peer, "a stopped peer is not dead") {
  start([](const channel& link) {
    const hawser::signal held = attach_signal(device{}, link.receive());
    meet(link);
    std::raise(SIGSTOP);
    held.advance_to(9);
  });
  int status = 0;
  REQUIRE((::waitpid(other->id(), &status, WUNTRACED) == other->id() && WIFSTOPPED(status)));
  check_unharmed();
  ::kill(other->id(), SIGCONT);
  s.at(9).wait();
}

TEST_CASE_FIXTURE(with_peer, "clean releases are no failure, however they race with those who look") {
  start([](const channel& link) {
    const hawser::ipc_handle handle = link.receive();
    meet(link);
    for (std::uint64_t round = 1; round <= 3000; ++round) attach_signal(device{}, handle).advance_to(round);
  });
  const hawser::ipc_handle handle = share(s);
  while (pending(s.at(3000))) static_cast<void>(attach_signal(device{}, handle));  // each release calls the roll
  CHECK(other->succeeds());
  s.advance_to(3001);
  CHECK(reached(s.at(3001)));
}

TEST_CASE_FIXTURE(with_signal, "the death of a process that only waits harms nobody") {
  peer other{[](const channel& link) {
    const hawser::signal view = attach_signal(device{}, link.receive());
    const sleeping_thread waiter{[&] { view.at(1).wait(); }};
    await_fate(link);
  }};
  other.link.send(share(s, wait_only));
  meet(other.link);
  CHECK(other.kill());
  CHECK(s.at(1).wait_for(a_roll_call) == wait_status::pending);
  s.advance_to(1);
  CHECK(reached(s.at(1)));
}

TEST_CASE_FIXTURE(with_signal, "a peer that dies before it attaches ends the wait, but does not fail the signal") {
  peer other{[](const channel&) { ::pause(); }};
  other.link.send(share(s));
  const hawser::point end = s.at(1);
  other.kill();
  CHECK(!other.link.receive_message());
  CHECK(failure_of(end) == errc::peer_lost);
  s.advance_to(1);
  CHECK(reached(end));
}

TEST_CASE_FIXTURE(with_peer, "all of that holds between pid namespaces" * doctest::skip(skip_namespaces())) {
  start([](const channel& link) {
    expect(unshare_pids());
    expect(succeeds(fork_to([&] {
      expect(::getpid() == 1);
      std::optional held = attach_signal(device{}, link.receive());
      // This child is process 1 too, and must not take itself for its parent.
      expect(::unshare(CLONE_NEWPID) == 0 && succeeds(fork_to([&] { expect(::getpid() == 1), held.reset(); })));
      meet(link);
      held->at(1).wait();
      held->advance_to(2);
      meet(link);
      ::_exit(0);
    })));
    ::_exit(0);  // LeakSanitizer could not start its thread in a namespace that has ended
  });
  check_unharmed();
  s.advance_to(1);
  s.at(2).wait();
  meet(other->link);
  check_refusal(failure_of(s.at(3)), errc::peer_lost, "process 1 ended");
  CHECK(other->succeeds());
}

TEST_SUITE_END();
