// What is special about a shared signal. The conformance suite runs on shared signals too.

#include <array>
#include <cerrno>
#include <optional>
#include <string>
#include <system_error>

#include "ipc/suite.hpp"
#include "support/gate.hpp"
#include "support/refused_call.hpp"

using namespace std::chrono_literals;

namespace {

constexpr off_t wanted_offset = 256;
constexpr off_t bell_offset = 264;

/// What another device makes of `error`, which shares nothing with this one but the page.
outcome after_crossing(const std::exception_ptr& error, std::error_code* code = nullptr) {
  const hawser::signal source{device{}, shareable};
  const hawser::point far = attach_signal(device{}, share(source, wait_only)).at(1);
  source.fail(error);
  CHECK(source.at(1).error() == error);
  try {
    far.wait();
  } catch (const std::system_error& found) {
    if (code != nullptr) *code = found.code();
  }
  return failure_of(far);
}

/// Makes this thread, and those that it starts, meet a kernel from before Linux 5.16.
void hide_futex_waitv() {
  expect(refuse_system_call(449));
  expect(hawser::detail::futex_reach() == 1);
}

/// Advances `count` signals one by one, on one device, and waits for each on another in every way.
void wake_for_each_of(std::size_t count) {
  const device here;
  const device there;
  const hawser::signal local{here};
  std::vector<hawser::signal> sources;
  std::vector<hawser::point> points;
  std::vector<hawser::pollable> events;
  for (std::size_t i = 0; i < count; ++i) {
    points.push_back(attach_signal(here, share(sources.emplace_back(there, shareable), wait_only)).at(1));
    events.emplace_back(points.back());
  }
  for (std::size_t winner = count; winner-- != 0; points.pop_back()) {
    expect(!readable(events[winner]));
    if (winner % 2 == 0) {
      sources[winner].advance_to(1);
      expect(readable(events[winner], -1));
    } else {
      points.push_back(local.at(1));
      const sleeping_thread waiter{[&] { expect(hawser::wait_any(points) == winner); }};
      sources[winner].advance_to(1);
    }
    points.resize(winner + 1);
  }
}

}  // namespace

TEST_SUITE_BEGIN("shared signals");

TEST_CASE_FIXTURE(with_signal, "two processes taking turns lose no wake-up, by thread, queue and pollable") {
  constexpr std::uint64_t turns = 6000;
  peer other{[](const channel& link) {
    const device own;
    const hawser::signal turn = attach_signal(own, link.receive());
    hawser::queue q{own};
    hawser::pollable event{{}};
    for (std::uint64_t value = 1; value < turns; value += 2) {
      if (value % 3 == 0) {
        q.wait(turn.at(value));
        q.signal(turn, value + 1).wait();
      } else if (value % 3 == 1) {
        turn.at(value).wait();
        turn.advance_to(value + 1);
      } else {
        event.rearm(turn.at(value));
        expect(readable(event, -1) && turn.value() == value);
        turn.advance_to(value + 1);
      }
    }
  }};
  other.link.send(share(s));
  for (std::uint64_t value = 1; value < turns; value += 2) s.advance_to(value), s.at(value + 1).wait();
  CHECK(s.value() == turns);
  CHECK(other.succeeds());
}

// Sleepers also wake by the clock, which would hide a missing ring from every other test.
TEST_CASE_FIXTURE(with_signal, "the bell rings when a sleeper is due, and only then") {
  const hawser::ipc_handle page = share(s, wait_only);
  const auto rings = [&] { return peek<std::uint32_t>(page, bell_offset); };
  const auto await_listener = [&](std::uint64_t value) {
    while (peek<std::uint64_t>(page, wanted_offset) != value) std::this_thread::yield();
    return rings();
  };
  s.advance_to(1);
  CHECK(rings() == 0);

  const hawser::signal far = attach_signal(device{}, page);
  std::jthread waiter{[&] { far.at(5).wait(); }};
  await_listener(5);
  s.advance_to(4);
  CHECK(rings() == 0);
  s.advance_to(5);
  CHECK(rings() == 1);
  waiter.join();
  s.advance_to(6);

  const hawser::signal local{dev};
  sleeping_thread mixed{[&] { CHECK(hawser::wait_any({far.at(9), local.at(1)}) == 1); }};
  std::uint32_t earlier = await_listener(9);
  local.advance_to(1);
  mixed.join();
  s.advance_to(9);
  CHECK(rings() > earlier);

  const hawser::pollable event{far.at(12)};
  earlier = await_listener(12);
  s.fail(boom());
  CHECK(rings() > earlier);
  CHECK(readable(event, -1));
}

