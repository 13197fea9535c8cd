#include <cstddef>
#include <cstdint>
#include <memory_resource>
#include <span>
#include <thread>
#include <vector>

#include <doctest/doctest.h>

#include <hawser/backend/checked.hpp>
#include <hawser/backend/host.hpp>
#include <hawser/hawser.hpp>
#include <hawser/interop/pmr.hpp>

#include "support/checks.hpp"

namespace {

TEST_SUITE("pmr") {
  TEST_CASE("a resource serves any size and alignment, and gives all of it back") {
    const hawser::pool p{hawser::device<hawser::host_backend>{}, hawser::cached};
    hawser::pool_resource resource{p};
    for (const std::size_t size : {0U, 1U, 5000U}) {
      for (const std::size_t alignment : {1U, 256U, 512U, 65536U}) {
        void* const first = resource.allocate(size, alignment);
        void* const second = resource.allocate(size, alignment);
        CHECK(first != second);
        CHECK(reinterpret_cast<std::uintptr_t>(second) % alignment == 0);
        CHECK(resource.buffer_of(std::span{static_cast<char*>(second), size}).size() == size);
        for (void* const each : {first, second}) resource.deallocate(each, size, alignment);
      }
    }
    CHECK(p.stats().live_blocks == 0);
    CHECK(resource.is_equal(resource));
    CHECK(!resource.is_equal(hawser::pool_resource{p}));
  }

  TEST_CASE("a resource refuses what it cannot do") {
    const hawser::device<hawser::host_backend> dev;
    hawser::pool_resource resource{hawser::pool{dev, hawser::cached, {.limit_bytes = 4096}}};
    std::pmr::vector<int> own(100, 7, &resource);
    CHECK(THROWN_BY(own.resize(2000)) == hawser::errc::out_of_memory);
    CHECK(own.size() == 100);
    CHECK(THROWN_BY(resource.buffer_of(std::vector<int>(4))) == hawser::errc::invalid_argument);
    CHECK(THROWN_BY(resource.buffer_of(std::span{own.data() + 1, 100})) == hawser::errc::invalid_argument);
    CHECK(resource.buffer_of(std::span{own}.subspan(90)).data() == &own[90]);
  }

  TEST_CASE("a container may go while a command uses its memory") {
    const hawser::device<hawser::host_backend> dev;
    hawser::pool_resource resource{hawser::pool{dev, hawser::cached}};
    const auto result = hawser::allocate<int>(dev, 64, hawser::cached);
    const hawser::signal go{dev};
    hawser::queue q{dev};
    q.wait(go.at(1));
    q.copy(resource.buffer_of(std::pmr::vector<int>(64, 1, &resource)), result);
    const std::pmr::vector<int> next(64, 2, &resource);
    go.advance_to(1);
    q.finish();
    CHECK(contents(result) == std::vector<int>(64, 1));
  }

  TEST_CASE("the syncs of buffer_of are enough for memory that is not coherent") {
    const hawser::device<hawser::checked_backend> dev;
    hawser::pool_resource resource{hawser::pool{dev, hawser::cached}};
    std::pmr::vector<int> values(64, 3, &resource);
    values[0] = 4;
    const auto same = resource.buffer_of(values);
    same.sync_for_device();
    hawser::queue{dev}.copy(same.slice(0, 32), same.slice(32, 32)).wait();
    same.sync_for_cpu();
    CHECK(values[32] == 4);
    CHECK(dev.hazards().empty());
  }

  TEST_CASE("threads may share a resource") {
    const hawser::pool p{hawser::device<hawser::host_backend>{}, hawser::cached};
    hawser::pool_resource resource{p};
    const auto churn = [&resource](int mark) {
      for (std::size_t size = 1; size < 500; ++size) {
        const std::pmr::vector<int> own(size, mark, &resource);
        REQUIRE(contents(resource.buffer_of(own)) == std::vector<int>(size, mark));
      }
    };
    std::thread other{churn, 1};
    churn(2);
    other.join();
    CHECK(p.stats().live_bytes == 0);
  }
}

}  // namespace
