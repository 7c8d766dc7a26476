// The memory and threads of a program under test. Every address is virtual, so no program can harm the next.
// A run is `undefined` if it surely is, and `doubtful` if it made poison or read what was never written.
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <ucontext.h>

typedef uint64_t u64;
typedef int64_t i64;
enum { CELLS = 1 << 16, BLOCKS = 1024, STEPS = 20000, THREADS = 64, STACK = 1 << 20, WIDEST = 1024 };
enum { LARGEST = 1 << 20 };
enum { READ = 1, WRITE = 2, ATOMIC = 4 };
enum { HEAP, ALLOCA, ATTRIBUTION, GLOBAL, CONSTANT };
static const u64 LOCAL = 0x7eull << 56, SPACING = 1ull << 32, WINDOW = 1ull << 42;

typedef struct { int thread, phase; } Use;  // thread 0 is the host, and -1 stands for several
typedef struct { u64 address; int run, uses; uint8_t value, first, set; Use last[3]; } Cell;
typedef struct { u64 start, size; int kind, alive, owner; } Block;
typedef struct { ucontext_t context; char stack[1 << 14]; size_t depth; int barrier; } Thread;

uint8_t rt_arguments[WIDEST][16], rt_leaf[16];
_Alignas(64) uint8_t rt_loaded[WIDEST], rt_zeros[WIDEST], rt_ones[WIDEST];
static Cell cells[CELLS], *used[CELLS];
static Block blocks[BLOCKS];
static Thread threads[THREADS + 1];
static _Alignas(16) char stack[STACK];
static ucontext_t scheduler;
static int run, pattern;
static struct {
  int cells, blocks, globals, steps, depth, thread, phase, threads, block_size, attribution, frees;
  int doubtful, racy, scheduled, sensitive;
  u64 freed[16], shared[THREADS][16];
  const char *ending;
} now;

static void stop(const char *ending) { now.ending = ending, setcontext(&scheduler); }
void rt_step(void) { if (++now.steps > STEPS) stop("unfinished"); }
void rt_doubt(int holds) { now.doubtful |= holds & 1; }
void rt_undefined(int holds) { if (holds & 1) stop("undefined"); }
void rt_require(int holds) { if (!(holds & 1)) stop("stopped"); }
void rt_sensitive(void) { now.sensitive = 1; }  // an atomic that shows in which order the threads came
void rt_index(i64 index, i64 size) { rt_undefined(index < 0 || index >= size); }
void rt_extent(u64 size) { if (size > LARGEST) stop("unfinished"); }  // before a count of bytes can wrap
void rt_claim(i64 actual, i64 claimed) { rt_doubt(actual != claimed); }
void rt_slice(i64 offset, i64 size, i64 step, i64 whole) {
  __int128 last = offset + (__int128)(size - 1) * step;
  rt_doubt(size <= 0 || offset < 0 || offset >= whole || last < 0 || last >= whole);
}

static Block *block_at(u64 address) {
  if (address >> 56 == LOCAL >> 56) {
    u64 number = (address - LOCAL) / SPACING;
    rt_undefined(number >= now.blocks);
    return &blocks[number];
  }
  for (Block *block = blocks; block < blocks + now.globals; block++)
    if (address - block->start < block->size) return block;
  return NULL;
}
static u64 window(u64 address) { return (address + WINDOW / 2) / WINDOW; }

static int is_freed(u64 address) {
  for (int n = 0; n < now.frees; n++)
    if (now.freed[n] == window(address)) return 1;
  return 0;
}

// The caller's memory holds floats of one magnitude, or small integers. Pattern 0 gives only listed bytes.
static uint8_t initial(u64 address) {
  u64 mixed = (address + pattern) * 0x9e3779b97f4a7c15;
  mixed = (mixed ^ mixed >> 29) * 0xbf58476d1ce4e5b9 >> 40;
  return pattern % 2 ? (address % 4 == 3 ? 64 : mixed) : (address % 8 ? 0 : mixed % 4);
}

