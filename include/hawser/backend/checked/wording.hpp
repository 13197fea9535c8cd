#pragma once

#include <hawser/backend/checked/hazard.hpp>

namespace hawser::detail::checked {

/// The sentence around the two sides.
struct wording {
  hazard_kind kind;
  const char* between;
  const char* after;
  const char* remedy;
};

namespace words {

inline constexpr wording race{hazard_kind::race, " and ", " conflict, and nothing orders them",
                              "make the later one wait for the earlier one's point"};
inline constexpr wording busy_block{hazard_kind::race, " does not wait for the queue that is named in ",
                                    ", on which the block may be busy",
                                    "wait for a point of that queue first, or allocate without a queue"};
inline constexpr wording open_writer{hazard_kind::missing_sync_for_device, " has not ended when ", " uses them",
                                     "end the guard first"};
inline constexpr wording open_reader{hazard_kind::missing_sync_for_cpu, " has not ended when ",
                                     " writes them, so the guard shows stale data",
                                     "end the guard first, and open another after the wait"};
inline constexpr wording unsynced{hazard_kind::missing_sync_for_device,
                                  " gave a pointer through which they were written, and ",
                                  " uses them with no sync in between", "call sync_for_device first, or use a guard"};
inline constexpr wording discarded{hazard_kind::missing_sync_for_device,
                                   " gave a pointer through which they were written, and ", " discards that",
                                   "call sync_for_device, or end the guard, first"};
inline constexpr wording kept_pointer{hazard_kind::write_after_guard, " had ended when they were written, so ",
                                      " does not see that", "write only while the guard lives"};
inline constexpr wording stale{hazard_kind::missing_sync_for_cpu, " wrote them, and ",
                               " gave a pointer to the stale copy, which no sync followed",
                               "call sync_for_cpu after the wait, or use a guard"};
inline constexpr wording shared_line{hazard_kind::shared_cache_line, " and ",
                                     " own different bytes of this cache line at the same time",
                                     "align the slices to 128 bytes, or take them from a pool"};
inline constexpr wording wrote_input{hazard_kind::write_to_input, " made the buffer, and ",
                                     " writes to it as an in argument", "pass it as inout"};
inline constexpr wording overrun{hazard_kind::out_of_bounds, " made the buffer, and ",
                                 " writes past the end of its argument", "check the range against the size"};
inline constexpr wording underrun{hazard_kind::out_of_bounds, " made the buffer, and ",
                                  " writes before the start of its argument", "check the kernel's indices"};
inline constexpr wording unwritten{hazard_kind::uninitialized_read, " made the buffer, and ",
                                   " reads them before anything has written them",
                                   "write them first, or read a smaller slice"};
inline constexpr wording left_unset{hazard_kind::uninitialized_read,
                                    " had them in an out argument and left them unset, and ", " reads them",
                                    "fill the buffer first, or read a smaller slice or a view"};
inline constexpr wording unset_atomic{hazard_kind::uninitialized_read, " made the buffer, and ",
                                      " updates them atomically before anything has written them",
                                      "fill the buffer first, and pass it as inout"};
inline constexpr wording wrote_gap{hazard_kind::out_of_bounds, " made the buffer, and ",
                                   " writes between the rows of its view",
                                   "check the kernel's indices against the extent"};
inline constexpr wording items_collide{
    hazard_kind::race, " made the buffer, and ", " has items that use them at once, and one writes",
    "give each item elements of its own, use hawser::atomic_ref, or split the for_each"};

}  // namespace words

}  // namespace hawser::detail::checked
