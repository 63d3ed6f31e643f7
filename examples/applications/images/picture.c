#include "picture.h"

#include <errno.h>
#include <jpeglib.h>
#include <png.h>
// After jpeglib.h, whose settings decide how the messages are numbered.
#include <jerror.h>

static size_t row_bytes(Picture picture) { return (size_t)picture.width * picture.channels; }
static size_t picture_bytes(Picture picture) { return row_bytes(picture) * picture.height; }

Picture new_picture(tilert_stream *stream, int width, int height, int channels) {
  Picture picture = {width, height, channels, NULL};
  picture.pixels = device_memory(stream, picture_bytes(picture));
  return picture;
}

static Picture room_to_decode(const char *path, unsigned width, unsigned height) {
  if (width > LONGEST_SIDE || height > LONGEST_SIDE)
    errx(1, "'%s' is %u by %u pixels, and a side may have %d", path, width, height, LONGEST_SIDE);
  Picture picture = {(int)width, (int)height, 3, NULL};
  picture.pixels = resize_memory(NULL, picture_bytes(picture));
  return picture;
}

static void on_png_error(png_struct *decoder, const char *message) {
  errx(1, "cannot decode '%s' as PNG: %s", (char *)png_get_error_ptr(decoder),
       feof(png_get_io_ptr(decoder)) ? "the file ends too soon" : message);
}

// They are about chunks that leave the pixels alone.
static void on_png_warning(png_struct *decoder, const char *message) {
  (void)decoder, (void)message;
}

static Picture decode_png(FILE *file, const char *path) {
  png_struct *decoder =
      png_create_read_struct(PNG_LIBPNG_VER_STRING, (void *)path, on_png_error, on_png_warning);
  png_info *header = png_create_info_struct(decoder);
  if (!header) errx(1, "libpng cannot start");
  png_init_io(decoder, file);
  png_read_info(decoder, header);
  Picture picture = room_to_decode(path, png_get_image_width(decoder, header),
                                   png_get_image_height(decoder, header));
  png_set_expand(decoder);
  png_set_strip_16(decoder);
  png_set_strip_alpha(decoder);
  png_set_gray_to_rgb(decoder);
  png_set_bgr(decoder);
  for (int passes = png_set_interlace_handling(decoder); passes > 0; passes--) {
    for (int y = 0; y < picture.height; y++)
      png_read_row(decoder, picture.pixels + y * row_bytes(picture), NULL);
  }
  png_read_end(decoder, NULL);
  png_destroy_read_struct(&decoder, &header, NULL);
  return picture;
}

static void on_jpeg_error(struct jpeg_common_struct *decoder) {
  char message[JMSG_LENGTH_MAX];
  decoder->err->format_message(decoder, message);
  errx(1, "cannot decode '%s' as JPEG: %s", (char *)decoder->client_data, message);
}

// Some warnings are about the slips of cameras and editors. After any other, libjpeg would make up
// the pixels that are missing.
static void on_jpeg_message(struct jpeg_common_struct *decoder, int level) {
  int code = decoder->err->msg_code;
  bool is_slip = code == JWRN_EXTRANEOUS_DATA || code == JWRN_JFIF_MAJOR ||
                 code == JWRN_NOT_SEQUENTIAL || code == JWRN_ADOBE_XFORM;
  if (level < 0 && !is_slip) on_jpeg_error(decoder);
}

static Picture decode_jpeg(FILE *file, const char *path) {
  struct jpeg_error_mgr errors;
  struct jpeg_decompress_struct decoder = {.err = jpeg_std_error(&errors),
                                           .client_data = (void *)path};
  errors.error_exit = on_jpeg_error;
  errors.emit_message = on_jpeg_message;
  jpeg_create_decompress(&decoder);
  jpeg_stdio_src(&decoder, file);
  jpeg_read_header(&decoder, TRUE);
  Picture picture = room_to_decode(path, decoder.image_width, decoder.image_height);
  decoder.out_color_space = JCS_EXT_BGR;
  jpeg_start_decompress(&decoder);
  for (int y = 0; y < picture.height; y++)
    jpeg_read_scanlines(&decoder, &(JSAMPROW){picture.pixels + y * row_bytes(picture)}, 1);
  jpeg_finish_decompress(&decoder);
  jpeg_destroy_decompress(&decoder);
  return picture;
}

Picture read_picture(tilert_stream *stream, const char *path) {
  enum { PNG_START = 0x89, JPEG_START = 0xff };
  FILE *file = open_file(path, "rb");
  int first = ungetc(getc(file), file);
  if (ferror(file)) err(1, "cannot read '%s'", path);
  if (first != PNG_START && first != JPEG_START) errx(1, "'%s' is neither PNG nor JPEG", path);
  Picture picture = (first == PNG_START ? decode_png : decode_jpeg)(file, path);
  close_file(file, path);
  uint8_t *decoded = picture.pixels;
  picture.pixels = upload(stream, decoded, picture_bytes(picture));
  free(decoded);
  return picture;
}

void write_picture(tilert_stream *stream, const char *path, Picture picture) {
  uint8_t *pixels = resize_memory(NULL, picture_bytes(picture));
  download(stream, pixels, picture.pixels, picture_bytes(picture));
  png_image image = {.version = PNG_IMAGE_VERSION,
                     .width = picture.width,
                     .height = picture.height,
                     .format = picture.channels == 1 ? PNG_FORMAT_GRAY : PNG_FORMAT_RGB};
  FILE *file = open_file(path, "wb");
  if (!png_image_write_to_stdio(&image, file, false, pixels, 0, NULL))
    errx(1, "cannot write '%s': %s", path, ferror(file) ? strerror(errno) : image.message);
  close_file(file, path);
  free(pixels);
}
