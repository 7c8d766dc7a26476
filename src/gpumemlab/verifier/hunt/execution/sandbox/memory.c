// The memory of a program under test. Every address is virtual, so no program can harm the next.
enum { CELLS = 1 << 18, BLOCKS = 1 << 16, LONGEST = 1 << 16 };
enum { READ = 1, WRITE = 2, ATOMIC = 4 };
enum { VARIABLE, CONSTANT, SHARED, DYNAMIC_SHARED, HEAP, ALLOCA, ATTRIBUTION };  // the first four are globals
static const u64 LOCAL = 0x7eull << 56, SPACING = 1ull << 32, WINDOW = 1ull << 42;
static const u64 GIFTS = 1024, ESCAPES = 2048;  // the first windows of each

// For reads, writes and atomics, `last` keeps a use and the latest that was concurrent with it.
typedef struct { u64 address; int run; uint8_t uses, value, first, set; Use last[3][2]; } Cell;
typedef struct { u64 start, size, alignment; int kind, alive, owner; } Block;

_Alignas(64) uint8_t rt_loaded[WIDEST], rt_zeros[WIDEST], rt_ones[WIDEST];
static Cell cells[CELLS], *used[CELLS];
static Block blocks[BLOCKS];

static u64 window(u64 address) { return (address + WINDOW / 2) / WINDOW; }
static int is_local(u64 address) { return address >> 48 == LOCAL >> 48; }

static Block *block_at(u64 address) {
  if (address >> 56 == LOCAL >> 56) {
    u64 number = (address - LOCAL) / SPACING;
    rt_undefined(number >= now.blocks);
    return &blocks[number];
  }
  for (Block *block = blocks; block < blocks + now.globals; block++)
    if (window(address) == window(block->start)) return block;
  return NULL;
}

static int is_freed(u64 address) {
  for (int n = 0; n < now.frees; n++)
    if (now.freed[n] == window(address)) return 1;
  return 0;
}

// The caller's memory holds small i64s, floats of one magnitude, small i32s, or floats with short fractions.
// Pattern 0 gives only listed bytes.
static uint8_t initial(u64 address) {
  u64 mixed = (address + pattern) * 0x9e3779b97f4a7c15;
  mixed = (mixed ^ mixed >> 29) * 0xbf58476d1ce4e5b9 >> 40;
  switch (pattern % 4) {
    case 0: return address % 8 ? 0 : mixed % 4;
    case 1: return address % 4 == 3 ? 64 : mixed;
    case 2: return address % 4 ? 0 : mixed % 4;
    default: return address % 4 == 3 ? 64 : address % 4 == 2 ? mixed & 0xf0 : 0;
  }
}

static Cell *cell_at(u64 address) {
  u64 slot = ((address / 4 * 0x9e3779b97f4a7c15 >> 40) * 4 + address % 4) % CELLS;
  while (cells[slot].run == run && cells[slot].address != address) slot = (slot + 1) % CELLS;
  if (cells[slot].run != run) {
    if (now.cells > CELLS / 2) stop("unfinished");
    Block *block = block_at(address);
    int given = !block || block->kind <= CONSTANT;
    uint8_t value = given ? initial(address) : fill;
    cells[slot] = (Cell){address, run, 0, value, value, given && (pattern || window(address) / GIFTS == 1)};
    used[now.cells++] = &cells[slot];
  }
  return &cells[slot];
}

static Cell *touch(u64 address, int how) {
  Cell *cell = cell_at(address);
  cell->uses |= how;
  if (now.task) {
    int kind = how & ATOMIC ? 2 : how == WRITE;
    for (int other = 0; other < 3; other++)
      if ((kind || other) && (concurrent(cell->last[other][0]) || concurrent(cell->last[other][1]))) {
        now.racy |= other != kind || kind == 1;
        now.mixed |= other != kind;
        now.scheduled |= kind == 2;
      }
    cell->last[kind][concurrent(cell->last[kind][0])] = (Use){now.task, now.phase};
  }
  return cell;
}

// An alloca may lie wherever its alignment allows, so an address that is aligned here only by luck is not.
void rt_aligned(u64 address, u64 alignment) {
  Block *block = block_at(address);
  if (address % alignment || (block && block->kind == ALLOCA && alignment > block->alignment)) stop("misaligned");
}