TEST_CASE_FIXTURE(leak_check, "one wait, and one device's pollables, cover more signals than the kernel can watch") {
  wake_for_each_of(140);
}

TEST_CASE_FIXTURE(leak_check, "many pollables all learn of a holder's death") {
  constexpr std::size_t count = 300;
  peer holder{[](const channel& link) {
    const device dev;
    std::vector<hawser::signal> signals;
    while (signals.size() < count) link.send(share(signals.emplace_back(dev, shareable), hawser::wait_only));
    await_fate(link);
  }};
  const device dev;
  std::vector<hawser::pollable> events;
  while (events.size() < count) events.emplace_back(attach_signal(dev, holder.link.receive()).at(1));
  meet(holder.link);
  CHECK(std::ranges::none_of(events, [](const hawser::pollable& each) { return readable(each); }));
  holder.kill();
  CHECK(std::ranges::all_of(events, [](const hawser::pollable& each) { return readable(each, -1); }));
}

TEST_CASE_FIXTURE(leak_check, "all of that works on a kernel that cannot sleep on several words") {
  CHECK(peer{[](const channel&) { hide_futex_waitv(), wake_for_each_of(6); }}.succeeds());
}

TEST_CASE_FIXTURE(with_signal, "pollables of shared signals have one thread, which goes with the last") {
  const auto relays = [] {
    int count = 0;
    for (const auto& task : std::filesystem::directory_iterator{"/proc/self/task"}) {
      std::string name;
      std::ifstream{task.path() / "comm"} >> name;
      count += name == "hawser" ? 1 : 0;
    }
    return count;
  };
  const auto await_relays = [&](int count) {
    while (relays() != count) std::this_thread::yield();
  };
  await_relays(0);
  {
    const hawser::signal second{dev, shareable};
    const std::array events{hawser::pollable{s.at(1)}, hawser::pollable{second.at(1)}, hawser::pollable{s.at(2)}};
    await_relays(hawser::detail::futex_reach() == 1 ? 4 : 1);
  }
  await_relays(0);
}

TEST_CASE_FIXTURE(with_signal, "wait_only gives no right to advance, on any path") {
  const hawser::ipc_handle handle = share(s, wait_only);
  const hawser::signal view = attach_signal(dev, handle);
  CHECK((handle.description().wait_only && s.may_advance() && !view.may_advance()));
  hawser::queue q{dev};
  for (const outcome& result : {THROWN_BY(view.advance_to(1)), THROWN_BY(view.fail(boom())),
                                THROWN_BY(q.signal(view, 1)), THROWN_BY(share(view))}) {
    check_refusal(result, errc::invalid_argument, "wait_only");
  }
  q.signal(s, 3).wait();
  CHECK(view.native() == s.native());
  CHECK(attach_signal(device{}, share(view, wait_only)).value() == 3);
}

TEST_CASE_FIXTURE(with_signal, "a failure crosses processes, and the first is kept") {
  peer other{[](const channel& link) {
    const hawser::signal far = attach_signal(device{}, link.receive());
    far.advance_to(2);
    far.fail(std::make_exception_ptr(hawser::error{errc::out_of_memory, "no room"}));
  }};
  other.link.send(share(s));
  CHECK(failure_of(s.at(3)) == errc::out_of_memory);
  s.fail(boom());
  s.advance_to(9);
  CHECK(failure_of(s.at(3)) == "no room: out of memory");
  CHECK(s.value() == 2);
  CHECK(attach_signal(device{}, share(s)).value() == 2);
  CHECK(other.succeeds());
}

TEST_CASE_FIXTURE(leak_check, "any exception crosses as a code and a text") {
  check_refusal(after_crossing(boom()), errc::peer_failed, "boom");
  check_refusal(after_crossing(std::make_exception_ptr(42)), errc::peer_failed, "not a std::exception");

  for (const std::error_category* category : {&std::generic_category(), &std::system_category()}) {
    const std::system_error sent{ENOSPC, *category, "write"};
    std::error_code code;
    CHECK(after_crossing(std::make_exception_ptr(sent), &code) == sent.what());
    CHECK(code == sent.code());
  }

  const std::string fits(623, 'x');
  CHECK(after_crossing(boom((fits + "y and more").c_str())).message == fits + "y: peer failed");
  CHECK(after_crossing(boom((fits + "\xc3\xa9").c_str())).message == fits + ": peer failed");
}

