#include "runtime/tilerun/session.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

#include "runtime/tilerun/errors.h"

// A dropped configuration may be a fault of the program's, so it is always named.
static void log_tuning(void *user, const char *line) {
  (void)user;
  const char *log = getenv("TILERT_LOG");
  if (log && strcmp(log, "tune") == 0) {
    fprintf(stderr, "tilert: %s\n", line);
  } else if (strstr(line, ": dropped ")) {
    fprintf(stderr, "%stilerun: warning: %s\n", isatty(STDERR_FILENO) ? "\r\033[K" : "", line);
  }
}

void configure_tuning(const Session *session, const Options *options, const char *cache) {
  tilert_tuning tuning = options->tuning;
  tuning.cache = cache;
  tuning.log = log_tuning;
  require_ok(tilert_configure_tuning(session->device, &tuning));
}

static Session open_device(const char *name) {
  Session session = {0};
  tilert_status status = tilert_device_open(name, &session.device);
  if (status == TILERT_REFUSED) WRONG_USAGE("%s", tilert_message());
  require_ok(status);
  session.properties = tilert_device_properties(session.device);
  require_ok(tilert_stream_create(session.device, &session.stream));
  return session;
}

static tilert_status load_code(Session *session, const Code *code) {
  return tilert_module_load_bytes(session->device, code->bytes, code->size, &session->module);
}

static void find_kernel(Session *session, const char *name) {
  tilert_kernel *kernel;
  if (tilert_module_find(session->module, name, &kernel) != TILERT_OK) {
    FATAL("%s%s", tilert_message(),
          tilert_module_kernel(session->module, 0) ? " (--kernel NAME)" : "");
  }
  session->signature = tilert_kernel_signature(kernel);
}

Session open_session(const char *device, const Code *code, const char *kernel) {
  Session session = open_device(device);
  if (load_code(&session, code) != TILERT_OK) FATAL("%s: %s", code->path, tilert_message());
  find_kernel(&session, kernel);
  return session;
}

static bool is_nvidia(const tilert_properties *device) {
  return strncmp(device->name, "cuda:", 5) == 0;
}

static const char *extension_for(const tilert_properties *device) {
  return device->is_host ? ".so" : is_nvidia(device) ? ".ptx" : ".hsaco";
}

static Code code_for(const Options *options, const tilert_properties *device,
                     const char *more_arches) {
  if (!is_source(options->file)) {
    if (options->compiler_flag_count > 0 &&
        !(options->reference && is_source(options->reference))) {
      WRONG_USAGE("-D and -I need a .tile source, and '%s' is compiled already", options->file);
    }
    return read_code(options->file);
  }
  if (!device->is_host || !more_arches) {
    // Code for this very GPU may use the instructions that later ones lack.
    const char *arch = strcmp(device->arch, "sm_90") == 0 ? "sm_90a" : device->arch;
    return compile_code(options, options->file, arch, extension_for(device));
  }
  bool is_among = strncmp(device->arch, "ref:", 4) == 0;
  char *arches =
      is_among ? format_text("%s", more_arches) : format_text("%s,%s", device->arch, more_arches);
  Code code = compile_code(options, options->file, arches, ".so");
  free(arches);
  return code;
}

static bool has_amd_gpu(void) {
  tilert_device *device;
  tilert_status status = tilert_device_open("hip", &device);
  tilert_device_close(device);
  return status == TILERT_OK;
}

static tilert_status move_session(Session *session, const char *device, const Code *code) {
  close_session(session);
  *session = open_device(device);
  return load_code(session, code);
}

// Tries the devices that `auto` passed over. If none has code either, the first refusal stands.
static tilert_status load_elsewhere(Session *session, const Code *code) {
  char *refusal = format_text("%s", tilert_message());
  tilert_status status = TILERT_NO_IMAGE;
  if (is_nvidia(session->properties) && has_amd_gpu()) status = move_session(session, "hip", code);
  if (status == TILERT_NO_IMAGE) status = move_session(session, "cpu", code);
  if (status == TILERT_NO_IMAGE) tilert_set_message("%s", refusal);
  free(refusal);
  return status;
}

Session open_main_session(const Options *options, const char *more_arches, Code *code) {
  bool is_auto = strcmp(options->device, "auto") == 0;
  Session session = open_device(options->device);
  bool found_no_gpu = is_auto && session.properties->is_host;
  *code = code_for(options, session.properties, more_arches);
  tilert_status status = load_code(&session, code);
  if (status == TILERT_NO_IMAGE && is_auto && !found_no_gpu)
    status = load_elsewhere(&session, code);
  if (status == TILERT_NO_IMAGE && found_no_gpu) tilert_append_message(" (no GPU was found)");
  if (status != TILERT_OK) FATAL("%s: %s", code->path, tilert_message());
  find_kernel(&session, options->kernel);
  configure_tuning(&session, options, NULL);
  if (is_auto) {
    fprintf(stderr, "tilerun: on %s (%s)\n", session.properties->name,
            session.properties->description);
  }
  return session;
}

tilert_status wait_for(const Session *session) {
  tilert_status status = tilert_synchronize(session->stream);
  if (status != TILERT_BAD_CACHE) return status;
  fprintf(stderr, "tilerun: warning: %s\n", tilert_message());
  return TILERT_OK;
}

// Another user's file in a shared folder can be opened, but not with O_CREAT.
void claim_device(Session *session) {
  char *path = format_text("%s/tilerun-%s.lock", temporary_folder(), session->properties->name);
  int flags = O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK, file = open(path, flags);
  if (file < 0) file = open(path, flags | O_CREAT, 0644);
  if (file < 0 || flock(file, LOCK_EX) != 0) {
    fprintf(stderr, "tilerun: warning: cannot lock '%s', so other timings may overlap: %m\n", path);
  }
  session->claim = file < 0 ? 0 : file;
  free(path);
}

static void ignore_line(void *user, const char *line) { (void)user, (void)line; }

void silence_printing(const Session *session) {
  tilert_set_printer(session->device, ignore_line, NULL);
}

void close_session(Session *session) {
  tilert_module_unload(session->module);
  tilert_stream_destroy(session->stream);
  tilert_device_close(session->device);
  if (session->claim) close(session->claim);
}
