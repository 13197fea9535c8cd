#include <array>
#include <complex>
#include <cstdint>
#include <functional>
#include <numeric>
#include <utility>
#include <vector>

#include <doctest/doctest.h>

#include <hawser/backend/checked.hpp>
#include <hawser/backend/host.hpp>
#include <hawser/hawser.hpp>
#include <hawser/interop/dlpack.hpp>

#include "support/checks.hpp"

namespace {

using hawser::errc;
using host_device = hawser::device<hawser::host_backend>;

/// Six numbers that another library offers, after two that it skips.
template <class Managed>
struct foreign {
  foreign() {
    std::iota(numbers.begin(), numbers.end(), -2.0F);
    tensor.dl_tensor = {numbers.data(), {kDLCPU, 0}, 3, {kDLFloat, 32, 1}, shape.data(), strides.data(), 8};
    tensor.manager_ctx = this;
    tensor.deleter = [](Managed* self) { static_cast<foreign*>(self->manager_ctx)->deletions += 1; };
    if constexpr (requires { tensor.version; }) tensor.version = {1, 99};
  }

  std::array<float, 8> numbers{};
  std::array<std::int64_t, 3> shape{2, 1, 3};
  std::array<std::int64_t, 3> strides{3, 77, 1};
  Managed tensor{};
  std::atomic<int> deletions{0};
};

template <class T>
std::pair<int, int> code_and_bits() {
  const DLDataType type = hawser::export_dlpack(hawser::allocate<T>(host_device{}, 1, hawser::cached))->dl_tensor.dtype;
  return {type.code, type.bits};
}

#ifdef DLPACK_MAJOR_VERSION
#define EACH_TENSOR DLManagedTensor, DLManagedTensorVersioned
#else
#define EACH_TENSOR DLManagedTensor
#endif

TEST_SUITE("dlpack") {
  TEST_CASE_TEMPLATE("an export describes a slice, and keeps it alive", Managed, EACH_TENSOR) {
    const hawser::pool p{host_device{}, hawser::cached};
    auto source = hawser::allocate<std::int16_t>(p, 30).slice(6, 24);
    auto made = hawser::export_dlpack<Managed>(source, {2, 3, 4});
    const DLTensor& tensor = made->dl_tensor;
    CHECK(static_cast<char*>(tensor.data) + tensor.byte_offset == reinterpret_cast<char*>(source.data()));
    CHECK(tensor.device.device_type == kDLCPU);
    REQUIRE(tensor.ndim == 3);
    CHECK(std::vector(tensor.shape, tensor.shape + 3) == std::vector<std::int64_t>{2, 3, 4});
    CHECK(std::vector(tensor.strides, tensor.strides + 3) == std::vector<std::int64_t>{12, 4, 1});
    if constexpr (requires { made->version; }) CHECK((made->version.major == 1 && made->flags == 0));
    source = {};
    CHECK(p.stats().live_blocks == 1);
    made.reset();
    CHECK(p.stats().live_blocks == 0);
  }

  TEST_CASE("an empty tensor has no pointer") {
    const auto whole = hawser::allocate<int>(host_device{}, 4, hawser::cached);
    CHECK(hawser::export_dlpack(whole.slice(2, 0), {3, 0})->dl_tensor.data == nullptr);
  }

  TEST_CASE("each type has its code") {
    CHECK(code_and_bits<std::int8_t>() == std::pair{0, 8});
    CHECK(code_and_bits<std::uint64_t>() == std::pair{1, 64});
    CHECK(code_and_bits<double>() == std::pair{2, 64});
    CHECK(code_and_bits<std::complex<double>>() == std::pair{5, 128});
    CHECK(code_and_bits<bool>() == std::pair{6, 8});
#ifdef __FLT16_MAX__
    CHECK(code_and_bits<_Float16>() == std::pair{2, 16});
#endif
    static_assert(!hawser::dlpack_element<long double> && !hawser::dlpack_element<std::byte>);
    static_assert(!hawser::dlpack_memory<hawser::host_backend, hawser::device_local_t>);
  }

  TEST_CASE_TEMPLATE("a view crosses with its strides, and its axes in the opposite order", Managed, EACH_TENSOR) {
    const host_device dev;
    const auto cells = hawser::allocate<int>(dev, 60, hawser::cached);
    std::iota(cells.data(), cells.data() + 60, 0);
    const auto part = cells.view(hawser::range{5, 4, 3}).crop({1, 2, 0}, hawser::range{3, 1, 2});
    auto made = hawser::export_dlpack<Managed>(part);
    DLTensor& tensor = made->dl_tensor;
    CHECK(std::vector(tensor.shape, tensor.shape + 3) == std::vector<std::int64_t>{2, 1, 3});
    CHECK(std::vector(tensor.strides, tensor.strides + 3) == std::vector<std::int64_t>{20, 5, 1});

    const auto import = [&] { return hawser::import_dlpack<const int, 3>(dev, std::move(made), hawser::cached); };
    CHECK(THROWN_BY(hawser::import_dlpack<int, 2>(dev, std::move(made), hawser::cached)).mentions("3 axes, not 2"));
    for (const std::int64_t bad : {std::int64_t{2}, std::int64_t{-20}, INT64_MAX, INT64_MAX / 2}) {
      tensor.strides[0] = bad;
      CHECK(THROWN_BY(import()) == errc::bad_handle);
    }
    tensor.strides[0] = 20;
    tensor.strides[2] = 2;
    CHECK(THROWN_BY(import()).mentions("a stride of 2 along axis 2"));
    tensor.strides[2] = 1;
    tensor.strides[1] = -77;
    CHECK(contents(import()) == std::vector{11, 12, 13, 31, 32, 33});
  }

#ifdef DLPACK_MAJOR_VERSION
  TEST_CASE("const elements cross as read-only") {
    const host_device dev;
    const std::array table{1, 2};
    auto made = hawser::export_dlpack(hawser::borrow(dev, table.data(), 2, hawser::cached));
    CHECK(made->flags == DLPACK_FLAG_BITMASK_READ_ONLY);
    CHECK(hawser::import_dlpack<const int>(dev, std::move(made), hawser::cached).read()[1] == 2);
  }
#endif

  TEST_CASE("a shape must have the buffer's elements") {
    const auto six = hawser::allocate<float>(host_device{}, 6, hawser::cached);
    CHECK(THROWN_BY(hawser::export_dlpack(six, {2, 4})).mentions("has 6 elements, and the shape 8"));
    CHECK(THROWN_BY(hawser::export_dlpack(six, {-2, -3})) == errc::invalid_argument);
    CHECK(THROWN_BY(hawser::export_dlpack(six.slice(0, 0), {0, INT64_MAX, 2})) == errc::invalid_argument);
    CHECK(hawser::export_dlpack(six.slice(0, 1), {})->dl_tensor.ndim == 0);
    CHECK(hawser::import_dlpack<float>(host_device{}, hawser::export_dlpack(six.slice(0, 0), {3, 0}), hawser::cached)
              .empty());
  }

  TEST_CASE("a tensor holds a guard, so memory that is not coherent is right on both sides") {
    const hawser::device<hawser::checked_backend> dev;
    hawser::queue q{dev};
    const auto x = hawser::allocate<int>(dev, 16, hawser::cached);
    const auto y = hawser::allocate<int>(dev, 16, hawser::cached);
    q.fill(x, 5).wait();
    static_cast<int*>(hawser::export_dlpack(x)->dl_tensor.data)[3] += 1;
    q.copy(x, y).wait();
    CHECK(y.read()[3] == 6);
    CHECK(dev.hazards().empty());
  }

  TEST_CASE_TEMPLATE("an import is given back after its last command", Managed, EACH_TENSOR) {
    foreign<Managed> theirs;
    const host_device dev;
    const hawser::signal go{dev};
    {
      hawser::queue q{dev};
      q.wait(go.at(1));
      {
        const auto ours =
            hawser::import_dlpack<float>(dev, hawser::dlpack_ptr<Managed>{&theirs.tensor}, hawser::cached);
        CHECK(contents(ours) == std::vector<float>{0, 1, 2, 3, 4, 5});
        q.fill(ours, 9.0F);
      }
      CHECK(theirs.deletions == 0);
      go.advance_to(1);
    }
    CHECK(theirs.deletions == 1);
    CHECK(theirs.numbers == std::array<float, 8>{-2, -1, 9, 9, 9, 9, 9, 9});
  }

  TEST_CASE_TEMPLATE("a tensor that is refused stays the caller's", Managed, EACH_TENSOR) {
    std::vector<std::pair<const char*, std::function<void(Managed&)>>> faults{
        {"has the type (code 0, 32 bits, 1 lanes)", [](Managed& bad) { bad.dl_tensor.dtype.code = kDLInt; }},
        {"4 lanes", [](Managed& bad) { bad.dl_tensor.dtype.lanes = 4; }},
        {"device 0 of type 2", [](Managed& bad) { bad.dl_tensor.device.device_type = kDLCUDA; }},
        {"-1 axes", [](Managed& bad) { bad.dl_tensor.ndim = -1; }},
        {"no shape", [](Managed& bad) { bad.dl_tensor.shape = nullptr; }},
        {"negative", [](Managed& bad) { bad.dl_tensor.shape[0] = -2; }},
        {"too large", [](Managed& bad) { bad.dl_tensor.shape[0] = INT64_MAX / 4; }},
        {"not contiguous", [](Managed& bad) { bad.dl_tensor.strides[0] = 4; }},
        {"at offset 2 ", [](Managed& bad) { bad.dl_tensor.byte_offset = 2; }},
        {"cannot have 6", [](Managed& bad) { bad.dl_tensor.byte_offset = UINT64_MAX - 3; }},
        {"address 0x0", [](Managed& bad) { bad.dl_tensor.data = nullptr; }}};
    if constexpr (requires(Managed tensor) { tensor.version; }) {
      faults.emplace_back("version 2, not 1", [](Managed& bad) { bad.version.major = 2; });
      faults.emplace_back("read-only", [](Managed& bad) { bad.flags = 1; });
    }
    for (const auto& fault : faults) {
      foreign<Managed> theirs;
      fault.second(theirs.tensor);
      hawser::dlpack_ptr<Managed> held{&theirs.tensor};
      const outcome refusal = THROWN_BY(hawser::import_dlpack<float>(host_device{}, std::move(held), hawser::cached));
      CHECK_MESSAGE((refusal == errc::bad_handle && refusal.mentions(fault.first)), refusal.message);
      CHECK((held && theirs.deletions == 0));
    }
    CHECK(THROWN_BY(hawser::import_dlpack<float>(host_device{}, hawser::dlpack_ptr<Managed>{}, hawser::cached)) ==
          errc::bad_handle);
  }
}

}  // namespace
