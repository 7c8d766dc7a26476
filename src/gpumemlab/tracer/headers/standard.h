// What kernels take from the C library's headers, which neither NVRTC nor a bare clang can read.
#ifndef GPUMEMLAB_STANDARD
#define GPUMEMLAB_STANDARD
#define GPUMEMLAB_INTEGERS                                                  \
  typedef signed char int8_t;   typedef unsigned char uint8_t;             \
  typedef short int16_t;        typedef unsigned short uint16_t;           \
  typedef int int32_t;          typedef unsigned uint32_t;                 \
  typedef long int64_t;         typedef unsigned long uint64_t;            \
  typedef long intptr_t;        typedef unsigned long uintptr_t;           \
  typedef long ptrdiff_t;       typedef unsigned long size_t;
GPUMEMLAB_INTEGERS
namespace std { GPUMEMLAB_INTEGERS }
typedef unsigned uint;
#define CHAR_BIT 8
#define UINT8_MAX 255
#define UINT16_MAX 65535
#define INT32_MAX INT_MAX
#define INT32_MIN INT_MIN
#define UINT32_MAX UINT_MAX
#define INT64_MAX 9223372036854775807l
#define INT64_MIN (-INT64_MAX - 1)
#define UINT64_MAX (~0ul)
#define SIZE_MAX UINT64_MAX
#define INT_MAX 2147483647
#define INT_MIN (-INT_MAX - 1)
#define UINT_MAX 4294967295u
#define FLT_MAX 3.40282347e+38f
#define FLT_MIN 1.17549435e-38f
#define FLT_EPSILON 1.19209290e-7f
#define DBL_MAX 1.7976931348623157e+308
#define M_PI 3.14159265358979323846
#define INFINITY __int_as_float(0x7f800000)
#define NAN __int_as_float(0x7fffffff)
#endif
