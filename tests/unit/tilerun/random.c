#include "runtime/tilerun/random.h"

#include "tests/unit/unit.h"

static void a_part_of_any_length_has_the_values_drawn_one_by_one(void) {
  enum { FIRST = 5, LONGEST = 200 };
  Draws draws = usual_draws(TILERT_F32, random_for(0, "x"));
  Random random = draws.random;
  float expected[FIRST + LONGEST];
  for (int i = 0; i < FIRST + LONGEST; i++) expected[i] = (float)random_real(&random);
  for (size_t count = 0; count < LONGEST; count++) {
    float reals[LONGEST] = {0};
    draw_part(&draws, FIRST, &(Array){TILERT_F32, .count = count, .bytes = (unsigned char *)reals});
    size_t right = 0;
    while (right < count && reals[right] == expected[FIRST + right]) right++;
    CU_ASSERT_EQUAL(right, count);
    CU_ASSERT_EQUAL(reals[count], 0);
  }
}

UNIT_SUITE(UNIT_TEST(a_part_of_any_length_has_the_values_drawn_one_by_one))
