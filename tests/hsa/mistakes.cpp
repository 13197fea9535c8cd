// mistakes NAME right|wrong: writes packets with one mistake that the rig must catch, or without it.

#include <array>
#include <atomic>
#include <chrono>
#include <cstdint>
#include <map>
#include <string>
#include <thread>

#include <hawser/aql.hpp>
#include <hawser/backend/hsa.hpp>
#include <hawser/memory/allocate.hpp>

#include "hsa/code.hpp"
#include "rig.hpp"

namespace {

namespace aql = hawser::aql;
using aql::fence_scope;

struct bench {
  explicit bench(bool mistaken) : wrong{mistaken} {}

  aql::kernel_dispatch_packet dispatch(std::uint64_t list, bool writes, aql::header header = {}) {
    std::uint64_t* const block = arguments.data() + (8 * used++);
    block[0] = list;
    block[1] = writes ? 1 : 0;
    header.type = aql::packet_type::kernel_dispatch;
    return {.header = header.bits(), .kernel_object = kernel.native(), .kernarg_address = block};
  }

  void run(aql::packet packet) {
    done.store(1);
    packet.completion_signal = done.native();
    ring.submit(packet);
    done.wait();
  }

  [[nodiscard]] fence_scope scope() const { return wrong ? fence_scope::agent : fence_scope::system; }

  void ring_by_hand(std::int64_t value) const { hsa_signal_store_screlease(ring.native()->doorbell_signal, value); }

  void doorbell_past_the_end() {
    ring.publish(ring.reserve(), aql::barrier_and_packet{.completion_signal = done.native()});
    ring_by_hand(wrong ? 1 : 0);
    done.wait();
  }

  void doorbell_backwards() {
    for (int i = 0; i < 2; ++i) run(aql::barrier_and_packet{});
    done.store(1);
    ring.publish(ring.reserve(), aql::barrier_and_packet{.completion_signal = done.native()});
    ring_by_hand(wrong ? 0 : 2);
    static_cast<void>(done.wait_for(aql::condition::equal, 0, std::chrono::seconds{10}));
  }

  void no_barrier_bit() {
    ring.submit(std::array<aql::packet, 2>{dispatch(vram.device_address(), true),
                                           dispatch(vram.device_address(), false, {.barrier = !wrong})});
  }

  void no_release_for_the_cpu() { run(dispatch(host.device_address(), true, {.release = scope()})); }

  void no_release_for_a_copy() {
    run(dispatch(vram.device_address(), true, {.release = scope()}));
    vram.copy_to_host({host.data(), 1});
  }

  void no_acquire() {
    run(dispatch(host.device_address(), false));
    ++*host.data();
    run(dispatch(host.device_address(), false, {.acquire = scope()}));
  }

  /// The read index has passed the packet by then, which is the usual reason to think that it has ended.
  void early_reuse() {
    rig::add_twin("touch", [](rig::launch& launch) {
      for (running = true; held;) launch.pause();
    });
    held = true;
    aql::kernel_dispatch_packet packet = dispatch(vram.device_address(), true);
    packet.completion_signal = done.native();
    ring.submit(packet);
    while (!running) std::this_thread::yield();
    if (wrong) arguments.data()[1] = 2;
    held = false;
    done.wait();
    arguments.data()[1] = 3;
  }

  static inline std::atomic<bool> held{false};
  static inline std::atomic<bool> running{false};

  bool wrong;
  std::size_t used = 0;
  hawser::device<hawser::hsa_backend> dev;
  hawser::hsa::kernel kernel = hawser::hsa::code_object{dev, code_path()}.kernel("touch");
  hawser::buffer<std::uint64_t, hawser::hsa_backend, hawser::uncached_t> arguments =
      allocate<std::uint64_t>(dev, 64, hawser::uncached);
  hawser::buffer<int, hawser::hsa_backend, hawser::cached_t> host = allocate<int>(dev, 1, hawser::cached);
  hawser::buffer<int, hawser::hsa_backend, hawser::device_local_t> vram = allocate<int>(dev, 1, hawser::device_local);
  aql::counting_signal<hawser::hsa_backend> done{dev, 1};
  aql::ring<hawser::hsa_backend> ring{dev, {.producers = aql::producers::one}};
};

}  // namespace

int main(int argc, char** argv) {
  const std::map<std::string, void (bench::*)()> mistakes{
      {"doorbell_past_the_end", &bench::doorbell_past_the_end},
      {"doorbell_backwards", &bench::doorbell_backwards},
      {"no_barrier_bit", &bench::no_barrier_bit},
      {"no_release_for_the_cpu", &bench::no_release_for_the_cpu},
      {"no_release_for_a_copy", &bench::no_release_for_a_copy},
      {"no_acquire", &bench::no_acquire},
      {"early_reuse", &bench::early_reuse},
  };
  if (argc != 3) return 2;
  bench subject{std::string{argv[2]} == "wrong"};
  (subject.*mistakes.at(argv[1]))();
}
