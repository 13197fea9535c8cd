#include <atomic>
#include <functional>
#include <memory>
#include <optional>
#include <sstream>
#include <string>
#include <thread>
#include <utility>

#include "conformance/queue_fixture.hpp"

namespace command = hawser::command;
using hawser::command_kind;
using hawser::proxy_queue;

namespace {

/// Calls `action` and passes the command on.
template <bool Concurrent = false>
struct before_each {
  static constexpr bool concurrent = Concurrent;

  template <class Command, class Next>
  void operator()(Command command, Next next) const {
    action();
    next(std::move(command));
  }

  std::function<void()> action;
};

/// Passes each command on this many times.
struct repeat {
  template <class Command, class Next>
  void operator()(Command command, Next next) const {
    for (int i = 0; i < *times; ++i) next(command);
  }

  const int* times;
};

}  // namespace

TEST_SUITE_BEGIN("proxies");

TEST_CASE_FIXTURE(with_queue, "the first interceptor listed sees a command first, also when proxies nest") {
  proxy_queue inner{hawser::queue{dev}, before_each{note(3)}};
  proxy_queue outer{std::move(inner), before_each{note(1)}, before_each{note(2)}};
  static_assert(hawser::any_queue<decltype(outer)>);
  outer.call(note(4)).wait();
  CHECK(order == ints{1, 2, 3, 4});
}

TEST_CASE_FIXTURE(with_queue, "an interceptor can change a command") {
  proxy_queue p{hawser::queue{dev}, []<class Command>(Command command, auto next) {
                  if constexpr (Command::kind == command_kind::fill) command.value *= 2;
                  next(std::move(command));
                }};
  const auto b = holding(dev, ints(2));
  p.fill(b, 21).wait();
  CHECK(contents(b) == ints{42, 42});
}

TEST_CASE_FIXTURE(with_queue, "a dropped command completes, in its place in the order") {
  int times = 0;
  proxy_queue p{hawser::queue{dev}, repeat{&times}};
  CHECK(reached(p.call(note(1))));

  times = 1;
  const gate held{p};
  times = 0;
  const hawser::point dropped = p.call(note(2));
  CHECK(pending(dropped));
  held.open();
  dropped.wait();
  p.cancel();
  CHECK(failure_of(p.call(note(3))) == errc::cancelled);
  CHECK(order.empty());
}

TEST_CASE_FIXTURE(with_queue, "an expansion beyond the ring runs in order, and its point comes last") {
  const gate last;
  proxy_queue p{hawser::queue{dev, {.size = 8}}, [&](auto /*command*/, auto next) {
                  for (int i = 0; i < 50; ++i) next(command::call{note(i)});
                  next(command::call{last.obstacle()});
                }};
  const hawser::point done = p.submit(command::marker{});
  last.wait_for_arrival();
  CHECK(order == counting(50));
  CHECK(pending(done));
  last.open();
  done.wait();
}

TEST_CASE_FIXTURE(with_queue, "expansions multiply through a chain") {
  const int times = 3;
  proxy_queue p{hawser::queue{dev, {.size = 2}}, repeat{&times}, repeat{&times}};
  p.call(note(1)).wait();
  CHECK(order == ints(9, 1));
}

TEST_CASE_FIXTURE(with_queue, "an interceptor may wait for what it passed on") {
  proxy_queue p{hawser::queue{dev}, [this](auto command, auto next) {
                  next(std::move(command)).wait();
                  order.push_back(2);
                }};
  CHECK(reached(p.call(note(1))));
  CHECK(order == ints{1, 2});
}

TEST_CASE_FIXTURE(with_device, "interceptors run one submission at a time") {
  int seen = 0;
  proxy_queue p{hawser::queue{dev, {.size = 8}}, before_each{[&seen] { ++seen; }}};
  on_threads(4, [&p](std::size_t thread) {
    for (int i = 0; i < 500; ++i) {
      if (thread % 2 == 0 || !p.try_submit(command::marker{})) p.submit(command::marker{});
    }
  });
  CHECK(seen == 2000);
}

TEST_CASE_FIXTURE(with_queue, "concurrent interceptors take no lock, and may submit to their own proxy") {
  const gate inside;
  std::atomic<int> calls = 0;
  std::function<void()> reenter;
  proxy_queue p{hawser::queue{dev}, before_each<true>{[&] {
                  const int call = calls++;
                  if (call == 0) inside.obstacle()();
                  if (call == 1) reenter();
                }}};
  reenter = [&] { p.call(note(1)); };
  std::jthread first{[&] { p.call(note(3)); }};
  inside.wait_for_arrival();
  p.call(note(2));
  inside.open();
  first.join();
  p.finish();
  CHECK(order == ints{1, 2, 3});
}

