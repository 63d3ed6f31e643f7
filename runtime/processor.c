#include "runtime/processor.h"

#include <stdio.h>
#include <string.h>

#include "runtime/status.h"

#ifdef __x86_64__
#include <cpuid.h>

enum { EAX, EBX, ECX, EDX };
enum { NO_STATE = 0, YMM_STATE = 0x6, ZMM_STATE = 0xe6 };  // what the system must save: XCR0
enum { BASIC, STRUCTURED, EXTENDED };

static const unsigned cpuid_leaves[][2] = {{1, 0}, {7, 0}, {0x80000001, 0}};

// Those of the levels x86-64-v2 to x86-64-v4.
static const struct {
  char name[12];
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
    {"avx", BASIC, ECX, YMM_STATE, bit_AVX},
    {"fma", BASIC, ECX, YMM_STATE, bit_FMA},
    {"f16c", BASIC, ECX, YMM_STATE, bit_F16C},
    {"bmi", STRUCTURED, EBX, NO_STATE, bit_BMI},
    {"bmi2", STRUCTURED, EBX, NO_STATE, bit_BMI2},
    {"avx2", STRUCTURED, EBX, YMM_STATE, bit_AVX2},
    {"avx512f", STRUCTURED, EBX, ZMM_STATE, bit_AVX512F},
    {"avx512dq", STRUCTURED, EBX, ZMM_STATE, bit_AVX512DQ},
    {"avx512cd", STRUCTURED, EBX, ZMM_STATE, bit_AVX512CD},
    {"avx512bw", STRUCTURED, EBX, ZMM_STATE, bit_AVX512BW},
    {"avx512vl", STRUCTURED, EBX, ZMM_STATE, bit_AVX512VL},
    {"lzcnt", EXTENDED, ECX, NO_STATE, bit_LZCNT},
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
  return true;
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

const char *tilert_processor_family(void) { return "aarch64"; }

bool tilert_lacks_feature(const char *name) { return strcmp(name, "neon") != 0; }

void tilert_describe_processor(char *text, size_t size) { snprintf(text, size, "aarch64"); }

#else
#error "tilert runs on x86-64 and aarch64"
#endif
