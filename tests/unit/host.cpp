// What is particular to the host backend.

#include <sched.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <chrono>
#include <climits>
#include <filesystem>
#include <fstream>
#include <functional>
#include <memory>
#include <mutex>
#include <set>
#include <string>
#include <thread>

#include <hawser/aql.hpp>
#include <hawser/hawser.hpp>

#include "support/checks.hpp"
#include "support/gate.hpp"
#include "support/threads.hpp"

namespace {

using hawser::range;
using device = hawser::device<hawser::host_backend>;

struct with_queue {
  device dev;
  hawser::queue<hawser::host_backend> q{dev};
};

cpu_set_t own_cpus() {
  cpu_set_t cpus{};
  ::sched_getaffinity(0, sizeof cpus, &cpus);
  return cpus;
}

/// Confines the calling thread to the CPU that it is on.
void confine() {
  cpu_set_t one{};
  CPU_SET(static_cast<std::size_t>(::sched_getcpu()), &one);
  ::sched_setaffinity(0, sizeof one, &one);
}

/// Holds each thread that arrives until there is one for every CPU.
class roll_call {
 public:
  explicit roll_call(const device& dev) : expected_{dev.native()} {}

  void arrive() {
    if (present_ == expected_) return;
    {
      const std::lock_guard lock{mutex_};
      threads_.insert(std::this_thread::get_id());
      present_ = threads_.size();
    }
    while (present_ != expected_) std::this_thread::yield();
  }

  [[nodiscard]] bool complete() const { return present_ == expected_; }

 private:
  std::size_t expected_;
  std::atomic<std::size_t> present_{0};
  std::mutex mutex_;
  std::set<std::thread::id> threads_;
};

/// The `VmFlags` line of the mapping that holds `address`.
std::string flags_of(std::uint64_t address) {
  std::ifstream maps{"/proc/self/smaps"};
  bool inside = false;
  for (std::string line; std::getline(maps, line);) {
    if (const std::size_t dash = line.find('-'); dash < line.find(' ')) {
      inside = std::stoull(line, nullptr, 16) <= address && address < std::stoull(line.substr(dash + 1), nullptr, 16);
    }
    if (inside && line.starts_with("VmFlags:")) return line;
  }
  return {};
}

const bool one_cpu = device{}.native() == 1;  // NOLINT(cert-err58-cpp)

}  // namespace

TEST_SUITE_BEGIN("host");

TEST_CASE_FIXTURE(with_queue, "a large launch runs on a thread for every CPU" * doctest::skip(one_cpu)) {
  roll_call threads{dev};
  q.launch(range{1 << 20}, [&threads](std::size_t) { threads.arrive(); }).wait();
  CHECK(threads.complete());
}

TEST_CASE_FIXTURE(with_queue, "a large reduction runs on a thread for every CPU" * doctest::skip(one_cpu)) {
  roll_call threads{dev};
  const auto sum = hawser::allocate<int>(dev, 1, hawser::cached);
  q.reduce(range{1 << 20}, out(sum), 0, std::plus{}, [&threads](std::size_t) { return threads.arrive(), 1; }).wait();
  CHECK(sum.read()[0] == 1 << 20);
}

TEST_CASE_FIXTURE(with_queue, "a few slow items are shared out too" * doctest::skip(one_cpu)) {
  roll_call threads{dev};
  const std::size_t count = std::size_t{4} * dev.native();
  q.launch(range{count}, [&](std::size_t i) {
     if (i <= count / 16) return std::this_thread::sleep_for(std::chrono::milliseconds{1});  // the timed sample
     threads.arrive();
   }).wait();
  CHECK(threads.complete());
}

TEST_CASE_FIXTURE(with_queue, "a throw on any thread of a launch fails the queue, after all have left the kernel") {
  roll_call threads{dev};
  const auto thrower = [&threads](std::size_t) { threads.arrive(), throw_boom(); };
  CHECK(failure_of(q.launch(range{1 << 20}, thrower)) == "boom");
}

TEST_CASE_FIXTURE(with_queue, "queues that launch at once share the threads") {
  const auto b = hawser::allocate<int>(dev, 3 << 18, hawser::cached);
  q.fill(b, 0).wait();
  on_threads(3, [&](std::size_t thread) {
    hawser::queue own{dev};
    for (int round = 0; round < 10; ++round) {
      own.launch(range{1 << 18}, [](std::size_t i, int* data) { ++data[i]; }, inout(b.slice(thread << 18, 1 << 18)));
    }
  });
  CHECK(std::ranges::count(b.read(), 10) == b.size());
}

TEST_CASE_FIXTURE(with_queue, "a kernel that is not trivially copyable runs, and is destroyed") {
  const auto hits = std::make_shared<std::atomic<int>>(0);
  q.launch(
       range{100}, [hits](std::size_t, const std::string& text) { *hits += text == "x" ? 1 : 0; }, std::string{"x"})
      .wait();
  CHECK(*hits == 100);
  CHECK(hits.use_count() == 1);
}

TEST_CASE("threads keep to the process's CPUs") {
  const cpu_set_t all = own_cpus();
  confine();
  const cpu_set_t confined = own_cpus();
  std::set<std::thread::id> threads;
  with_queue{}.q.launch(range{1 << 20}, [&](std::size_t i) {
    if (i % 65536 != 0) return;
    const cpu_set_t cpus = own_cpus();
    CHECK(CPU_EQUAL(&cpus, &confined));
    threads.insert(std::this_thread::get_id());
  });
  ::sched_setaffinity(0, sizeof all, &all);
  CHECK(threads.size() == 1);
}

