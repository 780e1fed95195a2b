/* Separated values. Regular records are cut up from a vector index; libcsv takes the others. */
#ifndef MS_READ_CSV_H
#define MS_READ_CSV_H

#include "read/scan.h"

/* Blanks around a field are dropped, and an empty field is missing. Rows with nothing in them are
 * skipped, as are empty fields past the width. A row of any other width is rejected. */
typedef struct {
    ms_format format;
    char separator; /* ASCII */
    bool quoting;
    bool comments;      /* a row that starts with "# " is skipped, whatever its width */
    size_t width;       /* at least 1, and more than any field's position */
    size_t least_width; /* shorter rows down to this have their last cells missing */
    ms_text header;     /* a row with this text is a repeated header, and is skipped */
} ms_csv_format;

/* Fills in the functions of a format whose other members are set. */
void ms_csv_format_start(ms_csv_format *csv);

#endif
