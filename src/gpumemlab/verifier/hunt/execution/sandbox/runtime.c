// Runs programs on their inputs, and prints what others can see of each run.
#include "state.c"
#include "memory.c"
#include "threads.c"

uint8_t rt_arguments[WIDEST][16], rt_leaf[16];
static u64 grid[6], escaped[16];
static void (*program)(void);

void rt_emit(void) {
  u64 *words = (u64 *)rt_leaf;
  spend(1000), rt_doubt(is_local(words[0]));
  printf("%016lx.%016lx ", words[1], words[0]);
  memset(rt_leaf, 0, sizeof rt_leaf);
}

// A pointer that gets out, and the one to free it by. The two sides' heaps differ, so a block of the heap is
// named by when it got out, and its bytes by their distance from that pointer.
void rt_escape(u64 allocated, u64 pointer) {
  Block *block = is_local(pointer) ? block_at(pointer) : NULL;
  spend(1000);
  if (!block || block->kind != HEAP) {
    rt_doubt(block || is_local(allocated));
    printf("%016lx/%016lx ", allocated, pointer);
    return;
  }
  int number = 0;
  while (number < now.escapes && block_at(escaped[number]) != block) number++;
  if (number == 16) stop("unfinished");
  if (number == now.escapes) escaped[now.escapes++] = pointer;
  printf("new%d+%lx%s ", number, pointer - escaped[number], allocated == block->start ? "" : "(not to be freed)");
}

// Memory that an external function hands over.
u64 rt_gift(void) { return (GIFTS + now.gifts++ % GIFTS) * WINDOW; }

// Around the call of the function under test, which each thread of the grid makes if it is for a device.
void rt_begin(void) { if (*grid) rt_share(1024), rt_launch(grid[0], grid[1], grid[2], grid[3], grid[4], grid[5]); }
void rt_end(void) { if (*grid) rt_join(); }
static void start(void) { feclearexcept(FE_INEXACT), program(), stop("returned"); }

// Where the caller sees a byte, or 0 if it cannot.
static u64 seen_at(u64 address) {
  if (!is_local(address)) {
    Block *block = block_at(address);
    return (block ? block->kind != VARIABLE : is_freed(address)) ? 0 : address;
  }
  for (int n = 0; n < now.escapes; n++)
    if (address / SPACING == escaped[n] / SPACING && block_at(address)->alive)
      return (ESCAPES + n) * WINDOW + address - escaped[n];
  return 0;
}

static void print_run(void) {
  printf("|%s", now.ending);
#define FLAG(name) printf(now.name ? " " #name : "")
  FLAG(strayed), FLAG(doubtful), FLAG(unwritten);
  FLAG(racy), FLAG(mixed), FLAG(scheduled), FLAG(sensitive), FLAG(sums), FLAG(inexact);
  printf("|");
  for (int site = 1; site < SITES; site++)
    if (now.visited[site]) printf("%d ", site);
  for (int column = 0; column < 3; column++) {  // the caller's bytes: touched, written, changed
    printf("|");
    for (int n = 0; n < now.cells; n++) {
      Cell *cell = used[n];
      u64 address = cell->address;
      if (column < 2 && cell->uses & (column ? WRITE : READ | WRITE) && !is_local(address) && !block_at(address))
        printf("%lx ", address);
      int changed = !cell->set || cell->value != cell->first || is_local(address);
      if (column == 2 && cell->uses & WRITE && changed && seen_at(address))
        printf(cell->set ? "%lx=%x " : "%lx=? ", seen_at(address), cell->value);
    }
  }
  printf("\n");
}

// Each line of the file is a run: a program, a pattern, a fill, a grid or zeros, arguments, and bytes of memory.
void rt_main(void (**programs)(void), char *path) {
  FILE *jobs = fopen(path, "r");
  for (int number, arguments, bytes; fscanf(jobs, "%d %d %d %d %d", &number, &pattern, &fill, &arguments, &bytes) == 5;) {
    run++, memset(&now, 0, sizeof now), memset(rt_zeros, 0, WIDEST), memset(rt_ones, 255, WIDEST);
    for (int n = 0; n < 6; n++) fscanf(jobs, "%lu", grid + n);
    for (int n = 0; n < arguments; n++)
      fscanf(jobs, "%lx %lx", (u64 *)rt_arguments[n] + 1, (u64 *)rt_arguments[n]);
    for (u64 address, value; bytes-- && fscanf(jobs, "%lx %lx", &address, &value) == 2;) {
      if (now.cells >= CELLS / 4) continue;
      Cell *cell = cell_at(address);
      cell->value = cell->first = value, cell->set = 1;
    }
    program = programs[number];
    schedule(start);
    print_run();
  }
  fflush(stdout);
}
