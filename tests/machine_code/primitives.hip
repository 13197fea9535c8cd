// AMD's rocPRIM, as code that was not written with the rig in view.

#include <algorithm>
#include <cstddef>
#include <numeric>
#include <vector>

#include "fixture.hpp"

// They need the standard headers above.
#include <rocprim/device/device_radix_sort.hpp>
#include <rocprim/device/device_reduce.hpp>
#include <rocprim/device/device_scan.hpp>

namespace {

struct with_values {
  /// `call(room, size)` is one of rocPRIM's, which first says how much room it needs.
  template <class Call>
  [[nodiscard]] std::vector<int> result_of(Call call) const {
    std::size_t size = 0;
    must(call(nullptr, size));
    const on_device<char> room{size};
    must(call(room.get(), size));
    return out.contents();
  }

  static constexpr std::size_t count = 100'003;
  std::vector<int> values = seeded_ints(count);
  on_device<int> in{values};
  on_device<int> out{count};
};

}  // namespace

TEST_CASE_FIXTURE(with_values, "rocPRIM's sum") {
  const std::vector<int> found = result_of([this](void* room, std::size_t& size) {
    return rocprim::reduce(room, size, in.get(), out.get(), count, rocprim::plus<int>{});
  });
  CHECK(found[0] == std::accumulate(values.begin(), values.end(), 0));
}

TEST_CASE_FIXTURE(with_values, "rocPRIM's scan") {
  std::partial_sum(values.begin(), values.end(), values.begin());
  CHECK((values == result_of([this](void* room, std::size_t& size) {
           return rocprim::inclusive_scan(room, size, in.get(), out.get(), count, rocprim::plus<int>{});
         })));
}

TEST_CASE_FIXTURE(with_values, "rocPRIM's sort") {
  std::sort(values.begin(), values.end());
  CHECK((values == result_of([this](void* room, std::size_t& size) {
           return rocprim::radix_sort_keys(room, size, in.get(), out.get(), count);
         })));
}
