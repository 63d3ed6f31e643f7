// What is particular to AMD's GPUs: finding HIP, its current device, and code objects.
#include <dlfcn.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "runtime/gpu.h"

enum {
  // Before HIP 6.2 an instance of a graph does not hold the graph's user objects, so they would
  // end while it can still run.
  FIRST_TO_HOLD_OBJECTS = 60200000,
  // The largest Infinity Cache, which HIP does not report. gfx90a has none.
  INFINITY_CACHE_BYTES = 256 << 20,
};

static int note_if_hip(struct dl_phdr_info *library, size_t size, void *path) {
  (void)size;
  *(const char **)path = library->dlpi_name;
  return strstr(library->dlpi_name, "/libamdhip64") != NULL;
}

// An application's streams and memory belong to the copy that it has loaded, whatever its name.
static void *find_loaded_hip(void) {
  const char *path;
  return dl_iterate_phdr(note_if_hip, &path) ? dlopen(path, RTLD_NOW | RTLD_NOLOAD) : NULL;
}

static void *open_hip_in(const char *root, const char *folder) {
  static const char versions[][3] = {".7", ".6", ".5", ""};
  void *library = NULL;
  for (int i = 0; root && !library && i < COUNT_OF(versions); i++) {
    char path[4096];
    snprintf(path, sizeof path, "%s%slibamdhip64.so%s", root, folder, versions[i]);
    library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
  }
  return library;
}

static void *hip_open_library(void) {
  void *library = find_loaded_hip();
  if (!library) library = open_hip_in(secure_getenv("ROCM_PATH"), "/lib/");
  if (!library) library = open_hip_in("", "");
  if (!library) library = open_hip_in("/opt/rocm", "/lib/");
  if (!library) tilert_set_message("there is no HIP library that loads: %s", dlerror());
  return library;
}

// HIP 7 keeps an error until it is fetched, and the application would take ours for its own.
static void hip_explain(const Gpu *gpu, GpuResult result) {
  gpu->hipGetLastError();
  tilert_append_message("%s (HIP error %u)", gpu->hipGetErrorString(result), result);
}

// It does not load HIP: until something has, no memory is an AMD GPU's. The numbers of memory
// types differ between versions, so pinned memory is told by its address on the host.
static int hip_locate(const void *address, void **context) {
  (void)context;
  static void *_Atomic symbol;
  void *function = symbol, *library = function ? NULL : find_loaded_hip();
  if (library) symbol = function = dlsym(library, "hipDrvPointerGetAttributes");
  GpuResult (*ask)(unsigned, GpuEnum *, void **, GpuAddress);
  memcpy(&ask, &function, sizeof function);
  void *on_host = NULL;
  int is_managed = 0, ordinal = -1;
  GpuEnum asked[] = {AMD_POINTER_ON_HOST, AMD_POINTER_IS_MANAGED, DRIVER_POINTER_ORDINAL};
  void *answers[] = {&on_host, &is_managed, &ordinal};
  if (!ask || ask(3, asked, answers, (uintptr_t)address) != 0) return -1;
  return on_host && !is_managed ? -1 : ordinal;
}

static tilert_status hip_enter(const Gpu *gpu, Visit *visit) {
  TRY(DRIVER(hipGetDevice, &visit->last_device));
  if (visit->last_device == gpu->handle) return TILERT_OK;
  TRY(DRIVER(hipSetDevice, gpu->handle));
  visit->switched = true;
  return TILERT_OK;
}

static void hip_leave(const Gpu *gpu, const Visit *visit) { gpu->hipSetDevice(visit->last_device); }

// HIP's name goes on with modes, as in gfx942:sramecc+:xnack-. tilec's code runs in any of them.
static tilert_status find_arch(const Gpu *gpu, tilert_properties *properties) {
  _Alignas(16) char room[AMD_PROPERTIES_ROOM] = "";
  bool is_new = gpu->hipGetDevicePropertiesR0600;
  TRY(is_new ? DRIVER(hipGetDevicePropertiesR0600, (AmdProperties *)room, gpu->handle)
             : DRIVER(hipGetDeviceProperties, (AmdProperties *)room, gpu->handle));
  const char *name = room + (is_new ? AMD_ARCH_IN_6 : AMD_ARCH_IN_5);
  snprintf(properties->arch, sizeof properties->arch, "%.*s", (int)strcspn(name, ":"), name);
  return TILERT_OK;
}

