/* JSON strings out, and a reader that walks a document without building it: a report can run to
   hundreds of megabytes. */
#ifndef CGC_CLI_JSON_H
#define CGC_CLI_JSON_H

#include <stdint.h>

#include "cli/common.h"

/* Safe inside an HTML script element too. Bytes that are not UTF-8 become U+FFFD. */
void json_put_string(FILE *out, const char *text);

/* Anything unexpected ends the command with the file's name and the line. */
struct json_reader {
    const char *path;
    char *next; /* strings are decoded in place */
    size_t line;
    bool at_first_item;
};

_Noreturn void json_fail(const struct json_reader *reader, const char *problem);
/* An object's keys, and then NULL. Read or skip each value before asking for the next key. */
const char *json_first_key(struct json_reader *reader);
const char *json_next_key(struct json_reader *reader);
/* After json_enter(reader, '['), json_next_item says whether the array has another value. */
void json_enter(struct json_reader *reader, char bracket);
bool json_next_item(struct json_reader *reader);
const char *json_string(struct json_reader *reader);
int64_t json_integer(struct json_reader *reader);
bool json_boolean(struct json_reader *reader);
void json_skip(struct json_reader *reader);
void json_end(struct json_reader *reader);

#endif
