#include <fcntl.h>
#include <sys/mman.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <optional>

#include <hawser/memory/dma_buf.hpp>

#include "gpu/spy.hpp"
#include "rig.hpp"
#include "support/peer.hpp"

using hawser::cached;
using hawser::device_local;
using hawser::managed;

namespace {

/// HIP 7.2 does, whichever of its calls a program makes.
#if defined(HIP_VERSION_MAJOR) && HIP_VERSION_MAJOR >= 7
constexpr bool runtime_keeps_imports = true;
#else
constexpr bool runtime_keeps_imports = false;
#endif

template <std::size_t Size>
void check_fills(const hawser::device<backend>& dev, hawser::queue<backend>& q) {
  using pattern = std::array<std::uint8_t, Size>;
  using octets = std::vector<std::uint8_t>;
  const auto whole = hawser::allocate<std::uint8_t>(dev, (37 * Size) + 8, device_local);
  for (const std::size_t period : {std::size_t{1}, std::size_t{2}, std::size_t{4}, Size}) {
    pattern value{};
    for (std::size_t i = 0; i < Size; ++i) value[i] = static_cast<std::uint8_t>(1 + (i % period));
    for (const std::size_t offset : {0U, 1U, 2U}) {
      const std::size_t count = offset == 2 ? 1 : 37;
      octets expected(whole.size(), 0xEE);
      whole.copy_from_host(expected);
      q.fill(hawser::borrow(dev, reinterpret_cast<pattern*>(whole.native() + offset), count, device_local), value)
          .wait();
      for (std::size_t i = 0; i < count * Size; ++i) expected[offset + i] = value[i % Size];
      CHECK_MESSAGE((contents(whole) == expected), Size, " bytes with period ", period, " at ", offset);
    }
  }
}

}  // namespace

TEST_SUITE_BEGIN("gpu memory");

TEST_CASE_FIXTURE(with_queue, "device memory is filled with elements of any size, at any address") {
  check_fills<1>(dev, q);
  check_fills<2>(dev, q);
  check_fills<3>(dev, q);
  check_fills<4>(dev, q);
  check_fills<8>(dev, q);
  check_fills<12>(dev, q);
  check_fills<65>(dev, q);
  check_fills<1000>(dev, q);
}

TEST_CASE_TEMPLATE_DEFINE("the runtime's own memory is borrowed as it is, and stays its owner's", Kind, borrowing) {
  const hawser::device<backend> dev;
  const std::shared_ptr<int> own = raw_ints(8, Kind{});
  int* const start = own.get();
  hawser::borrow(dev, start, 8, Kind{}).copy_from_host(counting(8));
  const auto part = hawser::borrow(dev, start + 2, 3, Kind{});
  hawser::queue{dev}.copy(holding(dev, ints{7}, device_local), part.slice(1, 1)).wait();
  CHECK(contents(part) == ints{2, 7, 4});
  if constexpr (!gpu::pinned_kind<Kind>) CHECK(part.native() == start + 2);
}
TEST_CASE_TEMPLATE_APPLY(borrowing, all_kinds);

TEST_CASE_FIXTURE(with_queue, "ordinary memory is pinned until the last buffer inside it has gone") {
  ints values = counting(5000);
  std::optional whole = hawser::borrow(dev, values.data(), 4000, cached);
  std::optional inner = hawser::borrow(dev, values.data() + 2000, 2, cached);
  CHECK(THROWN_BY(hawser::borrow(dev, values.data() + 3999, 2, cached)) == errc::invalid_argument);
  whole.reset();
  q.copy(holding(dev, ints{-1, -2}, device_local), *inner).wait();
  CHECK(values[2001] == -2);
  CHECK(api::locate(values.data()).kind == gpu::residence::pinned);
  CHECK(THROWN_BY(hawser::borrow(dev, values.data() + 3999, 2, cached)) == errc::invalid_argument);
  inner.reset();
  CHECK(api::locate(values.data()).kind == gpu::residence::unknown);

  const auto middle = hawser::borrow(dev, values.data() + 2000, 2, cached);
  CHECK(THROWN_BY(hawser::borrow(dev, values.data(), 5000, cached)).mentions("partly overlap"));
}

