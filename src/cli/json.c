/* JSON's syntax, as in RFC 8259. */
#include "cli/json.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

enum { DEEPEST_NESTING = 64, REPLACEMENT_CHARACTER = 0xfffd };

static bool is_surrogate(uint32_t code) {
    return code >= 0xd800 && code <= 0xdfff;
}

/* The length of the UTF-8 character at `text`, or 0 if it is malformed. */
static size_t character_length(const unsigned char *text) {
    static const uint32_t least_code[] = {0, 0, 0x80, 0x800, 0x10000};
    if (*text < 0x80)
        return 1;
    if (*text < 0xc0 || *text >= 0xf8)
        return 0;
    size_t length = 2 + (size_t)(*text >= 0xe0) + (size_t)(*text >= 0xf0);
    uint32_t code = *text & (0x7fU >> length);
    for (size_t i = 1; i < length; i++) {
        if ((text[i] & 0xc0) != 0x80)
            return 0;
        code = code << 6 | (text[i] & 0x3f);
    }
    return code >= least_code[length] && code <= 0x10ffff && !is_surrogate(code) ? length : 0;
}

void json_put_string(FILE *out, const char *text) {
    putc_unlocked('"', out);
    for (const unsigned char *next = (const unsigned char *)text; *next;) {
        size_t length = character_length(next);
        /* In a script element only "</" and "<!" mean anything; C++ names are full of other '<'. */
        bool is_markup = *next == '<' && (next[1] == '/' || next[1] == '!');
        if (length == 0 || *next < ' ' || is_markup) {
            fprintf(out, "\\u%04x", length ? *next : REPLACEMENT_CHARACTER);
            next++;
            continue;
        }
        if (*next == '"' || *next == '\\')
            putc_unlocked('\\', out);
        while (length--)
            putc_unlocked(*next++, out);
    }
    putc_unlocked('"', out);
}

void json_fail(const struct json_reader *reader, const char *problem) {
    fail("%s:%zu: not a JSON report from cgc: %s", reader->path, reader->line, problem);
}

static char peek(struct json_reader *reader) {
    for (; isspace((unsigned char)*reader->next); reader->next++)
        reader->line += *reader->next == '\n';
    return *reader->next;
}

static _Noreturn void fail_expecting(const struct json_reader *reader, const char *what) {
    json_fail(reader, *reader->next ? formatted("expected %s", what) : "the file ends too soon");
}

static void expect(struct json_reader *reader, char punctuation) {
    if (peek(reader) != punctuation)
        fail_expecting(reader, (char[]){'\'', punctuation, '\'', '\0'});
    reader->next++;
}

static bool accept_word(struct json_reader *reader, const char *word) {
    if (peek(reader) != *word || !starts_with(reader->next, word))
        return false;
    reader->next += strlen(word);
    return true;
}

void json_enter(struct json_reader *reader, char bracket) {
    expect(reader, bracket);
    reader->at_first_item = true;
}

static bool next_before(struct json_reader *reader, const char *closing) {
    bool is_first = reader->at_first_item;
    reader->at_first_item = false;
    if (accept_word(reader, closing))
        return false;
    if (!is_first)
        expect(reader, ',');
    return true;
}

bool json_next_item(struct json_reader *reader) {
    return next_before(reader, "]");
}

const char *json_next_key(struct json_reader *reader) {
    if (!next_before(reader, "}"))
        return NULL;
    const char *key = json_string(reader);
    expect(reader, ':');
    return key;
}

const char *json_first_key(struct json_reader *reader) {
    json_enter(reader, '{');
    return json_next_key(reader);
}

static uint32_t read_code_unit(struct json_reader *reader) {
    char digits[sizeof "ffff"] = {0};
    for (size_t i = 0; i + 1 < sizeof digits; i++) {
        if (!isxdigit((unsigned char)*reader->next))
            fail_expecting(reader, "four hex digits after \\u");
        digits[i] = *reader->next++;
    }
    return (uint32_t)strtoul(digits, NULL, 16);
}

static uint32_t read_escape(struct json_reader *reader) {
    static const char letters[] = "\"\\/bfnrt";
    static const char meanings[] = "\"\\/\b\f\n\r\t";
    const char *letter = *reader->next ? strchr(letters, *reader->next) : NULL;
    if (!letter && *reader->next != 'u')
        fail_expecting(reader, "an escape after \\");
    reader->next++;
    if (letter)
        return (uint32_t)meanings[letter - letters];
    uint32_t code = read_code_unit(reader);
    if (is_surrogate(code) && starts_with(reader->next, "\\u")) {
        reader->next += strlen("\\u");
        code = 0x10000 + ((code & 0x3ff) << 10 | (read_code_unit(reader) & 0x3ff));
    }
    return is_surrogate(code) || code == 0 ? REPLACEMENT_CHARACTER : code;
}

static char *put_character(char *out, uint32_t code) {
    static const unsigned char leads[] = {0x00, 0xc0, 0xe0, 0xf0};
    int more = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
    *out++ = (char)(leads[more] | code >> 6 * more);
    while (more--)
        *out++ = (char)(0x80 | (code >> 6 * more & 0x3f));
    return out;
}

const char *json_string(struct json_reader *reader) {
    if (peek(reader) != '"')
        fail_expecting(reader, "text in double quotes");
    char *start = ++reader->next;
    char *out = start;
    while (*reader->next != '"') {
        if ((unsigned char)*reader->next < ' ')
            fail_expecting(reader, "the end of the string");
        char byte = *reader->next++;
        if (byte == '\\')
            out = put_character(out, read_escape(reader));
        else
            *out++ = byte;
    }
    reader->next++;
    *out = '\0';
    return start;
}

int64_t json_integer(struct json_reader *reader) {
    peek(reader);
    char *end;
    errno = 0;
    int64_t number = strtoll(reader->next, &end, 10);
    if (end > reader->next && starts_with(end, ".0"))
        end += 1 + strspn(end + 1, "0");
    if (end == reader->next || errno || *end == '.' || isalnum((unsigned char)*end))
        fail_expecting(reader, "a whole number");
    reader->next = end;
    return number;
}

bool json_boolean(struct json_reader *reader) {
    if (accept_word(reader, "true"))
        return true;
    if (!accept_word(reader, "false"))
        fail_expecting(reader, "true or false");
    return false;
}

static void skip_scalar(struct json_reader *reader) {
    if (peek(reader) == '"') {
        json_string(reader);
    } else if (!accept_word(reader, "true") && !accept_word(reader, "false") &&
               !accept_word(reader, "null")) {
        size_t length = strspn(reader->next, "+-.0123456789eE");
        if (length == 0)
            fail_expecting(reader, "a value");
        reader->next += length;
    }
}

void json_skip(struct json_reader *reader) {
    char open[DEEPEST_NESTING];
    size_t depth = 0;
    do {
        char first = peek(reader);
        if (first != '{' && first != '[') {
            skip_scalar(reader);
        } else if (depth < DEEPEST_NESTING) {
            json_enter(reader, first);
            open[depth++] = first;
        } else {
            json_fail(reader, "values are nested too deeply");
        }
        while (depth && (open[depth - 1] == '{' ? !json_next_key(reader) : !json_next_item(reader)))
            depth--;
    } while (depth);
}

void json_end(struct json_reader *reader) {
    if (peek(reader))
        fail_expecting(reader, "the end of the file");
}
