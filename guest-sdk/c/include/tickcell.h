// All that a tickcell job in C can do. Define `job`, and run `tickcell build`.
//
// Text is UTF-8. What a function returns is yours, and what you pass in is only read. Each run has
// fresh memory, so freeing matters only in a long loop. Times are microseconds since 1970, in UTC.
#ifndef TICKCELL_H
#define TICKCELL_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define TC_PRINTF(at) __attribute__((format(printf, at, (at) + 1)))
#define TC_MUST_USE __attribute__((warn_unused_result))

// Values

typedef enum { TC_NONE, TC_BOOLEAN, TC_INTEGER, TC_FLOAT, TC_TEXT, TC_JSON } tc_kind;

typedef struct {
    tc_kind kind;
    union {
        bool boolean;
        int64_t integer;
        double real;
        // For TC_TEXT, and for TC_JSON: a list, an object, or an integer beyond int64_t.
        struct {
            const char *text;
            // In bytes. From tickcell, a NUL follows them.
            size_t length;
        };
    };
} tc_value;

typedef struct {
    const char *key;
    tc_value value;
} tc_entry;

typedef struct {
    const tc_entry *items;
    size_t count;
} tc_entries;

tc_value tc_none(void);
tc_value tc_boolean(bool boolean);
tc_value tc_integer(int64_t integer);
tc_value tc_float(double real);
// These two do not copy the text. NULL gives TC_NONE.
tc_value tc_text(const char *text);
tc_value tc_json(const char *json);

// TC_ENTRIES({"region", tc_text("eu")}, {"full", tc_boolean(true)})
#define TC_ENTRIES(...)                                                                            \
    ((tc_entries){(tc_entry[]){__VA_ARGS__}, sizeof((tc_entry[]){__VA_ARGS__}) / sizeof(tc_entry)})
#define TC_NO_ENTRIES ((tc_entries){NULL, 0})

// The value stays part of `entries`. It is TC_NONE if the key is not there.
tc_value tc_find(tc_entries entries, const char *key);

// Only for what tickcell has returned.
void tc_value_free(tc_value value);
void tc_entries_free(tc_entries entries);

// Like sprintf, into memory from malloc.
char *tc_format(const char *format, ...) TC_PRINTF(1);
// The text as a JSON string, with its quotes, in memory from malloc.
char *tc_quote(const char *text);

// Calls that can be refused

typedef enum {
    TC_OK,
    TC_INVALID,
    TC_NOT_FOUND,
    TC_CONFLICT,
    TC_DENIED,
    // The call may or may not have taken effect.
    TC_UNAVAILABLE,
} tc_status;

// Why the last refused call was refused. It is valid until the next one is.
const char *tc_error(void);

// The job

// What a failed run asks for, in place of its job's `retry` settings.
typedef enum {
    TC_AS_CONFIGURED,
    TC_REFIRE_NOW,
    TC_RETRY_AFTER,
    TC_NO_RETRY,
    TC_UNSCHEDULE_TRIGGER,
    TC_UNSCHEDULE_ALL,
} tc_instruction;

typedef struct {
    tc_value value;
    // NULL for a success.
    char *error;
    char *stack;
    tc_instruction instruction;
    uint64_t delay_ms;
} tc_result;

// You define this. Changes to the job's data are stored if it succeeds.
tc_result job(void);

// It copies the value, so the text may be in a local buffer.
tc_result tc_ok(tc_value value) TC_MUST_USE;

// Each takes a message as printf does, and notes the function, file and line.
#define TC_FAIL(...) tc_fail_at(TC_HERE, TC_AS_CONFIGURED, 0, __VA_ARGS__)
#define TC_FAIL_AND(instruction, ...) tc_fail_at(TC_HERE, instruction, 0, __VA_ARGS__)
#define TC_FAIL_AND_RETRY_AFTER(ms, ...) tc_fail_at(TC_HERE, TC_RETRY_AFTER, ms, __VA_ARGS__)

// In a function that returns a tc_result: fails if the call is refused.
#define TC_TRY(call)                                                                               \
    do {                                                                                           \
        if ((call) != TC_OK)                                                                       \
            return TC_FAIL("%s", tc_error());                                                      \
    } while (0)

// Adds the caller to a failure's stack: `return TC_TRACE(step());`. A success is unchanged.
#define TC_TRACE(result) tc_trace_at(TC_HERE, result)

#define TC_HERE ((tc_place){__func__, __FILE__, __LINE__})

typedef struct {
    const char *function;
    const char *file;
    int line;
} tc_place;

tc_result tc_fail_at(tc_place place, tc_instruction instruction, uint64_t delay_ms,
                     const char *format, ...) TC_PRINTF(4) TC_MUST_USE;
tc_result tc_trace_at(tc_place place, tc_result result) TC_MUST_USE;

// Context

#define TC_NEVER INT64_MIN

