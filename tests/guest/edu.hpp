#pragma once

#include <fcntl.h>
#include <unistd.h>

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <thread>

#include "guest/fixture.hpp"

/// QEMU's teaching device, which copies by physical address, through 4 KiB of its own.
class edu {
 public:
  edu() {
    for (const std::filesystem::path& each : std::filesystem::directory_iterator{"/sys/bus/pci/devices"}) {
      if (read_text(each / "vendor") != "0x1234\n" || read_text(each / "device") != "0x11e8\n") continue;
      constexpr std::uint16_t decode_and_master = 6;
      REQUIRE(::pwrite(open(each / "config").get(), &decode_and_master, 2, 4) == 2);
      registers_ = hawser::detail::mapping::of_file("edu", open(each / "resource0").get(), page);
    }
    REQUIRE(!registers_.bytes().empty());
  }

  void copy(std::uint64_t from, std::uint64_t to, std::size_t size) const {
    constexpr std::uint64_t own_memory = 0x40000;
    transfer(from, own_memory, size, 1);
    transfer(own_memory, to, size, 3);
  }

  /// Whether a copy from the first address to the second brings the buffer's first bytes to its last.
  template <class Buffer>
  [[nodiscard]] bool reaches(const Buffer& target, std::uint64_t start, std::uint64_t tail) const {
    target.copy_from_host(pattern(probe_size));
    target.copy_from_host(bytes(probe_size), target.size() - probe_size);
    copy(start, tail, probe_size);
    return contents(target.slice(target.size() - probe_size, probe_size)) == pattern(probe_size);
  }

  static constexpr std::size_t probe_size = 1000;

 private:
  static hawser::unique_fd open(const std::filesystem::path& path) {
    return hawser::unique_fd{::open(path.c_str(), O_RDWR | O_CLOEXEC)};
  }

  void transfer(std::uint64_t from, std::uint64_t to, std::uint64_t size, std::uint64_t command) const {
    auto* const dma = reinterpret_cast<volatile std::uint64_t*>(registers_.bytes().data() + 0x80);
    std::atomic_thread_fence(std::memory_order_seq_cst);
    dma[0] = from;
    dma[1] = to;
    dma[2] = size;
    dma[3] = command;
    while ((dma[3] & 1U) != 0) std::this_thread::yield();
    std::atomic_thread_fence(std::memory_order_seq_cst);
  }

  hawser::detail::mapping registers_;
};
