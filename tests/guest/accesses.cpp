// QEMU does not fault on an unaligned access to Device memory. So these take the buffer's pages away, and look at each
// instruction that then faults.

#include <sys/mman.h>
#include <ucontext.h>

#include <csignal>
#include <cstring>
#include <span>

#include "guest/fixture.hpp"

namespace {

/// Counts the accesses to some pages, and skips them.
class access_trap {
 public:
  explicit access_trap(std::span<std::uint8_t> pages) : pages_{pages} {
    current = this;
    struct sigaction action{};
    action.sa_sigaction = on_fault;
    action.sa_flags = SA_SIGINFO;
    ::sigaction(SIGSEGV, &action, &previous_);
    REQUIRE(::mprotect(pages.data(), pages.size(), PROT_NONE) == 0);
  }

  access_trap(const access_trap&) = delete;
  access_trap& operator=(const access_trap&) = delete;

  ~access_trap() {
    ::mprotect(pages_.data(), pages_.size(), PROT_READ | PROT_WRITE);
    ::sigaction(SIGSEGV, &previous_, nullptr);
  }

  /// Whether `work` touches exactly these bytes, once each and in order, with aligned accesses alone.
  template <class Work>
  [[nodiscard]] bool is_clean(std::size_t offset, std::size_t size, Work work) {
    next_ = hawser::detail::address_of(pages_.data() + offset);
    const std::uint64_t end = next_ + size;
    clean_ = true;
    work();
    return clean_ && next_ == end;
  }

  std::atomic<int> streaming_accesses{0};

 private:
  static constexpr std::uint32_t bits(std::uint32_t word, unsigned low, unsigned count) {
    return (word >> low) & ((1U << count) - 1);
  }

  /// 0 for anything but a load or store of one register or two, such as DC ZVA.
  static constexpr std::uint64_t width_of(std::uint32_t instruction) {
    const bool is_vector = bits(instruction, 26, 1) != 0;
    const std::uint32_t size = bits(instruction, 30, 2);
    if (bits(instruction, 27, 3) == 0b111) return is_vector && bits(instruction, 23, 1) != 0 ? 16 : 1U << size;
    if (bits(instruction, 27, 3) == 0b101) return 8U << (is_vector ? size : size / 2);
    return 0;
  }

  static void on_fault(int /*number*/, siginfo_t* info, void* context) {
    mcontext_t& cpu = static_cast<ucontext_t*>(context)->uc_mcontext;
    const std::uint32_t instruction = *hawser::detail::pointer_at<std::uint32_t>(cpu.pc);
    const std::uint64_t address = hawser::detail::address_of(info->si_addr);
    const std::uint64_t width = width_of(instruction);
    if (width == 0 || address % width != 0 || address != current->next_) current->clean_ = false;
    current->next_ = address + width;
    if (bits(instruction, 27, 3) == 0b101 && bits(instruction, 23, 3) == 0) ++current->streaming_accesses;

    // A single access may also step its base register, by a signed number of nine bits.
    if ((instruction & 0x3B20'0400U) == 0x3800'0400U) {
      cpu.regs[bits(instruction, 5, 5)] += std::uint64_t{bits(instruction, 12, 9) ^ 0x100U} - 0x100;
    }
    cpu.pc += sizeof instruction;
  }

  static inline access_trap* current = nullptr;

  std::span<std::uint8_t> pages_;
  struct sigaction previous_{};
  std::atomic<std::uint64_t> next_{0};
  std::atomic<bool> clean_{true};
};

struct with_trap : in_guest {
  hawser::buffer<std::uint8_t, hawser::dpu_backend, hawser::uncached_t> b = [] {
    set_parameter("dpu", "earlier");
    return hawser::allocate<std::uint8_t>(hawser::device<hawser::dpu_backend>{}, 4 * page, uncached);
  }();
  access_trap trap{{b.data(), b.size()}};
  bytes host = pattern(4 * page);
};

}  // namespace

TEST_SUITE_BEGIN("accesses");

TEST_CASE_FIXTURE(with_trap, "the instructions of uncached host copies are aligned, and stream whole lines") {
  for (std::size_t offset = 0; offset < 64; ++offset) {
    for (std::size_t size = offset % 13; size <= 300; size += 13) {
      const std::span part = std::span{host}.subspan(size % 16, size);
      REQUIRE(trap.is_clean(offset, size, [&] { b.copy_from_host(part, offset); }));
      REQUIRE(trap.is_clean(offset, size, [&] { b.copy_to_host(part, offset); }));
    }
  }
  trap.streaming_accesses = 0;
  b.copy_from_host(std::span{host}.first(64));
  b.copy_to_host(std::span{host}.first(64));
  CHECK(trap.streaming_accesses == 4);
}

TEST_CASE_FIXTURE(with_trap, "so are those of a host queue's copies and fills") {
  const hawser::device<hawser::host_backend> cpu;
  hawser::queue q{cpu};
  const auto ordinary = hawser::allocate<std::uint8_t>(cpu, 9001, cached);
  const auto other =
      hawser::allocate<std::uint8_t>(hawser::device<hawser::dpu_backend>{}, 9002, uncached).slice(1, 9001);
  const auto part = b.slice(3, 9001);
  CHECK(trap.is_clean(3, 9001, [&] { q.fill(part, 0).wait(); }));
  CHECK(trap.is_clean(3, 9001, [&] { q.copy(ordinary, part).wait(); }));
  CHECK(trap.is_clean(3, 9001, [&] { q.copy(part, ordinary).wait(); }));
  CHECK(trap.is_clean(3, 9001, [&] { q.copy(part, other).wait(); }));
  CHECK(trap.is_clean(3, 9001, [&] { q.copy(other, part).wait(); }));
}

TEST_CASE_FIXTURE(with_trap, "those of memcpy are not") {
  const volatile std::size_t size = 61;
  CHECK_FALSE(trap.is_clean(0, size, [&] { std::memcpy(b.data(), host.data(), size); }));
}

TEST_SUITE_END();
