// Random programs: right ones must be silent, and one that lacks a needed sync or wait must be found.

#include <algorithm>
#include <array>
#include <bitset>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <random>
#include <vector>

#include "checked/fixture.hpp"

namespace random_programs {
namespace {

constexpr std::size_t queue_count = 3;
constexpr std::size_t the_host = queue_count;
constexpr std::size_t buffer_count = 2;
constexpr std::size_t line_count = 4;  ///< In each buffer.
constexpr std::size_t line_size = 16;

enum class op : std::uint8_t { fill, launch, inspect, write_guard, read_guard, write_raw, read_raw, signal, wait };

struct lines {
  std::size_t buffer = 0;
  std::size_t first = 0;
  std::size_t count = 0;

  [[nodiscard]] bool meets(const lines& other) const {
    return buffer == other.buffer && std::max(first, other.first) < std::min(first + count, other.first + other.count);
  }
};

struct step {
  op what = op::wait;
  std::size_t actor = the_host;
  lines reads{};
  lines writes{};
  std::size_t awaited = 0;  ///< The step that a wait is for.
  bool removed = false;     ///< For a wait, all of it; for a raw access, its sync.

  [[nodiscard]] bool conflicts_with(const step& other) const {
    return writes.meets(other.writes) || writes.meets(other.reads) || reads.meets(other.writes);
  }
};

using program = std::vector<step>;
using step_set = std::bitset<256>;

/// The steps that come before the next one of `actor`, from the graph of the program rather than from clocks.
step_set past_of(const program& steps, std::size_t actor) {
  std::array<step_set, queue_count + 1> latest{};
  std::vector<step_set> after;
  for (const step& each : steps) {
    step_set& own = latest[each.actor];
    own |= latest[the_host];
    if (each.what == op::wait && !each.removed) own |= after[each.awaited];
    own.set(after.size());
    after.push_back(own);
  }
  return latest[actor] | latest[the_host];
}

/// The latest step that `next` conflicts with and is not ordered after.
std::optional<std::size_t> rival_of(const program& steps, const step& next) {
  const step_set past = past_of(steps, next.actor);
  for (std::size_t i = steps.size(); i-- != 0;) {
    if (!past[i] && steps[i].conflicts_with(next)) return i;
  }
  return std::nullopt;
}

bool has_race(const program& steps) {
  program before;
  for (const step& each : steps) {
    if (rival_of(before, each)) return true;
    before.push_back(each);
  }
  return false;
}

/// By a point or a signal, and perhaps by way of a third party.
void add_order(program& steps, std::size_t earlier, std::size_t actor, std::mt19937& random) {
  for (const std::size_t waiter : {random() % 3 == 0 ? random() % (queue_count + 1) : actor, actor}) {
    if (past_of(steps, waiter)[earlier]) continue;
    if (random() % 2 == 0) {
      steps.push_back({.what = op::signal, .actor = steps[earlier].actor});
      earlier = steps.size() - 1;
    }
    steps.push_back({.what = op::wait, .actor = waiter, .awaited = earlier});
    earlier = steps.size() - 1;
  }
}

program generate(std::mt19937& random) {
  program steps;
  while (steps.size() < 40) {
    const std::size_t count = 1 + (random() % 2);
    const lines some{.buffer = random() % buffer_count, .first = random() % (line_count - count + 1), .count = count};
    const lines others{.buffer = 1 - some.buffer, .first = random() % (line_count - count + 1), .count = count};
    step next{.what = static_cast<op>(random() % static_cast<unsigned>(op::signal))};
    if (next.what <= op::inspect) next.actor = random() % queue_count;
    (next.what == op::inspect || next.what == op::read_guard || next.what == op::read_raw ? next.reads : next.writes) =
        some;
    if (next.what == op::launch) next.reads = others;
    while (const std::optional<std::size_t> rival = rival_of(steps, next)) add_order(steps, *rival, next.actor, random);
    steps.push_back(next);
  }
  return steps;
}

struct add_value {
  void operator()(std::size_t i, const int* from, int* to, int value) const { to[i] = from[i] + value; }
};

/// Runs a program with each command either as early or as late as it can be.
class interpreter {
 public:
  interpreter(const program& steps, bool late, bool whole_syncs)
      : dev_{hawser::checked_options{.whole_syncs = whole_syncs}}, late_{late} {
    hold_queues();
    for (const step& each : steps) {
      points_.push_back(each.actor == the_host ? on_host(each) : on_queue(queues_.at(each.actor), each));
      if (!late && each.actor != the_host) let_run(queues_.at(each.actor).last_point());
    }
    release_queues();
  }

