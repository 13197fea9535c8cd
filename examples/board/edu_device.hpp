#pragma once

// A driver in user space for QEMU's `edu` device, which stands where your accelerator would. It has 4 KiB of memory, a
// DMA engine that takes bus addresses, and an interrupt, which uio_pci_generic passes on.

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cerrno>
#include <cstddef>
#include <cstdint>
#include <string>
#include <system_error>
#include <thread>

#include <hawser/memory.hpp>

/// `load` and `store` start a transfer, and return a descriptor that turns readable at its interrupt.
class edu_device {
 public:
  edu_device() {
    void* const mapped = ::mmap(nullptr, page, PROT_READ | PROT_WRITE, MAP_SHARED,
                                open("/sys/class/uio/uio0/device/resource0").get(), 0);
    if (mapped == MAP_FAILED) refuse("its registers");
    registers_ = static_cast<std::byte*>(mapped);
  }

  edu_device(const edu_device&) = delete;
  edu_device& operator=(const edu_device&) = delete;

  ~edu_device() {
    stop();
    ::munmap(registers_, page);
  }

  int load(std::uint64_t address, std::size_t size) { return start(address, own_memory, size, interrupts); }

  /// Without `is_announced` the interrupt never comes.
  int store(std::uint64_t address, std::size_t size, bool is_announced) {
    return start(own_memory, address, size, to_ram | (is_announced ? interrupts : 0));
  }

  /// Afterwards it touches no memory. It cannot abandon a transfer, so this waits for that.
  void stop() const {
    while ((at<std::uint64_t>(command) & running) != 0) std::this_thread::yield();
  }

 private:
  static constexpr std::size_t page = 4096;
  static constexpr std::uint64_t own_memory = 0x40000;
  static constexpr std::size_t acknowledge = 0x64, source = 0x80, target = 0x88, count = 0x90, command = 0x98;
  static constexpr std::uint64_t running = 1, to_ram = 2, interrupts = 4;

  [[noreturn]] static void refuse(const std::string& what) {
    throw std::system_error{errno, std::generic_category(), "the edu device: " + what};
  }

  static hawser::unique_fd open(const std::string& path) {
    hawser::unique_fd file{::open(path.c_str(), O_RDWR | O_CLOEXEC | O_NONBLOCK)};
    if (!file) refuse(path);
    return file;
  }

  template <class Word>
  [[nodiscard]] volatile Word& at(std::size_t offset) const {
    return *reinterpret_cast<volatile Word*>(registers_ + offset);
  }

  /// The node stays readable until it is read, and the kernel masks the interrupt each time that it comes.
  void expect_interrupt() const {
    constexpr std::uint16_t master_and_unmasked = 6;
    at<std::uint32_t>(acknowledge) = UINT32_MAX;
    if (std::uint32_t so_far = 0; ::read(node_.get(), &so_far, sizeof so_far) < 0 && errno != EAGAIN)
      refuse("its node");
    if (::pwrite(config_.get(), &master_and_unmasked, 2, 4) != 2) refuse("its configuration");
  }

  [[nodiscard]] int start(std::uint64_t from, std::uint64_t to, std::size_t size, std::uint64_t how) const {
    expect_interrupt();
    at<std::uint64_t>(source) = from;
    at<std::uint64_t>(target) = to;
    at<std::uint64_t>(count) = size;
    at<std::uint64_t>(command) = running | how;
    return node_.get();
  }

  hawser::unique_fd node_ = open("/dev/uio0");
  hawser::unique_fd config_ = open("/sys/class/uio/uio0/device/config");
  std::byte* registers_ = nullptr;
};
