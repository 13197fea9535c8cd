// Random programs with no wait in them give what a serial run gives.

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <numeric>
#include <random>
#include <span>
#include <utility>
#include <vector>

#include <doctest/doctest.h>

#include <hawser/backend/host.hpp>
#include <hawser/hawser.hpp>

#include "conformance/suite.hpp"
#include "support/threads.hpp"

namespace {

using word = std::uint32_t;
using words = hawser::buffer<word, backend, hawser::cached_t>;

struct mix_words {
  void operator()(std::size_t i, const word* from, word* to) const { to[i] = (to[i] * 31) + from[i]; }
};

/// What the threads of one program have in common.
struct common_queues {
  explicit common_queues(const hawser::device<backend>& opened) : dev{opened} {}

  /// Calls `use` with one of them.
  template <class Use>
  void with(std::size_t choice, Use use) {
    if (choice % 4 == 3) return use(on_host);
    if (choice % 4 == 2) return use(proxy);
    use(plain[choice % 4]);
  }

  struct pass_on {
    void operator()(auto command, auto next) const { next(std::move(command)); }
  };

  hawser::device<backend> dev;
  hawser::pool<backend, hawser::cached_t> blocks{dev, hawser::cached};
  words tally = holding(dev, std::vector<word>(1));
  std::array<decltype(queue_for(dev)), 2> plain{queue_for(dev, {.size = 4}), queue_for(dev)};
  hawser::proxy_queue<decltype(queue_for(dev)), pass_on> proxy{queue_for(dev, {.size = 1}), {}};
  hawser::queue<hawser::host_backend> on_host{hawser::device<hawser::host_backend>{}, {.size = 16}};
};

/// One thread's accesses to buffers of its own, which it also makes on plain vectors.
class random_program {
 public:
  random_program(common_queues& queues, unsigned seed) : queues_{&queues}, random_{seed} {
    for (std::size_t i = 0; i < buffers_.size(); ++i) renew(i);
  }

  /// Returns how often it has added 1 to the tally.
  word run(int steps) {
    for (; steps != 0; --steps) step();
    for (std::size_t i = 0; i < buffers_.size(); ++i) wrong_ += contents(buffers_[i]) != serial_[i] ? 1 : 0;
    CHECK(wrong_ == 0);
    return additions_;
  }

 private:
  static constexpr std::size_t length = 160;

  struct part {
    words buffer;
    std::span<word> serial;
  };

  std::size_t below(std::size_t limit) { return random_() % limit; }

  /// The old buffer may be busy.
  void renew(std::size_t index) {
    buffers_[index] = {};
    buffers_[index] = index == 0 ? hawser::allocate<word>(queues_->dev, length, hawser::cached)
                                 : hawser::allocate<word>(queues_->blocks, length);
    fill({buffers_[index], serial_[index] = std::vector<word>(length)});
  }

  part pick(std::size_t index, std::size_t count) {
    const std::size_t offset = below(2) == 0 ? below(length - count + 1) : (length - count) * below(2);
    return {buffers_[index].slice(offset, count), std::span{serial_[index]}.subspan(offset, count)};
  }

  void fill(const part& to) {
    const auto value = static_cast<word>(random_());
    queues_->with(random_(), [&](auto& q) { q.fill(to.buffer, value); });
    std::ranges::fill(to.serial, value);
  }

  void mix(const part& from, const part& to) {
    const std::size_t count = to.serial.size();
    const auto loop = [count](const word* source, word* target) {
      for (std::size_t i = 0; i < count; ++i) mix_words{}(i, source, target);
    };
    queues_->with(random_(), [&]<class Queue>(Queue& q) {
      if constexpr (hawser::cpu_backend<typename Queue::backend_type> &&
                    hawser::functor_backend<typename Queue::backend_type>) {
        if (below(2) == 0)
          return static_cast<void>(q.launch(hawser::range{count}, mix_words{}, in(from.buffer), inout(to.buffer)));
      }
      q.call(loop, in(from.buffer), inout(to.buffer));
    });
    loop(from.serial.data(), to.serial.data());
  }

  void step() {
    const std::size_t count = below(3) == 0 ? length : below(length);
    const std::size_t index = below(buffers_.size());
    const part to = pick(index, count);
    const part from = pick((index + 1 + below(buffers_.size() - 1)) % buffers_.size(), count);
    const std::size_t choice = below(32);
    if (choice < 4) return fill(to);
    if (choice < 14) return mix(from, to);
    if (choice < 22) {
      queues_->with(random_(), [&](auto& q) { q.copy(from.buffer, to.buffer); });
      std::ranges::copy(from.serial, to.serial.begin());
    } else if (choice < 26) {
      queues_->with(random_(), [&](auto& q) { q.call([](word* sum) { ++*sum; }, inout(queues_->tally)); });
      ++additions_;
    } else {
      on_the_host(choice - 26, index, to);
    }
  }

  void on_the_host(std::size_t choice, std::size_t index, const part& at) {
    if (choice == 0) return renew(index);
    if (choice == 1) wrong_ += std::ranges::equal(at.buffer.read(), at.serial) ? 0 : 1;
    if (choice == 2) wrong_ += std::ranges::equal(contents(at.buffer), at.serial) ? 0 : 1;
    if (choice < 3) return;
    for (word& each : at.serial) each += 3;
    if (choice == 3) at.buffer.copy_from_host(at.serial);
    if (choice == 4) std::ranges::copy(at.serial, at.buffer.overwrite().begin());
    if (choice == 5) std::ranges::for_each(at.buffer.write(), [](word& each) { each += 3; });
  }

  common_queues* queues_;
  std::mt19937 random_;
  std::array<words, 3> buffers_;
  std::array<std::vector<word>, 3> serial_;
  word additions_ = 0;
  int wrong_ = 0;
};

}  // namespace

TEST_SUITE_BEGIN("order");

TEST_CASE_FIXTURE(with_device, "random programs with no wait in them give what a serial run gives") {
  for (unsigned seed = 0; seed < 6; ++seed) {
    CAPTURE(seed);
    common_queues queues{dev};
    std::array<word, 3> additions{};
    on_threads(1 + (seed % 3), [&](std::size_t thread) {
      additions[thread] = random_program{queues, (seed * 3) + static_cast<unsigned>(thread)}.run(250);
    });
    CHECK(queues.tally.read()[0] == std::accumulate(additions.begin(), additions.end(), word{0}));
  }
}

TEST_SUITE_END();
