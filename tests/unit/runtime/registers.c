// Launches by raw registers. Launches by name are tested from Python.
#include "tests/unit/runtime/fixture.h"

// kernel k(out y: f32[N - 1, D], b: optional f32[D]) case D = {2, 4}; with b only for D = 4.
// Each specialisation launches its own count of blocks.
#define SPECIALIZATION(d, absent, blocks)                                                     \
  "kernel k own 4 fixed\n tensor y f32 0 out 2 0\n extent 4 N%20-%201 1 1\n extent 3 D 2 2\n" \
  "tensor b f32 1 in 1 0 optional " absent                                                    \
  "\n extent 3 D 2 2\n size N 2\n size D 3\n"                                                 \
  "case D " #d " 3 " #d                                                                       \
  "\n program 5\n constant 4 1\n sub i64 4 2 4\n config 0\n"                                  \
  "stage 0 k 1 0\n program 7\n constant 4 100\n ne i64 4 2 4\n allow 4\n reserve 5 5\n"       \
  "constant 6 " #blocks "\n launch 0 6\n"

static const char text[] =
    SPECIALIZATION(2, "absent", 1) SPECIALIZATION(4, "absent", 2) SPECIALIZATION(4, "", 3) "end\n";

static tilert_status launch(uint64_t y, uint64_t b, int64_t n, uint64_t d) {
  reset_script();
  Fixture fixture;
  tilert_module *module;
  ASSERT_OK(open_fixture(&fixture, "ref", 1));
  ASSERT_OK(load_text(fixture.device, text, &module));
  tilert_status status = tilert_launch(fixture.stream, tilert_module_kernel(module, 0),
                                       (uint64_t[]){y, b, (uint64_t)n, d}, TILERT_BEST);
  tilert_module_unload(module);
  close_fixture(&fixture);
  return status;
}

static void cases_and_null_addresses_choose_the_specialisation(void) {
  CU_ASSERT(launch(4096, 0, 3, 2) == TILERT_OK && script.blocks == 1);
  CU_ASSERT(launch(4096, 0, 3, 4) == TILERT_OK && script.blocks == 2);
  CU_ASSERT(launch(4096, 8192, 3, 4) == TILERT_OK && script.blocks == 3);
  CU_ASSERT(launch(0, 0, 1, 2) == TILERT_OK);  // an empty tensor needs no address
}

static void wrong_registers_are_refused(void) {
  ASSERT_FAILS(launch(4096, 0, 3, 3), TILERT_REFUSED,
               "no specialisation fits (N = 3, D = 3); case D = {2, 4}");
  ASSERT_FAILS(launch(4096, 0, -1, 2), TILERT_REFUSED, "size N is -1, which is negative");
  ASSERT_FAILS(launch(4096, 0, 0, 2), TILERT_REFUSED,
               "extent N - 1 of 'y' is -1, which is negative");
  ASSERT_FAILS(launch(4096, 0, (INT64_C(1) << 48) + 1, 2), TILERT_REFUSED, "which is above 2^48");
  ASSERT_FAILS(launch(4096, 0, INT64_C(1) << 48, 2), TILERT_REFUSED,
               "the span of 'y' is above 2^48");
  ASSERT_FAILS(launch(0, 0, 3, 2), TILERT_REFUSED, "the address of 'y' is null");
  ASSERT_FAILS(launch(4098, 0, 3, 2), TILERT_REFUSED, "not aligned to its 4-byte elements");
  ASSERT_FAILS(launch(4096, 4124, 3, 4), TILERT_REFUSED, "'y' is written, and overlaps 'b'");
  ASSERT_FAILS(launch(4096, 0, 100, 2), TILERT_REFUSED, "no configuration is allowed");
  CU_ASSERT_EQUAL(script.blocks, 0);
}

UNIT_SUITE(UNIT_TEST(cases_and_null_addresses_choose_the_specialisation),
           UNIT_TEST(wrong_registers_are_refused))
