#pragma once

#include <fcntl.h>

#include <cerrno>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <utility>

#include <hawser/backend/common/vendor_token.hpp>
#include <hawser/backend/dpu/driver.hpp>
#include <hawser/base/unique_fd.hpp>
#include <hawser/device/shareable.hpp>
#include <hawser/os/byte_lock.hpp>
#include <hawser/os/descriptor.hpp>
#include <hawser/os/process.hpp>
#include <hawser/os/random.hpp>

namespace hawser::detail::dpu {

/// One of the driver's buffers, and the duty to free it. Unmap it first.
///
/// A buffer belongs to the open file that created it. So a shared one has a file to itself, which is what travels, and
/// the driver frees it when that is closed everywhere. The earlier driver does not, and there the last holder must.
/// Holders count themselves with locks on two bytes of the node, whose place is random: each shares a lock on the
/// first, and the file that travels locks the second until the buffer is freed. A handle in transit is not counted.
class driver_buffer {
 public:
  /// Takes what `creator` has just created. `own_file` is its descriptor if the buffer is to be shared.
  driver_buffer(driver creator, extent buffer, unique_fd own_file = {}) noexcept
      : driver_{creator}, extent_{buffer}, file_{std::move(own_file)} {}

  /// Another process's buffer. Throws `errc::bad_handle`.
  [[nodiscard]] static driver_buffer attach(edition version, const exported_memory& exported) {
    constexpr const char* call = "attach_buffer";
    const auto found = token::read(call, exported);
    unique_fd file = duplicate(call, exported.file.get());
    const driver creator{file.get(), version};
    driver_buffer made{
        creator, {.address = found.handle, .capacity = static_cast<std::size_t>(found.size)}, std::move(file)};
    made.shared_ = true;
    if (version == edition::earlier && (!made.join(call, found) || !is_locked(made.holder_, made.alive_byte()))) {
      refuse_stale(call);
    }
    return made;
  }

  driver_buffer(driver_buffer&& other) noexcept
      : driver_{other.driver_},
        extent_{std::exchange(other.extent_, {})},
        file_{std::move(other.file_)},
        holder_{std::move(other.holder_)},
        holders_byte_{other.holders_byte_},
        shared_{other.shared_} {}

  driver_buffer& operator=(driver_buffer&&) = delete;

  /// A forked child has its parent's open file, and so could free its parent's buffers.
  ~driver_buffer() {
    if (extent_.address != 0 && !process_.inherited() && (!shared_ || leave())) driver_.free(extent_);
  }

  [[nodiscard]] const driver& creator() const noexcept { return driver_; }
  [[nodiscard]] extent where() const noexcept { return extent_; }

  /// Once, and only with a file of its own.
  [[nodiscard]] exported_memory share() {
    constexpr const char* call = "allocate";
    token made{.handle = extent_.address, .size = extent_.capacity};
    fill_randomly(call, made.seal);
    exported_memory exported = made.write();
    exported.file = duplicate(call, file_.get());
    if (driver_.edition() == edition::earlier && !(join(call, made) && try_lock(call, file_, F_RDLCK, alive_byte()))) {
      refuse_resource(call, "locking the DPU's node", EAGAIN);
    }
    shared_ = true;
    return exported;
  }

 private:
  using token = vendor_token<std::uint64_t>;

  [[nodiscard]] std::int64_t alive_byte() const noexcept { return holders_byte_ + 1; }

  /// Fails while the last holder is freeing the buffer.
  bool join(const char* call, const token& key) {
    std::uint64_t random = 0;
    std::memcpy(&random, key.seal.data(), sizeof random);
    holders_byte_ = static_cast<std::int64_t>(random >> 2U);
    holder_ = reopen(call, file_);
    return try_lock(call, holder_, F_RDLCK, holders_byte_);
  }

  /// Returns whether the buffer is this holder's to free. It lets go before it asks, or else two that leave together
  /// would each see the other.
  bool leave() noexcept {
    return holder_ && set_lock(holder_, F_UNLCK, holders_byte_) && set_lock(holder_, F_WRLCK, holders_byte_) &&
           is_locked(holder_, alive_byte()) && set_lock(file_, F_UNLCK, alive_byte());
  }

  driver driver_;
  extent extent_;
  unique_fd file_;
  unique_fd holder_;  ///< Only on the earlier driver.
  std::int64_t holders_byte_ = 0;
  bool shared_ = false;
  process_stamp process_;
};

}  // namespace hawser::detail::dpu
