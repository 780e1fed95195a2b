/* The columns read from a range of the input, with the records that were rejected on the way. Each
 * block is read into a batch of its own, and these are appended in order to one more. */
#ifndef MS_READ_BATCH_H
#define MS_READ_BATCH_H

#include "base/error.h"
#include "frame/builder.h"
#include "read/kernels.h"
#include "read/number.h"
#include "read/request.h"

/* Unless the request keeps them all, rejects past this many are only counted. */
enum { MS_LISTED_REJECTS = 1000 };

typedef struct {
    const ms_field *field;
    ms_builder builder;
    ms_buffer places; /* if sparse, of int64_t: twice each cell's row, plus 1 unless context */
    bool listed;      /* in the batch's `order` */
    bool has_names;   /* some cells, such as 007, would change if stored as numbers */
    bool has_strings; /* some cells are JSON strings */
    int64_t non_numeric_line; /* the line of the first non-numeric cell, or 0 */
    uint64_t record;          /* the last record that had this column, to catch repeated keys */
} ms_batch_column;

typedef struct {
    size_t row; /* how many rows come before it */
    int64_t line;
    size_t reason_offset; /* into `reject_text`; the record's own text follows the reason */
    size_t reason_length;
    size_t text_length;
} ms_reject;

/* A line that holds a watched word, or that a rule lists. */
typedef struct {
    int64_t line;
    size_t length; /* of its text, which follows that of the one before in `suspect_text` */
    bool is_row;   /* it was split into the cells of a table */
    size_t rule;   /* from 1, or 0 */
    size_t row;    /* with a rule: how many rows come before it */
    size_t source; /* from 1, where several are read as one */
} ms_suspect;

/* One cell of the current record, in padded text. */
typedef struct {
    ms_text text;
    uint32_t column;
    bool is_string;  /* text whatever it looks like, unless the field is declared a number */
    bool is_escaped; /* for the parser: the text is still to be decoded */
    bool is_missing; /* set beforehand for JSON's null */
    bool is_invalid; /* this and the next are for the batch's own use */
    ms_number number;
} ms_cell;

/* Records with the same columns are queued here, and are then decoded column by column, in tight
 * loops. */
enum { MS_QUEUED_RECORDS = 128, MS_QUEUED_CELLS = 512 };

typedef struct {
    ms_buffer cells; /* record by record; after them, those of the current record */
    ms_text records[MS_QUEUED_RECORDS];
    size_t count;
    size_t width; /* cells in each record */
    size_t limit; /* of `count`, at that width */
} ms_queue;

typedef struct {
    const ms_request *request;
    const ms_kernels *kernels;
    ms_dictionary *names; /* a column's index is its name's code less one */
    ms_buffer columns;    /* of ms_batch_column; they outlive a reset */
    ms_buffer order;      /* of uint32_t: the columns met since the last reset */
    ms_builder lines;
    size_t row_count;
    uint64_t cell_count; /* of those that records had */
    uint64_t record;
    ms_queue queue;

    ms_buffer rejects; /* of ms_reject */
    ms_buffer reject_text;
    size_t reject_count;
    ms_buffer suspects; /* of ms_suspect */
    ms_buffer suspect_text;

    const char *counted; /* the text up to here has `line_feeds` line feeds */
    int64_t line_feeds;

    bool finished; /* the records have ended before the input has */
    bool failed;
    ms_error error;
} ms_batch;

bool ms_batch_start(ms_batch *batch, const ms_request *request);
void ms_batch_release(ms_batch *batch);

/* Empties the batch, ready to read the text at `start`. */
void ms_batch_reset(ms_batch *batch, const char *start);

/* The line of a place in the text, from 1. It is quickest to ask for places in order. */
int64_t ms_batch_line(ms_batch *batch, const char *place);

