/* The part of .eh_frame that compilers and glibc write, for the stack pointer, the frame pointer
   and the return address. Anything else gives no entry, or a row that leads nowhere. */
#include "os/unwind_table.h"

#include <dlfcn.h>
#include <string.h>

#include "os/instructions.h"

/* Encodings of addresses: four signed bytes, counted from the field or from the table's header. */
enum { UNSIGNED_4 = 0x03, FROM_FIELD = 0x1b, FROM_HEADER = 0x3b };

/* The start of .eh_frame_hdr as linkers write it. */
struct header {
    uint8_t version, encodings[3];
    int32_t records;
    uint32_t count;
    struct {
        int32_t function, record;
    } sorted[];
};

struct reader {
    const uint8_t *at, *end;
};

/* Past the end everything reads as 0. */
static uint64_t read_fixed(struct reader *reader, size_t size) {
    uint64_t value = 0;
    if (reader->at + size <= reader->end)
        memcpy(&value, reader->at, size);
    reader->at += size;
    return value;
}

static int64_t read_number(struct reader *reader, bool is_signed) {
    uint64_t value = 0, byte = 0x80;
    unsigned shift = 0;
    for (; byte & 0x80 && shift < 63; shift += 7) {
        byte = read_fixed(reader, 1);
        value |= (byte & 0x7f) << shift;
    }
    return (int64_t)(is_signed && byte & 0x40 ? value | ~low_bits(shift) : value);
}

static void skip_block(struct reader *reader) {
    size_t size = (size_t)read_number(reader, false);
    reader->at += size;
}

static struct reader open_record(const uint8_t *record) {
    struct reader reader = {record, record + sizeof(uint32_t)};
    reader.end += (uint32_t)read_fixed(&reader, sizeof(uint32_t));
    return reader;
}

/* A function's record, and the one that it shares with others. */
struct description {
    struct range function;
    struct reader common, own; /* their instructions */
    int64_t code_unit, data_unit, return_column;
};

static bool describe(const uint8_t *record, struct description *found) {
    struct reader *own = &found->own, *common = &found->common;
    *own = open_record(record);
    *common = open_record(record + sizeof(uint32_t) - read_fixed(own, sizeof(uint32_t)));
    found->function.start = (uintptr_t)own->at;
    found->function.start += (int32_t)read_fixed(own, sizeof(int32_t));
    found->function.end = found->function.start + read_fixed(own, sizeof(uint32_t));
    skip_block(own);

    common->at += sizeof(uint32_t) + 1; /* its id and version */
    const char *features = (const char *)common->at;
    common->at += strlen(features) + 1;
    found->code_unit = read_number(common, false);
    found->data_unit = read_number(common, true);
    found->return_column = read_number(common, false);
    skip_block(common);
    /* Of the features that have data, R comes last. It is the encoding of the range above. */
    return features[0] == 'z' && strchr(features, 'R') && common->at <= common->end &&
           common->at[-1] == FROM_FIELD;
}

struct unwind_entry unwind_entry_find(const struct maps *maps, uintptr_t address) {
    const struct unwind_entry none = {{0, 0}, NULL};
    struct dl_find_object object;
    if (_dl_find_object((void *)address, &object) != 0)
        return none;
    const struct header *header = object.dlfo_eh_frame;
    /* dlclose unmaps an object before it forgets it. */
    const struct mapping *mapping = maps ? maps_find(maps, (uintptr_t)header) : NULL;
    bool is_mapped = maps ? mapping && mapping->readable : header != NULL;
    if (!is_mapped || header->version != 1 || header->encodings[0] != FROM_FIELD ||
        header->encodings[1] != UNSIGNED_4 || header->encodings[2] != FROM_HEADER)
        return none;
    size_t low = 0, high = header->count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if ((uintptr_t)header + header->sorted[middle].function <= address)
            low = middle + 1;
        else
            high = middle;
    }
    const uint8_t *record = low ? (const uint8_t *)header + header->sorted[low - 1].record : NULL;
    struct description found;
    if (!record || !describe(record, &found) || address < found.function.start ||
        address >= found.function.end)
        return none;
    return (struct unwind_entry){found.function, record};
}

/* DWARF's call-frame instructions. The last three have an operand in their low six bits. */
enum {
    NOP = 0x00,
    ADVANCE_1 = 0x02,
    ADVANCE_2,
    ADVANCE_4,
    SAVED_EXTENDED,
    RESTORE_EXTENDED,
    UNDEFINED,
    SAME_VALUE,
    IN_REGISTER,
    REMEMBER,
    RECALL,
    SET_BASE_AND_OFFSET,
    SET_BASE,
    SET_OFFSET,
    BASE_EXPRESSION,
    EXPRESSION,
    SAVED_SIGNED,
    RETURN_IS_SIGNED = 0x2d,
    ARGUMENTS_SIZE,
    ADVANCE = 0x40,
    SAVED = 0x80,
    RESTORE = 0xc0,
};

