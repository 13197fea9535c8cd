#include <hawser/backend/checked.hpp>
#include <hawser/backend/dma_heap.hpp>
#include <hawser/backend/dpu.hpp>
#include <hawser/interop/pmr.hpp>
#include <hawser/pin.hpp>

#include "common.hpp"

namespace compat {
namespace {

constexpr int version = HAWSER_VERSION;
static_assert(version >= 10000 && version / 10000 == HAWSER_VERSION_MAJOR &&
              version / 100 % 100 == HAWSER_VERSION_MINOR && version % 100 == HAWSER_VERSION_PATCH);

TEST_CASE("errors") {
  int number = 0;
  for (const errc each :
       {errc::out_of_range,      errc::out_of_memory,    errc::invalid_argument, errc::no_device,
        errc::bad_handle,        errc::peer_lost,        errc::abandoned,        errc::cancelled,
        errc::would_deadlock,    errc::out_of_resources, errc::bad_packet,       errc::packet_failed,
        errc::peer_failed,       errc::channel_closed,   errc::no_listener,      errc::path_in_use,
        errc::permission_denied, errc::device_failed,    errc::bad_code_object,  errc::not_supported}) {
    CHECK(make_error_code(each) == std::error_code{++number, hawser::error_category()});
  }
  const std::system_error& failure = hawser::error{errc::no_device, "text"};
  CHECK(failure.code() == errc::no_device);
}

TEST_CASE("devices") {
  static_assert(std::same_as<device<default_backend>::backend_type, host> &&
                device_visitor<void (*)(device<host>), host>);
  const device<host> dev{0};
  CHECK((device<host>::count() == 1 && dev.ordinal() == 0 && dev.native() > 0 && dev == device<host>{dev}));
  const device_info info = describe(dev);
  CHECK((info.backend == host::name && info.name == dev.name() && info.uuid == dev.uuid() &&
         info.short_uuid().size() == 8));
  CHECK(list_devices<host>() == std::vector{info});
  const auto name_of = []<class B>(const device<B>& /*opened*/) { return std::string{B::name}; };
  CHECK(with_backend<host, checked_backend>(name_of) == "host");
  CHECK(with_backend<host, checked_backend>("checked", name_of) == "checked");
}

TEST_CASE("buffers") {
  static_assert(std::same_as<ints::value_type, int> && std::same_as<ints::kind_type, cached_t> && element<int>);
  static_assert(memory_kind<device_local_t> && cpu_visible<uncached_t> &&
                std::same_as<decltype(managed), const managed_t>);
  const device<host> dev;
  const ints b = allocate<int>(dev, 8, cached);
  CHECK((b.size() == 8 && b.size_bytes() == 32 && b.capacity_bytes() >= 32 && ints{}.empty() && b == b.slice(0, 8)));
  std::ranges::fill(b.overwrite(), 1);
  b.overwrite(0, 1)[0] = 2;
  b.write()[1] += 2;
  guard<int, host, cached_t> part = b.write(2, 2);
  auto* const first = part.begin();
  static_assert(std::same_as<decltype(part)::iterator, decltype(part.begin())>);
  static_assert(std::same_as<decltype(part)::element_type, int>);
  CHECK((part.data() == first && part.end() == first + 2 && part.size() == 2 && part.size_bytes() == 8));
  part.close();
  CHECK((part.empty() && b.read()[0] == 2 && b.read(1, 1)[0] == 3));

  b.sync_for_cpu();
  b.sync_for_cpu(0, 1);
  *b.data() = 4;
  b.sync_for_device(0, 1);
  b.sync_for_device();
  CHECK((*b.native() == 4 && b.device_address(1) == b.device_address() + 4));

  std::array values{5, 6};
  const auto far = allocate<int>(dev, 3, device_local);
  far.copy_from_host(values);
  far.copy_from_host(values, 1);
  far.copy_to_host(values);
  CHECK(values == std::array{5, 5});
  far.copy_to_host(values, 1);
  CHECK(borrow(dev, values.data(), 2, uncached).read()[1] == 6);
}

TEST_CASE("pools") {
  const device<host> dev;
  const queue q{dev};
  const pool p{dev, cached,
               pool_options{.reserve_bytes = 4096, .limit_bytes = 4096, .alignment = 512, .shareable = false}};
  CHECK(allocate<int>(p, 4) != allocate<int>(p, 4, q));
  CHECK(p.stats() == pool_stats{.live_bytes = 0, .peak_bytes = 32, .reserved_bytes = 4096, .live_blocks = 0});
  p.trim(4096);
  p.trim();
  pool_resource resource{p};
  const std::pmr::vector<int> values(3, 7, &resource);
  CHECK(resource.buffer_of(values).read()[2] == 7);
}

TEST_CASE("logs of memory") {
  const device<logged<checked_backend>> dev;
  std::vector<memory_event> events;
  set_log(dev, [&events](const memory_event& next) { events.push_back(next); });
  const auto b = allocate<int>(dev, 16, cached);
  std::array<int, 16> values{};
  b.copy_from_host(values);
  b.copy_to_host(values);
  CHECK(events.at(0) == memory_event{.operation = memory_operation::copy_from_host,
                                     .mode = access_mode::write,
                                     .address = b.physical_address(),
                                     .offset = 0,
                                     .size = 64});
  for (const auto each :
       {memory_operation::copy_to_host, memory_operation::sync_for_cpu, memory_operation::sync_for_device})
    CHECK(std::ranges::any_of(
        events, [each](const memory_event& event) { return to_string(event).starts_with(to_string(each)); }));
}

TEST_CASE("hazards") {
  const device<checked_backend> dev{checked_backend::options{checked_options{.whole_syncs = false, .exit_status = 0}}};
  const auto b = allocate<std::byte>(dev, 64, uncached);
  std::array<std::byte, 8> bytes{};
  write_physical(dev, b.physical_address(), bytes);
  read_physical(dev, b.physical_address(8), bytes);
  const hazard found = dev.hazards().at(0);
  CHECK((found.kind == hazard_kind::uninitialized_read && !found.message.empty() && found.range == byte_range{8, 8}));
  CHECK((found.buffer.line() == found.first.line() && found.second.line() == found.first.line() + 3));
  for (const hazard_kind each : {hazard_kind::missing_sync_for_device, hazard_kind::missing_sync_for_cpu,
                                 hazard_kind::write_after_guard, hazard_kind::shared_cache_line, hazard_kind::race,
                                 hazard_kind::write_to_input, hazard_kind::out_of_bounds, hazard_kind::wait_cycle})
    CHECK(to_string(each) != "unknown");
}

struct identity_pinner {
  static constexpr bool maps_pages = true;
  static constexpr bool pins_device_memory = true;

