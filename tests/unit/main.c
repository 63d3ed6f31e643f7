// Runs the suites that UNIT_SUITE has added.
//   unit_compiler [SUITE [TEST]]    runs all tests, one suite (such as ir/layout) or one test
//   unit_compiler --list            prints the suite and name of each test
#include <CUnit/Basic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "tests/unit/unit.h"

static void require(bool condition) {
  if (condition) return;
  fprintf(stderr, "CUnit: %s\n", CU_get_error_msg());
  exit(EXIT_FAILURE);
}

void unit_add_suite(const char *path, const UnitTest *tests, size_t count) {
  if (!CU_registry_initialized()) require(CU_initialize_registry() == CUE_SUCCESS);
  const char *area = strstr(path, "tests/unit/");  // a compiler cache may make the path relative
  require(area);
  area += strlen("tests/unit/");
  char name[128];
  snprintf(name, sizeof name, "%.*s", (int)(strlen(area) - strlen(".c")), area);
  CU_pSuite suite = CU_add_suite(name, NULL, NULL);
  require(suite);
  for (size_t i = 0; i < count; i++) require(CU_add_test(suite, tests[i].name, tests[i].run));
}

static void list_tests(void) {
  for (CU_pSuite suite = CU_get_registry()->pSuite; suite; suite = suite->pNext) {
    for (CU_pTest test = suite->pTest; test; test = test->pNext) {
      printf("%s %s\n", suite->pName, test->pName);
    }
  }
}

static bool run_tests(const char *suite_name, const char *test_name) {
  CU_basic_set_mode(CU_BRM_NORMAL);
  CU_ErrorCode error;
  if (!suite_name) {
    error = CU_basic_run_tests();
  } else if (!test_name) {
    error = CU_basic_run_suite(CU_get_suite(suite_name));
  } else {
    CU_pSuite suite = CU_get_suite(suite_name);
    error = CU_basic_run_test(suite, CU_get_test(suite, test_name));
  }
  require(error == CUE_SUCCESS);
  return CU_get_number_of_failure_records() == 0;
}

int main(int count, char **arguments) {
  bool passed = true;
  if (count == 2 && strcmp(arguments[1], "--list") == 0) {
    list_tests();
  } else {
    passed = run_tests(count > 1 ? arguments[1] : NULL, count > 2 ? arguments[2] : NULL);
  }
  CU_cleanup_registry();
  return passed ? EXIT_SUCCESS : EXIT_FAILURE;
}
