#include "write/canvas.h"

#include <math.h>

#include "base/library.h"

struct ms_cairo ms_cairo;

static bool load_cairo(ms_error *error) {
#define NAME(name) "cairo_" #name,
    static const char *const names[] = {MS_CAIRO_FUNCTIONS(NAME) NULL};
    return ms_load_library("libcairo.so.2", names, &ms_cairo, error);
}

static cairo_status_t gather(void *closure, const unsigned char *data, unsigned int length) {
    ms_buffer *bytes = closure;
    ms_buffer_append(bytes, data, length);
    return bytes->failed ? CAIRO_STATUS_NO_MEMORY : CAIRO_STATUS_SUCCESS;
}

/* Hinting would widen text beyond what the layout has measured. */
static void choose_font(cairo_t *context) {
    cairo_font_options_t *options = ms_cairo.font_options_create();
    ms_cairo.font_options_set_hint_metrics(options, CAIRO_HINT_METRICS_OFF);
    ms_cairo.font_options_set_hint_style(options, CAIRO_HINT_STYLE_NONE);
    ms_cairo.font_options_set_antialias(options, CAIRO_ANTIALIAS_GRAY);
    ms_cairo.set_font_options(context, options);
    ms_cairo.font_options_destroy(options);
    ms_cairo.select_font_face(context, "DejaVu Sans", CAIRO_FONT_SLANT_NORMAL,
                              CAIRO_FONT_WEIGHT_NORMAL);
}

/* Rounds down, so that the background covers every pixel. Cairo refuses a size that is too
 * large. */
static int whole_pixels(double length) {
    return (int)fmin(fmax(length, 1), INT16_MAX + 1);
}

bool ms_canvas_open(ms_canvas *canvas, ms_canvas_form form, double width, double height,
                    double scale, ms_error *error) {
    if (!load_cairo(error)) return false;
    cairo_surface_t *surface =
        form == MS_CANVAS_PDF
            ? ms_cairo.pdf_surface_create_for_stream(gather, &canvas->bytes, width * scale,
                                                     height * scale)
            : ms_cairo.image_surface_create(CAIRO_FORMAT_RGB24, whole_pixels(width * scale),
                                            whole_pixels(height * scale));
    canvas->form = form;
    canvas->context = ms_cairo.create(surface);
    ms_cairo.surface_destroy(surface);
    ms_cairo.scale(canvas->context, scale, scale);
    ms_cairo.set_line_join(canvas->context, CAIRO_LINE_JOIN_ROUND);
    choose_font(canvas->context);
    return true;
}

/* In every font, glyph 0 stands for a character that it lacks. */
static bool has_glyphs(cairo_t *context, const char *utf8) {
    cairo_glyph_t *glyphs = NULL;
    int count = 0;
    ms_cairo.scaled_font_text_to_glyphs(ms_cairo.get_scaled_font(context), 0, 0, utf8, -1, &glyphs,
                                        &count, NULL, NULL, NULL);
    bool has_all = true;
    for (int i = 0; i < count; i++) has_all = has_all && glyphs[i].index != 0;
    ms_cairo.glyph_free(glyphs);
    return has_all;
}

bool ms_canvas_text(ms_canvas *canvas, const char *utf8, ms_text_place place) {
    cairo_matrix_t turn = {.xx = cos(place.angle), .xy = sin(place.angle)};
    turn.yx = -turn.xy;
    turn.yy = turn.xx;
    cairo_t *context = canvas->context;
    cairo_text_extents_t extents;
    ms_cairo.save(context);
    ms_cairo.translate(context, place.x, place.y);
    ms_cairo.transform(context, &turn);
    ms_cairo.set_font_size(context, place.size);
    ms_cairo.text_extents(context, utf8, &extents);
    ms_cairo.move_to(context, -place.anchor * extents.x_advance, 0);
    ms_cairo.show_text(context, utf8);
    bool is_legible = has_glyphs(context, utf8);
    ms_cairo.new_path(context);
    ms_cairo.restore(context);
    return is_legible;
}

bool ms_canvas_finish(ms_canvas *canvas, ms_error *error) {
    cairo_surface_t *surface = ms_cairo.get_target(canvas->context);
    cairo_status_t status = ms_cairo.status(canvas->context);
    if (status == CAIRO_STATUS_SUCCESS && canvas->form == MS_CANVAS_PNG) {
        status = ms_cairo.surface_write_to_png_stream(surface, gather, &canvas->bytes);
    }
    ms_cairo.surface_finish(surface);
    if (status == CAIRO_STATUS_SUCCESS) status = ms_cairo.surface_status(surface);
    return status == CAIRO_STATUS_SUCCESS ||
           ms_fail(error, "%s", ms_cairo.status_to_string(status));
}

/* The context is destroyed first: an unfinished PDF writes its last bytes at that point. */
void ms_canvas_release(ms_canvas *canvas) {
    if (canvas->context) ms_cairo.destroy(canvas->context);
    ms_buffer_release(&canvas->bytes);
    *canvas = (ms_canvas){0};
}
