// A Hawser command has a point that can be waited for alone, so its peer is the raw call followed by an event.

#include <sched.h>

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <string>

#include "contenders.hpp"
#include "rig.hpp"
#include "vendor.hpp"

#ifdef __HIP__
#include <hawser/backend/hsa.hpp>
#endif

extern "C" __global__ void add_one(std::uint64_t* count) { ++*count; }  // NOLINT(misc-use-internal-linkage)

namespace {

constexpr std::size_t batch_size = 250;  // fewer than any runtime takes before it makes the caller wait
constexpr std::size_t batches = 8;

/// On the rig, the submitter has CPU 0 to itself, and the threads that play the GPU are on CPU 1 with all others.
void move_to_cpu(std::size_t cpu) {
  cpu_set_t only{};
  CPU_SET(cpu, &only);
  if (rig::find() != nullptr) ::sched_setaffinity(0, sizeof only, &only);
}

void add_one_twin(rig::launch& launch) { ++launch.atomic<std::uint64_t>(launch.arguments<std::uint64_t>()); }

/// Made once, since making streams is slow.
struct materials {
  materials() {
    for (VENDOR(Event_t) & each : events) must(VENDOR(EventCreateWithFlags)(&each, VENDOR(EventDisableTiming)));
    source.copy_from_host(std::array<std::uint64_t, 8>{7});
  }

  static materials& get() {
    static materials& instance = (move_to_cpu(1), *new materials);
    return instance;
  }

  hawser::device<backend> dev;
  hawser::queue<backend> q{dev};
  raw_stream stream;
  hawser::buffer<std::uint64_t, backend, hawser::cached_t> source =
      hawser::allocate<std::uint64_t>(dev, 8, hawser::cached);
  hawser::buffer<std::uint64_t, backend, hawser::device_local_t> target =
      hawser::allocate<std::uint64_t>(dev, 8, hawser::device_local);
  std::uint64_t* raw_source = source.data();
  std::uint64_t* raw_target = target.native();
  std::array<VENDOR(Event_t), batch_size> events{};
};

struct launching {
  static constexpr std::uint64_t outcome = (batches + 1) * batch_size;

  static hawser::point ours(materials& m) { return m.q.launch(hawser::grid{1, 1}, add_one, inout(m.target)); }

  /// Cheaper than the chevrons, which push and pop a configuration.
  static void theirs(materials& m) {
    void* argument = static_cast<void*>(&m.raw_target);
    must(VENDOR(LaunchKernel)(reinterpret_cast<const void*>(add_one), dim3{1}, dim3{1}, &argument, 0, m.stream.handle));
  }
};

struct copying {
  static constexpr std::uint64_t outcome = 7;

  static hawser::point ours(materials& m) { return m.q.copy(m.source, m.target); }

  static void theirs(materials& m) {
    must(VENDOR(MemcpyAsync)(m.raw_target, m.raw_source, 64, VENDOR(MemcpyHostToDevice), m.stream.handle));
  }
};

/// A graph of ten launches.
struct replaying {
  static constexpr int length = 10;
  static constexpr std::uint64_t outcome = launching::outcome * length;

  static hawser::point ours(materials& m) {
    static const auto& chain = *new hawser::graph{hawser::record(m.dev, [&m](auto& into) {
      for (int i = 0; i < length; ++i) into.launch(hawser::grid{1, 1}, add_one, inout(m.target));
    })};
    return m.q.replay(chain);
  }

  static void theirs(materials& m) {
    static VENDOR(GraphExec_t) chain = capture(m);
    must(VENDOR(GraphLaunch)(chain, m.stream.handle));
  }