  static pin_registration acquire(const pin_request& request) {
    return {.covered = request.bytes,
            .page_size = 4,
            .mapping = std::bit_cast<std::byte*>(std::uintptr_t{request.bytes.address}),
            .hold = request.owner};
  }
};

TEST_CASE("pins") {
  static_assert(pinner<mlock_pinner> && mapping_pinner<amdp2p_pinner> && device_memory_pinner<identity_pinner>);
  static_assert(pinnable_range<std::span<int>> && std::same_as<pinned<int, mlock_pinner>::element_type, int>);
  const ints b = allocate<int>(device<host>{}, 8, cached);
  const pinned<int, identity_pinner> held = pin(identity_pinner{}, b);
  CHECK((held.data() == b.data() && held.size() == 8 && !held.empty() && held.page_size() == 4 && held.offset() == 0));
  const address_range bytes{.address = held.address(), .size = held.size_bytes()};
  CHECK((bytes.contains(bytes) && bytes.end() == b.device_address(8)));

  pin_cache cache{identity_pinner{}, 4096, {.keeps_spans = true}};
  CHECK(pin(cache, b).size() == pin(cache, std::span{b.data(), 8}).size());
  CHECK(cache.stats() == pin_cache_stats{.hits = 1, .misses = 1, .registrations = 1, .bytes = 32});
  cache.invalidate(b);
  cache.invalidate(bytes);
  cache.invalidate(std::span{b.data(), 8});
  cache.clear();
  CHECK(pin(mlock_pinner{}, b).page_size() >= 4096);
}

TEST_CASE("boards and dma-bufs") {
  static_assert(named_device_backend<dma_heap_backend> && whole_sync_backend<dma_heap_backend> &&
                physical_address_backend<dpu_backend>);
  static_assert(exports_dma_buf<dma_heap_backend, cached_t> && imports_dma_buf<dma_heap_backend, cached_t>);
  CHECK(std::ranges::count(dma_heap_backend::heaps(), "nonesuch") == 0);
  CHECK(code_of([] { return device<dma_heap_backend>{"nonesuch"}; }) == errc::no_device);
  CHECK(code_of([] { return device<dpu_backend>{device<dpu_backend>::count()}; }) == errc::no_device);
  CHECK((!dma_heap_backend::why_unavailable().empty() && !dpu_backend::why_unavailable().empty()));
  CHECK(code_of([] { return export_dma_buf(ints{}); }) == errc::invalid_argument);
  const dma_buf none{.fd = unique_fd{}, .offset = 0, .size = 0};
  CHECK(code_of([&] { return import_dma_buf<int>(device<host>{}, none.fd.get(), cached); }) == errc::bad_handle);
}

}  // namespace
}  // namespace compat
