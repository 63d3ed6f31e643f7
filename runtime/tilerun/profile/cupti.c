#include "runtime/tilerun/profile/cupti.h"

#include <dlfcn.h>
#include <glob.h>
#include <stdlib.h>
#include <string.h>

#include "runtime/tilerun/errors.h"

// CUPTI opens its two companions by name alone, and would miss them or find another version's.
static void *open_with_companions(const char *path) {
  static const char *const companions[] = {"libnvperf_host.so", "libnvperf_target.so"};
  const char *slash = strrchr(path, '/');
  for (int i = 0; slash && i < COUNT_OF(companions); i++) {
    char *companion = format_text("%.*s/%s", (int)(slash - path), path, companions[i]);
    dlopen(companion, RTLD_NOW | RTLD_LOCAL);
    free(companion);
  }
  return dlopen(path, RTLD_NOW | RTLD_LOCAL);
}

// The newest that matches.
static void *open_under(const char *root, const char *folder) {
  if (!root || !*root) return NULL;
  char *pattern = format_text("%s/%s/libcupti.so.[0-9][0-9]", root, folder);
  glob_t found;
  void *library = NULL;
  if (glob(pattern, 0, NULL, &found) == 0) {
    library = open_with_companions(found.gl_pathv[found.gl_pathc - 1]);
    globfree(&found);
  }
  free(pattern);
  return library;
}

static void *open_cupti(void) {
  const char *named = getenv("TILE_CUPTI");
  if (named && *named) {
    void *library = open_with_companions(named);
    if (!library) tilert_set_message("TILE_CUPTI does not name CUPTI: %s", dlerror());
    return library;
  }
  const char *roots[] = {getenv("CUDA_HOME"), getenv("VIRTUAL_ENV"), getenv("CONDA_PREFIX"),
                         "/usr/local/cuda"};
  static const char *const folders[] = {"extras/CUPTI/lib64", "lib64", "lib",
                                        "lib/python*/site-packages/nvidia/*/lib"};
  void *library = dlopen("libcupti.so.13", RTLD_NOW | RTLD_LOCAL);
  if (!library) library = dlopen("libcupti.so.12", RTLD_NOW | RTLD_LOCAL);
  for (int i = 0; !library && i < COUNT_OF(roots) * COUNT_OF(folders); i++) {
    library = open_under(roots[i / COUNT_OF(folders)], folders[i % COUNT_OF(folders)]);
  }
  if (library) return library;
  return FAIL(NULL,
              "CUPTI was not found; install the CUDA toolkit, or give the path of libcupti.so in "
              "TILE_CUPTI");
}

#define AS_CUPTI_SYMBOL(name, symbol, ...) #symbol,

// The library is never closed: the driver calls into it.
tilert_status load_cupti(Cupti *cupti) {
  static const char *const symbols[] = {
      CUPTI_FUNCTIONS(AS_CUPTI_SYMBOL, AS_CUPTI_FIELD) "cuptiGetResultString"};
  void *library = open_cupti(), *functions[COUNT_OF(symbols)];
  if (!library) return TILERT_NO_DEVICE;
  for (int i = 0; i < COUNT_OF(symbols); i++) {
    functions[i] = dlsym(library, symbols[i]);
    if (functions[i]) continue;
    return FAIL(TILERT_NO_DEVICE, "this CUPTI is older than CUDA 12.6: it lacks %s", symbols[i]);
  }
  _Static_assert(sizeof functions == sizeof *cupti, "a function for each member");
  memcpy(cupti, functions, sizeof *cupti);
  return TILERT_OK;
}

static const char *cause_of(GpuResult result) {
  switch (result) {
    case PROFILER_FORBIDDEN:
      return "this user may not read them; run as root, or load the driver with "
             "NVreg_RestrictProfilingToAdminUsers=0";
    case PROFILER_BUSY:
    case PROFILER_TAKEN: return "another profiler holds them, such as ncu, nsys or DCGM";
    case PROFILER_VIRTUAL:
    case PROFILER_VIRTUAL_FORBIDDEN: return "this virtual GPU is not set up for profiling";
    case PROFILER_NOT_SUPPORTED: return "CUPTI does not support this GPU or driver";
    default: break;
  }
  bool is_set_up = result >= PROFILER_FIRST_SET_UP && result <= PROFILER_LAST_SET_UP;
  return is_set_up ? "CUPTI cannot profile a GPU that is set up as this one is" : NULL;
}

tilert_status explain_cupti(const Cupti *cupti, const char *function, GpuResult result) {
  if (result == 0) return TILERT_OK;
  const char *text = NULL, *cause = cause_of(result);
  cupti->explain(result, &text);
  if (cause) {
    tilert_set_message("%s", cause);
  } else {
    tilert_set_message("CUPTI failed at '%s'", function);
  }
  tilert_append_message(" (%s, error %u)", text ? text : "unknown", result);
  return TILERT_DRIVER_ERROR;
}