TEST_CASE_FIXTURE(leak_check, "all sides agree on a failure that races with advances and with other failures") {
  constexpr std::size_t sides = 7;
  for (int round = 0; round < 40; ++round) {
    std::vector<hawser::signal> views{{device{}, shareable}};
    while (views.size() < sides) views.push_back(attach_signal(device{}, share(views[0])));
    std::uint64_t seen = 0;
    on_threads(sides, [&](std::size_t side) {
      const hawser::signal& own = views[side];
      if (side != 0)
        return own.at(1).wait(), own.fail(std::make_exception_ptr(hawser::error{static_cast<errc>(side), "racing"}));
      for (own.advance_to(1); reached(own.at(seen + 1)); own.advance_to(seen + 1)) ++seen;
    });
    for (const hawser::signal& each : views) {
      REQUIRE(each.value() == seen);
      REQUIRE(failure_of(each.at(seen + 1)).code == failure_of(views[0].at(seen + 1)).code);
    }
  }
}

// As when a queue is cancelled while one of its `signal` commands is on a GPU.
TEST_CASE_FIXTURE(leak_check, "a failure that spares some values does so everywhere, and a later one ends those too") {
  std::optional<hawser::signal> source{std::in_place, device{}, shareable};
  const hawser::signal far = attach_signal(device{}, share(*source, wait_only));
  view_of(source->at(0)).timeline->fail(boom(), 5);
  CHECK(failure_of(far.at(6)).mentions("boom"));
  CHECK(pending(far.at(5)));
  source->advance_to(3);
  source.reset();
  CHECK(reached(far.at(3)));
  CHECK(failure_of(far.at(4)) == errc::abandoned);
  CHECK(failure_of(far.at(6)).mentions("boom"));
}

TEST_CASE_FIXTURE(with_signal, "a queue that fails or is cancelled in another process fails the signal here") {
  peer other{[](const channel& link) {
    const device own;
    hawser::queue q{own};
    const gate held{q};
    q.signal(attach_signal(own, link.receive()), 1);
    q.cancel();
  }};
  other.link.send(share(s));
  CHECK(failure_of(hawser::queue{dev}.wait(s.at(1))) == errc::cancelled);
  CHECK(other.succeeds());
}

TEST_CASE_FIXTURE(leak_check, "a handle keeps a signal from being abandoned, in hand and in a channel") {
  const device dev;
  auto [left, right] = channel::pair();
  std::optional<hawser::signal> source{std::in_place, dev, shareable};
  const hawser::ipc_handle observer = share(*source, wait_only);
  const hawser::point end = attach_signal(dev, observer).at(2);
  const hawser::pollable event{end};
  hawser::ipc_handle handle = share(*source);
  source.reset();
  CHECK(end.wait_for(a_roll_call) == wait_status::pending);
  left.send(std::exchange(handle, {}));
  CHECK(end.wait_for(a_roll_call) == wait_status::pending);

  SUBCASE("until it is dropped") { static_cast<void>(right.receive()); }
  SUBCASE("until the channel is closed") { right.close(); }
  SUBCASE("until what it was attached as is dropped") {
    attach_signal(dev, right.receive()).advance_to(1);
    CHECK(attach_signal(dev, observer).value() == 1);
  }
  CHECK(readable(event, -1));
  CHECK(failure_of(end) == errc::abandoned);
}

TEST_CASE_FIXTURE(with_signal, "there may be 128 holders, and any number that only wait") {
  const hawser::ipc_handle handle = share(s);
  std::vector<hawser::signal> holders;
  while (holders.size() < 127) holders.push_back(attach_signal(device{}, handle));
  check_refusal(THROWN_BY(attach_signal(device{}, handle)), errc::out_of_resources, "128 holders");
  const hawser::signal view = attach_signal(device{}, share(s, wait_only));
  holders[60] = s;
  attach_signal(device{}, handle).advance_to(1);
  CHECK(reached(view.at(1)));
  CHECK(view.at(2).wait_for(a_roll_call) == wait_status::pending);
}

TEST_CASE_FIXTURE(with_signal, "threads that attach at once get one object") {
  const hawser::ipc_handle timeline = share(s);
  const hawser::ipc_handle memory = share(hawser::allocate<int>(dev, 1, cached, shareable));
  const device there;
  std::array<std::optional<hawser::signal>, 4> signals;
  std::array<hawser::buffer<int, backend, hawser::cached_t>, 4> buffers;
  on_threads(4, [&](std::size_t i) {
    for (int round = 0; round < 200; ++round) {
      signals[i].reset();
      buffers[i] = {};
      signals[i] = attach_signal(there, timeline);
      buffers[i] = attach_buffer<int>(there, memory, cached);
    }
  });
  CHECK(std::ranges::count(signals, signals[0]) == 4);
  CHECK(std::ranges::count(buffers, buffers[0]) == 4);
  CHECK(s.at(1).wait_for(a_roll_call) == wait_status::pending);
}

TEST_SUITE_END();