typedef struct {
    const char *job;
    const char *description;
    // NULL for a manual firing.
    const char *trigger;
    // The same through retries and recovery, so it can make an outside effect idempotent.
    const char *firing_id;
    const char *run_id;
    // Counts from 1.
    uint32_t attempt;
    uint32_t refire_count;
    // Whether an earlier run of this firing was cut off, perhaps after some of its effects.
    bool recovering;
    int64_t scheduled_at;
    int64_t started_at;
    // Either may be TC_NEVER.
    int64_t previous_fire;
    int64_t next_fire;
    // Counts from 0.
    uint32_t shard_index;
    uint32_t shard_count;
} tc_run_context;

typedef enum {
    TC_SUCCEEDED,
    TC_FAILED,
    TC_TRAPPED,
    TC_OUT_OF_FUEL,
    TC_OUT_OF_MEMORY,
    TC_TIMED_OUT,
    TC_INTERRUPTED,
    TC_SKIPPED,
    TC_VETOED,
    TC_LOST,
} tc_outcome;

typedef struct {
    const char *job;
    const char *firing_id;
    tc_outcome outcome;
    tc_value result;
    // May be NULL.
    const char *error;
} tc_parent_firing;

// These two are the SDK's to keep: do not free them.
const tc_run_context *tc_context(void);
// The firing whose end set off this one, or NULL.
const tc_parent_firing *tc_parent(void);

tc_entries tc_tenant_context(void);

// Job data

// TC_NONE if the key is not there.
tc_value tc_get(const char *key);
// In the order of the keys.
tc_entries tc_get_all(void);

// A missing key leaves `*out` as it is, so put the default there. Another type is TC_INVALID.
tc_status tc_get_boolean(const char *key, bool *out) TC_MUST_USE;
tc_status tc_get_integer(const char *key, int64_t *out) TC_MUST_USE;
// It takes an integer too.
tc_status tc_get_float(const char *key, double *out) TC_MUST_USE;
tc_status tc_get_text(const char *key, const char **out) TC_MUST_USE;

// TC_NONE removes the key.
tc_status tc_set(const char *key, tc_value value) TC_MUST_USE;
void tc_remove(const char *key);
// Stores the changes so far. They stay, however the run ends.
tc_status tc_checkpoint(void) TC_MUST_USE;

// Reporting. Standard output and standard error also go to the run's log.

typedef enum { TC_LOG_TRACE, TC_LOG_DEBUG, TC_LOG_INFO, TC_LOG_WARN, TC_LOG_ERROR } tc_level;

void tc_log(tc_level level, const char *format, ...) TC_PRINTF(2);
// A total of 0 is unknown. The message may be NULL.
void tc_progress(uint64_t done, uint64_t total, const char *message);

// A job that has called this before gets a few seconds to checkpoint and return when it is
// interrupted. Any other is stopped at once.
bool tc_stop_requested(void);

// The tenant's scheduler. It needs `scheduler = ["read", "write"]` in the manifest.

typedef struct {
    const char *run_id;
    const char *firing_id;
    const char *job;
    // NULL for a manual firing.
    const char *trigger;
    uint32_t attempt;
    int64_t scheduled_at;
} tc_run;

typedef struct {
    const tc_run *items;
    size_t count;
} tc_runs;

// Newest first, and this one among them.
tc_status tc_live_runs(tc_runs *out) TC_MUST_USE;
void tc_runs_free(tc_runs runs);

// `firing_id` may be NULL.
tc_status tc_fire(const char *key, tc_entries data, char **firing_id) TC_MUST_USE;
// The same `name` again replaces that trigger. `name` and `trigger` may be NULL.
tc_status tc_schedule_once(const char *key, int64_t at, const char *name, tc_entries data,
                           char **trigger) TC_MUST_USE;

// HTTP. It needs `allow_http` in the manifest.

typedef struct {
    const char *name;
    const char *value;
} tc_header;

// TC_HEADERS({"accept", "text/csv"}, {"authorization", getenv("API_KEY")})
#define TC_HEADERS(...) ((tc_header[]){__VA_ARGS__, {NULL, NULL}})

typedef struct {
    // GET by default, or POST if there is a body.
    const char *method;
    const char *url;
    // Ends with a NULL name.
    const tc_header *headers;
    const char *body;
    // If it is 0, the body ends at its NUL.
    size_t body_length;
} tc_request;

typedef struct {
    int status;
    // Ends with a NULL name.
    const tc_header *headers;
    // A NUL follows it.
    char *body;
    size_t body_length;
} tc_response;

// Any response is TC_OK, whatever its status. Redirects are not followed.
tc_status tc_http(const tc_request *request, tc_response *out) TC_MUST_USE;
// The first of that name, in any letter case, or NULL. It stays part of the response.
const char *tc_response_header(const tc_response *response, const char *name);
void tc_response_free(tc_response response);

#endif
