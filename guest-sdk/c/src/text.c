// Between C's strings and the component model's.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "internal.h"

void *tc_resize(void *memory, size_t size) {
    void *resized = realloc(memory, size ? size : 1);
    if (!resized) {
        wit_string_t reason = tc_lend("out of memory");
        tickcell_job_report_explain_trap(&reason);
        abort();
    }
    return resized;
}

char *tc_copy(const void *bytes, size_t length) {
    char *copy = tc_resize(NULL, length + 1);
    memcpy(copy, bytes, length);
    copy[length] = '\0';
    return copy;
}

char *tc_vformat(const char *format, va_list arguments) {
    va_list again;
    va_copy(again, arguments);
    int length = vsnprintf(NULL, 0, format, again);
    va_end(again);
    if (length < 0)
        return tc_copy(format, strlen(format));
    char *text = tc_resize(NULL, (size_t)length + 1);
    (void)vsnprintf(text, (size_t)length + 1, format, arguments);
    return text;
}

char *tc_format(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    char *text = tc_vformat(format, arguments);
    va_end(arguments);
    return text;
}

char *tc_quote(const char *text) {
    char *quoted = tc_resize(NULL, strlen(text) * strlen("\\u0000") + sizeof "\"\"");
    char *end = quoted;
    *end++ = '"';
    for (; *text; text++) {
        if ((unsigned char)*text < ' ') {
            end += sprintf(end, "\\u%04x", *text);
            continue;
        }
        if (*text == '"' || *text == '\\')
            *end++ = '\\';
        *end++ = *text;
    }
    *end++ = '"';
    *end = '\0';
    return quoted;
}

wit_string_t tc_lend(const char *text) {
    return (wit_string_t){(uint8_t *)text, strlen(text)};
}

char *tc_take(wit_string_t string) {
    char *text = tc_copy(string.ptr, string.len);
    wit_string_free(&string);
    return text;
}

// The length of the character that the bytes begin with, or 0 if it is malformed.
static size_t character_length(const uint8_t *bytes, size_t left) {
    if (bytes[0] < 0x80)
        return 1;
    size_t length = bytes[0] >= 0xF0 ? 4 : bytes[0] >= 0xE0 ? 3 : 2;
    if (bytes[0] < 0xC0 || bytes[0] > 0xF4 || length > left)
        return 0;
    uint32_t code = bytes[0] & (0x7FU >> length);
    for (size_t i = 1; i < length; i++) {
        if ((bytes[i] & 0xC0) != 0x80)
            return 0;
        code = code << 6 | (bytes[i] & 0x3FU);
    }
    static const uint32_t least[] = {0, 0, 0x80, 0x800, 0x10000};
    bool is_surrogate = code >= 0xD800 && code <= 0xDFFF;
    return code < least[length] || code > 0x10FFFF || is_surrogate ? 0 : length;
}

bool tc_is_utf8(wit_string_t string) {
    for (size_t at = 0, step = 0; at < string.len; at += step) {
        step = character_length(string.ptr + at, string.len - at);
        if (!step)
            return false;
    }
    return true;
}

wit_string_t tc_mend(char *text) {
    wit_string_t string = tc_lend(text);
    for (size_t at = 0; at < string.len;) {
        size_t step = character_length(string.ptr + at, string.len - at);
        if (step)
            at += step;
        else
            string.ptr[at++] = '?';
    }
    return string;
}
