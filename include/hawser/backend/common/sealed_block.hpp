#pragma once

#include <cstdint>
#include <exception>
#include <functional>
#include <utility>

#include <hawser/backend/common/vendor_token.hpp>
#include <hawser/os/process.hpp>
#include <hawser/os/random.hpp>

namespace hawser::detail {

/// The token of an exported allocation, whose seal stays in the memory for as long as this lives.
template <class Handle>
class sealed_export {
 public:
  /// `store(seal)` writes the last bytes of the allocation, which has `size` in all.
  sealed_export(const Handle& handle, std::uint64_t size, std::function<void(seal)> store)
      : token_{.handle = handle, .size = size}, store_{std::move(store)} {
    fill_randomly("allocate", token_.seal);
    store_(token_.seal);
  }

  sealed_export(const sealed_export&) = delete;
  sealed_export& operator=(const sealed_export&) = delete;

  ~sealed_export() {
    try {
      if (!process_.inherited()) store_({});
    } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): a stale handle may then open, on valid memory
    }
  }

  [[nodiscard]] exported_memory exported() { return token_.write(); }

 private:
  vendor_token<Handle> token_;
  std::function<void(seal)> store_;
  process_stamp process_;
};

}  // namespace hawser::detail
