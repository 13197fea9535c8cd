#include <algorithm>
#include <mutex>
#include <utility>

#include "memory.hpp"

namespace standin {

u64 address_space::add(buffer entry) {
  const std::unique_lock lock{mutex_};
  by_handle_.emplace(next_handle_, std::move(entry));
  return next_handle_++;
}

bool address_space::remove(u64 handle) {
  for (u32 gpu = 0; gpu < most_gpus; ++gpu) set_mapped(handle, gpu, false);
  const std::unique_lock lock{mutex_};
  return by_handle_.erase(handle) != 0;
}

bool address_space::set_mapped(u64 handle, u32 gpu, bool mapped) {
  const std::unique_lock lock{mutex_};
  const auto found = by_handle_.find(handle);
  if (found == by_handle_.end() || gpu >= most_gpus) return false;
  const buffer& entry = found->second;
  if (!mapped) {
    page_tables_[gpu].erase(entry.address);
    return true;
  }
  // One GPU reaches another's VRAM through that one's BAR.
  if (entry.is_vram() && entry.gpu_id != first_gpu_id + gpu && !settings::get().large_bar) return false;
  page_tables_[gpu][entry.address] = &entry;
  return true;
}

std::optional<buffer> address_space::find(u64 handle) const {
  const std::shared_lock lock{mutex_};
  const auto found = by_handle_.find(handle);
  return found != by_handle_.end() ? std::optional{found->second} : std::nullopt;
}

std::size_t address_space::count() const {
  const std::shared_lock lock{mutex_};
  return by_handle_.size();
}

u64 address_space::free_vram(u32 gpu_id) const {
  const std::shared_lock lock{mutex_};
  u64 used = 0;
  for (const auto& [handle, entry] : by_handle_) used += entry.is_vram() && entry.gpu_id == gpu_id ? entry.size : 0;
  return vram_size - std::min(used, vram_size);
}

address_space::view address_space::translate(u32 gpu, u64 address, u64 size, std::shared_ptr<pages>* owner) const {
  const std::shared_lock lock{mutex_};
  const auto next = page_tables_[gpu].upper_bound(address);
  if (next == page_tables_[gpu].begin()) throw page_fault{address};
  const buffer& entry = *std::prev(next)->second;
  const u64 offset = address - entry.address;
  if (offset >= entry.size) throw page_fault{address};
  if (size > entry.size - offset) throw page_fault{entry.address + entry.size};
  if (owner != nullptr) *owner = entry.backing;
  return {.data = entry.data + offset, .buffer_start = entry.address, .flags = entry.flags};
}

}  // namespace standin
