// tilert loads what tilec compiled, tunes it and launches it.
//
//   tilert_device_open("auto", &device);
//   tilert_stream_create(device, &stream);
//   tilert_module_load(device, "axpy.so", &module);
//   tilert_call(stream, module, "axpy", arguments, 3);  // or axpy(stream, ...), from tilec's
//   header if (tilert_synchronize(stream) != TILERT_OK) puts(tilert_message());
//
// Any thread may call any function at any time, except on an object that is being destroyed.
#ifndef TILERT_H
#define TILERT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

typedef struct tilert_device tilert_device;
typedef struct tilert_stream tilert_stream;
typedef struct tilert_event tilert_event;
typedef struct tilert_graph tilert_graph;
typedef struct tilert_module tilert_module;
typedef struct tilert_kernel tilert_kernel;  // one specialisation of a kernel, in a module

enum { TILERT_MAX_RANK = 8, TILERT_MAX_PARAMETERS = 128, TILERT_MAX_INPUTS = 512 };

// Statuses.

typedef enum {
  TILERT_OK,
  TILERT_REFUSED,        // the arguments are wrong, and nothing ran on them
  TILERT_FAULT,          // a kernel faulted; its results are unspecified
  TILERT_BAD_MODULE,     // unreadable, foreign, damaged or too new
  TILERT_NO_IMAGE,       // the module has no code for this device
  TILERT_NO_DEVICE,      // or no driver for it
  TILERT_OUT_OF_MEMORY,  // on the host or the device
  TILERT_CAPTURING,      // a graph cannot hold this; the capture is still valid
  TILERT_DRIVER_ERROR,
  TILERT_BAD_CACHE,  // the tuning file is damaged or cannot be written; launches ran all the same
} tilert_status;

const char *tilert_message(void);  // of this thread's last failure

// Types.

typedef enum {
  TILERT_ANY_TYPE,
  TILERT_BOOL,
  TILERT_I32,
  TILERT_U32,
  TILERT_I64,
  TILERT_U64,
  TILERT_F32,
  TILERT_F64,
  TILERT_I8,  // this and the rest are for tensors only
  TILERT_U8,
  TILERT_I16,
  TILERT_U16,
  TILERT_F16,
  TILERT_BF16,
  TILERT_F8E4M3,
  TILERT_F8E5M2,
} tilert_type;

const char *tilert_type_name(tilert_type type);
tilert_type tilert_type_named(const char *name);  // TILERT_ANY_TYPE if there is none
int tilert_type_bytes(tilert_type type);

// Devices.

typedef struct {
  char name[32];          // such as "cuda:0"
  char arch[32];          // the `--arch` that suits it best
  char description[128];  // such as "NVIDIA H100"
  bool is_host;           // its memory is the host's, and a launch has ended when it returns
  int processors;         // multiprocessors, or threads
  int warp_width, threads_per_processor, shared_bytes_per_processor;  // 1, 1 and 0 on the host
  uint64_t memory_bytes, cache_bytes;
} tilert_properties;

// How many devices of "cuda", "hip" or "cpu" there are: 0 with no driver. It makes no context.
tilert_status tilert_device_count(const char *backend, int *count);

// `name` is auto, cpu, cuda, cuda:N, hip, hip:N, ref, ref:f64, ref:high, ref:low or sim:ARCH.
// A CUDA device uses its primary context, as the CUDA runtime API and PyTorch do.
tilert_status tilert_device_open(const char *name, tilert_device **device);
// Uses a context of the application's, such as ("cuda", a CUcontext), which must outlive `device`.
// HIP has none.
tilert_status tilert_device_wrap(const char *backend, void *context, tilert_device **device);
void tilert_device_close(tilert_device *device);  // after its streams, modules and graphs
const tilert_properties *tilert_device_properties(const tilert_device *device);
void *tilert_device_native(const tilert_device *device);  // its CUcontext, or NULL
// Lets `device`'s kernels reach `peer`'s memory, and makes copies between them direct.
tilert_status tilert_enable_peer(tilert_device *device, tilert_device *peer);
// Receives each line that a kernel prints, without its newline, in place of standard output.
// It must not call tilert.
typedef void tilert_printer(void *user, const char *line);
void tilert_set_printer(tilert_device *device, tilert_printer *printer, void *user);

