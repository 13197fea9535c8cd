#include <algorithm>
#include <array>
#include <atomic>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <thread>
#include <utility>

#include "conformance/queue_fixture.hpp"

namespace command = hawser::command;

TEST_SUITE_BEGIN("queues");

TEST_CASE_FIXTURE(with_queue, "commands run in order on rings of every size, through many laps") {
  for (const std::size_t size : {1U, 2U, 8U, 64U, 4096U}) {
    order.clear();
    hawser::queue sized{dev, {.size = size}};
    CHECK(sized.size() == size);
    for (int i = 0; i < 500; ++i) sized.call(note(i));
    sized.finish();
    CHECK(order == counting(500));
  }
}

TEST_CASE_FIXTURE(with_device, "a ring size must be a power of two") {
  for (const std::size_t size : {std::size_t{0}, std::size_t{3}, std::size_t{1} << 21, SIZE_MAX}) {
    CHECK(THROWN_BY(hawser::queue{dev, {.size = size}}) == errc::invalid_argument);
  }
}

TEST_CASE_FIXTURE(with_queue, "a point is pending until its command has run") {
  CHECK(reached(q.last_point()));
  const gate held{q};
  const hawser::point later = q.submit(command::marker{"later"});
  CHECK(pending(held.point()));
  CHECK(pending(later));
  CHECK(q.last_point() == later);
  held.open();
  later.wait();
  CHECK(reached(held.point()));
}

TEST_CASE_FIXTURE(with_device, "threads share a queue, and each one's commands run once and in order") {
  constexpr int each = 2000;
  std::array<ints, 4> seen;
  hawser::queue q{dev, {.size = 8}};
  on_threads(seen.size(), [&](std::size_t thread) {
    for (int i = 0; i < each; ++i) q.call([&seen, thread, i] { seen[thread].push_back(i); });
  });
  q.finish();
  for (const ints& values : seen) CHECK(values == counting(each));
}

TEST_CASE_FIXTURE(with_queue, "a full ring refuses try_submit, and holds submit until one slot is free") {
  hawser::queue small{dev, {.size = 4}};
  const gate first{small};
  const gate second;
  small.call(second.obstacle());
  CHECK(small.try_submit(command::call{note(1)}));
  CHECK(small.try_submit(command::marker{}));
  CHECK(small.full());

  command::call kept{[this, value = std::make_unique<int>(2)] { order.push_back(*value); }};
  CHECK(!small.try_submit(std::move(kept)));
  sleeping_thread submitter{[&] { small.submit(std::move(kept)); }};
  CHECK(!submitter.ended());
  first.open();
  submitter.join();
  second.open();
  small.finish();
  CHECK(order == ints{1, 2});
}

TEST_CASE_FIXTURE(with_queue, "a command that is an lvalue may be submitted again") {
  command::call again{[this, values = ints{7}] { order.push_back(values.at(0)); }};
  CHECK(q.try_submit(again));
  q.submit(again);
  q.submit(again).wait();
  CHECK(order == ints{7, 7, 7});
}

TEST_CASE_FIXTURE(with_queue, "a wait may be queued before what reaches it") {
  hawser::queue other{dev};
  const hawser::signal s = make_signal();
  q.wait(s.at(1));
  const hawser::point done = q.call(note(2));
  other.call(note(1)).wait();
  CHECK(pending(done));
  other.signal(s, 1).wait();
  CHECK(s.value() == 1);
  done.wait();
  CHECK(order == ints{1, 2});
}

TEST_CASE_FIXTURE(with_queue, "many blocked queues hold up no other") {
  const hawser::signal s = make_signal();
  std::vector<hawser::queue<backend>> blocked;
  for (int i = 0; i < 40; ++i) {
    hawser::queue<backend>& next = blocked.emplace_back(dev);
    next.wait(s.at(40 - static_cast<std::uint64_t>(i)));
    next.call(note(39 - i));
    next.signal(s, 41 - static_cast<std::uint64_t>(i));
  }
  q.signal(s, 1);
  s.at(41).wait();
  CHECK(order == counting(40));
}

TEST_CASE_FIXTURE(with_queue, "two queues take turns by each other's points") {
  hawser::queue other{dev};
  hawser::point previous;
  for (int turn = 0; turn < 3000; ++turn) {
    hawser::queue<backend>& next = turn % 2 == 0 ? q : other;
    next.wait(previous);
    previous = next.call(note(turn));
  }
  previous.wait();
  CHECK(order == counting(3000));
}

TEST_CASE_FIXTURE(with_queue, "a queued signal command keeps its signal from being abandoned") {
  const gate held{q};
  std::optional<hawser::signal> s = make_signal();
  const std::array points{s->at(1), s->at(2)};
  q.signal(*s, 1);
  s.reset();
  CHECK(pending(points[1]));
  held.open();
  points[0].wait();
  CHECK(failure_of(points[1]) == errc::abandoned);
}