static Cell *cell_at(u64 address) {
  u64 slot = address * 0x9e3779b97f4a7c15 >> 48;
  while (cells[slot].run == run && cells[slot].address != address) slot = (slot + 1) % CELLS;
  if (cells[slot].run != run) {
    if (now.cells > CELLS / 2) stop("unfinished");
    int local = block_at(address) != NULL;
    uint8_t value = local ? 0xa5 : initial(address);
    cells[slot] = (Cell){address, run, 0, value, value, !local && pattern};
    used[now.cells++] = &cells[slot];
  }
  return &cells[slot];
}

static int concurrent(Use use) {
  if (!use.thread || use.thread == now.thread) return 0;
  int same_block = use.thread < 0 || (use.thread - 1) / now.block_size == (now.thread - 1) / now.block_size;
  return use.phase == now.phase || !same_block;
}

static Cell *touch(u64 address, int how) {
  Cell *cell = cell_at(address);
  cell->uses |= how;
  if (now.thread) {
    int kind = how & ATOMIC ? 2 : how == WRITE;
    for (int other = 0; other < 3; other++)
      if (concurrent(cell->last[other])) {
        now.racy |= other != kind || kind == 1;
        now.scheduled |= kind == 2;
      }
    int several = concurrent(cell->last[kind]) && cell->last[kind].phase == now.phase;
    cell->last[kind] = (Use){several ? -1 : now.thread, now.phase};
  }
  return cell;
}

static void check(u64 address, u64 size, u64 alignment, int how) {
  rt_step();
  if (size > WIDEST) stop("unfinished");
  Block *block = block_at(address);
  rt_undefined(address < 4096);
  if (block) {
    rt_undefined(size > block->size || address - block->start > block->size - size);
    rt_doubt(!block->alive || (block->kind == GLOBAL && how & WRITE));  // a dead alloca reads as poison
    rt_undefined(!block->alive && (how & WRITE || block->kind == HEAP));
    rt_undefined(block->kind == CONSTANT && how & WRITE);
  }
  rt_undefined(!block && is_freed(address));
  if (address % alignment) stop("misaligned");
}

static void put(u64 address, u64 size, uint8_t *values, uint8_t *set, int how) {
  for (u64 at = 0; at < size; at++) {
    Cell *cell = touch(address + at, how);
    cell->value = values[at], cell->set = set[at];
    // The address of a local allocation is not the same on both sides.
    rt_doubt(at % 8 == 7 && set[at] && values[at] == LOCAL >> 56 && !values[at - 1] && !block_at(address));
  }
}

void rt_read(u64 address, u64 size, u64 alignment, int atomic) {
  check(address, size, alignment, READ);
  for (u64 at = 0; at < size; at++) {
    Cell *cell = touch(address + at, READ | atomic * ATOMIC);
    rt_doubt(!cell->set);
    rt_loaded[at] = cell->value;
  }
}

// The value has been stored over zeros and over ones. Where the two still differ, it has padding.
void rt_write(u64 address, u64 size, u64 alignment, int atomic) {
  uint8_t set[WIDEST];
  check(address, size, alignment, WRITE);
  for (u64 at = 0; at < size; at++) set[at] = rt_zeros[at] == rt_ones[at];
  put(address, size, rt_zeros, set, WRITE | atomic * ATOMIC);
  memset(rt_zeros, 0, size), memset(rt_ones, 255, size);
}

void rt_update(u64 address, u64 size, u64 alignment) {
  if (size <= WIDEST) memcpy(rt_zeros, rt_loaded, size), memcpy(rt_ones, rt_loaded, size);
  rt_write(address, size, alignment, 1);
}

void rt_memmove(u64 to, u64 to_alignment, u64 from, u64 from_alignment, u64 size) {
  uint8_t values[WIDEST], set[WIDEST];
  if (!size) return;
  check(from, size, from_alignment, READ), check(to, size, to_alignment, WRITE);
  for (u64 at = 0; at < size; at++) {
    Cell *cell = touch(from + at, READ);
    values[at] = cell->value, set[at] = cell->set;
    rt_doubt(!pattern && !cell->set && !block_at(from));
  }
  put(to, size, values, set, WRITE);
}

