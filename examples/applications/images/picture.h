// Pictures in a device's memory, from PNG and JPEG files and to PNG files.
#ifndef EXAMPLES_APPLICATIONS_IMAGES_PICTURE_H
#define EXAMPLES_APPLICATIONS_IMAGES_PICTURE_H

#include "program.h"

enum { LONGEST_SIDE = 16384 };

typedef struct {
  int width, height, channels;
  uint8_t *pixels;
} Picture;

Picture new_picture(tilert_stream *stream, int width, int height, int channels);
// As OpenCV's imread, it gives blue, green and red bytes, whatever the file holds but CMYK.
Picture read_picture(tilert_stream *stream, const char *path);
// Takes grey bytes, or red, green and blue.
void write_picture(tilert_stream *stream, const char *path, Picture picture);

#endif
