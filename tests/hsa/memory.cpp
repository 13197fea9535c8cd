#include <dlfcn.h>
#include <fcntl.h>

#include <array>
#include <cstdint>
#include <cstring>
#include <random>
#include <set>
#include <string>

#include "hsa/fixture.hpp"
#include "support/peer.hpp"

namespace {

using hawser::cached;
using hawser::device_local;

hsa_amd_pointer_info_t facts_of(const void* pointer) {
  hsa_amd_pointer_info_t info{};
  info.size = sizeof info;
  REQUIRE(hsa_amd_pointer_info(pointer, &info, nullptr, nullptr, nullptr) == HSA_STATUS_SUCCESS);
  return info;
}

bool runtime_exports_dma_bufs() { return ::dlsym(RTLD_DEFAULT, "hsa_amd_portable_export_dmabuf") != nullptr; }

}  // namespace

TEST_SUITE_BEGIN("hsa memory");

TEST_CASE("each GPU has a UUID of its own, with or without a serial number") {
  std::set<std::string> uuids;
  for (int ordinal = 0; ordinal < device::count(); ++ordinal) {
    const device dev{ordinal};
    hsa_device_type_t type{};
    hsa_agent_get_info(dev.native(), HSA_AGENT_INFO_DEVICE, &type);
    CHECK(type == HSA_DEVICE_TYPE_GPU);
    CHECK(dev.uuid().starts_with("GPU-"));
    CHECK(dev.uuid() != "GPU-XX");
    CHECK(uuids.insert(dev.uuid()).second);
  }
}

TEST_CASE_FIXTURE(with_device, "each kind comes from its own pool") {
  constexpr std::uint32_t fine = HSA_AMD_MEMORY_POOL_GLOBAL_FLAG_FINE_GRAINED;
  const auto facts = [this](auto kind) { return facts_of(hawser::allocate<int>(dev, 10, kind).native()); };
  CHECK(facts(cached).global_flags == fine);
  CHECK(facts(hawser::uncached).global_flags == (fine | HSA_AMD_MEMORY_POOL_GLOBAL_FLAG_KERNARG_INIT));
  CHECK(facts(device_local).global_flags == HSA_AMD_MEMORY_POOL_GLOBAL_FLAG_COARSE_GRAINED);
  CHECK(facts(device_local).agentOwner.handle == dev.native().handle);
  CHECK(facts(cached).agentOwner.handle != dev.native().handle);
}

TEST_CASE_FIXTURE(with_device, "an alignment beyond a page is met, or refused for what is shareable") {
  struct alignas(1 << 16) wide {
    char first;
  };
  for (int round = 0; round < 3; ++round) {
    CHECK(hawser::allocate<wide>(dev, 1, cached).device_address() % alignof(wide) == 0);
    CHECK(hawser::allocate<wide>(dev, 1, device_local).device_address() % alignof(wide) == 0);
  }
  CHECK(THROWN_BY(hawser::allocate<wide>(dev, 1, cached, hawser::shareable)) == errc::not_supported);
}

TEST_CASE_FIXTURE(with_device, "host copies of VRAM are exact around the size of the stage, on many threads") {
  constexpr std::size_t chunk = (1 << 20) / sizeof(int);
  const std::array sizes{chunk - 1, chunk, (2 * chunk) + 1, (5 * chunk) + 3};
  on_threads(sizes.size(), [&](std::size_t thread) {
    const ints values = counting(sizes[thread]);
    const auto b = holding(dev, ints(values.size() + 2, -1), device_local);
    b.copy_from_host(values, 1);
    CHECK((contents(b.slice(1, values.size())) == values));
    CHECK(contents(b.slice(0, 1)) == ints{-1});
    CHECK(contents(b.slice(values.size() + 1, 1)) == ints{-1});
  });
}

TEST_CASE_TEMPLATE("fills of VRAM agree with a vector", Pattern, std::array<char, 1>, std::array<char, 7>,
                   std::array<char, 70'001>) {
  const device dev;
  hawser::queue q{dev};
  std::mt19937 random{2};
  std::vector<Pattern> model(3'000'000 / sizeof(Pattern));
  const auto b = holding(dev, model, device_local);
  for (char round = 1; round <= 6; ++round) {
    const std::size_t offset = random() % model.size();
    const std::size_t count = random() % (model.size() - offset);
    Pattern pattern{round};
    pattern.back() = static_cast<char>(-round);
    q.fill(b.slice(offset, count), pattern);
    std::fill_n(model.data() + offset, count, pattern);
  }
  q.finish();
  CHECK((contents(b) == model));
}

