#include "compiler/ir/layout.h"

#include "compiler/passes/tiles/layouts.h"
#include "tests/unit/unit.h"

static const Layout blocked = {
    {{FROM_REGISTER, 4, 1}, {FROM_LANE, 32, 1}, {FROM_WARP, 4, 1}, {FROM_REGISTER, 2, 4}}, 4};

static void an_element_is_its_digits_in_mixed_radix(void) {
  CU_ASSERT_EQUAL(layout_element(&blocked, (Place){.register_number = 5, .lane = 3, .warp = 1}),
                  653);
  CU_ASSERT_EQUAL(layout_extent(&blocked), 1024);
  CU_ASSERT_EQUAL(layout_size(&blocked, FROM_REGISTER), 8);
  CU_ASSERT_EQUAL(layout_vector(&blocked), 4);
}

static void lanes_that_differ_in_no_digit_share_an_element(void) {
  Layout rows = {{{FROM_LANE, 4, 8}}, 1};
  CU_ASSERT_EQUAL(layout_element(&rows, (Place){.lane = 16}), 2);
  CU_ASSERT_EQUAL(layout_element(&rows, (Place){.lane = 23}), 2);
  CU_ASSERT_EQUAL(layout_vector(&rows), 1);
}

static void adjacent_digits_merge(void) {
  Layout layout = {0};
  layout_append(&layout, (Digit){FROM_LANE, 2, 1});
  layout_append(&layout, (Digit){FROM_LANE, 2, 2});
  layout_append(&layout, (Digit){FROM_WARP, 1, 1});
  layout_append(&layout, (Digit){FROM_LANE, 2, 8});
  CU_ASSERT_EQUAL(layout.count, 2);
  CU_ASSERT_EQUAL(layout.digits[0].size, 4);
}

static void free_digits_are_the_primes_that_no_axis_takes(void) {
  Loop loop = {.layout = {{{FROM_WARP, 2, 2}}, 1}};
  Node axis = {.loop = &loop}, *axes[] = {&axis};
  Layout left = free_digits(FROM_WARP, 12, (Nodes){axes, 1, 1});
  CU_ASSERT_EQUAL(left.count, 2);
  CU_ASSERT(left.digits[0].size == 2 && left.digits[0].stride == 1);
  CU_ASSERT(left.digits[1].size == 3 && left.digits[1].stride == 4);
}

UNIT_SUITE(UNIT_TEST(an_element_is_its_digits_in_mixed_radix),
           UNIT_TEST(lanes_that_differ_in_no_digit_share_an_element),
           UNIT_TEST(adjacent_digits_merge),
           UNIT_TEST(free_digits_are_the_primes_that_no_axis_takes))
