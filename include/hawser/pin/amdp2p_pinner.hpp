#pragma once

#include <fcntl.h>
#include <sys/ioctl.h>

#include <bit>
#include <cerrno>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <utility>

#include <hawser/base/error.hpp>
#include <hawser/base/unique_fd.hpp>
#include <hawser/os/device_node.hpp>
#include <hawser/os/mapping.hpp>
#include <hawser/os/process.hpp>
#include <hawser/pin/detail/pinning.hpp>
#include <hawser/pin/pinner.hpp>

namespace hawser {

/// Pins an AMD GPU's memory as an RDMA driver would, and maps it for the CPU, through the amdp2ptest module of May 2024
/// or later.
///
/// Each registration opens the node for itself. Within one open file, a put undoes every pin of that range, and a
/// mapping starts at the first page of whichever pin holds its address.
class amdp2p_pinner {
 public:
  static constexpr bool maps_pages = true;          ///< Its guards have `data()`.
  static constexpr bool pins_device_memory = true;  ///< It takes `device_local` buffers.

  /// Opens the driver. Throws `errc::no_device` or `errc::permission_denied`.
  amdp2p_pinner() { static_cast<void>(open()); }

  /// Pins the pages. Throws `errc::invalid_argument` for memory that is not a GPU's, or is beyond its BAR.
  [[nodiscard]] static pin_registration acquire(const pin_request& request) {
    detail::refuse_dma_buf("pin", request.bytes);
    auto made = std::make_shared<registration>();
    const std::size_t page = made->page_size(request.bytes);
    const address_range pages = detail::whole_pages(request.bytes, page);
    made->get(pages);
    std::byte* const mapping = made->map();
    return {.covered = pages, .page_size = page, .mapping = mapping, .hold = std::move(made)};
  }

 private:
  static constexpr const char* node = "/dev/amdp2ptest";

  static unique_fd open() {
    return detail::open_node("pin", node, O_RDWR, errc::no_device, "load the amdp2ptest module");
  }

  class registration {
   public:
    registration() = default;
    registration(const registration&) = delete;
    registration& operator=(const registration&) = delete;

    /// A put leaves mappings in place. A forked child has its parent's open file, and so could undo its parent's pin.
    ~registration() {
      mapping_ = {};
      arguments put{.address = pages_.address, .length = pages_.size};
      if (pages_.size != 0 && !process_.inherited()) detail::control(file_.get(), put_code, put);
    }

    [[nodiscard]] std::size_t page_size(address_range bytes) const {
      const std::uint64_t size = send(page_size_code, bytes).result;
      if (!std::has_single_bit(size)) {
        detail::throw_error(errc::device_failed, "pin: ", node, " gave a page size of ", size);
      }
      return static_cast<std::size_t>(size);
    }

    void get(address_range pages) {
      static_cast<void>(send(get_code, pages));
      pages_ = pages;
    }

    [[nodiscard]] std::byte* map() {
      mapping_ = detail::mapping::of_file("pin", file_.get(), {.offset = pages_.address, .size = pages_.size},
                                          [this](int cause) { refuse("map", pages_, cause); });
      return mapping_.bytes().data();
    }

   private:
    /// The longest of the three requests. The others are its start.
    struct arguments {
      std::uint64_t address = 0;
      std::uint64_t length = 0;
      std::uint64_t result = 0;
      std::uint64_t unused = 0;
    };

    // The numbers encode the size of a pointer, not that of the request.
    static constexpr unsigned long page_size_code = _IOWR('A', 1, void*);
    static constexpr unsigned long get_code = _IOWR('A', 2, void*);
    static constexpr unsigned long put_code = _IOW('A', 3, void*);

    [[noreturn]] static void refuse(const char* verb, address_range bytes, int cause) {
      detail::throw_error(cause == ENOMEM ? errc::out_of_memory : errc::invalid_argument, "pin: ", node, " cannot ",
                          verb, " ", bytes.size, " bytes at address ", detail::hexadecimal{bytes.address}, " (",
                          detail::errno_text(cause), "); they must be a GPU's memory, within its BAR");
    }

    [[nodiscard]] arguments send(unsigned long code, address_range bytes) const {
      arguments request{.address = bytes.address, .length = bytes.size};
      if (detail::control(file_.get(), code, request) < 0) refuse("pin", bytes, errno);
      return request;
    }

    unique_fd file_ = open();
    address_range pages_;
    detail::mapping mapping_;
    detail::process_stamp process_;
  };
};

static_assert(mapping_pinner<amdp2p_pinner> && device_memory_pinner<amdp2p_pinner>);

}  // namespace hawser
