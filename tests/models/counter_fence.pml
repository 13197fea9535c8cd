/* sync/detail/counter_fence.hpp. A queue advances its counter, and may go quiet before any step. Each waiter lists
   itself and then sleeps unless it sees its target. One that is never woken is an invalid end state. */

#define THREADS 3
#define WORDS 4
#define MODE 0
#define COUNTER 1
#define LISTED(thread) (1 + thread)
#include "stores.pml"

#define FENCED 0
#define QUIET 1
#define ENDING 2

bool ending_is_locked, woken[THREADS];

active proctype queue() {
  byte me = 0, value, waiter;
  for (value : 1 .. THREADS - 1) {
    if
    :: atomic { drained && memory[MODE] == FENCED -> memory[MODE] = QUIET }
    :: skip
    fi;
    if
    :: load(MODE) == QUIET ->
       store(COUNTER, value);
       if
       :: load(MODE) == QUIET
       :: else -> store_with_fence(COUNTER, value)
       fi
    :: else -> store_with_fence(COUNTER, value)
    fi;
    for (waiter : 1 .. value) {
      if
      :: load(LISTED(waiter)) -> woken[waiter] = true
      :: else
      fi
    }
  }
}

/* A waiter's number is its target. */
active [THREADS - 1] proctype sleeper() {
  byte me = _pid - THREADS;
  store_with_fence(LISTED(me), 1);
  if
  :: load(MODE) != FENCED ->
     atomic { !ending_is_locked -> ending_is_locked = true }
     if
     :: load(MODE) != FENCED ->
        store_with_fence(MODE, ENDING);
        fence_all_threads();
        store_with_fence(MODE, FENCED)
     :: else
     fi;
     ending_is_locked = false
  :: else
  fi;
  if
  :: load(COUNTER) >= me
  :: else -> woken[me]
  fi
}
