#include "operations.hpp"

namespace gfx90a {

operation_list operation_list::of(std::string_view type, u32 traits) const {
  operation_list narrowed = *this;
  narrowed.type_ = type;
  narrowed.traits_ |= traits;
  return narrowed;
}

[[gnu::noinline]] void operation_list::add(std::string_view name, operation does) const {
  std::string spelled{name};
  if (const std::size_t place = spelled.find('%'); place != std::string::npos) spelled.replace(place, 1, type_);
  (*table_)[spelled] = does.with(traits_);
}

const operation* find_operation(const std::string& name) {
  // Never destroyed, since kernels may run after static objects have gone.
  static const operation_table& table = *[] {
    auto* const made = new operation_table;
    for (const auto add : {add_atomics, add_comparisons, add_control, add_cross_lane, add_integers,
                           add_loads_and_stores, add_reals, add_scalars}) {
      add(operation_list{*made});
    }
    return made;
  }();
  const auto found = table.find(name);
  return found != table.end() ? &found->second : nullptr;
}

}  // namespace gfx90a