TEST_CASE_FIXTURE(with_device, "an interceptor that is not concurrent may not use its own proxy") {
  std::function<void()> misuse;
  proxy_queue p{hawser::queue{dev}, before_each{[&misuse] { misuse(); }}};
  const std::vector<std::function<void()>> misuses{[&] { p.submit(command::marker{}); },
                                                   [&] { static_cast<void>(p.try_submit(command::marker{})); },
                                                   [&] { p.finish(); }};
  for (const auto& each : misuses) {
    misuse = each;
    CHECK(THROWN_BY(p.submit(command::marker{})) == errc::would_deadlock);
  }
  misuse = [] {};
  p.submit(command::marker{}).wait();
}

TEST_CASE_FIXTURE(with_device, "a call cannot submit to its proxy, even while a blocked submitter holds the lock") {
  proxy_queue p{hawser::queue{dev, {.size = 1}}, before_each{[] {}}};
  const gate inside;
  p.call([&] {
    inside.obstacle()();
    CHECK(THROWN_BY(p.submit(command::marker{})) == errc::would_deadlock);
  });
  inside.wait_for_arrival();
  sleeping_thread submitter{[&] { p.submit(command::marker{}).wait(); }};
  CHECK(!p.try_submit(command::marker{}));
  inside.open();
  submitter.join();
}

TEST_CASE_FIXTURE(with_queue, "what an interceptor throws goes to the submitter alone") {
  bool refuse = true;
  proxy_queue p{hawser::queue{dev}, before_each{[&refuse] {
                  if (std::exchange(refuse, false)) throw_boom();
                }}};
  CHECK(THROWN_BY(p.call(note(1))) == "boom");
  p.call(note(2)).wait();
  CHECK(order == ints{2});
}

TEST_CASE_FIXTURE(with_device, "a proxy that is replaced drains before its interceptors go") {
  auto state = std::make_shared<int>();
  const std::weak_ptr<int> watched = state;
  proxy_queue p{hawser::queue{dev}, before_each{[kept = std::move(state)] {}}};
  const gate held{p};
  p.call([&watched] { CHECK(!watched.expired()); });
  sleeping_thread replacer{[&] { p = proxy_queue{hawser::queue{dev}, before_each{[] {}}}; }};
  held.open();
  replacer.join();
  CHECK(watched.expired());
}

TEST_CASE_FIXTURE(with_device, "a proxy that its own command destroys keeps its interceptors for the later ones") {
  auto state = std::make_shared<int>();
  const std::weak_ptr<int> watched = state;
  std::optional p{proxy_queue{hawser::queue{dev}, before_each{[kept = std::move(state)] {}}}};
  const gate held{*p};
  p->call([&p] { p.reset(); });
  const hawser::point last = p->call([&watched] { CHECK(!watched.expired()); });
  held.open();
  last.wait();
  while (!watched.expired()) std::this_thread::yield();
}

TEST_CASE_FIXTURE(with_device, "try_submit on a full proxy is not shown to the interceptors") {
  int seen = 0;
  proxy_queue p{hawser::queue{dev, {.size = 2}}, before_each{[&seen] { ++seen; }}};
  const gate held{p};
  CHECK(p.try_submit(command::marker{}));
  CHECK(!p.try_submit(command::marker{}));
  CHECK(seen == 2);
}

TEST_CASE_FIXTURE(with_device, "the logging interceptor writes a line for each command") {
  std::ostringstream log;
  proxy_queue p{hawser::queue{dev}, hawser::logging_interceptor{log}};
  const auto b = holding(dev, ints(8));
  const hawser::signal s{dev};
  const int first_line = __LINE__ + 1;
  p.fill(b.slice(2, 2), 1);
  p.copy(b.slice(2, 2), b.slice(6, 2));
  p.signal(s, 4);
  p.wait(s.at(3));
  p.submit(command::marker{"two\nlines"}).wait();

  std::string expected;
  int line = first_line;
  for (const char* text :
       {"#1 fill out=8B@8", "#2 copy in=8B@8 out=8B@24", "#3 signal to=4", "#4 wait for=3", "#5 marker two?lines"}) {
    expected += std::string{text} + " at " + __FILE__ + ":" + std::to_string(line++) + "\n";
  }
  CHECK(log.str() == expected);
  CHECK(contents(b) == ints{0, 0, 1, 1, 0, 0, 1, 1});
}

TEST_SUITE_END();
