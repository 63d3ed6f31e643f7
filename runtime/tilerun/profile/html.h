// What the page and its plot share.
#ifndef RUNTIME_TILERUN_PROFILE_HTML_H
#define RUNTIME_TILERUN_PROFILE_HTML_H

#include "runtime/tilerun/profile/words.h"

enum { COLOURS = 8 };  // the classes c0 to c7, for configurations in order

// Writes a format in which each % stands for a string, which is escaped.
void write_html(FILE *file, const char *format, ...);
void write_roofline(FILE *file, const Profile *profile);

#endif
