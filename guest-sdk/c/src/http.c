// One request and its response, over wasi:http.
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "internal.h"

// WRITE_BYTES is the most that WASI takes in one blocking write.
enum { WRITE_BYTES = 4096, READ_BYTES = 64 << 10 };

static tc_status explain(wasi_http_types_error_code_t *code) {
    uint8_t tag = code->tag;
    wasi_http_types_error_code_free(code);
    switch (tag) {
    case WASI_HTTP_TYPES_ERROR_CODE_HTTP_REQUEST_DENIED:
        return tc_refuse(TC_DENIED, "it was denied; the run's log says why");
    case WASI_HTTP_TYPES_ERROR_CODE_DESTINATION_NOT_FOUND:
        return tc_refuse(TC_NOT_FOUND, "its host was not found");
    case WASI_HTTP_TYPES_ERROR_CODE_CONNECTION_REFUSED:
    case WASI_HTTP_TYPES_ERROR_CODE_CONNECTION_TIMEOUT:
        return tc_refuse(TC_UNAVAILABLE, "it could not connect; the run's log says why");
    case WASI_HTTP_TYPES_ERROR_CODE_TLS_PROTOCOL_ERROR:
        return tc_refuse(TC_UNAVAILABLE, "TLS failed; the run's log says why");
    default:
        return tc_refuse(TC_UNAVAILABLE, "it got no response (wasi:http's error %d)", tag);
    }
}

static tc_status append(wasi_http_types_own_fields_t fields, tc_header header) {
    if (!header.value)
        return tc_refuse(TC_INVALID, "the header %s is NULL", header.name);
    wit_string_t name = tc_lend(header.name);
    wasi_http_types_field_value_t value = {(uint8_t *)header.value, strlen(header.value)};
    wasi_http_types_header_error_t error;
    if (tc_is_utf8(name) && wasi_http_types_method_fields_append(
                                wasi_http_types_borrow_fields(fields), &name, &value, &error))
        return TC_OK;
    return tc_refuse(TC_INVALID, "the header %s cannot be set", header.name);
}

static tc_status fill(wasi_http_types_own_fields_t fields, const tc_request *request) {
    for (const tc_header *header = request->headers; header && header->name; header++)
        if (strcasecmp(header->name, "content-length") != 0 && append(fields, *header))
            return TC_INVALID;
    bool only_reads = strcmp(request->method, "GET") == 0 || strcmp(request->method, "HEAD") == 0;
    if (only_reads && !request->body_length)
        return TC_OK;
    char *length = tc_format("%zu", request->body_length);
    tc_status status = append(fields, (tc_header){"content-length", length});
    free(length);
    return status;
}

static tc_status address(wasi_http_types_borrow_outgoing_request_t outgoing,
                         const tc_request *request) {
    bool is_secure = strncasecmp(request->url, "https://", strlen("https://")) == 0;
    if (!is_secure && strncasecmp(request->url, "http://", strlen("http://")) != 0)
        return tc_refuse(TC_INVALID, "begin the URL with https:// or http://");
    wasi_http_types_scheme_t scheme = {.tag = is_secure ? WASI_HTTP_TYPES_SCHEME_HTTPS
                                                        : WASI_HTTP_TYPES_SCHEME_HTTP};
    wasi_http_types_method_t method = {WASI_HTTP_TYPES_METHOD_OTHER, {tc_lend(request->method)}};
    const char *host = request->url + strlen(is_secure ? "https://" : "http://");
    wit_string_t authority = {(uint8_t *)host, strcspn(host, "/?#")};
    const char *rest = host + authority.len;
    wit_string_t path =
        tc_lend(tc_format("%s%.*s", *rest == '/' ? "" : "/", (int)strcspn(rest, "#"), rest));
    bool is_set = wasi_http_types_method_outgoing_request_set_method(outgoing, &method) &&
                  wasi_http_types_method_outgoing_request_set_scheme(outgoing, &scheme) &&
                  wasi_http_types_method_outgoing_request_set_authority(outgoing, &authority) &&
                  wasi_http_types_method_outgoing_request_set_path_with_query(outgoing, &path);
    free(path.ptr);
    return is_set ? TC_OK : tc_refuse(TC_INVALID, "its method or URL is malformed or too long");
}

// If this fails, or the server answers early, the response tells why.
static void write_body(wasi_http_types_own_outgoing_body_t body, const tc_request *request) {
    wasi_io_streams_own_output_stream_t stream;
    if (!wasi_http_types_method_outgoing_body_write(wasi_http_types_borrow_outgoing_body(body),
                                                    &stream))
        abort();
    for (size_t at = 0; at < request->body_length; at += WRITE_BYTES) {
        size_t left = request->body_length - at;
        wit_list_u8_t chunk = {(uint8_t *)request->body + at,
                               left < WRITE_BYTES ? left : WRITE_BYTES};
        wasi_io_streams_stream_error_t error;
        if (!wasi_io_streams_method_output_stream_blocking_write_and_flush(
                wasi_io_streams_borrow_output_stream(stream), &chunk, &error)) {
            wasi_io_streams_stream_error_free(&error);
            break;
        }
    }
    wasi_io_streams_output_stream_drop_own(stream);
    wasi_http_types_error_code_t error;
    if (!wasi_http_types_static_outgoing_body_finish(body, NULL, &error))
        wasi_http_types_error_code_free(&error);
}

