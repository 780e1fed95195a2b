#include "read/json_shape.h"

/* Past these, trying the known steps would cost more than parsing. */
enum { MAX_STEPS = 24, MAX_STEP_LENGTH = 512 };

bool ms_json_fields_start(ms_json_fields *fields, const ms_request *request, ms_error *error) {
    *fields = (ms_json_fields){request, ms_dictionary_new(), ms_dictionary_new()};
    if (!fields->keys || !fields->enclosing) return ms_fail_memory(error);
    for (size_t i = 0; i < request->field_count; i++) {
        ms_text key = request->fields[i].key;
        uint32_t code = ms_dictionary_intern(fields->keys, key);
        if (code == 0) return ms_fail_memory(error);
        if (code != i + 1) {
            return ms_fail(error, "two fields have the key '%.*s'", ms_text_excerpt_length(key),
                           key.bytes);
        }
        for (size_t at = 0; at < key.length; at++) {
            if (key.bytes[at] != '.') continue;
            if (!ms_dictionary_intern(fields->enclosing, (ms_text){key.bytes, at})) {
                return ms_fail_memory(error);
            }
        }
    }
    return true;
}

void ms_json_fields_release(ms_json_fields *fields) {
    ms_dictionary_release(fields->keys);
    ms_dictionary_release(fields->enclosing);
    *fields = (ms_json_fields){0};
}

bool ms_json_shape_start(ms_json_shape *shape, const ms_json_fields *fields, ms_batch *batch) {
    *shape = (ms_json_shape){.fields = fields, .batch = batch};
    shape->root = ms_allocate_zeroed(1, sizeof *shape->root);
    shape->identities = ms_dictionary_new();
    return shape->root && shape->identities;
}

static void free_member(ms_json_member *member) {
    while (member && member->steps) {
        ms_json_step *step = member->steps;
        member->steps = step->other;
        ms_free(step);
    }
    ms_free(member);
}

void ms_json_shape_release(ms_json_shape *shape) {
    ms_json_member **members = (ms_json_member **)shape->members.bytes;
    for (size_t i = 0; i < shape->members.length / sizeof(void *); i++) free_member(members[i]);
    free_member(shape->root);
    ms_dictionary_release(shape->identities);
    ms_buffer_release(&shape->members);
    ms_buffer_release(&shape->scratch);
}

/* Ties a new member to the field that asks for it, if any does. */
static bool assign_column(ms_json_shape *shape, ms_json_member *member) {
    const ms_request *request = shape->fields->request;
    ms_text name = {member->name, member->name_length};
    uint32_t code = ms_dictionary_find(shape->fields->keys, name);
    const ms_field *field = code ? &request->fields[code - 1] : request->others;
    member->is_entered = request->others || ms_dictionary_find(shape->fields->enclosing, name);
    member->column = MS_NO_COLUMN;
    if (!field) return true;
    member->marks = field->marks;
    bool is_read = field->kept || field->type >= MS_FIELD_NUMBER; /* a number is checked anyway */
    return !is_read ||
           ms_batch_find_column(shape->batch, code ? field->name : name, field, &member->column);
}

static ms_json_member *new_member(ms_json_shape *shape, ms_json_member *parent, ms_text key) {
    ms_buffer name = {0};
    ms_buffer_append(&name, parent->name, parent->name_length);
    if (parent != shape->root) ms_buffer_append_byte(&name, '.');
    ms_text_append_as_utf8(&name, key);
    ms_json_member *member =
        name.failed ? NULL : ms_allocate_zeroed(1, sizeof *member + name.length);
    if (member) {
        member->parent = parent;
        member->depth = parent->depth + 1;
        member->name_length = name.length;
        memcpy(member->name, ms_buffer_text(&name).bytes, name.length);
    }
    ms_buffer_release(&name);
    return member;
}

static void start_identity(ms_json_shape *shape, const ms_json_member *parent) {
    shape->scratch.length = 0;
    ms_buffer_append(&shape->scratch, &parent->code, sizeof parent->code);
}

/* Finds or makes the member whose identity is in the scratch buffer. */
static ms_json_member *find_member(ms_json_shape *shape, ms_json_member *parent) {
    ms_text identity = ms_buffer_text(&shape->scratch);
    ms_json_member *member = NULL;
    if (!shape->scratch.failed) {
        uint32_t code = ms_dictionary_find(shape->identities, identity);
        if (code) return ((ms_json_member **)shape->members.bytes)[code - 1];
        ms_text key = {identity.bytes + sizeof parent->code, identity.length - sizeof parent->code};
        member = new_member(shape, parent, key);
    }
    if (member && ms_buffer_reserve(&shape->members, sizeof(void *)) &&
        assign_column(shape, member)) {
        member->code = ms_dictionary_intern(shape->identities, identity);
    }
    if (!member || member->code == 0) {
        ms_free(member);
        ms_batch_fail_memory(shape->batch);
        return NULL;
    }
    ms_buffer_append(&shape->members, &member, sizeof(void *));
    return member;
}

ms_json_member *ms_json_member_of(ms_json_shape *shape, ms_json_member *parent, ms_text key) {
    start_identity(shape, parent);
    ms_buffer_append(&shape->scratch, key.bytes, key.length);
    return find_member(shape, parent);
}

/* A step that cannot be remembered is only parsed again. */
static void remember(ms_json_member *from, ms_text text, ms_json_member *target) {
    if (from->step_count >= MAX_STEPS || text.length > MAX_STEP_LENGTH) return;
    /* Longer steps go first where one starts like another: `"a": ` must be tried before `"a":`. */
    ms_json_step **place = &from->steps;
    for (; *place; place = &(*place)->other) {
        if ((*place)->length > text.length) continue;
        if (memcmp((*place)->text, text.bytes, (*place)->length) != 0) continue;
        if ((*place)->length == text.length) return;
        break;
    }
    ms_json_step *step = ms_allocate_zeroed(1, sizeof *step + text.length);
    if (!step) return;
    size_t head_length = text.length < MS_STEP_HEAD ? text.length : MS_STEP_HEAD;
    memcpy(step->head, text.bytes, head_length);
    memset(step->mask, 0xFF, head_length);
    memcpy(step->text, text.bytes, text.length);
    step->length = text.length;
    step->target = target;
    step->other = *place;
    *place = step;
    from->step_count++;
}

bool ms_json_walk(ms_json_shape *shape, ms_json_cursor *cursor, ms_json_member **member) {
    const char *start = cursor->at;
    ms_json_member *from = *member;
    bool opening = from == shape->root; /* at the brace that opens `object` */
    ms_json_member *object = from->parent ? from->parent : from;
    for (*member = NULL; object && !*member;) {
        cursor->at += opening;
        if (ms_json_take(cursor, '}')) {
            object = object->parent;
            opening = false;
            continue;
        }
        if (!opening && !ms_json_take(cursor, ',')) {
            return ms_json_fail(cursor, "expected ',' or '}'");
        }
        start_identity(shape, object);
        if (!ms_json_take_key(cursor, &shape->scratch)) return false;
        ms_json_member *found = find_member(shape, object);
        if (!found) return ms_json_fail(cursor, "not enough memory");
        opening = *cursor->at == '{' && found->is_entered && found->depth < MS_MAX_DEPTH;
        if (opening) {
            object = found;
        } else {
            *member = found;
        }
    }
    remember(from, (ms_text){start, (size_t)(cursor->at - start)}, *member);
    return true;
}
