#pragma once

#include <cstddef>
#include <exception>
#include <functional>
#include <utility>

#include <hawser/backend/common/vendor_token.hpp>
#include <hawser/memory/detail/peer_hold.hpp>
#include <hawser/os/process.hpp>
#include <hawser/os/random.hpp>

namespace hawser::detail {

/// The sealed end of a shared block of device memory, for as long as this lives.
///
/// A GPU's runtime keeps freed memory for later allocations, and a handle to that still opens. So a shared block ends
/// in a random seal, which its token repeats, and which the exporter erases before freeing the block.
template <class Handle>
class block_seal {
 public:
  /// Seals a block of `size` bytes, and takes the seal off that size. `store(offset, seal)` writes to the block.
  block_seal(const Handle& handle, std::size_t& size, std::function<void(std::size_t, seal)> store)
      : token_{.handle = handle, .size = size}, store_{std::move(store)} {
    fill_randomly("allocate", token_.seal);
    store_(offset_in(token_), token_.seal);
    size = offset_in(token_);
  }

  block_seal(const block_seal&) = delete;
  block_seal& operator=(const block_seal&) = delete;

  ~block_seal() {
    try {
      if (!process_.inherited()) store_(offset_in(token_), {});
    } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): a stale handle may then open, on valid memory
    }
  }

  [[nodiscard]] exported_memory exported() { return token_.write(); }

  /// Opens a peer's block and returns its size without the seal. Throws `errc::bad_handle` if it is damaged or stale.
  ///
  /// `open(token)` maps the block and returns whether it could. `load(offset, seal&)` then reads from it.
  template <class Open, class Load>
  [[nodiscard]] static std::size_t attach(const exported_memory& exported, Open open, Load load) {
    constexpr const char* call = "attach_buffer";
    const auto token = vendor_token<Handle>::read(call, exported);
    // ROCm 7 would go on trying to reach a dead exporter for ten seconds.
    if (token.size < sizeof(seal) || has_lost_other_end(exported.file) || !open(token)) refuse_stale(call);
    seal found{};
    load(offset_in(token), found);
    if (found != token.seal) refuse_stale(call);
    return offset_in(token);
  }

 private:
  static std::size_t offset_in(const vendor_token<Handle>& token) noexcept { return token.size - sizeof(seal); }

  vendor_token<Handle> token_;
  std::function<void(std::size_t, seal)> store_;
  process_stamp process_;
};

}  // namespace hawser::detail
