/* No question about a damaged executable reads outside the file. */
#include "fuzz/target.h"

#include <assert.h>
#include <stdlib.h>
#include <string.h>

#include "cli/elf_file.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    const struct elf_file file = {(const char *)data, size};
    elf_has_section(&file, ".debug_line");
    assert(strlen(elf_section_string(&file, ".gnu_debuglink")) <= size);
    assert(strlen(elf_interpreter(&file)) <= size);
    const char *needed = elf_dynamic_string(&file, DT_NEEDED, "lib");
    assert(!needed || strlen(needed) <= size);
    free(elf_build_id(&file));
    struct elf_symbols symbols = elf_symbols(&file, SHT_DYNSYM);
    for (size_t i = 0; i < symbols.count; i++)
        assert(strlen(elf_symbol_name(&file, &symbols, i)) <= size);
    return 0;
}
