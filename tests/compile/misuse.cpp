// Each numbered case must fail to compile, for the reason given. One that is "explained" must get a single error of a
// few lines. With no case chosen, the file compiles.

#include "misuse.hpp"

#ifndef CASE
#define CASE 0
#endif

struct undeclared_backend : hawser::minimal_backend {
  static constexpr bool coherence = true;
};

// NOLINTNEXTLINE(misc-use-internal-linkage): nothing calls it
void misuse(const hawser::device<hawser::host_backend>& dev, const hawser::device<hawser::minimal_backend>& other) {
  hawser::queue q{dev};
  hawser::queue other_queue{other};
  const auto visible = hawser::allocate<int>(dev, 1, hawser::cached);
  const auto hidden = hawser::allocate<int>(dev, 1, hawser::device_local);
  const auto writes = [](std::size_t i, int* data) { data[i] = 1; };
  q.launch(hawser::range{1}, writes, out(hidden));
  q.copy(hidden, visible);

#if CASE == 1  // fails with: cpu_visible
  static_cast<void>(hidden.read());
#elif CASE == 2   // fails with: cpu_visible
  static_cast<void>(hidden.overwrite(0, 1));
#elif CASE == 3   // fails with: cpu_visible
  static_cast<void>(hidden.data());
#elif CASE == 4   // fails with: deleted.*data
  static_cast<void>(visible.write().data());
#elif CASE == 5   // fails with: read-only|returns a const value
  visible.read()[0] = 1;
#elif CASE == 6   // explained by: pass hawser::in
  q.launch(hawser::range{1}, [](std::size_t, auto) {}, visible);
#elif CASE == 7   // explained by: gives a const pointer
  q.launch(hawser::range{1}, writes, in(visible));
#elif CASE == 8   // fails with: functor_backend
  other_queue.launch(hawser::range{1}, [](std::size_t) {});
#elif CASE == 9   // fails with: within_reach
  other_queue.fill(visible, 1);
#elif CASE == 10  // fails with: physical_address_backend
  static_cast<void>(visible.physical_address());
#elif CASE == 11  // fails with: allocates<
  static_cast<void>(hawser::allocate<int>(dev, 1, hawser::managed));
#elif CASE == 12  // fails with: is_trivially_copyable|constraints not satisfied for class template 'buffer'
  static_cast<void>(hawser::allocate<std::string>(dev, 1, hawser::cached));
#elif CASE == 13  // fails with: queue_backend
  const hawser::queue<recording_backend<true>> none{{}};
#elif CASE == 14  // fails with: packet_backend
  const hawser::aql::ring<hawser::minimal_backend> none{other};
#elif CASE == 15  // fails with: deleted
  const auto copy = q;
#elif CASE == 16  // fails with: copies_to
  q.copy(visible, hawser::allocate<float>(dev, 1, hawser::cached));
#elif CASE == 17  // fails with: shares<
  static_cast<void>(hawser::share(hawser::buffer<int, recording_backend<true>, hawser::cached_t>{}));
#elif CASE == 18  // fails with: launches<
  q.launch(hawser::grid{1, 1}, std::terminate);
#elif CASE == 19  // fails with: native_call_backend
  q.call_native([](auto) {});
#elif CASE == 20  // fails with: timing_backend
  static_cast<void>(other_queue.timed(hawser::stopwatch{}));
#elif CASE == 21  // fails with: exports_dma_buf<
  static_cast<void>(hawser::export_dma_buf(hidden));
#elif CASE == 22  // fails with: device_memory_pinner<
  static_cast<void>(hawser::pin(hawser::mlock_pinner{}, hidden));
#elif CASE == 23  // fails with: pinnable_range
  static_cast<void>(hawser::pin(hawser::mlock_pinner{}, std::string{}));
#elif CASE == 24  // fails with: mapping_pinner<
  const auto held = hawser::pin(hawser::mlock_pinner{}, visible);
  static_cast<void>(held.data());
#elif CASE == 25  // fails with: named_device_backend<
  const hawser::device<hawser::host_backend> named{std::string_view{"system"}};
#elif CASE == 26  // explained by: make its operator.. const
  q.launch(hawser::range{1}, [count = 0](std::size_t) mutable { ++count; });
#elif CASE == 27  // explained by: for each dimension
  q.launch(hawser::range{1, 1}, writes, out(hidden));
#elif CASE == 28  // explained by: write hawser::range
  q.launch(1, writes, out(hidden));
#elif CASE == 29  // explained by: pass hawser::out.result
  q.reduce(hawser::range{1}, visible, 0, std::plus{}, [](std::size_t) { return 1; });
#elif CASE == 30  // explained by: pass hawser::in
  q.reduce(hawser::range{1}, out(visible), 0, std::plus{}, [](std::size_t, const int*) { return 1; }, hidden);
#elif CASE == 31  // explained by: pass hawser::in
  q.call([](int*) {}, visible);
#elif CASE == 32  // explained by: gives a const pointer
  q.call([](int*) {}, in(visible));
#elif CASE == 33  // fails with: declares_its_coherence|constraints not satisfied for class template 'buffer'
  static_cast<void>(hawser::allocate<int>(hawser::device<undeclared_backend>{}, 1, hawser::cached));
#elif CASE == 34  // fails with: writable_buffer_or_view
  q.fill(visible.as<const int>(), 1);
#elif CASE == 35  // explained by: the type of init
  static_cast<void>(q.reduce(hawser::range{1}, 0, std::plus{}, [](std::size_t) { return 0.5; }));
#elif CASE == 36  // explained by: must take a hawser::tile
  q.launch(hawser::tiles{hawser::range{1}, hawser::range{1}}, writes, out(hidden));
#elif CASE == 37  // fails with: deleted.*row
  static_cast<void>(visible.view(hawser::range{1, 1}).read().row(0));
#endif
}