/* These stop the read, and return false. */
bool ms_batch_fail(ms_batch *batch, const char *place, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
bool ms_batch_fail_memory(ms_batch *batch);

void ms_batch_reject(ms_batch *batch, ms_text record, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

void ms_batch_list_suspect(ms_batch *batch, ms_suspect suspect, const char *text);

static inline bool ms_batch_is_watched(const ms_batch *batch, ms_text line) {
    return batch->request->watched && ms_words_occur(batch->request->watched, line);
}

/* Lists a line of the text that is being parsed, if it holds a watched word. */
void ms_batch_watch(ms_batch *batch, ms_text line, bool is_row);

/* Fails if the rows would leave a large table all but empty, as when each record has a new key. */
bool ms_batch_check_density(ms_batch *batch, size_t row_count, size_t column_count);

/* Finds or makes the column of that name. */
bool ms_batch_find_column(ms_batch *batch, ms_text name, const ms_field *field, uint32_t *index);

static inline ms_batch_column *ms_batch_column_at(const ms_batch *batch, uint32_t index) {
    return (ms_batch_column *)batch->columns.bytes + index;
}

/* Gives the column its place in the result, which its first cell does otherwise. */
void ms_batch_list_column(ms_batch *batch, uint32_t index);

/* Where the current record puts its cells. Asking again for more keeps those that it has put. NULL
 * if the batch has failed. */
static inline ms_cell *ms_batch_cells(ms_batch *batch, size_t count) {
    ms_queue *queue = &batch->queue;
    size_t waiting = queue->count * queue->width;
    if (ms_buffer_reserve(&queue->cells, (waiting + count) * sizeof(ms_cell))) {
        return (ms_cell *)queue->cells.bytes + waiting;
    }
    ms_batch_fail_memory(batch);
    return NULL;
}

/* Decodes the queued records. Their text must last until then, so a parser ends with this. */
void ms_batch_flush(ms_batch *batch);

void ms_batch_add_irregular_record(ms_batch *batch, ms_text record, size_t cell_count,
                                   uint64_t marks);

/* Adds the current record, or rejects it whole. `marks` are those of the fields that it has. */
static inline void ms_batch_add_record(ms_batch *batch, ms_text record, size_t cell_count,
                                       uint64_t marks) {
    ms_queue *queue = &batch->queue;
    bool alike = queue->count > 0 && queue->count < queue->limit && cell_count == queue->width &&
                 !(batch->request->required_marks & ~marks);
    const ms_cell *first = (const ms_cell *)queue->cells.bytes;
    for (size_t i = 0; alike && i < cell_count; i++) {
        alike = first[i].column == first[queue->count * cell_count + i].column;
    }
    if (alike) {
        queue->records[queue->count++] = record;
    } else {
        ms_batch_add_irregular_record(batch, record, cell_count, marks);
    }
}

/* Checks a cell that is not empty against its field. A quantity also sets `unit`. */
bool ms_cell_check(ms_cell *cell, const ms_field *field, char decimal_mark, ms_text *unit);

/* Context is for all the rows that follow, unless they have a cell of their own. */
typedef enum { MS_FOR_LAST_ROW = -1, MS_FOR_CONTEXT, MS_FOR_NEXT_ROW } ms_cell_scope;

/* Adds checked cells of the current line at once, for a parser that queues no records and counts
 * the rows itself. Only a sparse column takes any but those of the next row. */
void ms_batch_add_cells(ms_batch *batch, ms_cell *cells, size_t count, ms_cell_scope scope);

/* Appends a padded part, after the joint unless it is the first. */
static inline void ms_append_joined(ms_buffer *text, ms_text joint, ms_text part) {
    enum { CHUNK = 32 };
    if (!ms_buffer_reserve(text, joint.length + part.length)) return;
    char *out = text->bytes + text->length;
    for (size_t i = 0; text->length > 0 && i < joint.length; i++) *out++ = joint.bytes[i];
    for (size_t i = 0; i < part.length; i += CHUNK) memcpy(out + i, part.bytes + i, CHUNK);
    text->length = (size_t)(out - text->bytes) + part.length;
}

/* Appends `other`, whose lines follow the batch's own. Takes over its failure, if it has one. */
bool ms_batch_append(ms_batch *batch, ms_batch *other);

/* A hint of the final number of rows. */
void ms_batch_expect(ms_batch *batch, size_t row_count);

/* Moves a column out of the batch. */
bool ms_batch_finish_column(ms_batch *batch, uint32_t index, ms_column *out);

#endif
