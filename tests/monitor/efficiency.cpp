#include <algorithm>
#include <array>
#include <cstdint>
#include <fstream>
#include <istream>
#include <random>
#include <sstream>
#include <string>
#include <tuple>
#include <vector>

#include "monitor/fixture.hpp"
#include "support/checks.hpp"
#include "support/roles.hpp"

namespace {

using activities = std::vector<hawser::activity>;
using doctest::Approx;

hawser::activity kernel(std::size_t device, std::int64_t start, std::int64_t end) {
  return {device, hawser::activity_kind::kernel, nanoseconds{start}, nanoseconds{end}};
}

hawser::activity transfer(std::size_t device, std::int64_t start, std::int64_t end) {
  return {device, hawser::activity_kind::memory, nanoseconds{start}, nanoseconds{end}};
}

void expect_factors(const hawser::device_efficiency& found, std::array<double, 4> expected) {
  CHECK(found.parallel == Approx{expected[0]}.epsilon(1e-6));
  CHECK(found.load_balance == Approx{expected[1]}.epsilon(1e-6));
  CHECK(found.communication == Approx{expected[2]}.epsilon(1e-6));
  CHECK(found.orchestration == Approx{expected[3]}.epsilon(1e-6));
}

/// `trace` is one device's, as CSV whose first columns are `kind,stream,submit_ns,start_ns,end_ns`.
void expect_times(std::istream& trace, std::int64_t kernels, std::int64_t transfers) {
  activities done;
  for (std::string line; std::getline(trace, line);) {
    std::istringstream row{line};
    std::array<std::string, 5> fields;
    for (std::string& each : fields) std::getline(row, each, ',');
    if (fields[0] != "kind")
      done.push_back((fields[0] == "kernel" ? kernel : transfer)(0, std::stoll(fields[3]), std::stoll(fields[4])));
  }
  CHECK(hawser::device_times_of(done, 1).at(0).kernel.count() == kernels);
  CHECK(hawser::device_times_of(done, 1).at(0).memory.count() == transfers);
}

}  // namespace

TEST_SUITE_BEGIN("efficiency");

TEST_CASE("DLB's example") {
  const activities done{kernel(0, 0, 413959838), transfer(0, 413959838, 413959838 + 351761869)};
  expect_factors(hawser::efficiency_of(done, nanoseconds{6268538474}, 1), {0.066038, 1, 0.540614, 0.122153});
  const hawser::host_efficiency host = hawser::efficiency_of({nanoseconds{4802526101}, nanoseconds{1466012373}});
  CHECK(host.parallel == Approx{0.766132});
  CHECK(host.offload == Approx{0.766132});
}

TEST_CASE("communication lowers the host's parallel efficiency, and not its offload efficiency") {
  const hawser::host_efficiency host = hawser::efficiency_of({nanoseconds{30}, nanoseconds{10}, nanoseconds{20}});
  CHECK(host.parallel == 0.5);
  CHECK(host.offload == 0.75);
}

TEST_CASE("the maxima are taken over devices") {
  const activities done{kernel(0, 20, 50),   transfer(1, 15, 20), kernel(0, 0, 30),  transfer(0, 70, 80),
                        transfer(0, 40, 60), kernel(1, 10, 40),   transfer(1, 0, 10)};
  expect_factors(hawser::efficiency_of(done, nanoseconds{100}, 2), {0.4, 0.8, 5.0 / 7, 0.7});
}

TEST_CASE("overlap counts once, and an idle device counts") {
  expect_factors(hawser::efficiency_of(activities{kernel(0, 0, 60), kernel(0, 40, 100)}, nanoseconds{100}, 2),
                 {0.5, 0.5, 1, 1});
}

TEST_CASE("nothing gives zeros") {
  expect_factors(hawser::efficiency_of({}, nanoseconds{0}, 0), {});
  expect_factors(hawser::efficiency_of(activities{kernel(0, 9, 9), kernel(1, 9, 2)}, nanoseconds{10}, 2), {});
  expect_factors(hawser::efficiency_of(activities{transfer(0, 0, 5)}, nanoseconds{10}, 1), {0, 0, 0, 0.5});
  CHECK(hawser::efficiency_of(hawser::host_time{}).parallel == 0);
}

TEST_CASE("times may lie anywhere, and bad input is refused") {
  const activities extreme{kernel(0, INT64_MIN, INT64_MAX), transfer(0, INT64_MIN, 5)};
  expect_factors(hawser::efficiency_of(extreme, nanoseconds::max(), 1), {1, 1, 1, 1});
  CHECK(THROWN_BY(hawser::efficiency_of(activities{kernel(0, 0, 1), kernel(2, 0, 1)}, nanoseconds{1}, 2))
            .mentions("activity 1 is on device 2, and there are 2"));
  CHECK(THROWN_BY(hawser::efficiency_of({}, nanoseconds{-1}, 1)) == hawser::errc::invalid_argument);
}

TEST_CASE("random activities agree with counting nanoseconds") {
  std::mt19937 random{1};
  for (int round = 0; round < 300; ++round) {
    activities done(random() % 20);
    for (hawser::activity& each : done) {
      const auto start = static_cast<std::int64_t>(random() % 100);
      each = (random() % 2 == 0 ? kernel : transfer)(0, start, start + static_cast<std::int64_t>(random() % 15) - 2);
    }
    hawser::device_time expected;
    for (nanoseconds at{0}; at.count() < 120; ++at) {
      const auto runs = [&](hawser::activity_kind kind) {
        return std::ranges::any_of(
            done, [&](const hawser::activity& each) { return each.kind == kind && each.start <= at && at < each.end; });
      };
      if (runs(hawser::activity_kind::kernel)) {
        ++expected.kernel;
      } else if (runs(hawser::activity_kind::memory)) {
        ++expected.memory;
      }
    }
    REQUIRE((hawser::device_times_of(done, 1).at(0) == expected));
  }
}

TEST_CASE("traces give their devices' times") {
  // Made up. Kernels cover [100, 450), [600, 700) and [900, 1000). Outside them, copies and fills cover [20, 100),
  // [450, 520) and [800, 900).
  std::istringstream made_up{R"(kind,stream,submit_ns,start_ns,end_ns
copy_h2d,0,0,20,120
kernel,1,10,100,300
kernel,2,15,150,200
kernel,3,30,250,450
copy_d2d,0,40,260,290
fill,2,50,400,500
copy_d2h,0,60,480,520
kernel,1,70,600,700
kernel,2,80,750,750
copy_d2h,0,90,800,900
kernel,3,95,900,1000
)"};
  expect_times(made_up, 350 + 100 + 100, 80 + 70 + 100);

  const char* const folder = environment("HAWSER_TEST_DATA");
  if (folder == nullptr) return;
  for (const auto& [name, kernels, transfers] : {std::tuple<std::string, int, int>{"mi250_minitoy", 110881, 38161},
                                                 {"multistream_training", 547303000, 353000}}) {
    std::ifstream file{folder + ("/dispatch/" + name + ".csv")};
    expect_times(file, kernels, transfers);
  }
}

TEST_SUITE_END();
