// A 32-bit program, as on a Zynq 7000 or an older Raspberry Pi. The stand-in drivers do not serve those, so the DPU,
// u-dma-buf and amdp2ptest are only compiled.

#include <chrono>
#include <cstdio>
#include <exception>
#include <numeric>
#include <vector>

#include <hawser/aql.hpp>
#include <hawser/backend/dma_heap.hpp>
#include <hawser/backend/dpu.hpp>
#include <hawser/backend/u_dma_buf.hpp>
#include <hawser/hawser.hpp>
#include <hawser/pin.hpp>

#include "support/peer.hpp"

namespace {

template <class B, class Kind>
void use(const hawser::device<B>& dev, Kind kind) {
  std::vector<int> values(1000);
  std::iota(values.begin(), values.end(), 0);
  const auto b = hawser::allocate<int>(dev, 1001, kind, hawser::shareable).slice(1, 1000);
  b.copy_from_host(values);

  const hawser::device<hawser::host_backend> cpu;
  const hawser::signal done{cpu, hawser::shareable};
  const auto [left, right] = hawser::channel::pair();
  left.send(share(b));
  left.send(share(done));
  const auto attached = hawser::attach_buffer<int>(hawser::device<B>{}, right.receive(), kind);
  hawser::queue q{cpu};
  q.launch(hawser::range{1000}, [](std::size_t i, int* each) { each[i] *= 2; }, inout(attached));
  q.signal(hawser::attach_signal(cpu, right.receive()), std::uint64_t{1} << 40);
  done.at(std::uint64_t{1} << 40).wait();
  expect(done.at(std::uint64_t{1} << 41).wait_for(std::chrono::milliseconds{20}) == hawser::wait_status::pending);

  b.copy_to_host(values);
  expect(std::accumulate(values.begin(), values.end(), 0) == 999'000);
  hawser::pin_cache cache{hawser::mlock_pinner{}, 1 << 20, {.keeps_spans = true}};
  expect(pin(cache, values).offset() == pin(cache, values).address() % 4096 && cache.stats().hits == 1);
}

}  // namespace

int main(int argc, char** /*argv*/) try {
  use(hawser::device<hawser::dma_heap_backend>{}, hawser::cached);
  use(hawser::device<hawser::host_backend>{}, hawser::uncached);
  if (argc > 1) {
    use(hawser::device<hawser::dpu_backend>{}, hawser::uncached);
    use(hawser::device<hawser::u_dma_buf_backend>{}, hawser::cached);
    expect(pin(hawser::amdp2p_pinner{}, std::span{&argc, 1}).size() == 1);
  }
} catch (const std::exception& failure) {
  std::puts(failure.what());
  return 1;
}
