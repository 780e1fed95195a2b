/* Drawing a PDF or a PNG into memory, through cairo. An error is sticky: it stays on the canvas,
 * which then draws nothing more, and is reported by ms_canvas_finish. */
#ifndef MS_WRITE_CANVAS_H
#define MS_WRITE_CANVAS_H

#include "base/error.h"
#include "base/text.h"

#include <cairo-pdf.h>

/* clang-format off */
#define MS_CAIRO_FUNCTIONS(X) \
    X(arc) X(close_path) X(create) X(destroy) X(fill) X(font_options_create) \
    X(font_options_destroy) X(font_options_set_antialias) X(font_options_set_hint_metrics) \
    X(font_options_set_hint_style) X(get_target) X(image_surface_create) X(line_to) X(move_to) \
    X(new_path) X(new_sub_path) X(pdf_surface_create_for_stream) X(restore) X(save) X(scale) \
    X(select_font_face) X(set_dash) X(set_font_options) X(set_font_size) X(set_line_join) \
    X(set_line_width) X(set_source_rgba) X(show_text) X(status) X(status_to_string) X(stroke) \
    X(surface_destroy) X(surface_finish) X(surface_status) X(surface_write_to_png_stream) \
    X(text_extents) X(transform) X(translate) X(get_scaled_font) X(glyph_free) \
    X(scaled_font_text_to_glyphs)
/* clang-format on */

/* Cairo's functions, once a canvas has been opened. */
extern struct ms_cairo {
#define MS_POINTER(name) __typeof__(cairo_##name) *(name);
    MS_CAIRO_FUNCTIONS(MS_POINTER)
#undef MS_POINTER
} ms_cairo;

typedef enum { MS_CANVAS_PDF, MS_CANVAS_PNG } ms_canvas_form;

/* A zeroed struct is a closed canvas. An open one must not move: cairo holds the address of
 * `bytes`. */
typedef struct {
    ms_canvas_form form;
    cairo_t *context; /* shapes are drawn with cairo's own calls */
    ms_buffer bytes;
} ms_canvas;

typedef struct {
    double x, y; /* on the baseline */
    double size;
    double anchor; /* the share of the text that comes before x, y */
    double angle;  /* in radians, anticlockwise */
} ms_text_place;

/* `scale` is the pixels or points to a unit of `width` and `height`. */
bool ms_canvas_open(ms_canvas *canvas, ms_canvas_form form, double width, double height,
                    double scale, ms_error *error);

/* Returns false if the font lacks a character, which is then drawn as a box. */
bool ms_canvas_text(ms_canvas *canvas, const char *utf8, ms_text_place place);

/* Completes the file in `bytes`. */
bool ms_canvas_finish(ms_canvas *canvas, ms_error *error);

void ms_canvas_release(ms_canvas *canvas);

#endif
