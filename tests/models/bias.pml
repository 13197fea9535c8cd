/* os/biased_lock.hpp over os/thread_bias.hpp. Threads take the lock again and again, and any holder may become its
   owner. No two are ever inside, and each sees what the one before it stored. */

#define THREADS 2
#define WORDS 6
#define STATE 0
#define OWNER 1 /* a thread's number and 1, or 0 */
#define LATEST 2
#define DATA 3
#define MARK(thread) (4 + thread)
#include "stores.pml"

byte inside, data;

active [THREADS] proctype user() {
  byte me = _pid - THREADS, holder, last, seen;
  do
  :: /* try_enter */
     if
     :: load(OWNER) == me + 1 ->
        store(MARK(me), 1);
        if
        :: load(OWNER) == me + 1 -> holder = MARK(me); goto enter
        :: else -> store(MARK(me), 0)
        fi
     :: else
     fi;

     /* try_take */
     atomic { drained && memory[STATE] == 0 -> memory[STATE] = 1 }
     last = load(LATEST);
     if
     :: last != 0 ->
        atomic { drained -> seen = memory[OWNER]; memory[OWNER] = 0 }
        if
        :: seen != 0 && last != me + 1 -> fence_all_threads()
        :: else
        fi;
        if
        :: load(MARK(last - 1)) != 0 -> store(STATE, 0); goto again
        :: else -> store_with_fence(LATEST, 0)
        fi
     :: else
     fi;
     if
     :: holder = STATE
     :: /* become_owner */
        store(MARK(me), 1);
        store_with_fence(LATEST, me + 1);
        store_with_fence(OWNER, me + 1);
        holder = MARK(me);
        store(STATE, 0)
     fi;

enter:
     atomic { inside++; assert(inside == 1 && load(DATA) == data); data = 1 - data }
     store(DATA, data);
     inside--;
     store(holder, 0);
again:
     atomic { holder = 0; last = 0; seen = 0 }
  od
}
