#include "parquet/service.h"

#include "base/memory.h"
#include "parquet/reading.h"
#include "parquet/writing.h"

#include <malloc.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

static mr_status close_object(mr_parquet_request *request, mr_error *err) {
    if (request->object) request->object->close(request->object);
    request->object = NULL;
    return MR_OK;
}

static mr_parquet_handler *const HANDLERS[MR_PARQUET_KINDS] = {
    [MR_PARQUET_CLOSE] = close_object,       [MR_PARQUET_OPEN] = mr_serve_open,
    [MR_PARQUET_SELECT] = mr_serve_select,   [MR_PARQUET_NEXT] = mr_serve_next,
    [MR_PARQUET_MEASURE] = mr_serve_measure, [MR_PARQUET_CREATE] = mr_serve_create,
    [MR_PARQUET_WRITE] = mr_serve_write,     [MR_PARQUET_END_GROUP] = mr_serve_end_group,
    [MR_PARQUET_FINISH] = mr_serve_finish,
};

typedef struct {
    mr_parquet_object **items; /* By handle. The engine uses the lowest that is free. */
    size_t count;
} object_list;

static mr_status handle(const mr_parquet_frame *frame, mr_parquet_request *request,
                        object_list *objects, mr_error *err) {
    if (request->backend->why_absent)
        return mr_error_set(err, MR_BAD_INPUT, "%s", request->backend->why_absent);
    if (frame->kind == MR_PARQUET_HELLO && frame->handle == MR_PARQUET_PROTOCOL) {
        const uint64_t *overhead = &request->backend->overhead;
        mr_buffer_append(request->reply, (mr_bytes){(const char *)overhead, sizeof *overhead});
        return MR_OK;
    }
    if (frame->kind >= MR_PARQUET_KINDS || !HANDLERS[frame->kind])
        return mr_error_set(err, MR_BAD_INPUT,
                            "millrace-parquet is of another version than millrace; install both "
                            "from one build");
    while (objects->count <= frame->handle) MR_PUSH(objects->items, objects->count, NULL);
    request->object = objects->items[frame->handle];
    const mr_status status = HANDLERS[frame->kind](request, err);
    objects->items[frame->handle] = request->object;
    return status;
}

static void serve(int socket, const mr_parquet_backend *backend) {
    object_list objects = {0};
    mr_buffer payload = {0}, reply = {0};
    mr_parquet_frame frame;
    mr_error failure, lost;
    while (mr_parquet_receive(socket, &frame, sizeof frame, &lost) == MR_OK &&
           mr_parquet_receive_payload(socket, &frame, &payload, &lost) == MR_OK) {
        reply.size = 0;
        mr_parquet_request request = {.socket = socket,
                                      .backend = backend,
                                      .payload = mr_buffer_bytes(&payload),
                                      .reply = &reply};
        const bool failed = handle(&frame, &request, &objects, &failure) != MR_OK;
        if (mr_parquet_answer(socket, mr_buffer_bytes(&reply), failed ? &failure : NULL, &lost))
            break;
    }
    for (size_t i = 0; i < objects.count; i++)
        if (objects.items[i]) objects.items[i]->close(objects.items[i]);
    free(objects.items);
    mr_buffer_free(&payload);
    mr_buffer_free(&reply);
}

int mr_parquet_main(const mr_parquet_backend *backend) {
    struct stat input;
    if (fstat(STDIN_FILENO, &input) != 0 || !S_ISSOCK(input.st_mode)) {
        fputs("millrace-parquet is started by millrace, to read and write Parquet\n", stderr);
        return 2;
    }
    /* Each batch's arrays would otherwise be mapped and faulted in anew. */
    mallopt(M_MMAP_THRESHOLD, 2 * MR_MIB);
    mallopt(M_TRIM_THRESHOLD, 4 * MR_MIB);
    serve(STDIN_FILENO, backend);
    return 0;
}

mr_status mr_parquet_call_back(int socket, mr_parquet_kind kind, mr_bytes payload, void *answer,
                               size_t size, mr_error *err) {
    mr_parquet_frame frame;
    MR_TRY(mr_parquet_send(socket, kind, 0, payload, err));
    MR_TRY(mr_parquet_receive(socket, &frame, sizeof frame, err));
    if (frame.kind == MR_PARQUET_DONE) {
        assert(frame.size == size);
        return mr_parquet_receive(socket, answer, size, err);
    }
    mr_buffer message = {0};
    if (mr_parquet_receive_payload(socket, &frame, &message, err) == MR_OK)
        mr_parquet_failure(&frame, mr_buffer_bytes(&message), err);
    mr_buffer_free(&message);
    return err->code;
}
