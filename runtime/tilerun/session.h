// A device, with a stream and the module loaded on it.
#ifndef RUNTIME_TILERUN_SESSION_H
#define RUNTIME_TILERUN_SESSION_H

#include "runtime/tilerun/code.h"

typedef struct {
  tilert_device *device;
  const tilert_properties *properties;
  tilert_stream *stream;
  tilert_module *module;
  int claim;                          // a locked file, or 0
  const tilert_signature *signature;  // of the kernel's first specialisation
} Session;

// Opens --device and loads FILE. A source for the host is also compiled for `more_arches`, if any.
// `code` is then the caller's to free.
Session open_main_session(const Options *options, const char *more_arches, Code *code);
Session open_session(const char *device, const Code *code, const char *kernel);
// With NULL, the tuning file is the one that TILERT_CACHE names.
void configure_tuning(const Session *session, const Options *options, const char *cache);
// Synchronises. A problem with the tuning file is only a warning.
tilert_status wait_for(const Session *session);
// Waits until no other tilerun times anything on the device, and keeps it so until the session
// closes.
void claim_device(Session *session);
void silence_printing(const Session *session);
void close_session(Session *session);

#endif