TEST_CASE_FIXTURE(with_device, "overlapping pins each hold their pages until they go") {
  ints values(9000);
  const auto is_pinned = [&](std::size_t i) {
    return hawser::detail::hsa::pointer_facts{&values[i]}.info.type == HSA_EXT_POINTER_TYPE_LOCKED;
  };
  const hawser::hsa_pinner pinner{dev};
  auto first = pin(pinner, std::span{values}.first(5000));
  auto equal = pin(pinner, std::span{values}.first(5000));
  auto second = pin(pinner, std::span{values}.subspan(4000, 4000));
  CHECK(second.offset() == second.address() % second.page_size());
  first = {};
  CHECK(is_pinned(0));
  equal = {};
  CHECK((!is_pinned(0) && is_pinned(4000)));
  second = {};
  CHECK(!is_pinned(4000));

  CHECK(pin(pinner, hawser::allocate<int>(dev, 4, cached)).size() == 4);
  const auto vram = hawser::allocate<int>(dev, 4, device_local);
  CHECK(THROWN_BY(pin(pinner, std::span{vram.native(), 4})).mentions("are a GPU's memory"));
}

TEST_CASE_FIXTURE(with_gpu, "borrowed host memory is pinned for each buffer, though they start at the same byte") {
  std::vector<float> own(5000, 1.0F);
  const auto whole = hawser::borrow(dev, own.data() + 1, 4999, cached);
  const hawser::hsa::kernel scale = code.kernel("scale");
  std::uint64_t dropped = 0;
  {
    const auto part = hawser::borrow(dev, own.data() + 1, 10, cached);
    dropped = part.device_address();
    q.launch(grid{1, 64}, scale, inout(part), 2.0F, 10U).wait();
  }
  q.launch(grid{20, 256}, scale, inout(whole), 3.0F, 4999U);
  q.call([](float* values) { values[4998] += 1; }, inout(whole)).wait();
  CHECK(whole.data() == own.data() + 1);
  CHECK(std::array{own[0], own[10], own[11], own[4999]} == std::array{1.0F, 6.0F, 3.0F, 4.0F});
  if (dropped != whole.device_address()) {
    CHECK(facts_of(hawser::detail::pointer_at<void>(dropped)).type == HSA_EXT_POINTER_TYPE_UNKNOWN);
  }
}

TEST_CASE_FIXTURE(with_gpu, "the runtime's own memory is borrowed as it is, and only as what it is") {
  const auto vram = holding(dev, counting(8), device_local);
  const auto host = holding(dev, ints(8));
  q.copy(hawser::borrow(dev, vram.native() + 2, 3, device_local), hawser::borrow(dev, host.data() + 1, 3, cached))
      .wait();
  CHECK(contents(host) == ints{0, 2, 3, 4, 0, 0, 0, 0});

  ints ordinary(4);
  refused(THROWN_BY(hawser::borrow(dev, vram.native(), 1, cached)), errc::invalid_argument, "as device_local");
  refused(THROWN_BY(hawser::borrow(dev, host.data(), 1, device_local)), errc::invalid_argument, "as cached");
  refused(THROWN_BY(hawser::borrow(dev, ordinary.data(), 1, device_local)), errc::invalid_argument, "as cached");
  refused(THROWN_BY(hawser::borrow(dev, vram.native(), 2000, device_local)), errc::invalid_argument, "has 4096");
}

TEST_CASE_FIXTURE(with_gpu, "pool memory that no GPU has mapped yet is mapped when it is borrowed") {
  void* block = nullptr;
  const hsa_amd_memory_pool_t pool = hawser::detail::hsa::runtime::get().gpus()[0].coherent;
  REQUIRE(hsa_amd_memory_pool_allocate(pool, 4096, 0, &block) == HSA_STATUS_SUCCESS);
  {
    const auto b = hawser::borrow(dev, static_cast<int*>(block), 4, cached);
    q.launch(grid{1, 4}, code.kernel("number_threads"), out(b)).wait();
    CHECK(contents(b) == counting(4));
  }
  hsa_amd_memory_pool_free(block);
}

TEST_CASE_FIXTURE(with_gpu, "a host queue takes the GPU's host buffers") {
  const auto b = holding(dev, ints(3));
  hawser::queue on_cpu{hawser::device<hawser::host_backend>{}};
  on_cpu.wait(q.launch(grid{1, 3}, code.kernel("number_threads"), out(b)));
  on_cpu.launch(hawser::range{3}, [](std::size_t i, int* values) { values[i] *= 2; }, inout(b)).wait();
  CHECK(contents(b) == ints{0, 2, 4});
}