enum { MOST_REMEMBERED = 8 };

struct machine {
    const struct description *description;
    uintptr_t location;
    struct unwind_row row, initial, remembered[MOST_REMEMBERED];
    size_t depth;
};

static void set_slot(struct machine *machine, int64_t column, int64_t slot) {
    if (column == COLUMN_FP)
        machine->row.fp_slot = (int32_t)slot;
    else if (column == machine->description->return_column)
        machine->row.return_slot = (int32_t)slot;
}

/* False for an instruction that is not about one register's slot. */
static bool change_slot(struct machine *machine, struct reader *reader, uint8_t code) {
    uint8_t operation = code < ADVANCE ? code : code & RESTORE;
    int64_t column = code < ADVANCE ? read_number(reader, false) : code - operation;
    int64_t slot = SLOT_UNKNOWN;
    if (operation == SAVED || operation == SAVED_EXTENDED || operation == SAVED_SIGNED)
        slot = read_number(reader, operation == SAVED_SIGNED) * machine->description->data_unit;
    else if (operation == RESTORE || operation == RESTORE_EXTENDED)
        slot = column == COLUMN_FP ? machine->initial.fp_slot : machine->initial.return_slot;
    else if (operation == UNDEFINED || operation == SAME_VALUE)
        slot = operation == UNDEFINED ? SLOT_UNDEFINED : SLOT_UNCHANGED;
    else if (operation == IN_REGISTER)
        read_number(reader, false);
    else if (operation == EXPRESSION)
        skip_block(reader);
    else
        return false;
    set_slot(machine, column, slot);
    return true;
}

/* Only that of x86-64's procedure linkage table is known. It gives sp + 8 but in lazy binding. */
static void set_base_by_expression(struct machine *machine, struct reader *reader) {
    static const uint8_t linkage[] = {11, 0x77, 8, 0x80, 0}; /* 11 bytes: rsp + 8, rip + 0, ... */
    bool is_linkage = reader->at + sizeof linkage <= reader->end &&
                      memcmp(reader->at, linkage, sizeof linkage) == 0;
    machine->row.base = is_linkage ? COLUMN_SP : -1;
    machine->row.offset = sizeof(uintptr_t);
    skip_block(reader);
}

static bool execute(struct machine *machine, struct reader *reader) {
    uint8_t code = (uint8_t)read_fixed(reader, 1);
    int64_t code_unit = machine->description->code_unit;
    switch (code < ADVANCE ? code : code & RESTORE) {
    case ADVANCE:
        machine->location += (code - ADVANCE) * code_unit;
        return true;
    case ADVANCE_1:
    case ADVANCE_2:
    case ADVANCE_4:
        machine->location += read_fixed(reader, (size_t)1 << (code - ADVANCE_1)) * code_unit;
        return true;
    case REMEMBER:
        machine->remembered[machine->depth % MOST_REMEMBERED] = machine->row;
        return ++machine->depth <= MOST_REMEMBERED;
    case RECALL:
        machine->row = machine->remembered[--machine->depth % MOST_REMEMBERED];
        return machine->depth < MOST_REMEMBERED;
    case SET_BASE_AND_OFFSET:
    case SET_BASE:
    case SET_OFFSET:
        if (code != SET_OFFSET)
            machine->row.base = (int32_t)read_number(reader, false);
        if (code != SET_BASE)
            machine->row.offset = (int32_t)read_number(reader, false);
        return true;
    case BASE_EXPRESSION:
        set_base_by_expression(machine, reader);
        return true;
    case ARGUMENTS_SIZE:
        read_number(reader, false);
        return true;
    case NOP:
    case RETURN_IS_SIGNED:
        return true;
    default:
        return change_slot(machine, reader, code);
    }
}

static bool run(struct machine *machine, struct reader reader, uintptr_t address) {
    while (reader.at < reader.end && machine->location <= address)
        if (!execute(machine, &reader))
            return false;
    return true;
}

struct unwind_row unwind_row_at(const struct unwind_entry *entry, uintptr_t address) {
    const struct unwind_row nowhere = {-1, 0, SLOT_UNCHANGED, SLOT_UNCHANGED};
    struct description description;
    describe(entry->record, &description);
    struct machine machine = {&description, entry->function.start, nowhere, nowhere, {{0}}, 0};
    bool understood = run(&machine, description.common, address);
    machine.initial = machine.row;
    return understood && run(&machine, description.own, address) ? machine.row : nowhere;
}
