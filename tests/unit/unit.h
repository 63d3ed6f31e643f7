// The CUnit harness. A file tests/unit/AREA/NAME.c holds one suite, and no other file lists it:
//
//   static void an_empty_range_has_no_tiles(void) { CU_ASSERT_EQUAL(tile_count(0, 8), 0); }
//
//   UNIT_SUITE(UNIT_TEST(an_empty_range_has_no_tiles))
//
// The areas `runtime` and `tilerun` go into build/bin/unit_runtime, and all others into
// build/bin/unit_compiler. TILE_SOURCE_DIRECTORY and TILE_BUILD_DIRECTORY are string macros.
#ifndef TESTS_UNIT_UNIT_H
#define TESTS_UNIT_UNIT_H

#include <CUnit/CUnit.h>
#include <stddef.h>

typedef struct {
  const char *name;
  CU_TestFunc run;
} UnitTest;

void unit_add_suite(const char *path, const UnitTest *tests, size_t count);

#define UNIT_TEST(function) \
  { #function, function }

#define UNIT_SUITE(...)                                            \
  __attribute__((constructor)) static void add_suite(void) {       \
    static const UnitTest tests[] = {__VA_ARGS__};                 \
    unit_add_suite(__FILE__, tests, sizeof tests / sizeof *tests); \
  }

#endif