TEST_CASE_FIXTURE(with_queue, "overlapping pins are counted, together with borrowed buffers") {
  ints values = counting(9000);
  const auto is_pinned = [&](std::size_t i) { return api::locate(&values[i]).kind == gpu::residence::pinned; };
  const gpu::pinner<api> pinner{dev};
  auto first = hawser::pin(pinner, std::span{values}.subspan(2000, 2000));
  auto around = hawser::pin(pinner, std::span{values}.subspan(1000, 5000));
  auto inside = hawser::borrow(dev, &values[2500], 1, cached);
  CHECK(first.offset() == first.address() % first.page_size());
  CHECK(THROWN_BY(hawser::borrow(dev, &values[1999], 2, cached)).mentions("partly overlap"));
  first = {};
  CHECK((is_pinned(1000) && is_pinned(3000) && is_pinned(5999)));
  around = {};
  CHECK((!is_pinned(1000) && is_pinned(2500) && !is_pinned(5999)));
  q.copy(holding(dev, ints{-1}, device_local), inside).wait();
  CHECK(values[2500] == -1);
  inside = {};
  CHECK(!is_pinned(2500));
}

TEST_CASE_FIXTURE(with_device, "the runtime's own host memory stays pinned after a guard, and a GPU's is refused") {
  const gpu::pinner<api> pinner{dev};
  const auto own = hawser::allocate<int>(dev, 4, cached);
  CHECK(hawser::pin(pinner, own).size() == 4);
  CHECK(api::locate(own.data()).kind == gpu::residence::pinned);
  CHECK(THROWN_BY(hawser::pin(pinner, std::span{raw_ints(4, device_local).get(), 4})).mentions("are not host memory"));
}

TEST_CASE("a logged backend gives its queues the device's pointers") {
  const hawser::device<hawser::logged<backend>> dev;
  int events = 0;
  set_log(dev, [&](const hawser::memory_event&) { ++events; });
  ints values(2);
  const auto own = hawser::allocate<int>(dev, 2, device_local);
  own.copy_from_host(ints{4, 5});
  hawser::queue{dev}.copy(own, hawser::borrow(dev, values.data(), 2, cached)).wait();
  CHECK(values == ints{4, 5});
  CHECK(events == 1);
}

TEST_CASE_FIXTURE(with_device, "memory is not borrowed as what it is not") {
  ints values(4);
  const std::shared_ptr<int> own = raw_ints(4, device_local);
  CHECK(THROWN_BY(hawser::borrow(dev, values.data(), 4, device_local)).mentions("are host memory"));
  CHECK(THROWN_BY(hawser::borrow(dev, values.data(), 4, managed)).mentions("are host memory"));
  CHECK(THROWN_BY(hawser::borrow(dev, own.get(), 4, cached)).mentions("are a GPU's memory"));
  CHECK(THROWN_BY(hawser::borrow(dev, own.get(), 4, managed)).mentions("are a GPU's memory"));
  CHECK(THROWN_BY(hawser::borrow(dev, raw_ints(4, managed).get(), 4, cached)).mentions("are managed memory"));
  CHECK(THROWN_BY(hawser::borrow(dev, own.get(), std::size_t{1} << 44, device_local)).mentions("not all in one"));
}

TEST_CASE_FIXTURE(with_device, "device memory that runs out is refused, and comes back") {
  constexpr std::size_t too_much = std::size_t{1} << 40;
  CHECK(THROWN_BY(hawser::allocate<char>(dev, too_much, device_local)).mentions("1099511627776 bytes of device_local"));
  CHECK(THROWN_BY(hawser::allocate<char>(dev, too_much, device_local, hawser::shareable)) == errc::out_of_memory);
  CHECK(contents(holding(dev, ints{1}, device_local)) == ints{1});
}

