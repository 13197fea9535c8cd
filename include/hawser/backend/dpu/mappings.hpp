#pragma once

#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstddef>

#include <hawser/backend/dpu/driver.hpp>
#include <hawser/backend/dpu/driver_buffer.hpp>
#include <hawser/base/detail/uncancellable.hpp>
#include <hawser/base/error.hpp>
#include <hawser/base/unique_fd.hpp>
#include <hawser/memory/detail/uncached_copy.hpp>
#include <hawser/os/device_node.hpp>
#include <hawser/os/large_files.hpp>
#include <hawser/os/mapping.hpp>
#include <hawser/os/random.hpp>

// A driver maps its buffers as one kind only: the later one as uncached, and the others as cached. The other kind is
// mapped through /dev/mem, and is refused where that cannot be done.

namespace hawser::detail::dpu {

[[nodiscard]] inline mapping map_through_driver(const char* call, const driver_buffer& buffer, std::size_t alignment,
                                                errc refusal) {
  const extent where = buffer.where();
  const mapping::window part{.offset = where.address, .size = where.capacity, .alignment = alignment};
  return mapping::of_file(call, buffer.creator().fd(), part, [&](int cause) {
    throw_error(refusal, call, ": the DPU's driver cannot map ", where.capacity, " bytes at ",
                hexadecimal{where.address}, ": ", errno_text(cause));
  });
}

/// `/dev/mem`, opened for one kind of mapping.
class physical_memory {
 public:
  physical_memory(const char* call, bool uncached)
      : call_{call},
        kind_{uncached ? "uncached" : "cached"},
        other_kind_{uncached ? "cached" : "uncached"},
        file_{open_node(call, "/dev/mem", O_RDWR | (uncached ? O_SYNC : 0), errc::not_supported,
                        concat(kind_, " buffers take a kernel with CONFIG_DEVMEM, and without STRICT_DEVMEM"))} {}

  [[nodiscard]] mapping map(extent where, std::size_t alignment) const {
    const mapping::window part{.offset = where.address, .size = where.capacity, .alignment = alignment};
    return mapping::of_file(call_, file_.get(), part, [&](int cause) { refuse(where, cause); });
  }

  /// Throws unless the addresses of the later driver are physical, which behind an IOMMU they are not. It writes to
  /// `probe`, through the driver. Unlike a mapping, a read of `/dev/mem` touches nothing but RAM.
  void check_addresses(const driver_buffer& probe) const {
    std::array<std::byte, 16> written{};
    std::array<std::byte, 16> found{};
    fill_randomly(call_, written);
    const extent where = probe.where();
    write_uncached(map_through_driver(call_, probe, 1, errc::device_failed).bytes().data(), written);
    probe.creator().sync(where.address, found.size(), direction::to_cpu);
    const uncancellable to_the_end;
    if (large::pread(file_.get(), found.data(), found.size(), static_cast<large::offset>(where.address)) < 0 &&
        errno == EPERM) {
      refuse(where, EPERM);
    }
    if (found != written) {
      throw_error(errc::not_supported, call_, ": this driver's ", kind_, " buffers are mapped through /dev/mem, but ",
                  hexadecimal{where.address}, " is not their place in RAM, as happens behind an IOMMU; allocate them ",
                  other_kind_);
    }
  }

 private:
  [[noreturn]] void refuse(extent where, int cause) const {
    throw_error(errc::permission_denied, call_, ": this driver's ", kind_,
                " buffers are mapped through /dev/mem, which refused ", where.capacity, " bytes at ",
                hexadecimal{where.address}, " (", errno_text(cause),
                "); build the kernel without CONFIG_STRICT_DEVMEM, or allocate them ", other_kind_);
  }

  const char* call_;
  const char* kind_;
  const char* other_kind_;
  unique_fd file_;
};

}  // namespace hawser::detail::dpu
