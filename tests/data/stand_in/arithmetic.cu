// What kernels compute, against the host.
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <mma.h>

#include <cmath>
#include <type_traits>

#include "cases.h"

using namespace nvcuda::wmma;

template <typename T>
T* managed(int count) {
  T* data;
  OK(cudaMallocManaged(&data, count * sizeof(T)));
  return data;
}

constexpr int kFunctions = 28;

template <typename T>
__host__ __device__ void evaluate(T x, T* out) {
  const T y = x / 8;
  const T all[kFunctions]{sin(x),   cos(x * 1000000), tan(x),  exp(x),      exp2(x),     expm1(y),       log(x),
                          log2(x),  log1p(x),         sqrt(x), cbrt(x),     pow(x, y),   tanh(y),        sinh(x),
                          asin(y),  acos(y),          atan(x), atan2(x, y), erf(y),      erfc(x),        tgamma(x),
                          round(x), floor(-x),        rint(x), 1 / x,       hypot(x, y), fmod(x, T(.3)), ldexp(x, 5)};
  for (int at = 0; at < kFunctions; ++at) out[at] = all[at];
}

template <typename T>
__global__ void evaluate_all(const T* in, T* out) {
  evaluate(in[threadIdx.x], out + threadIdx.x * kFunctions);
}

template <typename T>
void compare_library(T tolerance) {
  T *in = managed<T>(32), *out = managed<T>(32 * kFunctions), expected[kFunctions];
  for (int at = 0; at < 32; ++at) in[at] = T(0.125) + at * T(0.21875);
  evaluate_all<<<1, 32>>>(in, out);
  OK(cudaDeviceSynchronize());
  for (int at = 0; at < 32 * kFunctions; ++at) {
    evaluate(in[at / kFunctions], expected);
    EXPECT(std::fabs(out[at] - expected[at % kFunctions]) <= tolerance * std::fabs(out[at]));
  }
}

CASE(math_library) {
  compare_library<float>(2e-6);
  compare_library<double>(4e-15);
}

__global__ void round_and_pack(double one, int large, float tiny, double* out) {
  out[0] = __ddiv_rd(one, 3);
  out[1] = __ddiv_ru(one, 3);
  out[2] = __dadd_rz(one, -0x1p-60);
  unsigned packed;
  asm("cvt.pack.sat.s8.s32.b32 %0, %1, %2, 0x1234;" : "=r"(packed) : "r"(large), "r"(-large));
  out[3] = packed;
  unsigned short narrow;
  float wide;
  asm("cvt.rn.ftz.f16.f32 %0, %1;" : "=h"(narrow) : "f"(tiny));
  asm("cvt.ftz.f32.f16 %0, %1;" : "=f"(wide) : "h"(narrow));
  out[4] = wide;
}

CASE(rounding) {
  double* out = managed<double>(5);
  round_and_pack<<<1, 1>>>(1, 300, 0x1p-20f, out);
  OK(cudaDeviceSynchronize());
  EXPECT(out[0] == 0x1.5555555555555p-2 && out[1] == 0x1.5555555555556p-2 && out[2] == 1 - 0x1p-53);
  EXPECT(out[3] == 0x12347F80 && out[4] == 0x1p-20);
}

template <int M, int N, int K, typename Factor, typename LayoutB, typename Stored, typename Sum>
__global__ void multiply_tiles(const Stored* a, const Stored* b, Sum* c) {
  fragment<matrix_a, M, N, K, Factor, row_major> left;
  fragment<matrix_b, M, N, K, Factor, LayoutB> right;
  fragment<accumulator, M, N, K, Sum> sum;
  load_matrix_sync(left, a, 32);
  load_matrix_sync(right, b, 32);
  load_matrix_sync(sum, c, 32, mem_row_major);
  mma_sync(sum, left, right, sum);
  store_matrix_sync(c + 1024, sum, 32, mem_col_major);
}

template <int M, int N, int K, typename Stored, typename Sum, typename LayoutB, typename Factor = Stored>
void compare_tiles() {
  Stored *a = managed<Stored>(1024), *b = managed<Stored>(1024);
  Sum* c = managed<Sum>(2048);
  for (int at = 0; at < 1024; ++at) a[at] = float(at % 7 - 3), b[at] = float(at % 5 - 2), c[at] = float(at % 11);
  multiply_tiles<M, N, K, Factor, LayoutB><<<1, 32>>>(a, b, c);
  OK(cudaDeviceSynchronize());
  for (int at = 0; at < M * N; ++at) {
    const int row = at / N, column = at % N;
    float sum = c[row * 32 + column];
    for (int k = 0; k < K; ++k)
      sum += float(a[row * 32 + k]) * float(b[std::is_same_v<LayoutB, row_major> ? k * 32 + column : column * 32 + k]);
    EXPECT(float(c[1024 + column * 32 + row]) == sum);
  }
}

CASE(wmma) {
  compare_tiles<16, 16, 16, half, float, col_major>();
  compare_tiles<8, 32, 16, half, half, row_major>();
  compare_tiles<32, 8, 16, nv_bfloat16, float, row_major>();
  compare_tiles<16, 16, 8, float, float, col_major, precision::tf32>();
  compare_tiles<16, 16, 16, signed char, int, col_major>();
  compare_tiles<8, 8, 4, double, double, col_major>();
}

// PTX ISA, Matrix Fragments for mma.m16n8k4 with .f64: A is row + k, and B is column * k.
__global__ void multiply_doubles(double* out) {
  const int group = threadIdx.x / 4, k = threadIdx.x % 4;
  double* const d = out + group * 8 + k * 2;
  asm("mma.sync.aligned.m16n8k4.row.col.f64.f64.f64.f64 {%0, %1, %2, %3}, {%4, %5}, {%6}, {%7, %7, %7, %7};"
      : "=d"(d[0]), "=d"(d[1]), "=d"(d[64]), "=d"(d[65])
      : "d"(double(group + k)), "d"(double(group + 8 + k)), "d"(double(group * k)), "d"(0.5));
}

// Each of the 32 terms is -1 times 15.
__global__ void multiply_nibbles(int* out) {
  asm("mma.sync.aligned.m8n8k32.row.col.s32.s4.u4.s32 {%0, %1}, {%2}, {%2}, {%3, %3};"
      : "=r"(out[threadIdx.x]), "=r"(out[32 + threadIdx.x])
      : "r"(-1), "r"(1));
}

CASE(mma_of_nibbles) {
  int* out = managed<int>(64);
  multiply_nibbles<<<1, 32>>>(out);
  OK(cudaDeviceSynchronize());
  EXPECT(out[0] == -479 && out[63] == -479);
}

CASE(mma) {
  double* out = managed<double>(128);
  multiply_doubles<<<1, 32>>>(out);
  OK(cudaDeviceSynchronize());
  for (int at = 0; at < 128; ++at) EXPECT(out[at] == at % 8 * (at / 8 * 6 + 14) + 0.5);
}