TEST_CASE("each GPU has its own UUID, and copies cross between them" * doctest::skip(has_one_gpu())) {
  const hawser::device<backend> first{0};
  const hawser::device<backend> second{1};
  CHECK(first.uuid() != second.uuid());
  CHECK(second.uuid().starts_with("GPU-"));
  CHECK(second.native() == 1);

  const auto here = holding(first, counting(3000), device_local);
  const auto there = holding(second, ints(3000), device_local);
  const auto back = holding(first, ints(3000), device_local);
  hawser::queue one{first};
  hawser::queue other{second};
  other.wait(one.copy(here, there));
  other.copy(there, back).wait();
  CHECK((contents(back) == counting(3000)));

  const outcome result = THROWN_BY(one.fill(there, 5).wait());
  CHECK((result.mentions("GPU 0 cannot reach a buffer of GPU 1") || contents(there) == ints(3000, 5)));
  one.finish();
}

TEST_CASE("no call changes the thread's current device" * doctest::skip(has_one_gpu())) {
  for (const int current : {1, 0}) {
    must(api::set_device(current));
    {
      const hawser::device<backend> dev{1 - current};
      hawser::queue q{dev};
      const auto b = holding(dev, ints{1, 2}, device_local);
      CHECK(api::locate(b.native()).ordinal == 1 - current);
      q.fill(b, 3);
      q.call_native([current](native_stream /*stream*/) { CHECK(current_device() == 1 - current); }).wait();
      CHECK(THROWN_BY(hawser::allocate<char>(dev, std::size_t{1} << 40, device_local)) == errc::out_of_memory);
      CHECK(contents(b) == ints{3, 3});
      CHECK(current_device() == current);
    }
    CHECK(current_device() == current);
  }
}

TEST_CASE_FIXTURE(with_device, "a slice of device memory crosses processes with its offset") {
  peer other{[](const hawser::channel& link) {
    const hawser::device<backend> own;
    const auto part = hawser::attach_buffer<int>(own, link.receive(), device_local);
    expect(contents(part) == ints{1001, 1002, 1003});
    hawser::queue{own}.fill(part.slice(1, 1), -1).wait();
  }};
  const auto whole = hawser::allocate<int>(dev, 2000, device_local, hawser::shareable);
  whole.copy_from_host(counting(2000));
  other.link.send(hawser::share(whole.slice(1001, 3)));
  REQUIRE(other.succeeds());
  CHECK(contents(whole.slice(1000, 4)) == ints{1000, 1001, -1, 1003});
}

TEST_CASE_FIXTURE(with_device, "device memory is attached in its own process, also after its exporter has dropped it") {
  std::optional shared = hawser::allocate<int>(dev, 2, device_local, hawser::shareable);
  shared->copy_from_host(ints{1, 2});
  const hawser::ipc_handle handle = hawser::share(*shared);
  const auto again = hawser::attach_buffer<int>(hawser::device<backend>{}, bytes_alone(handle), device_local);
  CHECK(again.native() == shared->native());
  shared.reset();
  CHECK(contents(again) == ints{1, 2});
  CHECK(contents(hawser::attach_buffer<int>(dev, handle, device_local)) == ints{1, 2});
}

TEST_CASE_FIXTURE(with_spy, "shared device memory is freed when it is dropped, or else after its last handle") {
  static_cast<void>(hawser::share(hawser::allocate<int>(dev, 2, device_local, hawser::shareable)).bytes());
  CHECK(book.frees == 1);
  std::optional handle = hawser::share(hawser::allocate<int>(dev, 2, device_local, hawser::shareable));
  const auto first = hawser::allocate<int>(dev, 2, device_local);
  CHECK(book.frees == 1);
  handle.reset();
  const auto second = hawser::allocate<int>(dev, 2, device_local);
  CHECK(book.frees == 2);
}

