#include "runtime/manifest.h"

#include <stdio.h>

#include "tests/unit/runtime/fixture.h"

static const char sound[] =
    "tilec-manifest 1\n"
    "target cpu x86-64 avx2\n"
    "kernel copy own 2 fixed\n"
    "  tensor x f32 0 in 1 0\n"
    "    extent 1 N 1 1\n"
    "  size N 1\n"
    "  program 2\n"
    "  config 0 A=1 B=a%20b\n"
    "    stage 0 copy_0 1 1\n"
    "    print caf%C3%A9.tile 3 :% :100%25 f32\n"
    "    program 4\n"
    "      constant 2 1\n"
    "      allow 2\n"
    "      reserve 3 3\n"
    "      jump_unless 1 5\n"
    "      launch 0 1 0\n"
    "end\n";

static void texts_are_unescaped(void) {
  Manifest manifest;
  ASSERT_OK(tilert_parse_manifest(sound, &manifest));
  CU_ASSERT_STRING_EQUAL(manifest.features[0], "avx2");
  CU_ASSERT_STRING_EQUAL(manifest.kernels[0].configurations[0].text, "A=1 B=a b");
  CU_ASSERT_STRING_EQUAL(manifest.sites[0].file, "caf\xc3\xa9.tile");
  CU_ASSERT_STRING_EQUAL(manifest.sites[0].arguments[0].text, "");
  CU_ASSERT_STRING_EQUAL(manifest.sites[0].arguments[1].text, "100%");
  tilert_free_manifest(&manifest);
}

static void every_truncation_is_refused(void) {
  for (int length = 0; length < (int)strlen(sound) - 1; length++) {
    char text[sizeof sound];
    snprintf(text, sizeof text, "%.*s", length, sound);
    ASSERT_FAILS(tilert_parse_manifest(text, &(Manifest){0}), TILERT_BAD_MODULE, "manifest");
  }
}

static void each_kind_of_damage_is_named(void) {
  static const char *const edits[][3] = {
      {"manifest 1", "manifest 9", "a newer tilec wrote this"},
      {"tilec-", "other-", "no manifest of tilec's"},
      {"f32 0 in", "f33 0 in", "line 4 of the manifest is damaged: an unknown type"},
      {"in 1 0", "in 9 0", "out of range"},
      {"in 1 0", "in 2 0", "out of place"},
      {"own 2", "own 1", "the count of inputs is wrong"},
      {"size N 1", "size N 0", "inputs are out of order"},
      {"extent 1", "extent 2", "a result is in no register"},
      {"N 1 1", "N 2 2", "an unknown size"},
      {"program 2\n", "program 2\njump 0\n", "an instruction is out of place"},
      {"constant 2", "constant 4", "out of range"},
      {"constant 2 1", "constant 2 1x", "a number is expected"},
      {"constant 2 1", "constant 2 1 1", "too many fields"},
      {"constant 2 1", "rem f32 2 1 1", "a wrong type"},
      {"constant 2 1", "context 2 workspace", "before `reserve`"},
      {"constant 2 1", "explode 2", "an unknown record"},
      {"allow 2", "move 2 2", "`reserve` is out of place"},
      {"unless 1 5", "unless 1 6", "a jump leaves its plan"},
      {"unless 1 5", "unless 1 2", "a jump goes back too far"},
      {"launch 0 1 0", "launch 1 1 0", "an unknown stage"},
      {"launch 0 1 0", "launch 0 1", "the wrong count of arguments"},
      {"stage 0", "stage 1", "an entry is out of range"},
      {"%25", "%2", "a bad escape"},
      {"program 4", "spawn a 1 other 0\nprogram 4", "no kernel fits a spawn of 'other'"},
      {"end\n", "end\nend\n", "out of place"},
  };
  for (int i = 0; i < COUNT_OF(edits); i++) {
    char text[2 * sizeof sound];
    const char *at = strstr(sound, edits[i][0]);
    snprintf(text, sizeof text, "%.*s%s%s", (int)(at - sound), sound, edits[i][1],
             at + strlen(edits[i][0]));
    ASSERT_FAILS(tilert_parse_manifest(text, &(Manifest){0}), TILERT_BAD_MODULE, edits[i][2]);
  }
}

static void a_cpu_image_needs_its_family_and_features(void) {
  tilert_device *device;
  tilert_module *module;
  ASSERT_OK(tilert_device_open("cpu", &device));
  tilert_image image = {.manifest = "tilec-manifest 1\ntarget cpu riscv64\nend\n"};
  tilert_images images = {1, 1, &image};
  ASSERT_FAILS(tilert_module_load_images(device, &images, &module), TILERT_NO_IMAGE,
               "this processor is");
#ifdef __x86_64__
  image.manifest = "tilec-manifest 1\ntarget cpu x86-64 sse3 avx1024\nend\n";
  ASSERT_FAILS(tilert_module_load_images(device, &images, &module), TILERT_NO_IMAGE,
               "lacks avx1024");
#endif
  images.version = MANIFEST_VERSION + 1;
  ASSERT_FAILS(tilert_module_load_images(device, &images, &module), TILERT_BAD_MODULE,
               "a newer tilec");
  tilert_device_close(device);
}

UNIT_SUITE(UNIT_TEST(texts_are_unescaped), UNIT_TEST(every_truncation_is_refused),
           UNIT_TEST(each_kind_of_damage_is_named),
           UNIT_TEST(a_cpu_image_needs_its_family_and_features))
