// The state of one run, and the checks that need no memory.
// A run is `undefined` if it surely is, and `doubtful` if it made poison.
#include <fenv.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <ucontext.h>

typedef uint64_t u64;
typedef int64_t i64;
enum { STEPS = 2000000, LARGEST = 1 << 20, WIDEST = 1024, SITES = 1 << 12, TASKS = 1 << 16 };

// The host is task 0. Tasks of one group are the iterations of one parallel loop, or one launch's threads.
typedef struct { int parent, group, depth, block; } Task;  // `block` is -1 unless it is a thread
typedef struct { int task, phase; } Use;                   // each barrier starts a new phase

static Task tasks[TASKS];
static ucontext_t scheduler;
static int run, pattern, fill;
static struct {
  int cells, blocks, globals, steps, depth, tasks, task, thread, phase, attribution, frees, escapes, gifts;
  int strayed, doubtful, unwritten, racy, mixed, scheduled, sensitive, sums, inexact, atomic;
  uint32_t caller, path;  // the latest call, and a checksum of those that the running thread is in
  u64 dynamic_bytes, freed[16], shared[16];
  char visited[SITES];
  const char *ending;
} now;

static void note_rounding(void) { now.inexact |= !!fetestexcept(FE_INEXACT); }
static void stop(const char *ending) { note_rounding(), now.ending = ending, setcontext(&scheduler); }
static void spend(int steps) { if ((now.steps += steps) > STEPS) stop("unfinished"); }
void rt_step(void) { spend(1); }
void rt_visit(u64 site) { now.visited[site < SITES ? site : 0] = 1; }
void rt_doubt(int holds) { now.doubtful |= holds & 1; }
void rt_unwritten(int holds) { now.unwritten |= holds & 1; }
void rt_undefined(int holds) { if (holds & 1) stop("undefined"); }
void rt_require(int holds) { if (!(holds & 1)) stop("stopped"); }
void rt_index(i64 index, i64 size) { rt_undefined(index < 0 || index >= size); }
void rt_extent(u64 size) { if (size > LARGEST) stop("unfinished"); }  // before a count of bytes can wrap
void rt_claim(i64 actual, i64 claimed) { rt_doubt(actual != claimed); }
void rt_slice(i64 offset, i64 size, i64 step, i64 whole) {
  __int128 last = offset + (__int128)(size - 1) * step;
  rt_doubt(size <= 0 || offset < 0 || offset >= whole || last < 0 || last >= whole);
}

// The order of threads shows in no result if all their atomics are one commuting operation. With sums of
// floats it does not show either, as long as none is rounded.
enum { ORDERED, FLOAT_SUM };
void rt_combine(u64 operation) {
  now.sensitive |= operation == ORDERED || (now.atomic && now.atomic != operation);
  now.sums |= operation == FLOAT_SUM, now.atomic = operation;
}
void rt_reduce(u64 operation) {
  now.scheduled = 1, now.sensitive |= operation == ORDERED, now.sums |= operation == FLOAT_SUM;
}

// Whether nothing orders an earlier use before the running task's next step.
static int concurrent(Use use) {
  Task *then = tasks + use.task, *this = tasks + now.task;
  while (then->depth > this->depth) then = tasks + then->parent;
  while (this->depth > then->depth) this = tasks + this->parent;
  if (then == this) return 0;
  while (then->parent != this->parent) then = tasks + then->parent, this = tasks + this->parent;
  return then->group == this->group && (then->block < 0 || then->block != this->block || use.phase == now.phase);
}