TEST_CASE_FIXTURE(with_device, "a handle that came without its descriptor is stale once the memory is freed") {
  peer other{[](const hawser::channel& link) {
    const hawser::device<backend> own;
    link.send(bytes_alone(hawser::share(hawser::allocate<int>(own, 2, device_local, hawser::shareable))));
    const auto successor = hawser::allocate<int>(own, 2, device_local, hawser::shareable);
    await_fate(link);
  }};
  const hawser::ipc_handle handle = other.link.receive();
  meet(other.link);
  CHECK(THROWN_BY(hawser::attach_buffer<int>(dev, handle, device_local)).mentions("stale"));
}

TEST_CASE_FIXTURE(with_device, "device memory is exported as a dma-buf, or the error says what that takes") {
  const auto whole = holding(dev, counting(4096), device_local);
  hawser::dma_buf exported;
  const outcome result = THROWN_BY(exported = hawser::export_dma_buf(whole.slice(1025, 2)));
  if (result.code) {
    CHECK(result == errc::not_supported);
    CHECK(result.mentions(api::dma_buf_needs));
    CHECK(environment("HAWSER_TEST_EXPORTS_DMA_BUF") == nullptr);
  } else {
    CHECK(::fcntl(exported.fd.get(), F_GETFD) == FD_CLOEXEC);
    CHECK(exported.size == 8);
    CHECK(exported.offset % 4096 == whole.device_address(1025) % 4096);
  }
  CHECK(THROWN_BY(hawser::export_dma_buf(hawser::borrow(dev, whole.native(), 1, device_local))) == errc::not_supported);
}

TEST_CASE_FIXTURE(with_device, "a dma-buf is imported whole" * doctest::skip(rig::find() == nullptr)) {
  const hawser::unique_fd file{rig::find()->make_dma_buf(8192)};
  const ints values = counting(2048);
  REQUIRE(::pwrite(file.get(), values.data(), 8192, 0) == 8192);
  const auto imported = hawser::import_dma_buf<int>(dev, file.get(), device_local);
  CHECK((contents(imported) == values));
  CHECK(hawser::export_dma_buf(imported.slice(3, 1)).offset == 12);
}

TEST_CASE_FIXTURE(with_device, "a dropped import leaves nothing in the driver" *
                                   doctest::skip(rig::find() == nullptr || runtime_keeps_imports)) {
  const hawser::unique_fd file{rig::find()->make_dma_buf(8192)};
  const std::size_t before = rig::find()->count_buffers();
  for (int i = 0; i < 20; ++i) CHECK(hawser::import_dma_buf<int>(dev, file.get(), device_local).size() == 2048);
  CHECK(rig::find()->count_buffers() == before);
}

TEST_CASE_FIXTURE(with_device, "what is no dma-buf is refused") {
  const hawser::unique_fd file{::open("/dev/null", O_RDONLY | O_CLOEXEC)};
  CHECK(THROWN_BY(hawser::import_dma_buf<int>(dev, file.get(), device_local)) == errc::bad_handle);
}

TEST_CASE_FIXTURE(with_device, "a forked child has no GPU, and may destroy what it inherits") {
  std::optional<hawser::queue<backend>> q{dev};
  std::optional b = hawser::allocate<int>(dev, 1, device_local, hawser::shareable);
  q->fill(*b, 1).wait();
  CHECK(succeeds(fork_to([&] {
    expect(backend::count() == 0 && THROWN_BY(hawser::device<backend>{}).mentions("forked"));
    expect(THROWN_BY(hawser::allocate<int>(dev, 1, cached)) == errc::no_device);
    q.reset();
    b.reset();
  })));
  q->fill(*b, 2).wait();
  CHECK(contents(*b) == ints{2});
}

TEST_SUITE_END();
