// The job's stored map.
#include "internal.h"

tc_value tc_get(const char *key) {
    wit_string_t name = tc_lend(key);
    tickcell_job_types_value_t value;
    bool is_there = tc_is_utf8(name) && tickcell_job_data_get(&name, &value);
    return is_there ? tc_take_value(value) : tc_none();
}

tc_entries tc_get_all(void) {
    tickcell_job_types_entries_t entries;
    tickcell_job_data_all(&entries);
    return tc_take_entries(entries);
}

// Consumes a value that is not of the wanted kind.
static tc_status missing_or_invalid(const char *key, tc_value value, tc_kind wanted) {
    static const char *const names[] = {"nothing", "a boolean", "an integer",
                                        "a float", "text",      "JSON"};
    if (value.kind == TC_NONE)
        return TC_OK;
    tc_value_free(value);
    return tc_refuse(TC_INVALID, "job data \"%s\" is %s, not %s", key, names[value.kind],
                     names[wanted]);
}

tc_status tc_get_boolean(const char *key, bool *out) {
    tc_value value = tc_get(key);
    if (value.kind != TC_BOOLEAN)
        return missing_or_invalid(key, value, TC_BOOLEAN);
    *out = value.boolean;
    return TC_OK;
}

tc_status tc_get_integer(const char *key, int64_t *out) {
    tc_value value = tc_get(key);
    if (value.kind != TC_INTEGER)
        return missing_or_invalid(key, value, TC_INTEGER);
    *out = value.integer;
    return TC_OK;
}

tc_status tc_get_float(const char *key, double *out) {
    tc_value value = tc_get(key);
    if (value.kind != TC_FLOAT && value.kind != TC_INTEGER)
        return missing_or_invalid(key, value, TC_FLOAT);
    *out = value.kind == TC_FLOAT ? value.real : (double)value.integer;
    return TC_OK;
}

tc_status tc_get_text(const char *key, const char **out) {
    tc_value value = tc_get(key);
    if (value.kind != TC_TEXT)
        return missing_or_invalid(key, value, TC_TEXT);
    *out = value.text;
    return TC_OK;
}

tc_status tc_set(const char *key, tc_value value) {
    if (tc_check_text("the key", key))
        return TC_INVALID;
    if (value.kind == TC_NONE) {
        tc_remove(key);
        return TC_OK;
    }
    tickcell_job_types_value_t lent;
    if (tc_lend_value(value, &lent))
        return tc_refuse(TC_INVALID, "job data \"%s\": %s", key, tc_error());
    wit_string_t name = tc_lend(key);
    tickcell_job_types_error_t error;
    return tickcell_job_data_set(&name, &lent, &error) ? TC_OK : tc_take_error(error);
}

void tc_remove(const char *key) {
    wit_string_t name = tc_lend(key);
    if (tc_is_utf8(name))
        tickcell_job_data_remove(&name);
}

tc_status tc_checkpoint(void) {
    tickcell_job_types_error_t error;
    return tickcell_job_data_checkpoint(&error) ? TC_OK : tc_take_error(error);
}