static tc_status send_request(const tc_request *request,
                              wasi_http_types_own_future_incoming_response_t *answer) {
    wasi_http_types_own_fields_t fields = wasi_http_types_constructor_fields();
    if (fill(fields, request)) {
        wasi_http_types_fields_drop_own(fields);
        return TC_INVALID;
    }
    wasi_http_types_own_outgoing_request_t outgoing =
        wasi_http_types_constructor_outgoing_request(fields);
    wasi_http_types_borrow_outgoing_request_t lent =
        wasi_http_types_borrow_outgoing_request(outgoing);
    if (address(lent, request)) {
        wasi_http_types_outgoing_request_drop_own(outgoing);
        return TC_INVALID;
    }
    // This call and its like fail only when they are made twice.
    wasi_http_types_own_outgoing_body_t body;
    if (!wasi_http_types_method_outgoing_request_body(lent, &body))
        abort();
    wasi_http_types_error_code_t error;
    if (!wasi_http_outgoing_handler_handle(outgoing, NULL, answer, &error)) {
        wasi_http_types_outgoing_body_drop_own(body);
        return explain(&error);
    }
    write_body(body, request);
    return TC_OK;
}

static tc_header *read_headers(wasi_http_types_borrow_incoming_response_t incoming) {
    wasi_http_types_own_fields_t fields =
        wasi_http_types_method_incoming_response_headers(incoming);
    wasi_http_types_list_tuple2_field_name_field_value_t list;
    wasi_http_types_method_fields_entries(wasi_http_types_borrow_fields(fields), &list);
    wasi_http_types_fields_drop_own(fields);
    tc_header *headers = tc_resize(NULL, (list.len + 1) * sizeof *headers);
    for (size_t i = 0; i < list.len; i++) {
        wit_string_t value = {list.ptr[i].f1.ptr, list.ptr[i].f1.len};
        headers[i] = (tc_header){tc_take(list.ptr[i].f0), tc_take(value)};
    }
    headers[list.len] = (tc_header){NULL, NULL};
    if (list.len)
        free(list.ptr);
    return headers;
}

static tc_status read_body(wasi_http_types_borrow_incoming_response_t incoming, tc_response *out) {
    wasi_http_types_own_incoming_body_t body;
    wasi_io_streams_own_input_stream_t stream;
    if (!wasi_http_types_method_incoming_response_consume(incoming, &body) ||
        !wasi_http_types_method_incoming_body_stream(wasi_http_types_borrow_incoming_body(body),
                                                     &stream))
        abort();
    size_t capacity = 0;
    out->body = tc_resize(NULL, 1);
    wit_list_u8_t chunk;
    wasi_io_streams_stream_error_t error;
    while (wasi_io_streams_method_input_stream_blocking_read(
        wasi_io_streams_borrow_input_stream(stream), READ_BYTES, &chunk, &error)) {
        size_t length = out->body_length + chunk.len;
        if (length > capacity) {
            capacity = length + length / 2;
            out->body = tc_resize(out->body, capacity + 1);
        }
        memcpy(out->body + out->body_length, chunk.ptr, chunk.len);
        out->body_length = length;
        wit_list_u8_free(&chunk);
    }
    out->body[out->body_length] = '\0';
    bool is_whole = error.tag == WASI_IO_STREAMS_STREAM_ERROR_CLOSED;
    wasi_io_streams_stream_error_free(&error);
    wasi_io_streams_input_stream_drop_own(stream);
    wasi_http_types_incoming_body_drop_own(body);
    return is_whole ? TC_OK : tc_refuse(TC_UNAVAILABLE, "the response broke off");
}

static tc_status receive(wasi_http_types_borrow_future_incoming_response_t answer,
                         tc_response *out) {
    wasi_io_poll_own_pollable_t ready =
        wasi_http_types_method_future_incoming_response_subscribe(answer);
    wasi_io_poll_method_pollable_block(wasi_io_poll_borrow_pollable(ready));
    wasi_io_poll_pollable_drop_own(ready);
    wasi_http_types_result_result_own_incoming_response_error_code_void_t got;
    if (!wasi_http_types_method_future_incoming_response_get(answer, &got) || got.is_err)
        abort();
    if (got.val.ok.is_err)
        return explain(&got.val.ok.val.err);
    wasi_http_types_borrow_incoming_response_t incoming =
        wasi_http_types_borrow_incoming_response(got.val.ok.val.ok);
    out->status = wasi_http_types_method_incoming_response_status(incoming);
    out->headers = read_headers(incoming);
    tc_status status = read_body(incoming, out);
    wasi_http_types_incoming_response_drop_own(got.val.ok.val.ok);
    return status;
}

tc_status tc_http(const tc_request *request, tc_response *out) {
    *out = (tc_response){0};
    tc_request full = *request;
    if (!full.method)
        full.method = full.body ? "POST" : "GET";
    if (!full.body || !full.body_length)
        full.body_length = full.body ? strlen(full.body) : 0;
    if (tc_check_text("the URL", full.url) || tc_check_text("the method", full.method))
        return TC_INVALID;

    wasi_http_types_own_future_incoming_response_t answer = {0};
    tc_status status = send_request(&full, &answer);
    if (status == TC_OK) {
        status = receive(wasi_http_types_borrow_future_incoming_response(answer), out);
        wasi_http_types_future_incoming_response_drop_own(answer);
    }
    if (status == TC_OK)
        return TC_OK;
    tc_response_free(*out);
    *out = (tc_response){0};
    // Without the query, which may hold a token.
    int shown = (int)strcspn(full.url, "?");
    return tc_refuse(status, "%s %.*s: %s", full.method, shown, full.url, tc_error());
}

const char *tc_response_header(const tc_response *response, const char *name) {
    for (const tc_header *header = response->headers; header && header->name; header++)
        if (strcasecmp(header->name, name) == 0)
            return header->value;
    return NULL;
}

void tc_response_free(tc_response response) {
    for (const tc_header *header = response.headers; header && header->name; header++) {
        free((void *)header->name);
        free((void *)header->value);
    }
    free((void *)response.headers);
    free(response.body);
}
