/* Memory with a store buffer for each thread, so that a load can overtake an earlier store. That is the reordering
   which acquire and release still allow, and which a fence forbids. Define THREADS and WORDS first. */

byte memory[WORDS];
chan buffer[THREADS] = [3] of {byte, byte};
byte buffered[THREADS * WORDS]; /* how many of a thread's stores to a word are in its buffer */
byte newest[THREADS * WORDS];

#define own(word) me * WORDS + word
#define load(word) (buffered[own(word)] > 0 -> newest[own(word)] : memory[word])
#define drained empty(buffer[me])

inline store(word, value) {
  atomic { buffer[me]!word, value; buffered[own(word)]++; newest[own(word)] = value }
}

inline store_with_fence(word, value) {
  atomic { drained -> memory[word] = value }
}

/* With WITHOUT_FENCE a model must fail. */
inline fence_all_threads() {
#ifdef WITHOUT_FENCE
  skip
#else
  byte other;
  for (other : 0 .. THREADS - 1) { empty(buffer[other]) }
  other = 0
#endif
}

active [THREADS] proctype drain() {
  byte me = _pid, word, value;
end:
  do
  :: d_step {
       buffer[me]?word, value;
       memory[word] = value;
       buffered[own(word)]--;
       newest[own(word)] = (buffered[own(word)] > 0 -> newest[own(word)] : 0);
       word = 0;
       value = 0
     }
  od
}
