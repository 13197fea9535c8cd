// Forks, exits, cancellations and limits. Each test does its work in a child process.

#include <fcntl.h>
#include <pthread.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <thread>
#include <utility>

#include <hawser/aql.hpp>
#include <hawser/hawser.hpp>

#include "support/checks.hpp"
#include "support/gate.hpp"
#include "support/refused_call.hpp"
#include "support/resources.hpp"

namespace {

using backend = hawser::host_backend;
using device = hawser::device<backend>;
using hawser::errc;

/// Whether `work` returned true in a forked child, which then exited cleanly. Only `orderly` runs exit handlers, among
/// them LeakSanitizer's, which would count the commands that the child inherited.
bool succeeds_in_child(const std::function<bool()>& work, bool orderly = false) {
  std::fflush(nullptr);
  const pid_t child = ::fork();
  if (child == 0) {
    ::alarm(60);
    const int status = work() ? 0 : 1;
    if (orderly) std::exit(status);  // NOLINT(concurrency-mt-unsafe): that is the test
    ::_exit(status);
  }
  int status = -1;
  return child > 0 && ::waitpid(child, &status, 0) == child && status == 0;
}

bool device_works() {
  const device dev;
  const auto b = hawser::allocate<int>(dev, 1 << 20, hawser::cached);
  hawser::queue{dev}.fill(b, 3).wait();
  return b.read().end()[-1] == 3;
}

/// One of everything, in use.
struct busy_objects {
  busy_objects() {
    q.fill(b, 1).wait();
    q.wait(s.at(1));
    q.fill(block, 2);
    last = q.fill(b, 2);
    ring.submit(hawser::aql::barrier_and_packet{.dependencies = {go.native()}});
  }

  device dev;
  hawser::signal s{dev};
  hawser::pollable event{s.at(1)};
  hawser::aql::counting_signal<backend> go{dev, 1};
  hawser::aql::ring<backend> ring{dev};
  hawser::queue<backend> q{dev};
  hawser::buffer<int, backend, hawser::cached_t> b = hawser::allocate<int>(dev, 1 << 20, hawser::cached);
  hawser::pool<backend, hawser::cached_t> p{dev, hawser::cached};
  hawser::buffer<int, backend, hawser::cached_t> block = hawser::allocate<int>(p, 100);
  hawser::point last;
};

/// Leaves a queue with work in it, and its buffer, signal and pool, in `slots` in the given order.
void scatter(std::array<std::shared_ptr<void>, 4>& slots, const std::array<std::size_t, 4>& order) {
  const device dev;
  const hawser::signal s{dev};
  const hawser::pool p{dev, hawser::cached};
  auto b = hawser::allocate<int>(dev, 1 << 18, hawser::cached);
  hawser::queue q{dev};
  for (int i = 0; i < 10; ++i) q.fill(b, i);
  q.copy(b, hawser::allocate<int>(p, b.size(), q));
  q.signal(s, 1);
  slots[order[0]] = std::make_shared<std::pair<device, decltype(p)>>(dev, p);
  slots[order[1]] = std::make_shared<hawser::signal>(s);
  slots[order[2]] = std::make_shared<decltype(b)>(std::move(b));
  slots[order[3]] = std::make_shared<decltype(q)>(std::move(q));
}

/// Root has no limit on threads.
bool leave_root() {
  constexpr uid_t nobody = 65534;
  return ::geteuid() != 0 || ::setuid(nobody) == 0;
}

}  // namespace

TEST_CASE("objects may be static or thread-local, in any order") {
  std::array<std::size_t, 4> order{0, 1, 2, 3};
  const auto leave_objects_behind = [&order] {
    static std::array<std::shared_ptr<void>, 4> statics;
    const auto scatter_locally = [&order] {
      static thread_local std::array<std::shared_ptr<void>, 4> locals;
      scatter(locals, order);
    };
    scatter(statics, order);
    scatter_locally();
    std::thread{scatter_locally}.join();
    return true;
  };
  do {
    CHECK(succeeds_in_child(leave_objects_behind, true));
  } while (std::ranges::next_permutation(order).found);
}

TEST_CASE("a child may destroy what it inherited, and the parent's objects go on working") {
  std::optional<busy_objects> objects{std::in_place};
  CHECK(succeeds_in_child([&objects] { return objects.reset(), true; }));
  CHECK(!readable(objects->event));
  CHECK(pending(objects->last));
  objects->go.store(0);
  objects->s.advance_to(1);
  objects->last.wait();
  CHECK(readable(objects->event));
  CHECK(objects->b.read()[0] == 2);
}

TEST_CASE("a child may destroy what it inherited in mid-flight") {
  for (int round = 0; round < 30; ++round) {
    std::optional<busy_objects> objects{std::in_place};
    for (int i = 0; i < 500; ++i) objects->q.signal(objects->s, 2);
    objects->go.store(0);
    objects->s.advance_to(1);
    CHECK(succeeds_in_child([&objects] { return objects.reset(), true; }));
  }
}

TEST_CASE("a child that would wait for the parent's threads gets an error, and may open a device of its own") {
  busy_objects objects;
  CHECK(succeeds_in_child([&objects] {
    return failure_of(objects.last).mentions("forked child") &&
           THROWN_BY(objects.q.finish()) == errc::invalid_argument &&
           THROWN_BY(hawser::queue{objects.dev}) == errc::invalid_argument;
  }));
  CHECK(succeeds_in_child(device_works));
  CHECK(succeeds_in_child(
      [&objects] { return failure_of(hawser::queue{device{}}.wait(objects.last)).mentions("forked"); }));
  objects.go.store(0);
  objects.s.advance_to(1);
}