// Memory. Pinned memory is the host's, and is copied without waiting. Managed memory moves to
// whichever side touches it.

tilert_status tilert_allocate(tilert_device *device, size_t bytes, void **memory);
tilert_status tilert_allocate_managed(tilert_device *device, size_t bytes, void **memory);
void tilert_free(tilert_device *device, void *memory);  // from either
tilert_status tilert_allocate_pinned(tilert_device *device, size_t bytes, void **memory);
void tilert_free_pinned(tilert_device *device, void *memory);

// Streams. Each has its own workspace, faults and printed lines.

tilert_status tilert_stream_create(tilert_device *device, tilert_stream **stream);
// Uses a stream of the application's, a CUstream or a hipStream_t; NULL is the legacy default one.
tilert_status tilert_stream_wrap(tilert_device *device, void *native, tilert_stream **stream);
void tilert_stream_destroy(tilert_stream *stream);  // once its launches have ended
void *tilert_stream_native(const tilert_stream *stream);
tilert_device *tilert_stream_device(const tilert_stream *stream);
// What a typed launcher takes a null stream for: the default stream of the GPU that holds `tensor`,
// or else the CPU's. It and its device last as long as the process.
tilert_status tilert_default_stream(const void *tensor, tilert_stream **stream);
// Later launches use this workspace, aligned to 256, and fail if they need more. NULL undoes it.
tilert_status tilert_stream_lend_workspace(tilert_stream *stream, void *memory, size_t bytes);
// Queues a copy. Either side may be the memory of the host, the device or another of its vendor.
tilert_status tilert_copy(tilert_stream *stream, void *to, const void *from, size_t bytes);
tilert_status tilert_zero(tilert_stream *stream, void *memory, size_t bytes);
// Queues a move of managed memory, to the stream's device or to the host.
tilert_status tilert_prefetch(tilert_stream *stream, const void *memory, size_t bytes,
                              bool to_host);
// Waits, writes what kernels printed, and reports the first fault since the last call. NULL does so
// for each default stream.
tilert_status tilert_synchronize(tilert_stream *stream);

// Events. Each marks the place in a stream where it was last recorded.

tilert_status tilert_event_create(tilert_device *device, tilert_event **event);
void tilert_event_destroy(tilert_event *event);
tilert_status tilert_event_record(tilert_event *event, tilert_stream *stream);
tilert_status tilert_event_wait(tilert_event *event);                          // the host waits
tilert_status tilert_stream_wait(tilert_stream *stream, tilert_event *event);  // the stream does
// Waits for both.
tilert_status tilert_event_elapsed(tilert_event *start, tilert_event *stop, double *microseconds);

// Modules. Loading takes the image that suits the device best.

typedef void tilert_host_stage(const uint64_t *arguments, int64_t first, int64_t end);
typedef struct {
  const char *manifest;
  const void *code;
  uint64_t code_size;
  tilert_host_stage *const *entries;
} tilert_image;
typedef struct {
  uint32_t version, image_count;
  const tilert_image *images;
} tilert_images;  // what tilec exports as `tilec_module`

// Takes a .ptx, .cubin, .hsaco or .so file.
tilert_status tilert_module_load(tilert_device *device, const char *path, tilert_module **module);
// Takes such a file's contents, and copies them.
tilert_status tilert_module_load_bytes(tilert_device *device, const void *bytes, size_t size,
                                       tilert_module **module);
// Takes images that are linked into the program.
tilert_status tilert_module_load_images(tilert_device *device, const tilert_images *images,
                                        tilert_module **module);
void tilert_module_unload(tilert_module *module);  // once its launches and graphs have ended

