/* Turns text into integers, symbols and lists. */
#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "lisp.h"

/* The reader and the compiler recurse on the C stack. */
enum { DEEPEST_NESTING = 1000, LONGEST_WORD = 255 };

/* The next character after spaces and comments, which is left unread. */
static int peek(FILE *file) {
    int next;
    bool in_comment = false;
    while ((next = getc(file)) != EOF) {
        in_comment = next == ';' || (in_comment && next != '\n');
        if (!in_comment && !isspace(next))
            return ungetc(next, file);
    }
    return EOF;
}

static value read_word(FILE *file) {
    char word[LONGEST_WORD + 1], *end;
    size_t length = 0;
    int next;
    while ((next = getc(file)) != EOF && !isspace(next) && !strchr("()';", next)) {
        if (length == LONGEST_WORD)
            fail("a word is too long", NIL);
        word[length++] = (char)next;
    }
    if (length == 0)
        fail(next == EOF ? "the file ends inside a form" : "a stray ) or null character", NIL);
    ungetc(next, file);
    word[length] = '\0';
    intptr_t integer = strtol(word, &end, 10);
    if (*end)
        return intern(word);
    if (to_integer(from_integer(integer)) != integer)
        fail("an integer is too large", intern(word));
    return from_integer(integer);
}

static value read_nested(FILE *file, int depth);

static value read_list(FILE *file, int depth) {
    value list = NIL, *end = &list;
    while (peek(file) != ')') {
        value element = read_nested(file, depth);
        *end = cons(element, NIL);
        end = &as_pair(*end)->cdr;
    }
    getc(file);
    return list;
}

static value read_nested(FILE *file, int depth) {
    if (depth > DEEPEST_NESTING)
        fail("a form is nested too deeply", NIL);
    int first = peek(file);
    if (first != '(' && first != '\'')
        return read_word(file);
    getc(file);
    return first == '(' ? read_list(file, depth + 1)
                        : cons(intern("quote"), cons(read_nested(file, depth + 1), NIL));
}

bool read_form(FILE *file, value *form) {
    if (peek(file) == EOF)
        return false;
    *form = read_nested(file, 0);
    /* A byte-order mark reads as a symbol. */
    return *form != intern("\xef\xbb\xbf") || read_form(file, form);
}
