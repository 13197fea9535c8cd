// What the host pays to hand a GPU a packet. It runs on the rig, with table_tool.cpp in HSA_TOOLS_LIB.

#include <cstdint>
#include <cstdio>
#include <vector>

#include <hawser/aql.hpp>
#include <hawser/backend/hsa.hpp>
#include <hawser/graph.hpp>
#include <hawser/queue/queue.hpp>

#include "../report.hpp"
#include "batches.hpp"
#include "materials.hpp"

namespace {

namespace aql = hawser::aql;

void launches(benchmark::State& state, gpu_is pace) {
  const materials made;
  hawser::queue q{made.dev, {.size = ring_size}};
  const auto launch = [&](std::uint32_t i) {
    q.launch(hawser::grid{1, 64}, made.kernel, hawser::inout(made.values), 1.0F, i);
  };
  time_batches(state, pace, launch, [&] { q.finish(); });
}

void replays(benchmark::State& state, gpu_is pace) {
  constexpr std::uint32_t length = 100;
  const materials made;
  hawser::queue q{made.dev, {.size = ring_size}};
  const auto launch = [&](auto& into) {
    into.launch(hawser::grid{1, 64}, made.kernel, hawser::inout(made.values), 1.0F, length);
  };
  const hawser::graph chain = hawser::record(made.dev, [&](auto& into) {
    for (std::uint32_t i = 0; i < length; ++i) launch(into);
  });
  time_batches(
      state, pace, [&](std::uint32_t i) { i == 0 ? launch(q) : void(q.replay(chain)); }, [&] { q.finish(); }, length);
}

aql::proxy<hawser::hsa_backend> pass_through(const materials& made) {
  aql::proxy proxy{aql::ring{made.dev, {.size = ring_size, .producers = aql::producers::one}}};
  proxy.add_handler([](const aql::packet& packet, std::uint64_t /*id*/, aql::writer write) { write(packet); });
  return proxy;
}

void time_submissions(benchmark::State& state, gpu_is pace, const materials& made, auto&& ring) {
  const aql::packet packet = made.dispatch(made.arguments.data());
  const auto submit = [&ring](const aql::packet& each) { ring.submit(each); };
  time_batches(state, pace, [&](std::uint32_t) { submit(packet); }, [&] { made.drain(submit); });
}

void through_a_ring(benchmark::State& state, gpu_is pace) {
  const materials made;
  time_submissions(state, pace, made, aql::ring{made.dev, {.size = ring_size}});
}

void through_a_proxy(benchmark::State& state, gpu_is pace) {
  const materials made;
  time_submissions(state, pace, made, pass_through(made));
}

void through_a_soft_queue(benchmark::State& state, gpu_is pace) {
  const materials made;
  const aql::proxy proxy = pass_through(made);
  hsa_queue_t* const queue = proxy.native();
  const aql::packet packet = made.dispatch(made.arguments.data());
  time_batches(state, pace, [&](std::uint32_t) { submit_by_hand(queue, packet); }, [&] { made.drain_by_hand(queue); });
}

std::vector<job> jobs() {
  const std::vector<row> launching{{"hawser"}, {"by hand", 1 / 1.15}, {"by hand, for one thread only"}};
  const std::vector<row> replaying{{"hawser"}, {"by hand", 2}};
  const std::vector<row> intercepting{{"hawser, direct"},
                                      {"the runtime's intercept queue", 1},
                                      {"hawser, through the soft queue"},
                                      {"hawser, a ring with no proxy"},
                                      {"a bare packet, by hand"}};
  return {
      {"hsa launch", "A launch on HSA, while the rig consumes", nanoseconds, 31, launching},
      {"hsa launch busy", "The same, behind a long kernel", nanoseconds, 31, launching},
      {"hsa replay", "A graph of 100 launches, for each, while the rig consumes", nanoseconds, 31, replaying},
      {"hsa replay busy", "The same, behind a long kernel", nanoseconds, 31, replaying},
      {"hsa proxy", "A packet through a pass-through handler, while the rig consumes", nanoseconds, 31, intercepting},
      {"hsa proxy busy", "The same, behind a long kernel", nanoseconds, 31, intercepting},
  };
}

}  // namespace

int main(int argc, char** argv) {
  if (!rig::add_twin("scale", stand_in_kernel::run)) return std::fputs("Start this with benchmarks/run.\n", stderr), 2;
  move_to_cpu(1);
  gpu_contender("hsa launch", "hawser", launches);
  gpu_contender("hsa replay", "hawser", replays);
  gpu_contender("hsa proxy", "hawser, direct", through_a_proxy);
  gpu_contender("hsa proxy", "hawser, through the soft queue", through_a_soft_queue);
  gpu_contender("hsa proxy", "hawser, a ring with no proxy", through_a_ring);
  register_hsa_peers();
  return report(argc, argv, jobs());
}
