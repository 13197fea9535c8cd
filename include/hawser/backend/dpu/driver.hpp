#pragma once

#include <sys/ioctl.h>

#include <cerrno>
#include <cstddef>
#include <cstdint>
#include <mutex>
#include <optional>
#include <string_view>

#include <hawser/base/error.hpp>
#include <hawser/base/unique_fd.hpp>
#include <hawser/os/device_node.hpp>
#include <hawser/os/machine.hpp>
#include <hawser/os/per_process.hpp>

namespace hawser::detail::dpu {

/// The drivers that take the same three requests.
enum class edition : std::uint8_t {
  dpcma,    ///< Vitis AI 1.3 and 1.4's module.
  earlier,  ///< `xlnx_dpu` at first. It does not free a file's buffers when that is closed.
  later,    ///< `xlnx_dpu` since. It maps buffers as coherent, and syncs from a buffer's start whatever it is told.
};

enum class direction : std::uint8_t { to_device = 0, to_cpu = 1 };

/// One of the driver's buffers.
struct extent {
  std::uint64_t address = 0;
  std::size_t capacity = 0;
};

/// The requests, on a descriptor that somebody else owns. The driver checks none of their arguments. Thread-safe.
class driver {
 public:
  driver(int fd, dpu::edition edition) noexcept : fd_{fd}, edition_{edition} {}

  [[nodiscard]] int fd() const noexcept { return fd_; }
  [[nodiscard]] dpu::edition edition() const noexcept { return edition_; }

  /// Nothing if there is no memory, which one driver reports as `EFAULT` and another as a success with no address.
  [[nodiscard]] std::optional<extent> create(std::size_t size) const {
    extent made;
    const int result = with_address_type([&]<class Address>(Address) {
      create_request<Address> request{.size = size};
      const int status = control(fd_, create_code, request);
      made = {.address = request.address, .capacity = request.capacity};
      return status;
    });
    if (result < 0 && errno != EFAULT && errno != ENOMEM) {
      throw_error(errc::device_failed, "allocate: the DPU's driver refused ", size, " bytes: ", errno_text(errno));
    }
    return result >= 0 && made.address != 0 ? std::optional{made} : std::nullopt;
  }

  /// Mappings of the buffer would outlive it.
  void free(extent buffer) const noexcept {
    with_address_type([&]<class Address>(Address) {
      free_request<Address> request{.address = static_cast<Address>(buffer.address), .capacity = buffer.capacity};
      return control(fd_, free_code, request);
    });
  }

  void sync(std::uint64_t address, std::size_t size, direction way) const {
    const int result = with_address_type([&]<class Address>(Address) {
      sync_request<Address> request{
          .address = static_cast<Address>(address), .size = size, .direction = static_cast<int>(way)};
      return control(fd_, sync_code, request);
    });
    if (result < 0) {
      throw_error(errc::device_failed, way == direction::to_cpu ? "sync_for_cpu" : "sync_for_device",
                  ": the DPU's driver refused ", size, " bytes at ", hexadecimal{address}, ": ", errno_text(errno));
    }
  }

 private:
  template <class Address>
  struct create_request {
    std::size_t size = 0;
    Address address = 0;
    std::size_t capacity = 0;
  };

  template <class Address>
  struct free_request {
    Address address = 0;
    std::size_t capacity = 0;
  };

  template <class Address>
  struct sync_request {
    Address address = 0;
    std::size_t size = 0;
    int direction = 0;
  };

  // The numbers encode the size of a pointer, not that of the request.
  static constexpr unsigned long create_code = _IOWR('D', 1, void*);
  static constexpr unsigned long free_code = _IOWR('D', 2, void*);
  static constexpr unsigned long sync_code = _IOWR('D', 3, void*);

  struct [[gnu::visibility("default")]] requests {
    std::mutex one_at_a_time;
  };

  /// The two types differ on a 32-bit board. The older drivers have no lock on their list of buffers.
  template <class Send>
  int with_address_type(Send send) const {  // NOLINT(modernize-use-nodiscard): a free cannot fail
    std::unique_lock lock{per_process<requests>().one_at_a_time, std::defer_lock};
    if (edition_ != edition::later) lock.lock();
    return edition_ == edition::dpcma ? send(0UL) : send(std::uint64_t{0});
  }

  int fd_;
  dpu::edition edition_;
};

inline constexpr const char* dpcma_node = "/dev/dpcma";
inline constexpr const char* dpu_node = "/dev/dpu";

/// The node to open, if there is any. Where both exist, `/dev/dpu` only runs the accelerator.
[[nodiscard]] inline const char* choose_node() noexcept {
  return device_number(dpcma_node) != 0 ? dpcma_node : dpu_node;
}

/// Tells the drivers apart by the capacity that they give a buffer of one byte.
///
/// DNNDK's driver gives none. It is refused, since it takes the request for a sync as one to start the accelerator.
[[nodiscard]] inline edition identify(const char* node, const unique_fd& file) {
  if (std::string_view{node} == dpcma_node) return edition::dpcma;
  const driver unknown{file.get(), edition::earlier};
  const std::optional<extent> probe = unknown.create(1);
  if (!probe) refuse_contiguous(node, 1);
  unknown.free(*probe);
  if (probe->capacity == 0) {
    throw_error(errc::no_device, "device: ", node,
                " is DNNDK's driver, whose requests mean other things; it takes Vitis AI's xlnx_dpu or dpcma");
  }
  return probe->capacity == 1 ? edition::later : edition::earlier;
}

}  // namespace hawser::detail::dpu
