/* Drawing a PDF or a PNG into memory, through cairo. A failure sticks to the canvas, which then
 * draws nothing more, and is reported by ms_canvas_finish. */
#ifndef MS_WRITE_CANVAS_H
#define MS_WRITE_CANVAS_H

#include "base/error.h"
#include "base/text.h"

#include <cairo.h>

typedef enum { MS_CANVAS_PDF, MS_CANVAS_PNG } ms_canvas_form;

/* All zeros is a closed canvas. An open one must not move: cairo holds the address of `bytes`. */
typedef struct {
    ms_canvas_form form;
    cairo_t *pen; /* shapes are drawn with cairo's own calls */
    ms_buffer bytes;
} ms_canvas;

typedef struct {
    double x, y; /* on the baseline */
    double size;
    double anchor; /* the share of the text that comes before x, y */
    bool upright;
} ms_text_place;

/* `scale` is the pixels or points to a unit of `width` and `height`. */
void ms_canvas_open(ms_canvas *canvas, ms_canvas_form form, double width, double height,
                    double scale);

void ms_canvas_text(ms_canvas *canvas, const char *utf8, ms_text_place place);

/* Completes the file in `bytes`. */
bool ms_canvas_finish(ms_canvas *canvas, ms_error *error);

void ms_canvas_release(ms_canvas *canvas);

#endif
