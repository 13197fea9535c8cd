#pragma once

#include <memory>
#include <new>
#include <utility>

#include <hawser/config.hpp>

// All that an argument does in the usual case is inlined, and so comes to nothing.

namespace hawser::detail {

class argument_claim;

/// Picks the private constructors of an argument.
struct claim_tag {};

/// A handle to an allocation, of any type, that an argument borrows or has a share in.
struct claimed_handle {
  const void* handle = nullptr;
  claimed_handle* (*share)(const void* handle) noexcept = nullptr;
  void (*drop)(claimed_handle*) noexcept = nullptr;  ///< Null if it is borrowed.
  argument_claim* borrower = nullptr;
};

template <class T>
struct shared_handle final : claimed_handle {
  /// Without memory, it leaks the allocation instead.
  [[nodiscard, gnu::cold]] static claimed_handle* of(const void* source) noexcept {
    const auto& original = *static_cast<const std::shared_ptr<T>*>(source);
    if (auto* const made = new (std::nothrow) shared_handle{original}) return made;
    alignas(std::shared_ptr<T>) unsigned char room[sizeof(std::shared_ptr<T>)];
    ::new (room) std::shared_ptr<T>{original};
    return nullptr;
  }

  explicit shared_handle(std::shared_ptr<T> source) noexcept
      : claimed_handle{.handle = &own,
                       .share = of,
                       .drop = [](claimed_handle* self) noexcept { delete static_cast<shared_handle*>(self); }},
        own{std::move(source)} {}

  std::shared_ptr<T> own;
};

/// A temporary that lives to the end of the statement in which `in`, `out` or `inout` is called. If the argument
/// outlives it, it gives the argument a share. So the usual argument, which is gone by then, costs no atomic operation.
class statement_loan : claimed_handle {
 public:
  statement_loan() noexcept = default;
  statement_loan(const statement_loan&) = delete;
  statement_loan& operator=(const statement_loan&) = delete;
  [[gnu::always_inline]] inline ~statement_loan();

 private:
  friend argument_claim;
};

/// What keeps an argument's allocation alive: a share in it, a loan for one statement or, inside a submission, nothing.
/// Copies of the second have shares.
class argument_claim {
 public:
  argument_claim() noexcept = default;

  template <class T>
  explicit argument_claim(const std::shared_ptr<T>& handle) noexcept : kept_{shared_handle<T>::of(&handle)} {}

  /// `handle` outlives the loan.
  template <class T>
  [[gnu::always_inline]] argument_claim(const std::shared_ptr<T>& handle, statement_loan& loan) noexcept
      : kept_{&loan} {
    kept_->handle = &handle;
    kept_->share = shared_handle<T>::of;
    kept_->borrower = this;
  }

  [[gnu::always_inline]] argument_claim(const argument_claim& other) noexcept
      : kept_{other.kept_ != nullptr ? other.kept_->share(other.kept_->handle) : nullptr} {}

  argument_claim& operator=(const argument_claim& other) noexcept {
    if (this == &other) return *this;
    argument_claim copy{other};
    std::swap(kept_, copy.kept_);
    return *this;
  }

  [[gnu::always_inline]] ~argument_claim() {
    if (kept_ == nullptr) return;
    kept_->borrower = nullptr;
    if (kept_->drop != nullptr) kept_->drop(kept_);
  }

 private:
  friend statement_loan;

  claimed_handle* kept_ = nullptr;
};

inline statement_loan::~statement_loan() {
  if (borrower != nullptr) [[unlikely]]
    borrower->kept_ = share(handle);
}

}  // namespace hawser::detail