// Kernels.

typedef enum { TILERT_SCALAR, TILERT_IN, TILERT_OUT, TILERT_INOUT } tilert_role;

typedef struct {
  const char *name;
  tilert_role role;
  tilert_type type;
  int input;  // its register: a value, or an address that strides follow if it is `strided`
  int rank;
  int alias_group;
  bool strided, optional, absent, has_default;
  uint64_t default_bits;
} tilert_parameter;

typedef struct {
  const char *name;
  int input;
} tilert_size;

typedef struct {
  const char *name, *text;
  int input;  // or -1, for a type
  uint64_t bits;
} tilert_case;

typedef struct {
  const char *name;
  bool imported;
  int input_count, parameter_count, size_count, case_count, configuration_count;
  const tilert_parameter *parameters;
  const tilert_size *sizes;
  const tilert_case *cases;
} tilert_signature;

tilert_kernel *tilert_module_kernel(const tilert_module *module, int index);  // NULL past the last
// The first kernel of that name. NULL names the file's own kernel, if it has just one.
tilert_status tilert_module_find(const tilert_module *module, const char *name,
                                 tilert_kernel **kernel);
const tilert_signature *tilert_kernel_signature(const tilert_kernel *kernel);
// Such as "BM=8 warps=4"; NULL past the last.
const char *tilert_configuration_text(const tilert_kernel *kernel, int configuration);

// Launching by name.

typedef enum {
  TILERT_NUMBER,   // a scalar or a size: `type` is BOOL, I64, U64 or F64, and selects from `value`
  TILERT_TENSOR,   // `type`, `data`, `rank`, `shape`, and `strides` unless it is dense
  TILERT_PLANNED,  // a dense tensor yet to be allocated, whose shape follows from the others
  TILERT_TYPE,     // `type`, for a `case` on a type
} tilert_kind;

typedef struct {
  const char *name;
  tilert_kind kind;
  tilert_type type;
  union {
    int64_t integer;  // also a bool
    uint64_t natural;
    double real;
  } value;
  void *data;
  int rank;
  const int64_t *shape, *strides;  // in elements
} tilert_argument;

typedef struct {
  tilert_kernel *kernel;
  uint64_t inputs[TILERT_MAX_INPUTS];
} tilert_binding;

// Finds the specialisation that fits, and solves its sizes. The registers of planned tensors'
// addresses are left for the caller to fill.
tilert_status tilert_bind(const tilert_module *module, const char *name,
                          const tilert_argument *arguments, int count, tilert_binding *binding);
// Binds, then launches.
tilert_status tilert_call(tilert_stream *stream, const tilert_module *module, const char *name,
                          const tilert_argument *arguments, int count);

// Launching by registers. Integers are sign- or zero-extended, an f32 is in the low half, and an
// absent tensor's address is 0. Where `inputs` do not fit `kernel`'s cases and absent tensors,
// these functions use the specialisation with the same name and types that they do fit.

enum { TILERT_BEST = -1 };  // in place of a configuration: the tuner's choice

tilert_status tilert_launch(tilert_stream *stream, tilert_kernel *kernel, const uint64_t *inputs,
                            int configuration);
// False for a scalar that no case, extent or clause uses: it may change without binding again.
bool tilert_input_decides(const tilert_kernel *kernel, int input);
// The extents of `kernel`'s tensor number `parameter`. Addresses are not looked at.
tilert_status tilert_shape(const tilert_kernel *kernel, const uint64_t *inputs, int parameter,
                           int64_t shape[TILERT_MAX_RANK]);
// Lists the allowed configurations in `list`, which has room for `configuration_count`.
tilert_status tilert_allowed(tilert_kernel *kernel, const uint64_t *inputs, int *list, int *count);
// What TILERT_BEST would run. It tunes if that launch would.
tilert_status tilert_choose(tilert_stream *stream, tilert_kernel *kernel, const uint64_t *inputs,
                            int *configuration);