TEST_CASE("a child that would give the parent's objects something to do gets an error") {
  busy_objects objects;
  const hawser::signal shared{objects.dev, hawser::shareable};
  CHECK(succeeds_in_child([&] {
    return THROWN_BY(objects.q.call([] {})).mentions("forked child") &&
           THROWN_BY(objects.q.last_point()) == errc::invalid_argument &&
           THROWN_BY(objects.ring.submit(hawser::aql::barrier_and_packet{})) == errc::invalid_argument &&
           THROWN_BY(objects.s.advance_to(1)) == errc::invalid_argument &&
           THROWN_BY(shared.advance_to(1)) == errc::invalid_argument;
  }));
  objects.go.store(0);
  objects.s.advance_to(1);
}

TEST_CASE("no descriptor takes the place of a standard stream that is closed") {
  CHECK(succeeds_in_child([] {
    const std::string path = std::filesystem::temp_directory_path() / ("hawser-" + std::to_string(::getpid()));
    for (const int each : {0, 1, 2}) ::close(each);
    const device dev;
    const hawser::signal s{dev, hawser::shareable};
    const hawser::pool p{dev, hawser::cached, {.shareable = true}};
    const hawser::pollable event{s.at(1)};
    const hawser::listener door{path};
    const hawser::channel client = hawser::channel::connect(path);
    const hawser::channel server = door.accept();
    const auto ends = hawser::channel::pair();
    client.send(share(s));
    client.send(share(hawser::allocate<int>(p, 1)));
    const hawser::ipc_handle first = server.receive();
    const auto attached = hawser::attach_buffer<int>(device{}, server.receive(), hawser::cached);
    return ::fcntl(0, F_GETFD) < 0 && ::fcntl(1, F_GETFD) < 0 && ::fcntl(2, F_GETFD) < 0;
  }));
}

TEST_CASE("a cancelled thread ends where it blocks on a channel, and nowhere else in the library") {
  CHECK(succeeds_in_child([] {
    bool got_there = false;
    const auto work = [](void* flag) -> void* {
      const auto ends = hawser::channel::pair();
      ::pthread_cancel(::pthread_self());
      {
        const device dev;
        const hawser::signal s{dev, hawser::shareable};
        const hawser::pollable event{s.at(1)};
        ends.first.send(share(s));
        hawser::queue{dev}.signal(attach_signal(dev, ends.second.receive()), 1).wait();
      }
      *static_cast<bool*>(flag) = true;
      static_cast<void>(ends.second.receive_message());
      return nullptr;
    };
    pthread_t thread{};
    void* result = nullptr;
    return ::pthread_create(&thread, nullptr, work, &got_there) == 0 && ::pthread_join(thread, &result) == 0 &&
           result == PTHREAD_CANCELED && got_there;
  }));
}

TEST_CASE("a holder whose descriptors have been closed under it does not report its own death") {
  CHECK(succeeds_in_child([] {
    const hawser::signal s{device{}, hawser::shareable};
    const int other = ::open("/dev/null", O_RDWR);
    for (int each = 3; each < 64; ++each) ::dup2(other, each);
    return s.at(1).wait_for(std::chrono::milliseconds{20}) == hawser::wait_status::pending;
  }));
}

TEST_CASE("a thread that a sandbox has refused membarrier can still join a stream of launches, and cancel it") {
  CHECK(succeeds_in_child([] {
    constexpr std::uint64_t long_run = 70'000;  // after which the queue leaves its fences out
    const device dev;
    const auto count = hawser::allocate<std::uint64_t>(dev, 1, hawser::cached);
    hawser::queue q{dev};
    const auto launch = [&] {
      return q.launch(hawser::range{1}, [](std::size_t, std::uint64_t* sum) { ++*sum; }, inout(count));
    };
    q.fill(count, 0);
    for (std::uint64_t i = 0; i < long_run; ++i) launch();
    bool is_right = false;
    std::jthread{[&] {
      if (!refuse_system_call(SYS_membarrier) || ::syscall(SYS_membarrier, 0, 0, 0) != -1) return;
      launch();
      const bool has_counted = count.read()[0] == long_run + 1;
      const hawser::signal never{dev};
      q.wait(never.at(1));
      const hawser::point held = launch();
      q.cancel();
      is_right = has_counted && failure_of(held) == errc::cancelled;
    }}.join();
    return is_right;
  }));
}

TEST_CASE("running out of descriptors is an error") {
  CHECK(succeeds_in_child([] {
    const outcome result = limited(RLIMIT_NOFILE, 0, [] { const hawser::pollable event{{}}; });
    return result == errc::out_of_resources && result.mentions("Too many open files");
  }));
}

TEST_CASE("running out of threads is an error for a new queue, and only slows a launch") {
  CHECK(succeeds_in_child([] {
    if (!leave_root()) return false;
    const device dev;
    hawser::queue q{dev};
    const auto b = hawser::allocate<int>(dev, 1 << 20, hawser::cached);
    const outcome result = limited(RLIMIT_NPROC, 0, [&] {
      q.fill(b, 1).wait();
      const hawser::queue another{dev};
    });
    return result == errc::out_of_resources && b.read().end()[-1] == 1 && device_works();
  }));
}

TEST_CASE("a pollable that is refused a thread for a shared signal keeps its point") {
  CHECK(succeeds_in_child([] {
    if (!leave_root()) return false;
    const hawser::signal shared{device{}, hawser::shareable};
    hawser::pollable event{{}};
    return limited(RLIMIT_NPROC, 0, [&] { event.rearm(shared.at(1)); }) == errc::out_of_resources && readable(event);
  }));
}