TEST_CASE_FIXTURE(with_queue, "a call is run and destroyed on a library thread before its point is reached") {
  std::thread::id ran;
  std::thread::id destroyed;
  const auto on_destruction = [](std::thread::id* id) { *id = std::this_thread::get_id(); };
  q.call([&ran, witness = std::unique_ptr<std::thread::id, decltype(on_destruction)>{&destroyed}] {
     ran = std::this_thread::get_id();
   }).wait();
  CHECK(ran != std::this_thread::get_id());
  CHECK(destroyed == ran);
}

TEST_CASE_FIXTURE(with_queue, "a call takes arguments of any size, alignment and ownership") {
  struct alignas(256) bulky {
    std::array<int, 500> values;
  };
  std::string text;
  q.call([&text](std::unique_ptr<int> number, std::string tail) { text = std::to_string(*number) + std::move(tail); },
         std::make_unique<int>(4), std::string(100, 'x'));
  q.call(
      [this](const bulky& big) {
        order = {big.values[0], static_cast<int>(std::bit_cast<std::uintptr_t>(&big) % 256)};
      },
      bulky{{9}});
  q.finish();
  CHECK(text == "4" + std::string(100, 'x'));
  CHECK(order == ints{9, 0});
}

TEST_CASE_FIXTURE(with_queue, "a function that throws while it is being moved leaves the queue working") {
  struct fragile {
    explicit fragile(int moves) : left{moves} {}
    // NOLINTNEXTLINE(*-noexcept-move-*, bugprone-exception-escape): throwing is its purpose
    fragile(fragile&& other) : left{other.left - 1} {
      if (left < 0) throw_boom();
    }
    void operator()() const {}
    int left;
  };
  int moves = 0;
  for (; THROWN_BY(q.call(fragile{moves})) == "boom"; ++moves) q.call(note(moves));
  q.finish();
  CHECK(moves > 0);
  CHECK(order == counting(static_cast<std::size_t>(moves)));
}

TEST_CASE_FIXTURE(with_queue, "a queue's own call may not submit to it or wait for it") {
  hawser::queue other{dev};
  const hawser::point earlier = q.submit(command::marker{});
  hawser::point later;
  const gate held{q};
  q.call([&] {
    CHECK(THROWN_BY(q.submit(command::marker{})) == errc::would_deadlock);
    CHECK(THROWN_BY(q.try_submit(command::marker{})) == errc::would_deadlock);
    CHECK(THROWN_BY(q.finish()) == errc::would_deadlock);
    CHECK(failure_of(later) == errc::would_deadlock);
    CHECK(THROWN_BY(hawser::wait_all({earlier, later})) == errc::would_deadlock);
    CHECK(THROWN_BY(hawser::wait_any({later})) == errc::would_deadlock);
    earlier.wait();
    CHECK(hawser::wait_any({later, other.call(note(1))}) == 1);
  });
  later = q.submit(command::marker{});
  held.open();
  q.finish();
  CHECK(order == ints{1});
}

TEST_CASE_FIXTURE(with_queue, "destroying or replacing a queue drains it, and its points outlive it") {
  hawser::point last;
  {
    hawser::queue brief{hawser::device<backend>{}};
    for (int i = 0; i < 100; ++i) last = brief.call(note(i));
  }
  CHECK(reached(last));
  last = q.call(note(100));
  q = hawser::queue{dev};
  CHECK(reached(last));
  CHECK(order == counting(101));
}

TEST_CASE_FIXTURE(with_queue, "a queue goes on through a move, and what it was moved from is refused") {
  const gate held{q};
  q.call(note(1));
  hawser::queue moved = std::move(q);
  held.open();
  moved.call(note(2)).wait();
  CHECK(order == ints{1, 2});
  CHECK(THROWN_BY(q.finish()) == errc::invalid_argument);
  CHECK(THROWN_BY(q.call(note(3))) == errc::invalid_argument);
}

TEST_CASE_FIXTURE(with_queue, "a queue may be destroyed by its own call") {
  auto owned = std::make_shared<hawser::queue<backend>>(dev);
  const gate held{*owned};
  owned->call([owned] {});
  const hawser::point last = owned->call(note(1));
  owned.reset();
  held.open();
  last.wait();
  CHECK(order == ints{1});
}

TEST_CASE_FIXTURE(with_device, "a queue has its name, and says which priority it was granted") {
  const bool is_amd = backend::name == "hip" || backend::name == "hsa";
  auto urgent = queue_for(dev, {.priority = hawser::priority::high, .name = "decode"});
  auto idle = queue_for(dev, {.priority = hawser::priority::low});
  CHECK((urgent.name() == "decode" && idle.name().empty()));
  CHECK(urgent.priority() == (is_amd || backend::name == "cuda" ? hawser::priority::high : hawser::priority::normal));
  CHECK(idle.priority() == (is_amd ? hawser::priority::low : hawser::priority::normal));
  const auto b = holding(dev, ints(2));
  urgent.fill(b, 1);
  idle.fill(b.slice(1, 1), 2);
  CHECK(contents(b) == ints{1, 2});
}

TEST_SUITE_END();