// The median time of a launch, as the tuner measures it. The tensors are left as they were.
tilert_status tilert_measure(tilert_stream *stream, tilert_kernel *kernel, const uint64_t *inputs,
                             int configuration, double *microseconds);
// The most workspace that any allowed configuration needs.
tilert_status tilert_workspace_bytes(tilert_kernel *kernel, const uint64_t *inputs, size_t *bytes);

typedef struct {
  int threads, registers, shared_bytes;  // in a block, for each thread, and in a block
  int blocks_per_processor;              // that can be resident at once
} tilert_occupancy;

// Stages count from 0; one past the last is refused.
tilert_status tilert_stage_occupancy(tilert_kernel *kernel, int configuration, int stage,
                                     tilert_occupancy *occupancy);

// What tilec's headers call. The images are loaded once on each device, until it closes.

static inline uint64_t tilert_f32_bits(float real) {
  uint32_t bits;
  __builtin_memcpy(&bits, &real, sizeof bits);
  return bits;
}

static inline uint64_t tilert_f64_bits(double real) {
  uint64_t bits;
  __builtin_memcpy(&bits, &real, sizeof bits);
  return bits;
}

tilert_status tilert_linked_kernel(tilert_device *device, const tilert_images *images, int index,
                                   tilert_kernel **kernel);
// `tensor` is any of the launch's, and matters only if `stream` is null.
tilert_status tilert_launch_linked(tilert_stream *stream, const tilert_images *images, int index,
                                   const uint64_t *inputs, const void *tensor);

// Graphs. A node is what a stream captured, a kernel or a copy. Nodes are numbered from 0, and each
// runs after the `count` earlier ones in `after`. `node` may be NULL.

tilert_status tilert_graph_create(tilert_device *device, tilert_graph **graph);
void tilert_graph_destroy(tilert_graph *graph);  // once its launches have ended
// Until the capture ends, what is queued on `stream`, and on streams that wait for its events, is
// recorded and does not run. It ends even if that call fails.
tilert_status tilert_capture_begin(tilert_stream *stream);
tilert_status tilert_capture_end(tilert_stream *stream, tilert_graph *graph, const int *after,
                                 int count, int *node);
tilert_status tilert_graph_add_kernel(tilert_graph *graph, tilert_kernel *kernel,
                                      const uint64_t *inputs, int configuration, const int *after,
                                      int count, int *node);
tilert_status tilert_graph_add_copy(tilert_graph *graph, void *to, const void *from, size_t bytes,
                                    const int *after, int count, int *node);
tilert_status tilert_graph_launch(tilert_graph *graph, tilert_stream *stream);

// Tuning.

typedef struct {
  tilert_stream *stream;
  const tilert_kernel *kernel;
  const uint64_t *inputs;  // with the addresses that the trial really writes
  int configuration;
} tilert_trial;
// It is not timed. Of tilert's calls it may use only tilert_copy and tilert_zero.
typedef void tilert_hook(void *user, const tilert_trial *trial);

// Zero means the default.
typedef struct {
  const char *cache;           // the file that keeps results; by default TILERT_CACHE
  double budget_microseconds;  // of trials for one key; 5 ms a configuration, up to 0.5 s
  double warmup_microseconds;  // of untimed trials first; 10 ms after a rest; below 0 for none
  int repeats;                 // times each configuration this often, up to 512, and drops no loser
  int search_above;            // more configurations than this are searched, not all tried; 32
  bool keeps_cache_warm;       // does not empty the device's cache before each trial
  tilert_hook *before, *after;
  tilert_printer *log;  // gets each time, choice and dropped configuration; must not call tilert
  void *user;
} tilert_tuning;

// Tuning is on unless TILERT_TUNE is `off`. After either call, choices already made stay in use.
void tilert_set_tuning(tilert_device *device, bool on);
tilert_status tilert_configure_tuning(tilert_device *device, const tilert_tuning *tuning);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif
#endif
