#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <exception>
#include <mutex>
#include <string_view>
#include <tuple>

#include <hawser/ipc/detail/portable_failure.hpp>
#include <hawser/ipc/detail/signal_layout.hpp>

namespace hawser::detail {

/// The failures in a shared signal's page. Thread-safe, and no process ever waits for another.
///
/// All of the steps are sequentially consistent. A reader loads the value and then the causes; a bound is chosen by
/// loading the value after its cause was set. So what any process saw as reached is not above the bound. Whoever finds
/// a cause without a bound chooses it, because the process that set the cause may be dead.
class shared_failure {
 public:
  explicit shared_failure(signal_layout& page) noexcept : page_{&page} {}

  [[nodiscard]] bool conclusive() const noexcept { return cause_of(total) != 0; }

  /// Fails every value that is neither reached nor at most `spared`, unless another failure came first.
  void record(const std::exception_ptr& error, std::uint64_t spared) noexcept {
    const bool spares = spared > page_->value.load();
    if (conclusive() || (spares && cause_of(partial) != 0)) return;
    const portable_failure failure = portable_failure::of(error);
    const std::uint64_t number = write_note(error, failure.text, spared);
    const std::size_t index = spares && number != 0 ? partial : total;
    std::uint64_t unset = 0;
    page_->failures[index].cause.compare_exchange_strong(
        unset, (number << note_shift) | (std::uint64_t{static_cast<std::uint8_t>(failure.category)} << domain_shift) |
                   static_cast<std::uint32_t>(failure.code));
    static_cast<void>(bound(index));
  }

  /// The highest value that a recorded failure leaves alone.
  [[nodiscard]] std::uint64_t bound(std::size_t index) const noexcept {
    const signal_layout::note* const note = index == partial ? note_of(cause_of(index)) : nullptr;
    const std::uint64_t offered = std::max(page_->value.load(), note != nullptr ? note->spared.load() : 0);
    std::uint64_t chosen = signal_layout::none;
    return page_->failures[index].bound.compare_exchange_strong(chosen, offered) ? offered : chosen;
  }

  /// The exception of a recorded failure: the very one, if it was thrown here.
  [[nodiscard]] std::exception_ptr error(std::size_t index) const noexcept {
    const std::uint64_t cause = cause_of(index);
    std::array<char, longest_text> text{};
    std::size_t length = 0;
    if (const signal_layout::note* const note = note_of(cause)) {
      const std::lock_guard lock{mutex_};
      if (std::exception_ptr own = own_[static_cast<std::size_t>(note - page_->notes.data())]) return own;
      length = static_cast<std::size_t>(std::min<std::uint64_t>(note->length.load(), longest_text));
      for (std::size_t i = 0; i < length; ++i) text[i] = note->text[i].load(std::memory_order_relaxed);
    }
    return portable_failure{.category = static_cast<portable_failure::domain>(cause >> domain_shift),
                            .code = static_cast<std::int32_t>(cause),
                            .text = {text.data(), length}}
        .to_exception();
  }

 private:
  static constexpr std::size_t partial = 0;
  static constexpr std::size_t total = 1;
  static constexpr std::size_t notes = std::tuple_size_v<decltype(signal_layout::notes)>;
  static constexpr std::size_t longest_text = std::tuple_size_v<decltype(signal_layout::note::text)>;
  static constexpr unsigned domain_shift = 32;
  static constexpr unsigned note_shift = 40;

  [[nodiscard]] std::uint64_t cause_of(std::size_t index) const noexcept { return page_->failures[index].cause.load(); }

  [[nodiscard]] const signal_layout::note* note_of(std::uint64_t cause) const noexcept {
    const auto number = static_cast<std::size_t>(cause >> note_shift);
    return number != 0 && number <= notes ? &page_->notes[number - 1] : nullptr;
  }

  /// Returns the note's number, from 1. Only failures that race each other can use up the notes, and then it is 0.
  std::uint64_t write_note(const std::exception_ptr& error, std::string_view text, std::uint64_t spared) noexcept {
    const std::uint64_t taken = page_->notes_taken.fetch_add(1);
    if (taken >= notes) return 0;
    const auto index = static_cast<std::size_t>(taken);
    signal_layout::note& note = page_->notes[index];
    const std::size_t length = fitting_length(text);
    for (std::size_t i = 0; i < length; ++i) note.text[i].store(text[i], std::memory_order_relaxed);
    note.length.store(length);
    note.spared.store(spared);
    const std::lock_guard lock{mutex_};
    own_[index] = error;
    return index + 1;
  }

  /// Cuts between UTF-8 characters.
  static std::size_t fitting_length(std::string_view text) noexcept {
    if (text.size() <= longest_text) return text.size();
    std::size_t length = longest_text;
    while (length != 0 && (static_cast<unsigned char>(text[length]) & 0xC0U) == 0x80U) --length;
    return length;
  }

  signal_layout* page_;
  mutable std::mutex mutex_;
  std::array<std::exception_ptr, notes> own_;
};

}  // namespace hawser::detail
