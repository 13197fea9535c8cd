#include <algorithm>
#include <functional>

#include "fence_check.hpp"

namespace standin {
namespace {

constexpr std::size_t remembered = 128;
constexpr u64 digested_bytes = 64 << 10;

std::size_t digest_of(const access& range) {
  return std::hash<std::string_view>{}(
      {reinterpret_cast<const char*>(range.data), std::min(range.size, digested_bytes)});
}

}  // namespace

void fence_check::acquire(u32 gpu) {
  const std::lock_guard lock{mutex_};
  std::erase_if(read_, [gpu](const entry& each) { return each.gpu == gpu; });
}

void fence_check::release(u32 gpu) {
  const std::lock_guard lock{mutex_};
  std::erase_if(written_, [gpu](const entry& each) { return each.gpu == gpu; });
}

void fence_check::kernel_uses(u32 gpu, u32 queue, const access& range, const std::string& kernel) {
  const std::lock_guard lock{mutex_};
  refuse_unreleased(range, gpu, kernel);
  const auto is_cached = [&](const entry& each) { return each.gpu == gpu && each.range.overlaps(range); };
  for (const entry& each : read_) {
    if (range.writes || !is_cached(each) || digest_of(each.range) == each.digest) continue;
    violation("fence", kernel, " reads host memory at ", hex{range.address}, " that has changed since ", each.kernel,
              " read it, with no system-scope acquire between them");
  }
  std::erase_if(read_, is_cached);
  if (!range.writes && !range.of_host) return;

  std::deque<entry>& list = range.writes ? written_ : read_;
  if (list.size() == remembered) list.pop_front();
  list.push_back({gpu, queue, range, kernel, range.writes ? 0 : digest_of(range)});
}

void fence_check::copy_uses(const access& range) {
  const std::lock_guard lock{mutex_};
  refuse_unreleased(range, most_gpus, "a copy engine");
}

void fence_check::completes(u32 queue, u64 id) {
  const std::lock_guard lock{mutex_};
  for (const entry& each : written_) {
    if (each.queue != queue || !each.range.of_host) continue;
    violation("fence", "packet ", id, " signals completion, but what ", each.kernel, " wrote to host memory at ",
              hex{each.range.address}, " has had no system-scope release");
  }
}

void fence_check::forget(const access& range) {
  const std::lock_guard lock{mutex_};
  for (std::deque<entry>* list : {&written_, &read_}) {
    std::erase_if(*list, [&range](const entry& each) { return each.range.overlaps(range); });
  }
}

void fence_check::refuse_unreleased(const access& range, u32 reader, std::string_view name) const {
  for (const entry& each : written_) {
    if (each.gpu == reader || !each.range.overlaps(range)) continue;
    violation("fence", name, " uses ", hex{range.address}, ", but what ", each.kernel, " wrote there on GPU ", each.gpu,
              " has had no system-scope release");
  }
}

}  // namespace standin
