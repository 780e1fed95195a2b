#include "write/canvas.h"

#include <cairo-pdf.h>
#include <math.h>

static cairo_status_t gather(void *closure, const unsigned char *data, unsigned int length) {
    ms_buffer *bytes = closure;
    ms_buffer_append(bytes, data, length);
    return bytes->failed ? CAIRO_STATUS_NO_MEMORY : CAIRO_STATUS_SUCCESS;
}

/* Hinting would widen text beyond what the layout has measured. */
static void choose_font(cairo_t *pen) {
    cairo_font_options_t *options = cairo_font_options_create();
    cairo_font_options_set_hint_metrics(options, CAIRO_HINT_METRICS_OFF);
    cairo_font_options_set_hint_style(options, CAIRO_HINT_STYLE_NONE);
    cairo_font_options_set_antialias(options, CAIRO_ANTIALIAS_GRAY);
    cairo_set_font_options(pen, options);
    cairo_font_options_destroy(options);
    cairo_select_font_face(pen, "DejaVu Sans", CAIRO_FONT_SLANT_NORMAL, CAIRO_FONT_WEIGHT_NORMAL);
}

/* Rounds down, so that the paper covers every pixel. Cairo refuses a size that is too large. */
static int whole_pixels(double length) {
    return (int)fmin(fmax(length, 1), INT16_MAX + 1);
}

void ms_canvas_open(ms_canvas *canvas, ms_canvas_form form, double width, double height,
                    double scale) {
    cairo_surface_t *surface =
        form == MS_CANVAS_PDF
            ? cairo_pdf_surface_create_for_stream(gather, &canvas->bytes, width * scale,
                                                  height * scale)
            : cairo_image_surface_create(CAIRO_FORMAT_RGB24, whole_pixels(width * scale),
                                         whole_pixels(height * scale));
    canvas->form = form;
    canvas->pen = cairo_create(surface);
    cairo_surface_destroy(surface);
    cairo_scale(canvas->pen, scale, scale);
    cairo_set_line_join(canvas->pen, CAIRO_LINE_JOIN_ROUND);
    choose_font(canvas->pen);
}

void ms_canvas_text(ms_canvas *canvas, const char *utf8, ms_text_place place) {
    static const cairo_matrix_t quarter_turn = {.yx = -1, .xy = 1};
    cairo_t *pen = canvas->pen;
    cairo_text_extents_t extents;
    cairo_save(pen);
    cairo_translate(pen, place.x, place.y);
    if (place.upright) cairo_transform(pen, &quarter_turn);
    cairo_set_font_size(pen, place.size);
    cairo_text_extents(pen, utf8, &extents);
    cairo_move_to(pen, -place.anchor * extents.x_advance, 0);
    cairo_show_text(pen, utf8);
    cairo_new_path(pen);
    cairo_restore(pen);
}

bool ms_canvas_finish(ms_canvas *canvas, ms_error *error) {
    cairo_surface_t *surface = cairo_get_target(canvas->pen);
    cairo_status_t status = cairo_status(canvas->pen);
    if (status == CAIRO_STATUS_SUCCESS && canvas->form == MS_CANVAS_PNG) {
        status = cairo_surface_write_to_png_stream(surface, gather, &canvas->bytes);
    }
    cairo_surface_finish(surface);
    if (status == CAIRO_STATUS_SUCCESS) status = cairo_surface_status(surface);
    return status == CAIRO_STATUS_SUCCESS || ms_fail(error, "%s", cairo_status_to_string(status));
}

/* The pen goes first: an unfinished PDF writes its last bytes as it is destroyed. */
void ms_canvas_release(ms_canvas *canvas) {
    if (canvas->pen) cairo_destroy(canvas->pen);
    ms_buffer_release(&canvas->bytes);
    *canvas = (ms_canvas){0};
}
