#include "rpc/rpc.h"

#include <sys/utsname.h>
#include <unistd.h>

void mr_frame_pack(const void *message, mr_buffer *out) {
    mr_frame_header header = htole32((uint32_t)protobuf_c_message_get_packed_size(message));
    mr_buffer_append(out, (mr_bytes){(const char *)&header, sizeof header});
    mr_message_pack(message, out);
}

mr_status mr_frame_size(mr_frame_header header, size_t *size, mr_error *err) {
    *size = le32toh(header);
    if (*size <= MR_MAX_FRAME_SIZE) return MR_OK;
    return mr_error_set(err, MR_FAILED, "a message of %zu bytes exceeds the limit of 64 MiB",
                        *size);
}

mr_status mr_frame_unpack(const ProtobufCMessageDescriptor *type, mr_bytes body, void **message,
                          mr_error *err) {
    *message = mr_message_unpack(type, body);
    return *message ? MR_OK : mr_error_set(err, MR_FAILED, "a message is malformed");
}

mr_status mr_frame_send(mr_file *socket, const void *message, mr_error *err) {
    mr_buffer frame = {0};
    mr_frame_pack(message, &frame);
    mr_status status = mr_file_write(socket, mr_buffer_bytes(&frame), err);
    mr_buffer_free(&frame);
    return status;
}

static mr_status read_exactly(mr_file *socket, void *into, size_t size, mr_error *err) {
    for (size_t done = 0, got; done < size; done += got) {
        if (mr_file_read(socket, (char *)into + done, size - done, &got, err) != MR_OK)
            return err->code = MR_CLOSED;
        if (got == 0) return mr_error_set(err, MR_CLOSED, "%s was closed", socket->path);
    }
    return MR_OK;
}

mr_status mr_frame_receive(mr_file *socket, const ProtobufCMessageDescriptor *type, void **message,
                           mr_error *err) {
    mr_frame_header header;
    mr_buffer body = {0};
    size_t size;
    MR_TRY(read_exactly(socket, &header, sizeof header, err));
    MR_TRY(mr_frame_size(header, &size, err));
    mr_status status = read_exactly(socket, mr_buffer_reserve(&body, size), size, err);
    if (status == MR_OK) status = mr_frame_unpack(type, (mr_bytes){body.data, size}, message, err);
    mr_buffer_free(&body);
    return status;
}

Mr__Register mr_introduction(uint32_t slots) {
    static struct utsname machine;
    uname(&machine);
    Mr__Register introduction = MR__REGISTER__INIT;
    introduction.version = MR_PROTOCOL_VERSION;
    introduction.slots = slots;
    introduction.host = machine.nodename;
    introduction.pid = (uint32_t)getpid();
    return introduction;
}
