/* The protocol's messages, and their frames: a four-byte little-endian size, then the message. */
#pragma once

#include "job/job.h"
#include "rpc/link.h"

#include "rpc/rpc.pb-c.h"

typedef Mr__Request mr_request;
typedef Mr__Reply mr_reply;
typedef Mr__Report mr_report;
typedef Mr__StageSetup mr_stage_setup;
typedef Mr__Register mr_registration;
typedef Mr__Run mr_run_order;
typedef Mr__Cancel mr_cancel_order;
typedef Mr__Attempts mr_attempt_list;
typedef Mr__Heartbeat mr_heartbeat;
typedef Mr__Progress mr_progress_report;
typedef Mr__Fetch mr_fetch_request;
typedef Mr__GetCode mr_code_request;

/* Which field of its oneof a message has: `request->call_case == MR_CALL(HELLO)`. */
#define MR_CALL(name) MR__REQUEST__CALL_##name
#define MR_ANSWER(name) MR__REPLY__ANSWER_##name

enum {
    MR_PROTOCOL_VERSION = 2,
    MR_MAX_FRAME_SIZE = 64 * MR_MIB,
    MR_MAX_SLOTS = 4096,
    MR_HEARTBEAT_MS = 500,
    MR_LEASE_MS = 10000,
};

/* A message with one field of its oneof set, which lives to the end of the block:
 * MR_REQUEST(GET_TASK, .get_task = slot). */
#define MR_REQUEST(name, ...)                                                                      \
    (&(mr_request){PROTOBUF_C_MESSAGE_INIT(&mr__request__descriptor),                              \
                   MR__REQUEST__CALL_##name,                                                       \
                   {__VA_ARGS__}})
#define MR_REPLY(name, ...)                                                                        \
    (&(mr_reply){                                                                                  \
        PROTOBUF_C_MESSAGE_INIT(&mr__reply__descriptor), MR__REPLY__ANSWER_##name, {__VA_ARGS__}})

typedef uint32_t mr_frame_header;

/* Appends a message as a frame. */
void mr_frame_pack(const void *message, mr_buffer *out);
/* The size of the message that follows a header. */
mr_status mr_frame_size(mr_frame_header header, size_t *size, mr_error *err);
/* The caller frees *message with mr_message_free. */
mr_status mr_frame_unpack(const ProtobufCMessageDescriptor *type, mr_bytes body, void **message,
                          mr_error *err);

/* Waits until the message is sent. Fails with MR_CLOSED if the other end is gone. */
mr_status mr_frame_send(mr_link *link, const void *message, mr_error *err);
/* Waits for a message, and fails likewise. The caller frees it with mr_message_free. */
mr_status mr_frame_receive(mr_link *link, const ProtobufCMessageDescriptor *type, void **message,
                           mr_error *err);

/* What a `refused` or an `exit` means to a worker. The code is MR_FINISHED if the job is done. */
mr_status mr_explain_dismissal(const mr_reply *reply, mr_error *err);

/* This process's introduction as a worker. It borrows static memory. */
mr_registration mr_introduction(uint32_t slots);
