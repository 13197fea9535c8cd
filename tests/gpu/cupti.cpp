#include <chrono>
#include <cstddef>

#include <hawser/backend/cupti_source.hpp>
#include <hawser/monitor.hpp>

#include "conformance/suite.hpp"

TEST_SUITE_BEGIN("cupti");

TEST_CASE_FIXTURE(with_device, "CUPTI sees work that goes through no queue") {
  const auto b = hawser::allocate<std::byte>(dev, std::size_t{64} << 20, hawser::device_local);
  const hawser::monitor<hawser::cupti_source> m;
  REQUIRE_MESSAGE(m.sources().at(0).in_use, m.sources().at(0).reason);
  CHECK(!hawser::monitor<hawser::cupti_source>{}.sources().at(0).in_use);
  CHECK(::cudaMemset(b.native(), 1, b.size()) == cudaSuccess);
  CHECK(::cudaDeviceSynchronize() == cudaSuccess);
  const hawser::region_report found = m.report();
  CHECK(found.devices.at(0).device.uuid == dev.uuid());
  CHECK(found.devices.at(0).time.memory > std::chrono::microseconds{1});
}

TEST_SUITE_END();