TEST_CASE("a pinned thread does not confine the workers that it starts" * doctest::skip(one_cpu)) {
  const cpu_set_t all = own_cpus();
  cpu_set_t workers{};
  on_threads(1, [&workers](std::size_t) {
    confine();
    with_queue{}.q.call([&workers] { workers = own_cpus(); });
  });
  CHECK(CPU_EQUAL(&workers, &all));
}

TEST_CASE("the least quota of a control group and its ancestors counts, rounded up") {
  const std::filesystem::path top = std::filesystem::temp_directory_path() / ("quota-" + std::to_string(::getpid()));
  std::filesystem::create_directories(top / "pod/box");
  const auto quota = [&top](const char* path) { return hawser::detail::cpu_quota_in(top.string(), path); };
  std::ofstream{top / "pod/box/cpu.max"} << "max 100000\n";
  CHECK(quota("/pod/box") == UINT_MAX);
  std::ofstream{top / "pod/cpu.max"} << "250000 100000\n";
  CHECK(quota("/pod/box") == 3);
  CHECK(quota("/") == UINT_MAX);
  std::ofstream{top / "cpu.cfs_quota_us"} << "50000\n";
  std::ofstream{top / "cpu.cfs_period_us"} << "100000\n";
  CHECK(quota("/not/in/this/container") == 1);
  std::filesystem::remove_all(top);
}

TEST_CASE("the threads end with their queues and device") {
  const auto workers = [] {
    return std::ranges::count_if(std::filesystem::directory_iterator{"/proc/self/task"}, [](const auto& task) {
      std::string name;
      return std::getline(std::ifstream{task.path() / "comm"}, name) && name == "hawser";
    });
  };
  {
    with_queue running;
    running.q.launch(range{1 << 20}, [](std::size_t) {}).wait();
    CHECK(workers() >= 1);
  }
  while (workers() != 0) std::this_thread::yield();  // a joined thread leaves /proc a moment later
}

TEST_CASE_FIXTURE(with_queue, "a queue's commands lie in an AQL ring") {
  const gate held{q};
  q.submit(hawser::command::marker{});
  CHECK(q.native().size() == 2 * q.size());  // with room for the waits that Hawser adds
  CHECK(q.native()[1].type() == hawser::aql::packet_type::agent_dispatch);
  CHECK(q.native()[2].type() == hawser::aql::packet_type::invalid);
}

TEST_CASE("a large allocation asks for huge pages" *
          doctest::skip(!std::filesystem::exists("/sys/kernel/mm/transparent_hugepage"))) {
  const auto b = hawser::allocate<char>(device{}, (5 << 20) + 1, hawser::cached);
  CHECK(b.device_address() % (2 << 20) == 0);
  CHECK(flags_of(b.device_address()).find(" hg") != std::string::npos);
  CHECK(flags_of(b.device_address(5 << 20)).find(" hg") != std::string::npos);
}

TEST_CASE_FIXTURE(with_queue, "borrowed memory is used in place") {
  std::array<int, 4> mine{};
  const auto b = hawser::borrow(dev, mine.data(), mine.size(), hawser::cached);
  q.fill(b.slice(1, 2), 7).wait();
  CHECK(mine == std::array{0, 7, 7, 0});
  CHECK(b.data() == mine.data());
  CHECK(THROWN_BY(q.copy(b, hawser::borrow(dev, mine.data(), 4, hawser::uncached))).mentions("overlap"));
  CHECK(THROWN_BY(hawser::borrow<int>(dev, nullptr, 1, hawser::cached)) == hawser::errc::invalid_argument);
  CHECK(THROWN_BY(hawser::borrow(dev, mine.data(), SIZE_MAX / 2, hawser::cached)) == hawser::errc::invalid_argument);
}

TEST_CASE("a dispatch covers its grid with workgroups, of which the last are partial") {
  std::array<std::array<std::array<int, 7>, 5>, 3> visits{};
  const hawser::aql::host_kernel kernel = [](const hawser::aql::workgroup& group) {
    auto& counts = *static_cast<decltype(visits)*>(group.kernarg);
    std::ranges::fill(group.group_segment, std::byte{1});
    for (std::size_t i = 0; i < std::size_t{group.size[0]} * group.size[1] * group.size[2]; ++i) {
      const std::size_t row = i / group.size[0];
      counts.at(group.first[2] + (row / group.size[1]))
          .at(group.first[1] + (row % group.size[1]))
          .at(group.first[0] + (i % group.size[0])) += static_cast<int>(group.group_segment.size());
    }
  };
  hawser::aql::ring{device{}}.submit(
      hawser::aql::kernel_dispatch_packet{.dimensions = 3,
                                          .workgroup_size = {4, 2, 2},
                                          .grid_size = {7, 5, 3},
                                          .group_segment_size = 100,
                                          .kernel_object = hawser::host_backend::kernel_object(kernel),
                                          .kernarg_address = &visits});
  CHECK(std::ranges::count(std::bit_cast<std::array<int, 105>>(visits), 100) == 105);
}

TEST_SUITE_END();
