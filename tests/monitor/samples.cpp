// The samples in tests/compat that no public call can read alone.

#include <array>
#include <chrono>
#include <cstdint>

#include <doctest/doctest.h>

#include <hawser/backend/common/vendor_token.hpp>
#include <hawser/monitor/detail/rank_report.hpp>

#include "compat/formats.hpp"

namespace compat {
namespace {

TEST_CASE("version 1 of a vendor's token opens") {
  using handle = std::array<std::uint32_t, 8>;
  const auto token = detail::vendor_token<handle>::read("test", {.file = {}, .token = sample("vendor_token.1")});
  CHECK((token.handle == handle{1, 2, 3, 4, 5, 6, 7, 8} && token.size == 4112 && token.seal[15] == std::byte{9}));
}

TEST_CASE("version 1 of a rank's report opens") {
  auto rank = detail::monitoring::rank_report::decode("test", sample("rank_report.1"));
  const region_report& totals = rank.totals;
  CHECK((rank.has_region && rank.has_loads && totals.elapsed == 100ns && totals.visits == 2 && totals.threads == 3));
  CHECK((totals.runtime_calls == 4 && totals.host_times == host_time{50ns, 30ns, 20ns}));
  CHECK((totals.counters[counter::instructions] == 77U && !totals.counters[counter::cycles]));
  CHECK((totals.devices.at(0).device == device_info{"host", "CPU", "sample"} && totals.devices[0].exact));
  CHECK((totals.devices[0].time == device_time{10ns, 5ns} && rank.loads.at(0).time() == totals.devices[0].time));
}

}  // namespace
}  // namespace compat
