#include "runtime/overlap.h"

#include <stdlib.h>

#include "tests/unit/unit.h"

enum { MIDDLE = 2048 };

static View random_view(void) {
  View view = {.element_bytes = 1 << rand() % 3, .rank = rand() % 4};
  view.address = MIDDLE + (uint64_t)(rand() % 24 * view.element_bytes);
  for (int axis = 0; axis < view.rank; axis++) {
    view.shape[axis] = rand() % 40 ? 1 + rand() % 5 : 0;
    view.strides[axis] = rand() % 41 - 20;
  }
  CU_ASSERT(tilert_measure_span(&view));
  return view;
}

static void count_bytes(const View *view, int axis, int64_t address, int *counts) {
  if (axis == view->rank) {
    for (int i = 0; i < view->element_bytes; i++) counts[address + i]++;
    return;
  }
  for (int64_t i = 0; i < view->shape[axis]; i++) {
    count_bytes(view, axis + 1, address + i * view->strides[axis] * view->element_bytes, counts);
  }
}

static void the_answer_agrees_with_counting_every_byte(void) {
  srand(1);
  int wrong = 0, shared = 0;
  for (int trial = 0; trial < 20000; trial++) {
    View a = random_view(), b = random_view();
    int in_a[2 * MIDDLE] = {0}, in_b[2 * MIDDLE] = {0};
    count_bytes(&a, 0, (int64_t)a.address, in_a);
    count_bytes(&b, 0, (int64_t)b.address, in_b);
    bool twice = false, both = false;
    for (int i = 0; i < 2 * MIDDLE; i++) twice |= in_a[i] > 1, both |= in_a[i] && in_b[i];
    wrong += tilert_overlaps_itself(&a) != (twice ? OVERLAP_YES : OVERLAP_NO);
    wrong += tilert_overlap(&a, &b) != (both ? OVERLAP_YES : OVERLAP_NO);
    shared += both;
  }
  CU_ASSERT(wrong == 0 && shared > 2000 && shared < 18000);
}

static Overlap overlap_of(View a, View b) {
  CU_ASSERT(tilert_measure_span(&a) && tilert_measure_span(&b));
  return tilert_overlap(&a, &b);
}

static void huge_interleaved_slices_are_decided(void) {
  int64_t n = INT64_C(1) << 40;
  View even = {4096, 4, 1, {n}, {2}, 0, 0}, odd = {4100, 4, 1, {n}, {2}, 0, 0},
       sixth = {4100, 4, 1, {n}, {6}, 0, 0};
  CU_ASSERT_EQUAL(overlap_of(even, odd), OVERLAP_NO);
  CU_ASSERT_EQUAL(overlap_of(even, sixth), OVERLAP_NO);
  CU_ASSERT_EQUAL(overlap_of(odd, sixth), OVERLAP_YES);
  View left = {4096, 2, 2, {1 << 30, 500}, {1000, 1}, 0, 0}, right = left;
  right.address += 1000;
  CU_ASSERT_EQUAL(overlap_of(left, right), OVERLAP_NO);
}

static void a_span_above_the_limit_is_refused(void) {
  CU_ASSERT(tilert_measure_span(
      &(View){.element_bytes = 8, .rank = 1, .shape = {MAX_SPAN}, .strides = {1}}));
  CU_ASSERT(!tilert_measure_span(
      &(View){.element_bytes = 8, .rank = 1, .shape = {2}, .strides = {MAX_SPAN}}));
  CU_ASSERT(!tilert_measure_span(
      &(View){.element_bytes = 1, .rank = 1, .shape = {3}, .strides = {INT64_MIN}}));
}

UNIT_SUITE(UNIT_TEST(the_answer_agrees_with_counting_every_byte),
           UNIT_TEST(huge_interleaved_slices_are_decided),
           UNIT_TEST(a_span_above_the_limit_is_refused))
