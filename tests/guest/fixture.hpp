#pragma once

// The tests of this folder run only in the guest, as root. They change its device nodes and drive its hardware.

#include <fcntl.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <fstream>
#include <string>
#include <utility>
#include <vector>

#include <doctest/doctest.h>

#include <hawser/backend/dma_heap.hpp>
#include <hawser/backend/dpu.hpp>
#include <hawser/hawser.hpp>

#include "rigs/guest/standin/spy.h"
#include "support/checks.hpp"
#include "support/peer.hpp"
#include "support/resources.hpp"

using hawser::cached;
using hawser::errc;
using hawser::uncached;
using bytes = std::vector<std::uint8_t>;

inline constexpr std::size_t page = 4096;
inline constexpr std::size_t mebibyte = std::size_t{1} << 20;

inline bytes pattern(std::size_t size) {
  bytes made(size);
  for (std::size_t i = 0; i < size; ++i) made[i] = static_cast<std::uint8_t>(1 + (i % 251));
  return made;
}

inline std::string read_text(const std::string& path) {
  std::string text;
  std::getline(std::ifstream{path}, text, '\0');
  return text;
}

inline void set_parameter(const std::string& name, const std::string& value) {
  REQUIRE((std::ofstream{"/sys/module/standin/parameters/" + name} << value << std::flush).good());
}

/// Gives a device node another name while it lives.
class renamed {
 public:
  renamed(std::string from, std::string to) : from_{std::move(from)}, to_{std::move(to)} {
    std::filesystem::rename(from_, to_);
  }
  renamed(const renamed&) = delete;
  renamed& operator=(const renamed&) = delete;
  ~renamed() { std::filesystem::rename(to_, from_); }

 private:
  std::string from_;
  std::string to_;
};

/// What `work` throws for a user who is not root.
template <class Work>
outcome as_user(Work work) {
  REQUIRE(::seteuid(1000) == 0);
  outcome result = thrown_by(work);
  REQUIRE(::seteuid(0) == 0);
  return result;
}

/// Asks the kernel what it did. A test ends with no more buffers or pins than it began with, and no misuse.
class in_guest {
 public:
  in_guest() {
    REQUIRE_MESSAGE(spy_, "run this with tests/rigs/guest/run");
    before_ = counts();
    static_cast<void>(take_syncs());
  }

  in_guest(const in_guest&) = delete;
  in_guest& operator=(const in_guest&) = delete;

  ~in_guest() {
    CHECK(dpu_buffers() == 0);
    CHECK(pins() == 0);
    CHECK(counts().misuses == before_.misuses);
    CHECK(dma_bufs() == dma_bufs_before_);
  }

  [[nodiscard]] spy_counts counts() const { return ask<spy_counts>(SPY_COUNTS); }
  [[nodiscard]] std::uint64_t dpu_buffers() const { return counts().dpu_buffers - before_.dpu_buffers; }
  [[nodiscard]] std::uint64_t pins() const { return counts().pins - before_.pins; }

  /// The kernel's own total.
  [[nodiscard]] static std::string dma_bufs() {
    const std::string all = read_text("/sys/kernel/debug/dma_buf/bufinfo");
    return all.substr(all.rfind("Total"));
  }

  [[nodiscard]] std::vector<spy_sync> take_syncs() const {
    const auto found = ask<spy_syncs>(SPY_SYNCS);
    return {found.syncs, found.syncs + std::min<std::uint64_t>(found.count, SPY_MOST_SYNCS)};
  }

  /// From the page table. QEMU has no caches, so nothing else could show it.
  [[nodiscard]] std::string memory_type(const void* address) const {
    static_cast<void>(*static_cast<const volatile char*>(address));
    const std::uint64_t entry = ask<spy_page>(SPY_PAGE, {hawser::detail::address_of(address), 0}).entry;
    REQUIRE(entry != 0);
    const std::uint64_t index = (entry >> 2U) & 7U;
    if (index == 2) return "Normal-NC";
    return index < 2 ? "cached" : "Device";
  }

  [[nodiscard]] spy_import as_a_driver_sees(const hawser::dma_buf& exported) const {
    return ask<spy_import>(SPY_IMPORT, {static_cast<std::uint64_t>(exported.fd.get()), 0, 0});
  }

  [[nodiscard]] hawser::unique_fd make_recording_dma_buf(int mode = O_RDWR) const {
    return hawser::unique_fd{::ioctl(spy_.get(), SPY_DMA_BUF, mode)};
  }

  void fail_syncs(int count) const { REQUIRE(::ioctl(spy_.get(), SPY_FAIL_SYNCS, count) == 0); }

 private:
  template <class Request>
  [[nodiscard]] Request ask(unsigned long code, Request request = {}) const {
    CHECK(::ioctl(spy_.get(), code, &request) == 0);
    return request;
  }

  hawser::unique_fd spy_{::open("/dev/standin", O_RDWR | O_CLOEXEC)};
  spy_counts before_{};
  std::string dma_bufs_before_ = spy_ ? dma_bufs() : "";
};

inline void refused(const outcome& result, errc code, const std::string& reason) {
  CHECK_MESSAGE(result == code, result.message);
  CHECK_MESSAGE(result.mentions(reason), result.message);
}
