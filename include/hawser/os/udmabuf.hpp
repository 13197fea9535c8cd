#pragma once

#include <fcntl.h>
#include <linux/udmabuf.h>

#include <cerrno>
#include <cstddef>
#include <cstdint>
#include <string>

#include <hawser/base/error.hpp>
#include <hawser/base/unique_fd.hpp>
#include <hawser/os/descriptor.hpp>
#include <hawser/os/device_node.hpp>
#include <hawser/os/machine.hpp>

namespace hawser::detail {

inline constexpr const char* udmabuf_node = "/dev/udmabuf";

[[nodiscard]] inline unique_fd open_udmabuf(const char* call) {
  return open_node(call, udmabuf_node, O_RDWR, errc::not_supported, "it takes a kernel with CONFIG_UDMABUF");
}

/// A dma-buf over the first `size` bytes, which are whole pages, of a memfd that cannot shrink.
[[nodiscard]] inline unique_fd make_udmabuf(const char* call, const unique_fd& driver, int memfd, std::size_t size) {
  udmabuf_create request{
      .memfd = static_cast<std::uint32_t>(memfd), .flags = UDMABUF_FLAGS_CLOEXEC, .offset = 0, .size = size};
  unique_fd made = adopt_descriptor(control(driver.get(), UDMABUF_CREATE, request));
  if (made) return made;
  const int cause = errno;
  if (lacks_descriptors(cause)) refuse_resource(call, udmabuf_node, cause);
  const std::string limit = read_line("/sys/module/udmabuf/parameters/size_limit_mb");
  throw_error(cause == ENOMEM ? errc::out_of_memory : errc::invalid_argument, call, ": udmabuf refused ", size,
              " bytes: ", errno_text(cause), limit.empty() ? "" : concat("; its parameter size_limit_mb is ", limit));
}

}  // namespace hawser::detail