TEST_CASE_FIXTURE(with_gpu, "memory is copied between two GPUs, whether or not they are peers" *
                                doctest::skip(lacks_second_gpu())) {
  const device second{1};
  const ints values = counting(700'000);
  const auto here = holding(dev, values, device_local);
  const auto there = hawser::allocate<int>(second, values.size(), device_local);
  const auto back = hawser::allocate<int>(dev, values.size(), cached);
  hawser::queue other{second};
  other.wait(q.copy(here, there));
  other.copy(there, back).wait();
  CHECK((contents(back) == values));

  // A kernel reaches the other GPU's memory, or is refused.
  const outcome result = THROWN_BY(q.launch(grid{1, 2}, code.kernel("number_threads"), out(there.slice(5, 2))).wait());
  const bool are_peers = hawser::detail::hsa::runtime::get().gpus()[1].peers[0];
  if (const char* const bar = environment("ROCM_RIG_BAR")) CHECK(are_peers == (std::string{bar} == "large"));
  if (!are_peers) refused(result, errc::invalid_argument, "GPU 0 cannot reach a buffer of GPU 1");
  CHECK(contents(there.slice(5, 2)) == (are_peers ? ints{0, 1} : ints{5, 6}));
}

TEST_CASE_FIXTURE(with_gpu, "a slice of VRAM goes out and comes back as a dma-buf, if the runtime can export one") {
  const auto source = holding(dev, counting(100), device_local);
  CHECK(THROWN_BY(export_dma_buf(source.slice(3, 0))) == errc::invalid_argument);
  if (!runtime_exports_dma_bufs()) return refused(THROWN_BY(export_dma_buf(source)), errc::not_supported, "ROCm 5.6");

  hawser::dma_buf exported = export_dma_buf(source.slice(10, 4));
  CHECK(exported.size == 16);
  CHECK(::fcntl(exported.fd.get(), F_GETFD) == FD_CLOEXEC);
  const auto imported = hawser::import_dma_buf<int>(dev, exported.fd.get(), device_local).slice(exported.offset / 4, 4);
  exported.fd = {};
  CHECK(contents(imported) == ints{10, 11, 12, 13});
  q.launch(grid{1, 4}, code.kernel("number_threads"), out(imported)).wait();
  CHECK(contents(source.slice(9, 6)) == ints{9, 0, 1, 2, 3, 14});
  CHECK(export_dma_buf(imported).offset == exported.offset);
}

TEST_CASE_FIXTURE(with_device, "what is no dma-buf is refused") {
  const holdings before = holdings::now();
  {
    const hawser::unique_fd other{::open("/dev/null", O_RDWR | O_CLOEXEC)};
    refused(THROWN_BY(hawser::import_dma_buf<int>(dev, other.get(), device_local)), errc::bad_handle,
            "must be a dma-buf");
    refused(THROWN_BY(hawser::import_dma_buf<int>(dev, -1, device_local)), errc::bad_handle, "not open");
  }
  CHECK(holdings::now() == before);
}

TEST_CASE_FIXTURE(
    with_device,
    "a handle that came without its descriptor is stale once the VRAM is freed, though the runtime keeps the memory") {
  peer other{[](const hawser::channel& link) {
    const device own;
    const auto neighbour = hawser::allocate<int>(own, 1, device_local);
    for (const std::size_t size : {std::size_t{100}, (std::size_t{2} << 20) - 16}) {
      link.send(bytes_alone(share(hawser::allocate<std::byte>(own, size, device_local, hawser::shareable))));
    }
    const auto successor = hawser::allocate<int>(own, 1, device_local);
    await_fate(link);
  }};
  const std::array handles{other.link.receive(), other.link.receive()};
  meet(other.link);
  for (const hawser::ipc_handle& each : handles) {
    refused(THROWN_BY(hawser::attach_buffer<std::byte>(dev, each, device_local)), errc::bad_handle, "stale");
  }
}

TEST_CASE_FIXTURE(with_device, "slices of shared VRAM keep their offsets, and a damaged token is refused") {
  peer other{[](const hawser::channel& link) {
    const device own;
    const hawser::ipc_handle handle = link.receive();
    const auto part = hawser::attach_buffer<int>(own, handle, device_local);
    expect(contents(part) == ints{1500, 1501});
    expect(THROWN_BY(export_dma_buf(part)) == errc::not_supported);
    part.copy_from_host(ints{-1, -2});
    for (std::size_t back = 1; back <= 64; ++back) {
      std::vector<std::byte> bytes{handle.bytes().begin(), handle.bytes().end()};
      bytes[bytes.size() - back] ^= std::byte{0x10};
      expect(THROWN_BY(hawser::attach_buffer<int>(own, {bytes, {}}, device_local)).mentions("token is damaged"));
    }
  }};
  const auto neighbour = hawser::allocate<int>(dev, 1, device_local);
  const auto whole = hawser::allocate<int>(dev, 2048, device_local, hawser::shareable);
  whole.copy_from_host(counting(2048));
  other.link.send(share(whole.slice(1500, 2)));
  CHECK(other.succeeds());
  CHECK(contents(whole.slice(1499, 4)) == ints{1499, -1, -2, 1502});
}

TEST_CASE("a token has the documented bytes") {
  hawser::detail::hsa::token made{.handle = {{1, 2, 3, 4, 5, 6, 7, 8}}, .size = 4096, .seal = {std::byte{9}}};
  std::array<std::uint64_t, 8> words{};
  const hawser::exported_memory exported = made.write();
  REQUIRE(exported.token.size() == sizeof words);
  std::memcpy(words.data(), exported.token.data(), sizeof words);
  CHECK(words == std::array<std::uint64_t, 8>{0x2'0000'0001, 0x4'0000'0003, 0x6'0000'0005, 0x8'0000'0007, 4096, 9, 0,
                                              0xA58C95E740A00A94});
}

TEST_SUITE_END();
