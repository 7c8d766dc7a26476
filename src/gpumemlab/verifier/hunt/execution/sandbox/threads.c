// Parallel loops run as plain loops. The threads of a block take turns on one stack, each until it must wait.
enum { THREADS = 1024, STACK = 1 << 20, WARP = 32 };
enum { NEW, READY, AT_BARRIER, AT_SHUFFLE, DONE };

typedef struct {
  ucontext_t context;
  char stack[1 << 14];
  size_t depth;
  int state, task, calls;
  u64 site, offered, received, shown;
  i64 source;
  uint32_t members, path;
} Thread;

static Thread threads[THREADS + 1];  // the first is the host
static _Alignas(16) char stack[STACK];
static struct { u64 sizes[6], block; int task; } launch;  // the sizes are the grid's, then a block's

// Forwards, backwards, or from the middle round.
static u64 in_order(u64 turn, u64 count) {
  return pattern % 3 == 0 ? turn : pattern % 3 == 1 ? count - 1 - turn : (turn + count / 2) % count;
}
i64 rt_order(i64 index, i64 lower, i64 upper, i64 step) {
  return lower + step * in_order((u64)(index - lower) / step, (u64)(upper - lower - 1) / step + 1);
}

static int new_task(int parent, int group, int block) {
  if (++now.tasks == TASKS) stop("unfinished");
  tasks[now.tasks] = (Task){parent, group, tasks[parent].depth + 1, block};
  return now.tasks;
}
u64 rt_fork(void) { return new_task(now.task, -now.tasks - 1, -1); }
void rt_iterate(u64 loop) { now.task = new_task(loop, loop, -1); }
void rt_merge(u64 loop) { now.task = tasks[loop].parent; }

static void pause_at(int state, u64 site) {
  Thread *thread = &threads[now.thread];
  thread->state = state, thread->site = site << 32 | now.path;
  thread->task = now.task, thread->calls = now.depth, thread->path = now.path;
  thread->depth = stack + STACK - (char *)__builtin_frame_address(0) + 512;
  if (thread->depth > sizeof thread->stack) stop("unfinished");
  spend(4), note_rounding();
  swapcontext(&thread->context, &scheduler);
}

// Like fork, this returns in each thread. After the last has called rt_join, the host goes on from there.
void rt_launch(u64 gx, u64 gy, u64 gz, u64 x, u64 y, u64 z) {
  u64 count = gx * gy * gz * x * y * z;
  if (now.thread || (gx | gy | gz | x | y | z) >= 8 * THREADS || x * y * z > THREADS) stop("unfinished");
  if (!count || now.tasks + count >= TASKS / 2) stop("unfinished");
  memcpy(launch.sizes, (u64[]){gx, gy, gz, x, y, z}, sizeof launch.sizes);
  launch.task = rt_fork();
  pause_at(READY, 0);
}
void rt_join(void) { pause_at(DONE, 0); }

static void in_a_launch(void) { if (!now.thread) stop("unfinished"); }

// Three axes each of the block's id, the thread's id, the grid's size and the block's size.
u64 rt_id(u64 which) {
  in_a_launch();
  if (which >= 6) return launch.sizes[which - 6];
  u64 rest = which < 3 ? launch.block : now.thread - 1;
  for (u64 axis = which - which % 3; axis < which; axis++) rest /= launch.sizes[axis];
  return rest % launch.sizes[which];
}
u64 rt_lane(void) { return in_a_launch(), (now.thread - 1) % WARP; }
// Outside its stated range a value is poison, which may be any other.
u64 rt_ranged(u64 value, u64 low, u64 high) {
  int outside = (uint32_t)(value - low) >= (uint32_t)(high - low) && low != high;
  return rt_doubt(outside), value + outside;
}

void rt_barrier(u64 site) {
  in_a_launch();
  rt_doubt(tasks[now.task].block < 0);  // in a parallel loop
  pause_at(AT_BARRIER, site);
}

// The lane that a shuffle reads, or -1 for none: as the GPU dialect defines it, and as PTX does.
enum { XOR, UP, DOWN, INDEX };
i64 rt_gpu_source(u64 mode, int offset, int width) {
  i64 lane = rt_lane();
  i64 source = mode == XOR ? lane ^ offset : mode == UP ? lane - offset : mode == DOWN ? lane + offset : offset;
  rt_doubt(offset < 0 || offset >= WARP || width > WARP || lane >= width);
  return 0 <= source && source < width && source < WARP ? source : -1;
}
uint32_t rt_first_lanes(uint32_t width) { return width < WARP ? (1u << width) - 1 : -1; }
i64 rt_ptx_source(u64 mode, int b, int c) {
  i64 lane = rt_lane(), segment = c >> 8 & 31, last = (lane & segment) | (c & 31 & ~segment);
  b &= 31;
  if (mode == UP) return lane - b >= last ? lane - b : -1;
  i64 source = mode == XOR ? lane ^ b : mode == DOWN ? lane + b : (lane & segment) | (b & ~segment);
  return source <= last ? source : -1;
}
u64 rt_shuffle(u64 value, i64 source, uint32_t members, u64 site) {
  Thread *thread = &threads[now.thread];
  rt_doubt(!(members >> rt_lane() & 1));
  thread->offered = value, thread->source = source < 0 ? rt_lane() : source, thread->members = members;
  pause_at(AT_SHUFFLE, site);
  return thread->received;
}
// Where gpu.shuffle has no lane to read, it gives poison, which the fill stands for.
u64 rt_or_poison(u64 value, i64 source) {
  rt_unwritten(source < 0);
  return source < 0 ? (uint8_t)fill * 0x0101010101010101 : value;
}