static void check(u64 address, u64 size, u64 alignment, int how) {
  if (size > LONGEST) stop("unfinished");
  spend(1 + size / 8);
  Block *block = block_at(address);
  rt_undefined(address < 4096);
  rt_doubt(!window(address));  // made from an integer
  if (block) {
    rt_undefined(now.strayed = size > block->size || address - block->start > block->size - size);
    rt_doubt(!block->alive);  // a dead alloca reads as poison
    rt_undefined(!block->alive && (how & WRITE || block->kind == HEAP));
    rt_undefined(block->kind == CONSTANT && how & WRITE);
  }
  rt_undefined(!block && is_freed(address));
  rt_aligned(address, alignment);
}

static void put(u64 address, u64 size, uint8_t *values, uint8_t *set, int how) {
  for (u64 at = 0; at < size; at++) {
    Cell *cell = touch(address + at, how);
    cell->value = values[at], cell->set = set[at];
    // The address of a local allocation is not the same on both sides.
    rt_doubt(at % 8 == 7 && set[at] && values[at] == LOCAL >> 56 && !values[at - 1] && !is_local(address));
  }
}

static void get(u64 address, u64 size, u64 alignment, int how, uint8_t *values) {
  if (values - rt_loaded + size > WIDEST) stop("unfinished");
  check(address, size, alignment, READ);
  for (u64 at = 0; at < size; at++) {
    Cell *cell = touch(address + at, how);
    rt_unwritten(!cell->set);
    values[at] = cell->value;
  }
}
void rt_read(u64 address, u64 size, u64 alignment, int atomic) {
  get(address, size, alignment, READ | atomic * ATOMIC, rt_loaded);
}
void rt_read_lane(u64 address, u64 size, u64 alignment, int on, u64 lane) {
  if (on & 1) get(address, size, alignment, READ, rt_loaded + lane * size);
}

// The value has been stored over zeros and over ones. Where the two still differ, it has padding.
void rt_write(u64 address, u64 size, u64 alignment, int atomic) {
  uint8_t set[WIDEST];
  if (size > WIDEST) stop("unfinished");
  check(address, size, alignment, WRITE);
  for (u64 at = 0; at < size; at++) set[at] = rt_zeros[at] == rt_ones[at];
  put(address, size, rt_zeros, set, WRITE | atomic * ATOMIC);
  memset(rt_zeros, 0, size), memset(rt_ones, 255, size);
}

void rt_update(u64 address, u64 size, u64 alignment) {
  memcpy(rt_zeros, rt_loaded, size), memcpy(rt_ones, rt_loaded, size);
  rt_write(address, size, alignment, 1);
}
void rt_write_lane(u64 address, u64 size, u64 alignment, int on, u64 lane) {
  if (!(on & 1)) return;
  memcpy(rt_zeros, rt_loaded + lane * size, size), memcpy(rt_ones, rt_zeros, size);
  rt_write(address, size, alignment, 0);
}

static uint8_t moved[LONGEST], moved_set[LONGEST];
void rt_memmove(u64 to, u64 to_alignment, u64 from, u64 from_alignment, u64 size) {
  if (!size) return;
  check(from, size, from_alignment, READ), check(to, size, to_alignment, WRITE);
  for (u64 at = 0; at < size; at++) {
    Cell *cell = touch(from + at, READ);
    moved[at] = cell->value, moved_set[at] = cell->set;
    rt_doubt(!pattern && !cell->set && !is_local(from));
  }
  put(to, size, moved, moved_set, WRITE);
}

void rt_memcpy(u64 to, u64 to_alignment, u64 from, u64 from_alignment, u64 size) {
  rt_undefined(to != from && (to - from < size || from - to < size));
  rt_memmove(to, to_alignment, from, from_alignment, size);
}

void rt_memset(u64 to, u64 alignment, int value, u64 size) {
  if (!size) return;
  check(to, size, alignment, WRITE);
  memset(moved, value, size), memset(moved_set, 1, size);
  put(to, size, moved, moved_set, WRITE);
}

static i64 word(u64 address) { return rt_read(address, 8, 1, 0), *(i64 *)rt_loaded; }

