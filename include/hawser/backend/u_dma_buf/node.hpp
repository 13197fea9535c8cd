#pragma once

#include <fcntl.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <charconv>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <mutex>
#include <string>
#include <string_view>
#include <vector>

#include <hawser/base/detail/address.hpp>
#include <hawser/base/detail/uncancellable.hpp>
#include <hawser/base/error.hpp>
#include <hawser/base/unique_fd.hpp>
#include <hawser/device/concepts.hpp>
#include <hawser/os/device_node.hpp>
#include <hawser/os/folder.hpp>
#include <hawser/os/machine.hpp>
#include <hawser/os/mapping.hpp>

namespace hawser::detail::u_dma_buf {

inline constexpr const char* folder = "/sys/class/u-dma-buf";

[[nodiscard]] inline std::vector<std::string> list_nodes() { return list_folder(folder); }

/// For a message about a node that is missing.
[[nodiscard]] inline std::string describe_nodes() {
  std::string text;
  for (const std::string& name : list_nodes()) text += concat(text.empty() ? "the nodes are '" : ", '", name, "'");
  return text.empty() ? concat(folder, " has no nodes; load the module, as by insmod u-dma-buf.ko udmabuf0=SIZE")
                      : text;
}

enum class direction : std::uint8_t { to_device = 1, from_device = 2 };

/// One of the module's buffers, with its node and its attributes. Thread-safe.
class node {
 public:
  /// Throws `errc::no_device`.
  explicit node(std::string_view name)
      : name_{known(name)},
        address_{number("phys_addr")},
        size_{static_cast<std::size_t>(std::min(number("size"), most_bytes)) / page_size() * page_size()} {}

  [[nodiscard]] const std::string& name() const noexcept { return name_; }
  [[nodiscard]] std::string path() const { return "/dev/" + name_; }
  [[nodiscard]] std::uint64_t address() const noexcept { return address_; }

  /// In whole pages.
  [[nodiscard]] std::size_t size() const noexcept { return size_; }

  /// A new open file, whose mappings are of that kind. Throws `errc::not_supported` if the node's `sync_mode` rules it
  /// out.
  [[nodiscard]] unique_fd open_for(const char* call, bool uncached) const {
    constexpr std::uint64_t which_mapping = 3;
    constexpr std::uint64_t always = 4;
    const std::uint64_t mode = number("sync_mode");
    const bool is_uncached = (mode & which_mapping) != 0 && (uncached || (mode & always) != 0);
    if (is_uncached != uncached) {
      throw_error(errc::not_supported, call, ": ", attribute("sync_mode"), " is ", mode, ", which maps everything ",
                  uncached ? "cached" : "uncached", "; write 1 or 2 to it");
    }
    if (!uncached) open_syncs(call);
    return open(call, uncached ? O_SYNC : 0);
  }

  [[nodiscard]] unique_fd open(const char* call, int flags = 0) const {
    return open_node(call, path(), O_RDWR | flags, errc::no_device, "have udev make the node");
  }

  /// Only after a file has been opened for cached mappings. The whole request goes in one write, since the attributes
  /// that take it in parts are common to all threads.
  void sync(byte_range range, direction way) const {
    constexpr std::size_t unit = 16;
    const std::uint64_t begin = range.offset / unit * unit;
    const std::uint64_t size = round_up(range.offset + range.size, unit) - begin;
    const std::uint64_t request = (begin << 32U) | size | (static_cast<std::uint64_t>(way) << 2U) | 1U;
    std::array<char, 24> text{};
    const auto length = static_cast<std::size_t>(std::to_chars(text.begin(), text.end(), request).ptr - text.begin());
    const bool for_cpu = way == direction::from_device;
    const uncancellable to_the_end;
    while (::pwrite((for_cpu ? for_cpu_ : for_device_).get(), text.data(), length, 0) < 0) {
      if (errno == EINTR) continue;
      throw_error(errc::device_failed, for_cpu ? "sync_for_cpu: " : "sync_for_device: ", path(), " refused ", size,
                  " bytes at offset ", begin, ": ", errno_text(errno));
    }
  }

  /// A dma-buf of whole pages; none if the module is too old or was built without that. `file` is the node's.
  [[nodiscard]] unique_fd export_pages(const unique_fd& file, byte_range pages) const {
    struct arguments {
      std::uint64_t flags;
      std::uint64_t size;
      std::uint64_t offset;
      std::uint64_t address;
      int fd;
    } request{.flags = static_cast<std::uint64_t>(O_RDWR | O_CLOEXEC | (::fcntl(file.get(), F_GETFL) & O_SYNC)),
              .size = pages.size,
              .offset = pages.offset,
              .address = 0,
              .fd = -1};
    if (control(file.get(), _IOWR('U', 10, arguments), request) == 0)
      return own_descriptor("export_dma_buf", "dup", request.fd);
    if (errno == ENOTTY) return {};
    if (lacks_descriptors(errno)) refuse_resource("export_dma_buf", "each dma-buf takes a descriptor", errno);
    throw_error(errc::device_failed, "export_dma_buf: ", path(), " refused ", pages.size, " bytes at offset ",
                pages.offset, ": ", errno_text(errno));
  }

 private:
  /// A sync has 32 bits for its offset, and for its size.
  static constexpr std::uint64_t most_bytes = UINT32_MAX;

  static std::string known(std::string_view name) {
    const std::vector<std::string> all = list_nodes();
    if (std::ranges::find(all, name) != all.end()) return std::string{name};
    throw_error(errc::no_device, "device: u-dma-buf has no node '", printable(name), "'; ", describe_nodes());
  }

  [[nodiscard]] std::string attribute(const char* file) const { return concat(folder, "/", name_, "/", file); }

  [[nodiscard]] std::uint64_t number(const char* file) const {
    const std::string text = read_line(attribute(file).c_str());
    if (text.empty()) throw_error(errc::no_device, "device: cannot read ", attribute(file));
    return std::strtoull(text.c_str(), nullptr, 0);
  }

  void open_syncs(const char* call) const {
    const std::lock_guard lock{opening_};
    if (for_device_) return;
    for_cpu_ = open_node(call, attribute("sync_for_cpu"), O_WRONLY, errc::no_device, "the node has gone");
    for_device_ = open_node(call, attribute("sync_for_device"), O_WRONLY, errc::no_device, "the node has gone");
  }

  std::string name_;
  std::uint64_t address_;
  std::size_t size_;

  // Uncached buffers need no permission for these.
  mutable std::mutex opening_;
  mutable unique_fd for_cpu_;
  mutable unique_fd for_device_;
};

}  // namespace hawser::detail::u_dma_buf
