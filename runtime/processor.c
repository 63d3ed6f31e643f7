#include "runtime/processor.h"

#include <stdio.h>
#include <string.h>

#include "runtime/status.h"

#ifdef __x86_64__
#include <cpuid.h>

enum { EAX, EBX, ECX, EDX };
enum { NO_STATE = 0, YMM_STATE = 0x6, ZMM_STATE = 0xe6 };  // what the system must save: XCR0
enum { BASIC, STRUCTURED, STRUCTURED_1, EXTENDED };

static const unsigned cpuid_leaves[][2] = {{1, 0}, {7, 0}, {7, 1}, {0x80000001, 0}};

static const struct {
  char name[20];
  uint8_t leaf, word, state;
  unsigned mask;
} x86_features[] = {
    {"sse3", BASIC, ECX, NO_STATE, bit_SSE3},
    {"ssse3", BASIC, ECX, NO_STATE, bit_SSSE3},
    {"sse4.1", BASIC, ECX, NO_STATE, bit_SSE4_1},
    {"sse4.2", BASIC, ECX, NO_STATE, bit_SSE4_2},
    {"popcnt", BASIC, ECX, NO_STATE, bit_POPCNT},
    {"movbe", BASIC, ECX, NO_STATE, bit_MOVBE},
    {"cx16", BASIC, ECX, NO_STATE, bit_CMPXCHG16B},
    {"pclmul", BASIC, ECX, NO_STATE, bit_PCLMUL},
    {"avx", BASIC, ECX, YMM_STATE, bit_AVX},
    {"fma", BASIC, ECX, YMM_STATE, bit_FMA},
    {"f16c", BASIC, ECX, YMM_STATE, bit_F16C},
    {"bmi", STRUCTURED, EBX, NO_STATE, bit_BMI},
    {"bmi2", STRUCTURED, EBX, NO_STATE, bit_BMI2},
    {"adx", STRUCTURED, EBX, NO_STATE, bit_ADX},
    {"avx2", STRUCTURED, EBX, YMM_STATE, bit_AVX2},
    {"avx512f", STRUCTURED, EBX, ZMM_STATE, bit_AVX512F},
    {"avx512dq", STRUCTURED, EBX, ZMM_STATE, bit_AVX512DQ},
    {"avx512ifma", STRUCTURED, EBX, ZMM_STATE, bit_AVX512IFMA},
    {"avx512cd", STRUCTURED, EBX, ZMM_STATE, bit_AVX512CD},
    {"avx512bw", STRUCTURED, EBX, ZMM_STATE, bit_AVX512BW},
    {"avx512vl", STRUCTURED, EBX, ZMM_STATE, bit_AVX512VL},
    {"gfni", STRUCTURED, ECX, NO_STATE, bit_GFNI},
    {"avx512vbmi", STRUCTURED, ECX, ZMM_STATE, bit_AVX512VBMI},
    {"avx512vbmi2", STRUCTURED, ECX, ZMM_STATE, bit_AVX512VBMI2},
    {"avx512vnni", STRUCTURED, ECX, ZMM_STATE, bit_AVX512VNNI},
    {"avx512bitalg", STRUCTURED, ECX, ZMM_STATE, bit_AVX512BITALG},
    {"avx512vpopcntdq", STRUCTURED, ECX, ZMM_STATE, bit_AVX512VPOPCNTDQ},
    // Not every compiler's cpuid.h names these.
    {"avx512fp16", STRUCTURED, EDX, ZMM_STATE, 1U << 23},
    {"avxvnni", STRUCTURED_1, EAX, YMM_STATE, 1U << 4},
    {"avx512bf16", STRUCTURED_1, EAX, ZMM_STATE, 1U << 5},
    {"avxifma", STRUCTURED_1, EAX, YMM_STATE, 1U << 23},
    {"avxvnniint8", STRUCTURED_1, EDX, YMM_STATE, 1U << 4},
    {"avxneconvert", STRUCTURED_1, EDX, YMM_STATE, 1U << 5},
    {"lzcnt", EXTENDED, ECX, NO_STATE, 1U << 5},
    {"sse4a", EXTENDED, ECX, NO_STATE, bit_SSE4a},
    {"xop", EXTENDED, ECX, YMM_STATE, bit_XOP},
    {"fma4", EXTENDED, ECX, YMM_STATE, bit_FMA4},
};

static unsigned cpuid_word(int leaf, int word) {
  unsigned words[4] = {0};
  __get_cpuid_count(cpuid_leaves[leaf][0], cpuid_leaves[leaf][1], &words[EAX], &words[EBX],
                    &words[ECX], &words[EDX]);
  return words[word];
}

static bool system_saves(unsigned state) {
  if (state == NO_STATE) return true;
  if (!(cpuid_word(BASIC, ECX) & bit_OSXSAVE)) return false;
  unsigned low, high;
  __asm__ volatile("xgetbv" : "=a"(low), "=d"(high) : "c"(0));
  return (low & state) == state;
}

const char *tilert_processor_family(void) { return "x86-64"; }

bool tilert_lacks_feature(const char *name) {
  for (int i = 0; i < COUNT_OF(x86_features); i++) {
    if (strcmp(name, x86_features[i].name) != 0) continue;
    return !(cpuid_word(x86_features[i].leaf, x86_features[i].word) & x86_features[i].mask) ||
           !system_saves(x86_features[i].state);
  }
  return false;
}

void tilert_describe_processor(char *text, size_t size) {
  unsigned brand[13] = {0};
  for (unsigned i = 0; i < 3; i++) {
    __get_cpuid(0x80000002 + i, &brand[4 * i], &brand[4 * i + 1], &brand[4 * i + 2],
                &brand[4 * i + 3]);
  }
  const char *name = (const char *)brand + strspn((const char *)brand, " ");
  int length = (int)strlen(name);
  while (length > 0 && name[length - 1] == ' ') length--;
  snprintf(text, size, "%.*s", length, name);
}

#elif defined __aarch64__
#include <sys/auxv.h>

static const struct {
  char name[12];
  uint8_t word, bit;
} arm_features[] = {{"lse", AT_HWCAP, 8},   {"fullfp16", AT_HWCAP, 10}, {"rdm", AT_HWCAP, 12},
                    {"rcpc", AT_HWCAP, 15}, {"sha3", AT_HWCAP, 17},     {"dotprod", AT_HWCAP, 20},
                    {"sve", AT_HWCAP, 22},  {"sve2", AT_HWCAP2, 1},     {"i8mm", AT_HWCAP2, 13},
                    {"bf16", AT_HWCAP2, 14}};

const char *tilert_processor_family(void) { return "aarch64"; }

bool tilert_lacks_feature(const char *name) {
  for (int i = 0; i < COUNT_OF(arm_features); i++) {
    if (strcmp(name, arm_features[i].name) != 0) continue;
    return !(getauxval(arm_features[i].word) >> arm_features[i].bit & 1);
  }
  return false;
}

void tilert_describe_processor(char *text, size_t size) { snprintf(text, size, "aarch64"); }

#else
#error "tilert runs on x86-64 and aarch64"
#endif
