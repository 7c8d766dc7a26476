// Struct code as people write it. Unoptimised, clang keeps every local in an alloca.
typedef struct { int x, y; } Point;
typedef struct { char tag; double weight; } Padded;
typedef struct { Point corners[3]; long id; } Shape;
typedef struct __attribute__((packed)) { char tag; Point at; } Packed;
typedef union { float real; int whole; unsigned char bytes[4]; } Pun;
typedef struct { unsigned low : 3, high : 7; } Bits;
void publish(Point *);

int nested(int a) { Shape s = {0}; s.corners[1].y = a; return s.corners[1].y + s.corners[2].x; }
int punned(float f) { Pun p; p.real = f; return p.whole + p.bytes[1]; }
int bit_fields(int v) { Bits b; b.low = v; b.high = v >> 3; return b.low + b.high; }
int by_value(Shape s) { Point p = s.corners[1]; return p.x; }
int escapes(int a) { Point p = {a, 2}, q = {3, 4}; publish(&p); return p.x + q.y; }
void swap(Point *a, Point *b) { Point t = *a; *a = *b; *b = t; }
int switched(int c) {
  Point p = {1, 2};
  switch (c) { case 0: p.x = 5; break; case 7: p.y = 9; break; default: p.x = p.y; }
  return p.x * p.y;
}

// Values that may be `undef` and are used twice, and addresses that are used as numbers.
int squared(Point *p) { publish(p); int x = p->x, y = x + 1; return y * y - x; }
long distance(int *p, int *q) { long d = q - p; return d > 4 && p != 0 ? p[d - 1] : d; }
int *rounded(int *p) { return (int *)(((unsigned long)p + 15) & ~15ul); }
int *overwritten(long x, int *q) { int *p = (int *)x; p = q; return p; }
int punned_pointer(long x) { union { int *p; long l; } u; u.l = x; return x > 0 ? *u.p : 0; }

// MLIR drops the padding of the first, and takes the other two for aligned.
void swap_padded(Padded *a, Padded *b) { Padded t = *a; *a = *b; *b = t; }
int unaligned(const char *bytes) { int n; __builtin_memcpy(&n, bytes, sizeof n); return n; }
int packed_field(Packed *p) { Point at = p->at; return at.y; }