// Many processors have a small GPU of their own, which may come first, and is no target.
static tilert_status find_target(Gpu *gpu, tilert_properties *properties) {
  static const char targets[][8] = {"gfx90a", "gfx942", "gfx950", "gfx1100", "gfx1201"};
  int count;
  TRY(DRIVER(count_devices, &count));
  for (gpu->handle = 0; gpu->handle < count; gpu->handle++) {
    TRY(find_arch(gpu, properties));
    for (int i = 0; i < COUNT_OF(targets); i++) {
      if (strcmp(properties->arch, targets[i]) == 0) return TILERT_OK;
    }
  }
  return FAIL(TILERT_NO_DEVICE, "tilec has no target for %s", properties->arch);
}

static tilert_status hip_open(tilert_device *device, int ordinal, void *context) {
  if (context) return REFUSE("HIP has no contexts to wrap; open hip:N");
  Gpu *gpu = device->driver;
  int version;
  TRY(DRIVER(hipRuntimeGetVersion, &version));
  if (version < FIRST_TO_HOLD_OBJECTS) gpu->create_object = NULL;
  gpu->handle = ordinal;
  TRY(ordinal < 0 ? find_target(gpu, &device->properties) : find_arch(gpu, &device->properties));
  if (strcmp(device->properties.arch, "gfx90a") != 0) {
    device->outer_cache_bytes = INFINITY_CACHE_BYTES;
  }
  return TILERT_OK;
}

static int hip_rate(const tilert_device *device, const tilert_image *image,
                    const Manifest *manifest) {
  if (!image->code || !tilert_is_elf(image->code, image->code_size)) {
    return FAIL(0, "it has no GPU code");
  }
  if (strcmp(manifest->arch, device->properties.arch) == 0) return 1;
  return FAIL(0, "it runs on that very GPU only");
}

// One code object has every entry. HIP goes on reading it, and the module keeps it.
static tilert_status hip_load(const Gpu *gpu, tilert_module *module, Configuration *configuration) {
  for (int i = 0; i < configuration->stage_count; i++) {
    const Stage *stage = &configuration->stages[i];
    if (stage->map_count || stage->starts_early || stage->is_chained) {
      return FAIL(TILERT_BAD_MODULE, "HIP has no tensor maps or early launches");
    }
  }
  if (!*module->units) {
    GpuModule loaded;
    TRY(DRIVER(hipModuleLoadData, &loaded, module->image.code));
    *module->units = loaded;
  }
  return tilert_find_stages(gpu, *module->units, configuration);
}

static tilert_status hip_copy(const Gpu *gpu, void *stream, void *to, const void *from,
                              size_t bytes) {
  return DRIVER(hipMemcpyAsync, to, from, bytes, AMD_ANY_DIRECTION, stream);
}

static tilert_status hip_enable_peer(const Gpu *gpu, const Gpu *peer) {
  GpuResult result = gpu->hipDeviceEnablePeerAccess(peer->handle, 0);
  if (result != DRIVER_ALREADY_PEERS) {
    return tilert_explain(gpu, SLOT_OF(hipDeviceEnablePeerAccess), result);
  }
  gpu->hipGetLastError();
  return TILERT_OK;
}

// HIP compiles nothing, so a kernel of the runtime's own would need a code object for each GPU.
static tilert_status hip_evict(Gpu *gpu, void *stream, void *memory, size_t bytes) {
  return DRIVER(fill, (uintptr_t)memory, 0, bytes, stream);
}

#define AS_HIP_SYMBOL(name, cuda, hip, ...) #hip "\0"
#define AS_SLOT_BIT(name, ...) UINT64_C(1) << SLOT_OF(name) |

const Vendor tilert_hip_vendor = {
    .name = "hip",
    .symbols = SHARED_FUNCTIONS(AS_HIP_SYMBOL) LATER_FUNCTIONS(AS_HIP_SYMBOL)
        AMD_FUNCTIONS(AS_OWN_SYMBOL) "hipGetErrorString\0hipGetDevicePropertiesR0600\0",
    .optional = LATER_FUNCTIONS(AS_SLOT_BIT) UINT64_C(1) << SLOT_OF(hipGetDevicePropertiesR0600),
    .too_old = "the HIP library is older than ROCm 5.2",
    .attributes = {AMD_PROCESSOR_COUNT, AMD_WARP_WIDTH, AMD_PROCESSOR_THREADS, AMD_PROCESSOR_SHARED,
                   AMD_CACHE_BYTES},
    .most_threads = UINT32_MAX,
    .open_library = hip_open_library,
    .explain = hip_explain,
    .locate = hip_locate,
    .open = hip_open,
    .enter = hip_enter,
    .leave = hip_leave,
    .rate = hip_rate,
    .load = hip_load,
    .copy = hip_copy,
    .enable_peer = hip_enable_peer,
    .evict = hip_evict,
};
