#include "runtime/trace_file.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "runtime/status.h"

#define CLOSING "\n]\n"

enum {
  FLUSH_BYTES = 1 << 16,
  FIRST_ROW = 1 << 22,  // past the number of every real thread
};

// The bytes of the file whose locks say that a process has it open, and that one is writing.
enum { OPEN_BYTE, WRITING_BYTE };

static pthread_mutex_t trace_lock = PTHREAD_MUTEX_INITIALIZER;  // guards the rest
static int trace_descriptor;
static int trace_process;
static bool has_complained;
static Text unwritten;  // events, each after a comma

static int lock_byte(int command, int byte, short type) {
  struct flock range = {.l_type = type, .l_start = byte, .l_len = 1};
  return fcntl(trace_descriptor, command, &range);
}

static bool write_unwritten(void) {
  tilert_write(&unwritten, CLOSING);
  if (unwritten.failed) return false;
  while (lock_byte(F_SETLKW, WRITING_BYTE, F_WRLCK) != 0 && errno == EINTR) continue;
  off_t size = lseek(trace_descriptor, 0, SEEK_END), at = size - (off_t)(sizeof CLOSING - 1);
  if (at < 0) at = 0, unwritten.bytes[0] = '[';
  errno = ENOSPC;  // which a short write does not set
  bool is_whole =
      pwrite(trace_descriptor, unwritten.bytes, unwritten.size, at) == (ssize_t)unwritten.size;
  int error = errno;
  if (!is_whole && ftruncate(trace_descriptor, size) == 0 && at > 0 &&
      pwrite(trace_descriptor, CLOSING, sizeof CLOSING - 1, at) < 0) {
    error = errno;
  }
  lock_byte(F_SETLK, WRITING_BYTE, F_UNLCK);
  errno = error;
  return is_whole;
}

// No call of the application's fails for the trace's sake, so this is told to whoever asked for it.
static void flush_locked(void) {
  if ((unwritten.size || unwritten.failed) && !write_unwritten() && !has_complained) {
    fprintf(stderr, "tilert: events are missing from TILERT_TRACE: %m\n");
    has_complained = true;
  }
  free(unwritten.bytes);
  unwritten = (Text){0};
}

void tilert_flush_trace_file(void) {
  pthread_mutex_lock(&trace_lock);
  flush_locked();
  pthread_mutex_unlock(&trace_lock);
}

static void write_event(const Text *description, int row, const char *fields) {
  int thread = row == THIS_THREAD ? (int)syscall(SYS_gettid) : FIRST_ROW + row;
  if (description->failed) return;
  const char *last = description->bytes + description->size - 1;
  pthread_mutex_lock(&trace_lock);
  tilert_write(&unwritten, ",\n{%s,\"pid\":%d,\"tid\":%d,%.*s}}", fields, trace_process, thread,
               (int)description->size - (*last == ','), description->bytes);
  if (unwritten.size >= FLUSH_BYTES) flush_locked();
  pthread_mutex_unlock(&trace_lock);
}

// Times are spelt out by hand, because a locale may have another decimal point.
void tilert_write_slice(const Text *description, int row, int64_t start, int64_t end, int arrow) {
  char fields[160];
  int length = snprintf(fields, sizeof fields, "\"ph\":\"X\",\"ts\":%ld.%03ld,\"dur\":%ld.%03ld",
                        start / 1000, start % 1000, (end - start) / 1000, (end - start) % 1000);
  if (arrow) {
    snprintf(fields + length, sizeof fields - (size_t)length,
             ",\"bind_id\":\"0x%x%08x\",\"flow_%s\":true", trace_process, abs(arrow),
             arrow < 0 ? "out" : "in");
  }
  write_event(description, row, fields);
}

static void write_name(const char *kind, int row, const char *name) {
  Text description = tilert_describe_event("", kind);
  tilert_add_text(&description, "name", name);
  write_event(&description, row, "\"ph\":\"M\"");
  free(description.bytes);
}

void tilert_name_row(int row, const char *name) { write_name("thread_name", row, name); }

// A question mark stands for whatever would need escaping or may not be UTF-8.
static void write_string(Text *text, const char *string, char follower) {
  size_t first = text->size + 1;
  tilert_write(text, "\"%s\"%c", string, follower);
  for (size_t at = first; at + 2 < text->size; at++) {
    signed char byte = (signed char)text->bytes[at];
    if (byte < ' ' || byte == '"' || byte == '\\') text->bytes[at] = '?';
  }
}

void tilert_add_text(Text *description, const char *key, const char *value) {
  write_string(description, key, ':');
  write_string(description, value, ',');
}

void tilert_add_number(Text *description, const char *key, int64_t value) {
  write_string(description, key, ':');
  tilert_write(description, "%ld,", value);
}

Text tilert_describe_event(const char *category, const char *name) {
  Text description = {0};
  tilert_add_text(&description, "cat", category);
  tilert_add_text(&description, "name", name);
  tilert_write(&description, "\"args\":{");
  return description;
}

// What a child of `fork` inherits is its parent's to write, and another thread may have been in the
// middle of it.
static void begin_process(void) {
  pthread_mutex_init(&trace_lock, NULL);
  unwritten = (Text){0};
  trace_process = getpid();
}

static bool open_once(const char *path) {
  if (trace_process) return true;
  trace_descriptor = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0666);
  if (trace_descriptor < 0) return false;
  bool is_shared = lock_byte(F_OFD_SETLK, OPEN_BYTE, F_WRLCK) != 0 && errno == EAGAIN;
  if (!is_shared && ftruncate(trace_descriptor, 0) != 0) {
    close(trace_descriptor);
    return false;
  }
  lock_byte(F_OFD_SETLKW, OPEN_BYTE, F_RDLCK);
  trace_process = getpid();
  pthread_atfork(NULL, NULL, begin_process);
  return true;
}

tilert_status tilert_open_trace_file(const char *path) {
  pthread_mutex_lock(&trace_lock);
  bool is_open = open_once(path);
  if (!is_open) tilert_set_message("cannot write TILERT_TRACE '%s': %m", path);
  pthread_mutex_unlock(&trace_lock);
  if (!is_open) return TILERT_REFUSED;
  write_name("process_name", THIS_THREAD, program_invocation_short_name);
  tilert_flush_trace_file();
  return TILERT_OK;
}