  [[nodiscard]] bool found(std::optional<hazard_kind> kind = {}) const {
    return std::ranges::any_of(dev_.hazards(),
                               [kind](const hawser::hazard& each) { return kind.value_or(each.kind) == each.kind; });
  }

  bool read_wrong_data = false;

 private:
  void hold_queues() {
    for (auto& each : queues_) {
      if (late_) gates_.push_back(std::make_unique<gate>(each));
    }
  }

  void release_queues() {
    gates_.clear();
    for (const auto& each : queues_) let_run(each.last_point());
  }

  [[nodiscard]] with_checks::numbers slice(const lines& part) const {
    return buffers_.at(part.buffer).slice(part.first * line_size, part.count * line_size);
  }

  [[nodiscard]] std::span<int> model(const lines& part) {
    return std::span{model_.at(part.buffer)}.subspan(part.first, part.count);
  }

  /// New in each step, so that stale data shows.
  [[nodiscard]] int value() const { return (1000 * static_cast<int>(points_.size() + 1)) + 1; }

  hawser::point on_queue(hawser::queue<backend>& q, const step& each) {
    if (each.what == op::wait) return q.wait(each.removed ? hawser::point{} : points_[each.awaited]);
    if (each.what == op::inspect) return q.call([](const int* /*values*/) {}, in(slice(each.reads)));
    if (each.what == op::signal) {
      q.signal(signals_.at(each.actor), points_.size() + 1);
      return signals_.at(each.actor).at(points_.size() + 1);
    }
    if (each.what == op::fill) {
      std::ranges::fill(model(each.writes), value());
      return q.fill(slice(each.writes), value());
    }
    std::ranges::transform(model(each.reads), model(each.writes).begin(), [this](int old) { return old + value(); });
    return q.launch(hawser::range{each.writes.count * line_size}, add_value{}, in(slice(each.reads)),
                    out(slice(each.writes)), value());
  }

  hawser::point on_host(const step& each) {
    std::ranges::fill(model(each.writes), value());
    const auto compare = [&](const int* found) {
      for (std::size_t i = 0; i < each.reads.count * line_size; ++i)
        read_wrong_data |= found[i] != model(each.reads)[i / line_size];
    };
    if (each.what == op::write_guard) std::ranges::fill(slice(each.writes).overwrite(), value());
    if (each.what == op::read_guard) compare(slice(each.reads).read().begin());
    if (each.what == op::write_raw) {
      slice(each.writes).sync_for_cpu();
      std::fill_n(slice(each.writes).data(), each.writes.count * line_size, value());
      if (!each.removed) slice(each.writes).sync_for_device();
    }
    if (each.what == op::read_raw) {
      if (!each.removed) slice(each.reads).sync_for_cpu();
      compare(slice(each.reads).data());
    }
    if (each.what == op::wait && !each.removed) {
      release_queues();
      points_[each.awaited].wait();
      hold_queues();
    }
    return {};
  }

