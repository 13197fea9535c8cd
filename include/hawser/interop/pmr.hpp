#pragma once

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <iterator>
#include <memory_resource>
#include <mutex>
#include <ranges>
#include <set>
#include <utility>

#include <hawser/base/detail/address.hpp>
#include <hawser/base/detail/internals.hpp>
#include <hawser/base/error.hpp>
#include <hawser/memory/buffer.hpp>
#include <hawser/pool/pool.hpp>

namespace hawser {

/// Puts the standard library's containers in a pool's memory. Thread-safe, and must outlive them.
///
/// Its pointers are those of `buffer::data()`, so memory that is not coherent needs the syncs of `buffer_of`. A refusal
/// is the pool's own error, not `std::bad_alloc`.
template <memory_backend B, cpu_visible Kind>
  requires allocates<B, Kind>
class pool_resource final : public std::pmr::memory_resource {
 public:
  /// Allocates from the pool, and keeps it.
  explicit pool_resource(const pool<B, Kind>& source) : pool_{source} {}

  /// A buffer over these elements, for commands and syncs. The memory is not used again while that or its commands
  /// need it. Throws `errc::invalid_argument` unless they lie within one allocation of this resource.
  template <std::ranges::contiguous_range R>
    requires std::ranges::sized_range<R> && element<std::ranges::range_value_t<R>>
  [[nodiscard]] buffer<std::ranges::range_value_t<R>, B, Kind> buffer_of(const R& elements) const {
    using value_type = std::ranges::range_value_t<R>;
    const std::uint64_t address = detail::address_of(std::ranges::data(elements));
    const std::size_t size = std::ranges::size(elements) * sizeof(value_type);
    if (size == 0) return {};
    const std::lock_guard lock{mutex_};
    if (const auto after = loans_.upper_bound({.address = address}); after != loans_.begin()) {
      const auto& [start, bytes] = *std::prev(after);
      if (address - start < bytes.size() && size <= bytes.size() - (address - start)) {
        const block part = bytes.slice(static_cast<std::size_t>(address - start), size);
        const auto& [allocation, range] = detail::internals::state_of(part);
        return detail::internals::make<buffer<value_type, B, Kind>>(allocation, range);
      }
    }
    detail::throw_error(errc::invalid_argument, "pool_resource::buffer_of: the ", size, " bytes at address ",
                        detail::hexadecimal{address}, " are not within one allocation of this resource");
  }

 private:
  using block = buffer<std::byte, B, Kind>;

  struct loan {
    std::uint64_t address = 0;
    block bytes{};

    friend bool operator<(const loan& a, const loan& b) noexcept { return a.address < b.address; }
  };

  void* do_allocate(std::size_t size, std::size_t alignment) override {
    const std::size_t slack = alignment > detail::internals::state_of(pool_)->sizes().alignment() ? alignment : 0;
    if (!std::has_single_bit(alignment) || size > SIZE_MAX - slack) {
      detail::throw_error(errc::invalid_argument, "pool_resource: there cannot be ", size, " bytes aligned to ",
                          alignment);
    }
    size = std::max<std::size_t>(size, 1);
    const block whole = hawser::allocate<std::byte>(pool_, size + slack);
    std::byte* const start = whole.data();
    const auto skipped = static_cast<std::size_t>(-detail::address_of(start) % alignment);
    const block bytes = whole.slice(skipped, size);
    const std::lock_guard lock{mutex_};
    loans_.insert({.address = detail::address_of(start + skipped), .bytes = bytes});
    return start + skipped;
  }

  /// The block goes back outside the lock.
  void do_deallocate(void* start, std::size_t /*size*/, std::size_t /*alignment*/) override {
    std::unique_lock lock{mutex_};
    const auto returned = loans_.extract({.address = detail::address_of(start)});
    lock.unlock();
  }

  [[nodiscard]] bool do_is_equal(const std::pmr::memory_resource& other) const noexcept override {
    return this == &other;
  }

  pool<B, Kind> pool_;
  mutable std::mutex mutex_;
  std::set<loan> loans_;
};

}  // namespace hawser