// For a reduction: waits for the block, or else the warp, and says how many of its threads there are.
u64 rt_gather(u64 value, u64 whole_block, u64 site) {
  u64 count = launch.sizes[3] * launch.sizes[4] * launch.sizes[5], lanes = count - (now.thread - 1 - rt_lane());
  if (!whole_block) return rt_shuffle(value, -1, rt_first_lanes(lanes), site), lanes < WARP ? lanes : WARP;
  threads[now.thread].offered = value, pause_at(AT_BARRIER, site);
  return count;
}
u64 rt_gathered(u64 number, u64 whole_block) { return threads[number + (whole_block ? 1 : now.thread - rt_lane())].shown; }

// Lets each set of lanes go on that has met at a shuffle. Lanes that have ended are not waited for.
static int exchange(Thread *warp, int lanes) {
  uint32_t waiting = 0, busy = 0, met = 0;
  for (int n = 0; n < lanes; n++) {
    waiting |= (uint32_t)(warp[n].state == AT_SHUFFLE) << n;
    busy |= (uint32_t)(warp[n].state == AT_BARRIER) << n;
  }
  for (int n = 0; n < lanes; n++) {
    int ready = waiting >> n & 1 && !(warp[n].members & busy);
    for (int other = 0; ready && other < lanes; other++)
      if ((warp[n].members & waiting) >> other & 1)
        ready = warp[other].members == warp[n].members && warp[other].site == warp[n].site;
    met |= (uint32_t)ready << n;
  }
  for (int n = 0; n < lanes; n++)
    if (met >> n & 1) {
      int answered = (met & warp[n].members) >> warp[n].source & 1;
      rt_doubt(!answered || warp[n].members & ~waiting);
      warp[n].shown = warp[n].offered;
      warp[n].received = answered ? warp[warp[n].source].offered : 0xa5a5a5a5, warp[n].state = READY;
    }
  return met != 0;
}

static int resume(int number, Thread *from, int task) {
  memcpy(stack + STACK - from->depth, from->stack, from->depth);
  now.thread = number, now.task = task, now.depth = from->calls, now.path = from->path;
  now.caller = 0;  // or a new thread would enter its kernel by way of the last call that another made
  swapcontext(&scheduler, &from->context);
  if (now.ending) return 0;
  Thread *paused = &threads[now.thread];
  memcpy(paused->stack, stack + STACK - paused->depth, paused->depth);
  return 1;
}

static int run_block(int count) {
  Thread *all = threads + 1;
  new_shared_memory();
  for (int n = 0; n < count; n++) all[n].state = NEW, all[n].task = new_task(launch.task, launch.task, launch.block);
  for (;;) {
    for (int turn = 0; turn < count; turn++) {
      int n = in_order(turn, count);
      if (all[n].state <= READY && !resume(n + 1, all[n].state == NEW ? threads : all + n, all[n].task)) return 0;
    }
    int shuffled = 0;
    for (int n = 0; n < count; n += WARP) shuffled |= exchange(all + n, count - n < WARP ? count - n : WARP);
    if (shuffled) continue;
    for (int n = 0; n < count; n++) {
      now.doubtful |= all[n].state == AT_SHUFFLE;
      if (all[n].state == AT_SHUFFLE || all[n].state != all->state || all[n].site != all->site)
        now.ending = "undefined";
    }
    if (now.ending || all->state == DONE) return !now.ending;
    now.phase++;
    for (int n = 0; n < count; n++) all[n].state = READY, all[n].shown = all[n].offered;
  }
}

static void schedule(void (*start)(void)) {
  getcontext(&threads->context);
  threads->context.uc_stack = (stack_t){.ss_sp = stack, .ss_size = STACK};
  threads->depth = threads->calls = threads->path = 0;
  makecontext(&threads->context, start, 0);
  for (int going = resume(0, threads, 0); going; going = resume(0, threads + 1, threads->task)) {
    u64 *sizes = launch.sizes, count = sizes[0] * sizes[1] * sizes[2];
    for (u64 turn = 0; turn < count; turn++) {
      launch.block = in_order(turn, count);
      if (!run_block(sizes[3] * sizes[4] * sizes[5])) return;
    }
  }
}
