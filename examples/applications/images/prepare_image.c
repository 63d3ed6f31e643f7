// Resizes, crops, blurs and converts a picture, in one kernel.
#include "picture.h"
// Written by tilec.
#include "prepare.h"

static const char usage[] =
    "prepare_image INPUT OUTPUT.png [OPTIONS]\n"
    "Takes a PNG or JPEG file through these steps, in this order.\n"
    "  --resize WxH        bilinear\n"
    "  --crop WxH+X+Y      of the resized picture\n"
    "  --blur N            Gaussian, over 1, 3 or 5 pixels\n"
    "  --grey              in place of red, green and blue\n";

int main(int count, char **arguments) {
  const char *resize = NULL, *crop = NULL, *blur = "1", *grey = NULL;
  Option options[] = {{"resize", &resize, false},
                      {"crop", &crop, false},
                      {"blur", &blur, false},
                      {"grey", &grey, true},
                      {0}};
  Command command = read_command(count, arguments, usage, options);
  tilert_stream *stream = open_stream(command.device);
  Picture source = read_picture(stream, command.input);

  enum { WIDTH, HEIGHT, LEFT, TOP };
  int size[] = {source.width, source.height}, taps;
  if (resize) read_numbers("resize", resize, "WxH", 1, LONGEST_SIDE, size);
  int box[] = {size[WIDTH], size[HEIGHT], 0, 0};
  if (crop) read_numbers("crop", crop, "WxH+X+Y", 0, LONGEST_SIDE, box);
  if (!box[WIDTH] || !box[HEIGHT] || box[LEFT] + box[WIDTH] > size[WIDTH] ||
      box[TOP] + box[HEIGHT] > size[HEIGHT])
    errx(2, "--crop %s is no part of a picture of %dx%d", crop, size[WIDTH], size[HEIGHT]);
  read_numbers("blur", blur, "N", 1, 5, &taps);
  if (taps % 2 == 0) errx(2, "--blur takes 1, 3 or 5, not %d", taps);

  Picture result = new_picture(stream, box[WIDTH], box[HEIGHT], grey ? 1 : 3);
  require(prepare_with(stream, &(prepare_arguments){.bgr = source.pixels,
                                                    .H = source.height,
                                                    .W = source.width,
                                                    .resized_height = size[HEIGHT],
                                                    .resized_width = size[WIDTH],
                                                    .top = box[TOP],
                                                    .left = box[LEFT],
                                                    .blur = taps,
                                                    .result = result.pixels,
                                                    .OH = result.height,
                                                    .OW = result.width,
                                                    .C = result.channels}));
  write_picture(stream, command.output, result);
  release(stream, source.pixels);
  release(stream, result.pixels);
  close_stream(stream);
}
