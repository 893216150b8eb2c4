// Values, and lists of them by key.
#include <stdlib.h>
#include <string.h>

#include "internal.h"

tc_value tc_none(void) {
    return (tc_value){.kind = TC_NONE};
}

tc_value tc_boolean(bool boolean) {
    return (tc_value){.kind = TC_BOOLEAN, .boolean = boolean};
}

tc_value tc_integer(int64_t integer) {
    return (tc_value){.kind = TC_INTEGER, .integer = integer};
}

tc_value tc_float(double real) {
    return (tc_value){.kind = TC_FLOAT, .real = real};
}

tc_value tc_text(const char *text) {
    return text ? (tc_value){.kind = TC_TEXT, .text = text, .length = strlen(text)} : tc_none();
}

tc_value tc_json(const char *json) {
    return json ? (tc_value){.kind = TC_JSON, .text = json, .length = strlen(json)} : tc_none();
}

tc_value tc_find(tc_entries entries, const char *key) {
    for (size_t i = 0; i < entries.count; i++)
        if (strcmp(entries.items[i].key, key) == 0)
            return entries.items[i].value;
    return tc_none();
}

void tc_value_free(tc_value value) {
    if (value.kind == TC_TEXT || value.kind == TC_JSON)
        free((void *)value.text);
}

void tc_entries_free(tc_entries entries) {
    for (size_t i = 0; i < entries.count; i++) {
        free((void *)entries.items[i].key);
        tc_value_free(entries.items[i].value);
    }
    free((void *)entries.items);
}

tc_status tc_lend_value(tc_value value, tickcell_job_types_value_t *out) {
    switch (value.kind) {
    case TC_BOOLEAN:
        out->tag = TICKCELL_JOB_TYPES_VALUE_BOOLEAN;
        out->val.boolean = value.boolean;
        return TC_OK;
    case TC_INTEGER:
        out->tag = TICKCELL_JOB_TYPES_VALUE_INTEGER;
        out->val.integer = value.integer;
        return TC_OK;
    case TC_FLOAT:
        out->tag = TICKCELL_JOB_TYPES_VALUE_FLOAT;
        out->val.float_ = value.real;
        return TC_OK;
    case TC_TEXT:
    case TC_JSON:
        out->tag =
            value.kind == TC_TEXT ? TICKCELL_JOB_TYPES_VALUE_TEXT : TICKCELL_JOB_TYPES_VALUE_JSON;
        out->val.text = (wit_string_t){(uint8_t *)value.text, value.length};
        return tc_is_utf8(out->val.text) ? TC_OK : tc_refuse(TC_INVALID, "the text is not UTF-8");
    default:
        return tc_refuse(TC_INVALID, "a value is TC_NONE; leave its key out");
    }
}

tc_value tc_take_value(tickcell_job_types_value_t value) {
    switch (value.tag) {
    case TICKCELL_JOB_TYPES_VALUE_BOOLEAN:
        return tc_boolean(value.val.boolean);
    case TICKCELL_JOB_TYPES_VALUE_INTEGER:
        return tc_integer(value.val.integer);
    case TICKCELL_JOB_TYPES_VALUE_FLOAT:
        return tc_float(value.val.float_);
    default:
        return (tc_value){.kind = value.tag == TICKCELL_JOB_TYPES_VALUE_TEXT ? TC_TEXT : TC_JSON,
                          .text = tc_take(value.val.text),
                          .length = value.val.text.len};
    }
}

tc_entries tc_take_entries(tickcell_job_types_entries_t entries) {
    tc_entry *items = tc_resize(NULL, entries.len * sizeof *items);
    for (size_t i = 0; i < entries.len; i++)
        items[i] = (tc_entry){tc_take(entries.ptr[i].f0), tc_take_value(entries.ptr[i].f1)};
    // An empty list's pointer is not from malloc.
    if (entries.len)
        free(entries.ptr);
    return (tc_entries){items, entries.len};
}