void rt_memcpy(u64 to, u64 to_alignment, u64 from, u64 from_alignment, u64 size) {
  rt_undefined(to != from && (to - from < size || from - to < size));
  rt_memmove(to, to_alignment, from, from_alignment, size);
}

void rt_memset(u64 to, u64 alignment, int value, u64 size) {
  if (size > WIDEST) stop("unfinished");
  memset(rt_zeros, value, size), memset(rt_ones, value, size);
  if (size) rt_write(to, size, alignment, 0);
}

// A block is aligned as it asks, and no better.
static u64 allocate(u64 size, u64 alignment, int kind, int alive) {
  if (now.blocks == BLOCKS || size > LARGEST) stop("unfinished");
  u64 start = LOCAL + now.blocks * SPACING + SPACING / 2 + alignment;
  blocks[now.blocks++] = (Block){start, size, kind, alive, now.thread};
  return start;
}
u64 rt_alloca(u64 count, u64 size, u64 alignment, int alive) {
  rt_extent(count);
  return allocate(count * size, alignment, ALLOCA, alive);
}
// The next malloc is for an attribution. Those that a block's threads share are numbered from 1.
void rt_attribution(u64 number) { now.attribution = number + 1; }
u64 rt_malloc(u64 size) {
  int number = now.attribution - 1;
  now.attribution = 0;
  if (number <= 0) return allocate(size, 16, number ? HEAP : ATTRIBUTION, 1);
  u64 *shared = &now.shared[(now.thread - 1) / now.block_size][number];
  return *shared ? *shared : (*shared = allocate(size, 16, ATTRIBUTION, 1));
}
void rt_global(uint8_t *contents, u64 size, int constant) {
  blocks[now.blocks++] = (Block){(u64)contents, size, constant ? CONSTANT : GLOBAL, 1}, now.globals++;
  for (uint8_t *at = contents; at < contents + size; at++) {
    Cell *cell = cell_at((u64)at);
    cell->value = *at, cell->set = constant;  // another function may have changed a variable
  }
}
void rt_free(u64 address) {
  Block *block = block_at(address);
  if (block) {
    rt_undefined(!block->alive || block->kind != HEAP || block->start != address);
    block->alive = 0;
  } else {
    check(address, 0, 1, READ);
    if (now.frees == 16) stop("unfinished");
    now.freed[now.frees++] = window(address);
    printf("free:%lx ", window(address));
  }
}
void rt_lifetime(u64 address, int alive) {
  Block *block = block_at(address);
  if (!block || block->kind != ALLOCA) stop("unfinished");
  block->alive = alive;
  for (u64 at = 0; at < block->size; at++) cell_at(block->start + at)->set = 0;
}
u64 rt_save(void) { return now.blocks; }
void rt_restore(u64 mark) {
  for (Block *block = blocks + mark; block < blocks + now.blocks; block++)
    if (block->kind == ALLOCA && block->owner == now.thread) block->alive = 0;
}
u64 rt_enter(void) {
  if (++now.depth > 200) stop("unfinished");
  return rt_save();
}
void rt_leave(u64 mark) { now.depth--, rt_restore(mark); }

// A GEP with flags. Of the caller's memory no bounds are known, so only a long step is in doubt.
void rt_offset(u64 from, u64 to) {
  Block *block = block_at(from);
  if (block) rt_doubt(from - block->start > block->size || to - block->start > block->size);
  else rt_doubt(window(from) != window(to));
}

void rt_emit(void) {
  u64 *words = (u64 *)rt_leaf;
  rt_doubt(words[0] >> 48 == LOCAL >> 48 || (now.globals && words[0] >> 32));
  printf("%lx.%lx ", words[1], words[0]);
  memset(rt_leaf, 0, sizeof rt_leaf);
}

