// Hands CUDA's calls to Python, by name.
#include <driver_types.h>
#include <stdint.h>

typedef uintptr_t Word;

// Python sets this, and clears it as it exits, when CuPy's destructors have yet to free their memory.
Word (*stand_in_answer)(const char* name, const Word* arguments);

static Word forward(const char* name, const Word* arguments) {
  return stand_in_answer ? stand_in_answer(name, arguments) : cudaSuccess;
}

// Every argument is an integer or a pointer, so one signature serves all calls on x86-64 and AArch64.
// cuLaunchKernel needs ten. Python ignores the words that a call did not pass.
#define FORWARD(name)                                                                         \
  Word name(Word a, Word b, Word c, Word d, Word e, Word f, Word g, Word h, Word i, Word j) { \
    return forward(#name, (Word[]){a, b, c, d, e, f, g, h, i, j});                            \
  }

#include "calls.inc"

// Only the header knows where this struct's fields lie.
Word cudaGetDeviceProperties(struct cudaDeviceProp* out, int device) {
  *out = (struct cudaDeviceProp){0};
  Word fields[10] = {(Word)out->name,   (Word)&out->totalGlobalMem,      (Word)&out->major,
                     (Word)&out->minor, (Word)&out->multiProcessorCount, device};
  return forward("cudaGetDeviceProperties", fields);
}
