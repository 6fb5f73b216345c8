/* The main function of every workload: reads the scale and the parameter, prints the checksum. */
#include "workload.h"

#include <inttypes.h>
#include <stdio.h>

double workload_scale = 1;
static size_t given_parameter;

size_t parameter(size_t usual) {
    return given_parameter ? given_parameter : usual;
}

void fail(const char *reason) {
    fprintf(stderr, "workload: %s\n", reason);
    _Exit(1);
}

static double positive_number(const char *text) {
    char *end;
    double number = strtod(text, &end);
    if (*end || !(number > 0))
        fail("the arguments are [SCALE [PARAMETER]], both positive numbers");
    return number;
}

int main(int argc, char **argv) {
    if (argc > 1)
        workload_scale = positive_number(argv[1]);
    if (argc > 2)
        given_parameter = (size_t)positive_number(argv[2]);
    printf("checksum %016" PRIx64 "\n", workload());
    return 0;
}