// What MLIR's runtime library does for a strided copy. Each side is a rank and a pointer to a descriptor.
void rt_memrefCopy(u64 size, u64 source, u64 target) {
  u64 rank = word(source), sides[2] = {word(source + 8), word(target + 8)}, count = 1;
  u64 low[2] = {-1, -1}, high[2] = {0, 0};
  for (u64 axis = 0; axis < rank; axis++) rt_extent(count *= word(sides[0] + 24 + 8 * axis));
  for (u64 number = 0; number < count; number++) {
    u64 at[2];
    for (int side = 0; side < 2; side++) {
      u64 element = word(sides[side] + 16), rest = number;
      for (u64 axis = rank; axis--;) {
        u64 extent = word(sides[0] + 24 + 8 * axis);
        element += rest % extent * word(sides[side] + 24 + 8 * (rank + axis)), rest /= extent;
      }
      at[side] = word(sides[side] + 8) + element * size;
      if (at[side] < low[side]) low[side] = at[side];
      if (at[side] + size > high[side]) high[side] = at[side] + size;
    }
    rt_memmove(at[1], 1, at[0], 1, size);
  }
  rt_doubt(low[0] < high[1] && low[1] < high[0]);  // the order of the elements is not specified
}

// A block is aligned as it asks, and no better.
static u64 allocate(u64 size, u64 alignment, int kind, int alive) {
  if (now.blocks == BLOCKS || size > LARGEST) stop("unfinished");
  u64 start = LOCAL + now.blocks * SPACING + SPACING / 2 + alignment;
  blocks[now.blocks++] = (Block){start, size, alignment, kind, alive, now.thread};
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
  if (number >= 16) stop("unfinished");
  return now.shared[number] ? now.shared[number] : (now.shared[number] = allocate(size, 16, ATTRIBUTION, 1));
}
u64 rt_aligned_alloc(u64 alignment, u64 size) {
  rt_doubt(!alignment || alignment & (alignment - 1) || size % alignment);
  return rt_extent(alignment), allocate(size, alignment, HEAP, 1);
}

// Only a constant is known to hold its initial value. Another function may have changed a variable.
void rt_global(u64 address, u64 size, int kind, uint8_t *contents) {
  blocks[now.blocks++] = (Block){address, size, 1, kind, 1}, now.globals++;
  for (u64 at = 0; contents && at < size; at++) {
    Cell *cell = cell_at(address + at);
    cell->value = contents[at], cell->set = 1;
  }
}
static void forget(Block *block) {
  for (u64 at = 0; at < block->size; at++) {
    Cell *cell = cell_at(block->start + at);
    *cell = (Cell){cell->address, run, 0, fill};
  }
}
static void new_shared_memory(void) {
  memset(now.shared, 0, sizeof now.shared);
  for (Block *block = blocks; block < blocks + now.globals; block++) {
    if (block->kind == DYNAMIC_SHARED) block->size = now.dynamic_bytes;
    if (block->kind >= SHARED) forget(block);
  }
}
void rt_share(uint32_t bytes) { now.dynamic_bytes = bytes, spend(bytes); }
u64 rt_shared_bytes(void) { return now.dynamic_bytes; }

void rt_free(u64 address) {
  if (!address) return;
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
  block->alive = alive, forget(block);
}
u64 rt_save(void) { return now.blocks; }
void rt_restore(u64 mark) {
  for (Block *block = blocks + mark; block < blocks + now.blocks; block++)
    if (block->kind == ALLOCA && block->owner == now.thread) block->alive = 0;
}
void rt_call(u64 site) { now.caller = site; }
u64 rt_enter(void) {
  if (++now.depth > 200) stop("unfinished");
  u64 frame = (u64)now.path << 32 | rt_save();
  now.path = now.path * 65599 + now.caller;
  return frame;
}
void rt_leave(u64 frame) { now.depth--, now.path = frame >> 32, rt_restore((uint32_t)frame); }

// A GEP with flags. Of the caller's memory no bounds are known, so only a long step is in doubt.
void rt_offset(u64 from, u64 to) {
  Block *block = block_at(from);
  if (block) rt_doubt(from - block->start > block->size || to - block->start > block->size);
  else rt_doubt(window(from) != window(to));
}

void rt_apart(u64 one, u64 other) { rt_doubt(window(one) == window(other)); }
