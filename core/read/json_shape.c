#include "read/json_shape.h"

#include "base/decimal.h"
#include "base/encoding.h"

/* Past these, trying the known steps would cost more than parsing. */
enum { MAX_STEPS = 24, MAX_STEP_LENGTH = 512 };

bool ms_json_fields_start(ms_json_fields *fields, const ms_request *request, ms_error *error) {
    *fields = (ms_json_fields){request, ms_dictionary_new(), ms_dictionary_new(), false};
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

/* Binds a new member to the field that asks for it, if any does. */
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
    ms_append_as_utf8(&name, key);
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

/* An identity is the parent's code, whether the parent is an array, and the key. */
enum { KEY_OFFSET = sizeof(uint32_t) + 1 };

static void start_identity(ms_json_shape *shape, const ms_json_member *parent, bool is_item) {
    shape->scratch.length = 0;
    ms_buffer_append(&shape->scratch, &parent->code, sizeof parent->code);
    ms_buffer_append_byte(&shape->scratch, (char)is_item);
}

/* Finds or makes the member whose identity is in the scratch buffer. */
static ms_json_member *find_member(ms_json_shape *shape, ms_json_member *parent) {
    ms_text identity = ms_buffer_text(&shape->scratch);
    ms_json_member *member = NULL;
    if (!shape->scratch.failed) {
        uint32_t code = ms_dictionary_find(shape->identities, identity);
        if (code) return ((ms_json_member **)shape->members.bytes)[code - 1];
        ms_text key = {identity.bytes + KEY_OFFSET, identity.length - KEY_OFFSET};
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
    start_identity(shape, parent, false);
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

/* Reads up to the value of the next member of `parent`, which comes after `previous`, if any. */
static ms_json_member *take_member(ms_json_shape *shape, ms_json_cursor *cursor,
                                   ms_json_member *parent, const ms_json_member *previous,
                                   bool is_item) {
    size_t index = previous ? previous->index + 1 : 0;
    start_identity(shape, parent, is_item);
    if (is_item) {
        char digits[MS_NUMBER_TEXT_SIZE];
        ms_buffer_append(&shape->scratch, digits, ms_format_integer((int64_t)index, digits));
        ms_json_skip_space(cursor);
    } else if (!ms_json_take_key(cursor, &shape->scratch)) {
        return NULL;
    }
    ms_json_member *member = find_member(shape, parent);
    if (!member) {
        ms_json_fail(cursor, "not enough memory");
    } else if (is_item) {
        member->is_item = true;
        member->index = index;
    }
    return member;
}

bool ms_json_walk(ms_json_shape *shape, ms_json_cursor *cursor, ms_json_member **member) {
    const char *start = cursor->at;
    ms_json_member *from = *member;
    /* Without a previous member, the cursor is at the bracket that opens `parent`. */
    ms_json_member *previous = from->parent ? from : NULL;
    ms_json_member *parent = from->parent ? from->parent : from;
    for (*member = NULL; parent && !*member;) {
        bool in_array = previous ? previous->is_item : *cursor->at++ == '[';
        if (ms_json_take(cursor, in_array ? ']' : '}')) {
            previous = parent;
            parent = parent->parent;
            continue;
        }
        if (previous && !ms_json_take(cursor, ',')) {
            return ms_json_fail(cursor, in_array ? "expected ',' or ']'" : "expected ',' or '}'");
        }
        ms_json_member *found = take_member(shape, cursor, parent, previous, in_array);
        if (!found) return false;
        bool opens = *cursor->at == '{' || (*cursor->at == '[' && shape->fields->flattens_arrays);
        if (opens && found->is_entered && found->depth < MS_MAX_DEPTH) {
            parent = found;
            previous = NULL;
        } else {
            *member = found;
        }
    }
    remember(from, (ms_text){start, (size_t)(cursor->at - start)}, *member);
    return true;
}