  hawser::device<backend> dev_;
  bool late_;
  std::array<std::array<int, line_count>, buffer_count> model_{};
  std::array<with_checks::numbers, buffer_count> buffers_{holding(dev_, ints(line_count* line_size)),
                                                          holding(dev_, ints(line_count* line_size))};
  std::array<hawser::signal, queue_count> signals_{hawser::signal{dev_}, hawser::signal{dev_}, hawser::signal{dev_}};
  std::array<hawser::queue<backend>, queue_count> queues_{
      hawser::queue{dev_, {.size = 128, .ordering = hawser::ordering::manual}},
      hawser::queue{dev_, {.size = 128, .ordering = hawser::ordering::manual}},
      hawser::queue{dev_, {.size = 128, .ordering = hawser::ordering::manual}}};
  std::vector<std::unique_ptr<gate>> gates_;
  std::vector<hawser::point> points_;
};

/// A random step of that kind, if there is one.
std::optional<std::size_t> pick(const program& steps, op what, std::mt19937& random) {
  std::vector<std::size_t> found;
  for (std::size_t i = 0; i < steps.size(); ++i) {
    if (steps[i].what == what) found.push_back(i);
  }
  return found.empty() ? std::nullopt : std::optional{found[random() % found.size()]};
}

/// The first step after `writer` that touches what it wrote.
const step* next_user(const program& steps, std::size_t writer) {
  for (std::size_t i = writer + 1; i < steps.size(); ++i) {
    if (steps[i].conflicts_with(steps[writer])) return &steps[i];
  }
  return nullptr;
}

constexpr unsigned seeds = 60;

TEST_SUITE_BEGIN("hazards");

TEST_CASE("right programs are silent, and read the right data") {
  for (unsigned seed = 0; seed < seeds; ++seed) {
    std::mt19937 random{seed};
    const program steps = generate(random);
    for (const bool late : {false, true}) {
      const interpreter run{steps, late, seed % 3 == 0};
      REQUIRE_MESSAGE(!run.found(), seed);
      REQUIRE_MESSAGE(!run.read_wrong_data, seed);
    }
  }
}

TEST_CASE("without one of its waits, a program is found out exactly if it needed that") {
  unsigned needed = 0;
  for (unsigned seed = 0; seed < seeds; ++seed) {
    std::mt19937 random{seed};
    program steps = generate(random);
    steps.at(pick(steps, op::wait, random).value_or(steps.size())).removed = true;
    needed += has_race(steps) ? 1U : 0U;
    for (const bool late : {false, true}) {
      const interpreter run{steps, late, false};
      REQUIRE_MESSAGE(run.found(hazard_kind::race) == has_race(steps), seed);
    }
  }
  CHECK(needed > seeds / 2);
}

TEST_CASE("without a sync for the device that it needed, a program is found out") {
  unsigned needed = 0;
  for (unsigned seed = 0; seed < seeds; ++seed) {
    std::mt19937 random{seed};
    program steps = generate(random);
    const std::optional<std::size_t> writer = pick(steps, op::write_raw, random);
    const step* const user = writer ? next_user(steps, *writer) : nullptr;
    if (!writer || user == nullptr || user->what == op::write_guard) continue;
    ++needed;
    steps[*writer].removed = true;
    const interpreter run{steps, seed % 2 == 0, false};
    REQUIRE_MESSAGE(run.found(hazard_kind::missing_sync_for_device), seed);
  }
  CHECK(needed > seeds / 4);
}

TEST_CASE("without a sync for the CPU that it needed, a program reads stale data and is found out") {
  unsigned needed = 0;
  for (unsigned seed = 0; seed < seeds; ++seed) {
    std::mt19937 random{seed};
    program steps = generate(random);
    const std::optional<std::size_t> writer = pick(steps, op::launch, random);
    if (!writer) continue;
    ++needed;
    steps.resize(*writer + 1);
    const step reader{.what = op::read_raw, .reads = steps.back().writes, .removed = true};
    while (const std::optional<std::size_t> rival = rival_of(steps, reader)) add_order(steps, *rival, the_host, random);
    steps.push_back(reader);
    const interpreter run{steps, seed % 2 == 0, false};
    REQUIRE_MESSAGE(run.read_wrong_data, seed);
    REQUIRE_MESSAGE(run.found(hazard_kind::missing_sync_for_cpu), seed);
  }
  CHECK(needed > seeds / 2);
}

TEST_SUITE_END();

}  // namespace
}  // namespace random_programs