// Threads take turns on one stack, each from one barrier to the next. Like fork, rt_launch returns in each.
static void pause_at(int barrier) {
  Thread *thread = &threads[now.thread];
  thread->barrier = barrier;
  thread->depth = stack + STACK - (char *)__builtin_frame_address(0) + 512;
  if (thread->depth > sizeof thread->stack) stop("unfinished");
  swapcontext(&thread->context, &scheduler);
}
u64 rt_launch(u64 gx, u64 gy, u64 gz, u64 x, u64 y, u64 z) {
  u64 count = gx * gy * gz * x * y * z;
  if (now.thread || (gx | gy | gz | x | y | z) > 2 * THREADS || !count || count > THREADS) stop("unfinished");
  now.threads = count, now.block_size = x * y * z;
  memset(now.shared, 0, sizeof now.shared);
  for (int n = 0; n < now.cells; n++) memset(used[n]->last, 0, sizeof used[n]->last);
  pause_at(0);
  return now.thread - 1;
}
void rt_barrier(u64 site) { pause_at(site + 1); }
void rt_join(void) { pause_at(-1); }

static int resume(int number, Thread *from) {
  memcpy(stack + STACK - from->depth, from->stack, from->depth);
  now.thread = number;
  swapcontext(&scheduler, &from->context);
  if (now.ending) return 0;
  Thread *paused = &threads[now.thread];
  memcpy(paused->stack, stack + STACK - paused->depth, paused->depth);
  return 1;
}

static void schedule(void) {
  for (int going = resume(0, threads); going; going = resume(0, &threads[1])) {
    for (int first = 1; first <= now.threads; first += now.block_size)
      for (int started = 0; !started || threads[first].barrier >= 0; started = 1, now.phase++)
        for (int n = first; n < first + now.block_size; n++) {
          if (!resume(n, started ? &threads[n] : threads)) return;
          if (threads[n].barrier != threads[first].barrier) {
            now.ending = "undefined";
            return;
          }
        }
  }
}

static void (*program)(void);
static void start(void) { program(), stop("returned"); }

// Each line of the file is a run: a program, a pattern, arguments, and bytes of memory. Each prints a line.
void rt_main(void (**programs)(void), char *path) {
  FILE *jobs = fopen(path, "r");
  for (int number, arguments, bytes; fscanf(jobs, "%d %d %d %d", &number, &pattern, &arguments, &bytes) == 4;) {
    run++, memset(&now, 0, sizeof now), memset(rt_zeros, 0, WIDEST), memset(rt_ones, 255, WIDEST);
    for (int n = 0; n < arguments; n++)
      fscanf(jobs, "%lx %lx", (u64 *)rt_arguments[n] + 1, (u64 *)rt_arguments[n]);
    for (u64 address, value; bytes-- && fscanf(jobs, "%lx %lx", &address, &value) == 2;) {
      Cell *cell = cell_at(address);
      cell->value = cell->first = value, cell->set = 1;
    }
    program = programs[number];
    getcontext(&threads->context);
    threads->context.uc_stack = (stack_t){.ss_sp = stack, .ss_size = STACK};
    threads->depth = 0;
    makecontext(&threads->context, start, 0);
    schedule();
    printf("|%s %d %d %d %d", now.ending, now.doubtful, now.racy, now.scheduled, now.sensitive);
    for (int column = 0; column < 3; column++) {  // the caller's bytes: touched, written, changed
      printf("|");
      for (int n = 0; n < now.cells; n++) {
        Cell *cell = used[n];
        if (block_at(cell->address)) continue;
        if (column == 0 ? cell->uses : column == 1 && cell->uses & WRITE) printf("%lx ", cell->address);
        int changed = cell->uses & WRITE && (!cell->set || cell->value != cell->first);
        if (column == 2 && changed && !is_freed(cell->address))
          printf(cell->set ? "%lx=%x " : "%lx=? ", cell->address, cell->value);
      }
    }
    printf("\n");
  }
  fflush(stdout);
}
