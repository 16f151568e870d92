#include "daemon/server/wire.h"

_Static_assert((int)ALGORITHM_BITONIC == SORTD__WIRE__ALGORITHM__ALGORITHM_BITONIC &&
                   (int)COLUMN_FIXED_STRINGS ==
                       SORTD__WIRE__COLUMN_KIND__COLUMN_KIND_FIXED_STRINGS &&
                   (int)ERROR_VERIFY_FAILED == SORTD__WIRE__ERROR_CODE__ERROR_CODE_VERIFY_FAILED,
               "algorithms, kinds of column and errors are numbered as in the protocol");

/* The field's value, or NULL if it is another member of its oneof that is set. */
static const void *field_value(const ProtobufCMessage *message,
                               const ProtobufCFieldDescriptor *field)
{
    const char *base = (const char *)message;

    if ((field->flags & PROTOBUF_C_FIELD_FLAG_ONEOF) &&
        *(const uint32_t *)(base + field->quantifier_offset) != field->id)
        return NULL;
    return base + field->offset;
}

/* NOLINTNEXTLINE(misc-no-recursion): as deep as wire_check_known() */
static bool check_inner(const ProtobufCMessage *message, const ProtobufCFieldDescriptor *field,
                        const void *value, struct error *error)
{
    const ProtobufCMessage *const *inner = value;
    size_t count = 1;

    if (field->label == PROTOBUF_C_LABEL_REPEATED) {
        inner = *(const ProtobufCMessage *const *const *)value;
        count = *(const size_t *)((const char *)message + field->quantifier_offset);
    }
    for (size_t i = 0; i < count; i++)
        if (inner[i] && !wire_check_known(inner[i], error))
            return false;
    return true;
}

/* NOLINTNEXTLINE(misc-no-recursion): as deep as the schema, where no message contains itself */
bool wire_check_known(const ProtobufCMessage *message, struct error *error)
{
    const ProtobufCMessageDescriptor *type = message->descriptor;

    if (message->n_unknown_fields > 0)
        return error_set(error, ERROR_UNSUPPORTED, "this daemon does not know field %u of %s",
                         message->unknown_fields[0].tag, type->short_name);

    for (unsigned i = 0; i < type->n_fields; i++) {
        const ProtobufCFieldDescriptor *field = &type->fields[i];
        const void *value = field_value(message, field);

        if (!value)
            continue;

        /* No request has a repeated enum. */
        if (field->type == PROTOBUF_C_TYPE_ENUM &&
            !protobuf_c_enum_descriptor_get_value(field->descriptor, *(const int *)value))
            return error_set(error, ERROR_UNSUPPORTED, "this daemon does not know %s %d",
                             field->name, *(const int *)value);
        if (field->type == PROTOBUF_C_TYPE_MESSAGE && !check_inner(message, field, value, error))
            return false;
    }
    return true;
}

enum key_type wire_to_key_type(Sortd__Wire__KeyType key_type)
{
    for (enum key_type known = 0; known < KEY_TYPE_COUNT; known++)
        if (key_traits[known].protocol_number == (int)key_type)
            return known;
    return KEY_TYPE_COUNT;
}

Sortd__Wire__Backend wire_from_backend(enum backend_kind kind)
{
    return kind == BACKEND_GPU ? SORTD__WIRE__BACKEND__BACKEND_GPU
                               : SORTD__WIRE__BACKEND__BACKEND_CPU;
}
