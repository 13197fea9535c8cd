#pragma once

#include <array>
#include <bit>
#include <cstddef>
#include <functional>
#include <source_location>
#include <utility>

#include <hawser/base/detail/internals.hpp>
#include <hawser/device/concepts.hpp>
#include <hawser/sync/point.hpp>

namespace hawser {

/// The value that a reduction will have. It may outlive its queue. Thread-safe, and never empty.
template <element T>
class [[nodiscard]] result {
 public:
  /// Makes another handle to the same object. Moving copies too, so there is no empty state.
  result(const result&) = default;

  /// Makes this a handle to the other's object.
  result& operator=(const result&) = default;
  ~result() = default;

  /// Waits for the reduction, and throws its failure if it has one.
  [[nodiscard]] T get(std::source_location where = std::source_location::current()) const {
    end_.wait(where);
    return fetch_(where);
  }

  /// The point of the reduction.
  [[nodiscard]] const hawser::point& point() const& noexcept { return end_; }

  /// The point of the reduction.
  [[nodiscard]] hawser::point point() const&& noexcept { return end_; }

 private:
  friend detail::internals;

  /// `slot` is the buffer that the reduction writes.
  template <class Buffer>
  result(hawser::point end, const Buffer& slot)
      : end_{std::move(end)}, fetch_{[source = slot.template as<std::byte>()](std::source_location where) {
          std::array<std::byte, sizeof(T)> stored{};  // `T` may have no default constructor
          source.copy_to_host(stored, 0, where);
          return std::bit_cast<T>(stored);
        }} {}

  hawser::point end_;
  std::function<T(std::source_location)> fetch_;
};

}  // namespace hawser