  static VENDOR(GraphExec_t) capture(materials& m) {
    VENDOR(Graph_t) graph = nullptr;
    VENDOR(GraphExec_t) ready = nullptr;
    must(VENDOR(StreamBeginCapture)(m.stream.handle, VENDOR(StreamCaptureModeRelaxed)));
    for (int i = 0; i < length; ++i) launching::theirs(m);
    must(VENDOR(StreamEndCapture)(m.stream.handle, &graph));
    must(VENDOR(GraphInstantiate)(&ready, graph, nullptr, nullptr, 0));
    return ready;
  }
};

void await_queue(const materials& m) { m.q.finish(); }
void await_last_event(const materials& m) { must(VENDOR(EventSynchronize)(m.events.back())); }

/// The best for a peer: HIP puts its finished commands away here, which it otherwise does during later submissions.
void await_stream(const materials& m) { m.stream.synchronize(); }

/// The time of one `submit(materials, i)`. The first batch and the waits between batches are not timed.
template <class Job, class Submit>
double time_batches(void (*await)(const materials&), Submit submit) {
  materials& m = materials::get();
  std::array<std::uint64_t, 1> found{};
  m.target.copy_from_host(found);
  double total = 0;
  for (std::size_t batch = 0; batch <= batches; ++batch) {
    const double taken = seconds_of([&] {
      for (std::size_t i = 0; i < batch_size; ++i) submit(m, i);
    });
    await(m);
    total += batch != 0 ? taken : 0;
    move_to_cpu(batch != batches ? 0 : 1);
  }
  m.target.copy_to_host(found);
  if (found[0] != Job::outcome) throw std::runtime_error{"some work was lost"};
  return total / (batches * batch_size);
}

template <class Job>
void add_job(contenders& all, const char* name, const char* title) {
  all.jobs.push_back({name,
                      title,
                      nanoseconds,
                      31,
                      {{"hawser, keeping the points"},
                       {"the call and an event", 1 / 1.1},
                       {"the same, waiting for the event"},
                       {"hawser, dropping the points"},
                       {"the bare call"}}});
  const std::string prefix = std::string{name} + "/";
  all.by_name[prefix + "hawser, keeping the points"] = [] {
    std::array<hawser::point, batch_size> points;
    return time_batches<Job>(await_queue, [&points](materials& m, std::size_t i) { points[i] = Job::ours(m); });
  };
  const auto with_event = [](materials& m, std::size_t i) {
    Job::theirs(m);
    must(VENDOR(EventRecord)(m.events[i], m.stream.handle));
  };
  all.by_name[prefix + "the call and an event"] = [=] { return time_batches<Job>(await_stream, with_event); };
  all.by_name[prefix + "the same, waiting for the event"] = [=] {
    return time_batches<Job>(await_last_event, with_event);
  };
  all.by_name[prefix + "hawser, dropping the points"] = [] {
    return time_batches<Job>(await_queue, [](materials& m, std::size_t /*i*/) { Job::ours(m); });
  };
  all.by_name[prefix + "the bare call"] = [] {
    return time_batches<Job>(await_stream, [](materials& m, std::size_t /*i*/) { Job::theirs(m); });
  };
}

#ifdef __HIP__

struct increment {
  HAWSER_FN void operator()(std::size_t /*i*/, std::uint64_t* count) const { ++*count; }
};

/// The HSA backend, on HIP's own counter.
struct on_hsa {
  static on_hsa& get() {
    static on_hsa& instance = (move_to_cpu(1), *new on_hsa);
    return instance;
  }

  hawser::device<hawser::hsa_backend> dev;
  hawser::queue<hawser::hsa_backend> q{dev};
  hawser::buffer<std::uint64_t, hawser::hsa_backend, hawser::device_local_t> target =
      hawser::borrow(dev, materials::get().raw_target, 1, hawser::device_local);
};

void add_functor_on_hsa(contenders& all) {
  all.jobs.push_back({"gpu functor on hsa",
                      "Submitting a functor",
                      nanoseconds,
                      31,
                      {{"hawser on hsa"}, {"hipLaunchKernel", 10}, {"hawser on hip"}}});
  all.by_name["gpu functor on hsa/hawser on hsa"] = [] {
    on_hsa& own = on_hsa::get();
    return time_batches<launching>([](const materials& /*m*/) { on_hsa::get().q.finish(); },
                                   [&own](materials& /*m*/, std::size_t /*i*/) {
                                     own.q.launch(hawser::range{1}, increment{}, inout(own.target));
                                   });
  };
  all.by_name["gpu functor on hsa/hipLaunchKernel"] = all.by_name["gpu launch/the bare call"];
  all.by_name["gpu functor on hsa/hawser on hip"] = [] {
    return time_batches<launching>(await_queue, [](materials& m, std::size_t /*i*/) {
      m.q.launch(hawser::range{1}, increment{}, inout(m.target));
    });
  };
}

#endif

}  // namespace

void add_submissions(contenders& all) {
  rig::add_twin("add_one", add_one_twin);
  add_job<launching>(all, "gpu launch", "Submitting a launch");
  add_job<copying>(all, "gpu copy", "Submitting a copy of 64 bytes to the device");
  add_job<replaying>(all, "gpu replay", "Submitting a graph of 10 launches");
#ifdef __HIP__
  add_functor_on_hsa(all);
#endif

  all.jobs.push_back({"gpu launch and wait",
                      "A launch and the wait for it",
                      nanoseconds,
                      11,
                      {{"hawser"}, {"the bare calls", 1 / 1.2}}});
  all.by_name["gpu launch and wait/hawser"] = [] {
    return time_batches<launching>(await_queue, [](materials& m, std::size_t /*i*/) { launching::ours(m).wait(); });
  };
  all.by_name["gpu launch and wait/the bare calls"] = [] {
    return time_batches<launching>(await_stream, [](materials& m, std::size_t /*i*/) {
      launching::theirs(m);
      m.stream.synchronize();
    });
  };
}
