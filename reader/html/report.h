/* The page of one profile. */
#ifndef READER_HTML_REPORT_H
#define READER_HTML_REPORT_H

#include "print/show.h"

show_function format_html;

#endif
