/* The line editor of the REPL, on libedit. */
#include "base/interrupt.h"
#include "base/library.h"
#include "bind/bind.h"

#include <errno.h>
#include <fcntl.h>
#include <histedit.h>
#include <locale.h>
#include <poll.h>
#include <signal.h>
#include <unistd.h>
#include <wchar.h>

/* clang-format off */
#define EDIT_FUNCTIONS(X) \
    X(el_deletestr) X(el_end) X(el_get) X(el_gets) X(el_init) X(el_insertstr) X(el_line) \
    X(el_resize) X(el_set) X(el_source) X(history) X(history_end) X(history_init)
/* clang-format on */
#define POINTER(name) __typeof__(name) *(name);
#define NAME(name) #name,

/* The functions of libedit, once an editor has been opened. */
static struct { EDIT_FUNCTIONS(POINTER) } edit;

#define EDITOR_TYPE "moonstat.editor"

enum { COMPLETER_INDEX = 3, MILLISECONDS_BETWEEN_LOOKS = 100 };

typedef struct {
    EditLine *line;
    History *history;
    FILE *screen;
    lua_State *L; /* these two during a read */
    const char *prompt;
} editor;

static volatile sig_atomic_t resized, resumed;

static void on_terminal_change(int signal_number) {
    if (signal_number == SIGCONT) resumed = 1;
    resized = 1;
}

static editor *editor_of(EditLine *line) {
    void *self = NULL;
    edit.el_get(line, EL_CLIENTDATA, &self);
    return self;
}

static const char *prompt_of(EditLine *line) {
    return editor_of(line)->prompt;
}

/* While the process was stopped, the shell has put the terminal in a mode of its own. */
static void follow_terminal(EditLine *line) {
    if (resized) edit.el_resize(line);
    if (resumed) {
        edit.el_set(line, EL_PREP_TERM, 0);
        edit.el_set(line, EL_PREP_TERM, 1);
        edit.el_set(line, EL_REFRESH);
    }
    resized = resumed = 0;
}

/* Returns 1, or 0 at the end of the input, or -1 after Ctrl-C or an error. */
static int read_byte(EditLine *line, char *byte) {
    struct pollfd input = {.fd = STDIN_FILENO, .events = POLLIN};
    for (;;) {
        follow_terminal(line);
        int ready = poll(&input, 1, MILLISECONDS_BETWEEN_LOOKS);
        if (ms_interrupted()) return -1;
        if (ready == 0) continue;
        ssize_t count = ready > 0 ? read(STDIN_FILENO, byte, 1) : -1;
        if (count >= 0 || errno != EINTR) return (int)count;
    }
}

/* libedit's own reader would miss a Ctrl-C that comes between two keys. */
static int read_character(EditLine *line, wchar_t *character) {
    mbstate_t state = {0};
    for (;;) {
        char byte = 0;
        int count = read_byte(line, &byte);
        if (count <= 0) return count;
        size_t length = mbrtowc(character, &byte, 1, &state);
        if (length <= 1) return 1;
        if (length == (size_t)-1) state = (mbstate_t){0};
    }
}

static int call_completer(lua_State *L) {
    const LineInfo *typed = lua_touserdata(L, 2);
    lua_settop(L, 1);
    lua_pushlstring(L, typed->buffer, (size_t)(typed->cursor - typed->buffer));
    lua_call(L, 1, 3);
    return 3;
}

/* No Lua error may pass through libedit. */
static unsigned char complete(EditLine *line, int key) {
    (void)key;
    const editor *self = editor_of(line);
    lua_State *L = self->L;
    LineInfo typed = *edit.el_line(line);
    unsigned char outcome = CC_REFRESH_BEEP;
    lua_pushcfunction(L, call_completer);
    lua_pushvalue(L, COMPLETER_INDEX);
    lua_pushlightuserdata(L, &typed);
    if (lua_pcall(L, 2, 3, 0) == LUA_OK) {
        if (lua_type(L, -2) == LUA_TSTRING) {
            fprintf(self->screen, "\n%s\n", lua_tostring(L, -2));
            outcome = CC_REDISPLAY;
        } else if (lua_type(L, -3) == LUA_TSTRING) {
            edit.el_deletestr(line, (int)lua_tointeger(L, -1));
            if (edit.el_insertstr(line, lua_tostring(L, -3)) == 0) outcome = CC_REFRESH;
        }
    }
    lua_settop(L, COMPLETER_INDEX);
    return outcome;
}

static void configure(editor *self) {
    EditLine *line = self->line;
    edit.el_set(line, EL_CLIENTDATA, self);
    edit.el_set(line, EL_EDITOR, "emacs");
    edit.el_set(line, EL_PROMPT, prompt_of);
    edit.el_set(line, EL_GETCFN, read_character);
    edit.el_set(line, EL_HIST, edit.history, self->history);
    edit.el_set(line, EL_ADDFN, "complete", "Complete a name", complete);
    edit.el_set(line, EL_BIND, "^I", "complete", NULL);
    edit.el_set(line, EL_BIND, "^R", "em-inc-search-prev", NULL);
    edit.el_set(line, EL_BIND, "^W", "ed-delete-prev-word", NULL);
    edit.el_set(line, EL_BIND, "\\e[3~", "ed-delete-next-char", NULL);
    edit.el_set(line, EL_BIND, "\\e[1;5C", "em-next-word", NULL);
    edit.el_set(line, EL_BIND, "\\e[1;5D", "ed-prev-word", NULL);
    edit.el_source(line, NULL);
}

/* editor(history_size) edits standard input, which is a terminal. */
static int new_editor(lua_State *L) {
    int history_size = (int)luaL_checkinteger(L, 1);
    static const char *const names[] = {EDIT_FUNCTIONS(NAME) NULL};
    ms_error error;
    bool loaded = ms_load_library("libedit.so.2", names, &edit, &error) ||
                  ms_load_library("libedit.so.0", names, &edit, &error); /* outside Debian */
    if (!loaded) return luaL_error(L, "%s", error.message);
    editor *self = ms_push_zeroed(L, EDITOR_TYPE, sizeof *self, 0);
    /* All text here is UTF-8. No other category is set: numbers must keep their decimal point. */
    if (!setlocale(LC_CTYPE, "C.UTF-8")) setlocale(LC_CTYPE, "");
    self->screen = isatty(STDOUT_FILENO) ? stdout : stderr;
    self->history = edit.history_init();
    self->line = edit.el_init("moonstat", stdin, self->screen, stderr);
    ms_check_allocation(L, self->history && self->line, 0);
    HistEvent event;
    edit.history(self->history, &event, H_SETSIZE, history_size);
    configure(self);
    struct sigaction action = {.sa_handler = on_terminal_change, .sa_flags = SA_RESTART};
    sigaction(SIGWINCH, &action, NULL);
    sigaction(SIGCONT, &action, NULL);
    return 1;
}

static int release_editor(lua_State *L) {
    editor *self = luaL_checkudata(L, 1, EDITOR_TYPE);
    if (self->line) edit.el_end(self->line);
    if (self->history) edit.history_end(self->history);
    *self = (editor){0};
    return 0;
}

static editor *check_editor(lua_State *L) {
    editor *self = luaL_checkudata(L, 1, EDITOR_TYPE);
    luaL_argcheck(L, self->line, 1, "the editor is closed");
    return self;
}

/* editor:read(prompt, completer) returns a line; false after Ctrl-C, and nil at the end. Tab gives
 * the completer the text before the cursor, and gets text to insert, text to show instead, and how
 * many characters to erase first. */
static int editor_read(lua_State *L) {
    editor *self = check_editor(L);
    self->prompt = luaL_checkstring(L, 2);
    self->L = L;
    luaL_checktype(L, COMPLETER_INDEX, LUA_TFUNCTION);
    lua_settop(L, COMPLETER_INDEX);
    fflush(stdout);
    ms_set_interrupted(false);
    resumed = 0;
    /* Before the prompt shows, or the terminal itself would act on the first keys. */
    edit.el_set(self->line, EL_PREP_TERM, 1);
    int count = 0;
    const char *typed = edit.el_gets(self->line, &count);
    if (ms_interrupted()) {
        ms_set_interrupted(false);
        fputs("^C\n", self->screen);
        lua_pushboolean(L, false);
    } else if (!typed || count <= 0) {
        fputs("\n", self->screen);
        lua_pushnil(L);
    } else {
        size_t length = strlen(typed);
        lua_pushlstring(L, typed, length - (length > 0 && typed[length - 1] == '\n'));
    }
    return 1;
}

/* editor:remember(line) adds to what the arrows and Ctrl-R find. */
static int editor_remember(lua_State *L) {
    HistEvent event;
    edit.history(check_editor(L)->history, &event, H_ENTER, luaL_checkstring(L, 2));
    return 0;
}

/* create_private(path) makes a file that only its owner can read, unless there is one. */
static int create_private(lua_State *L) {
    int descriptor = open(luaL_checkstring(L, 1), O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    if (descriptor >= 0) close(descriptor);
    return 0;
}

void ms_bind_editor(lua_State *L) {
    static const luaL_Reg methods[] = {
        {"read", editor_read},
        {"remember", editor_remember},
        {NULL, NULL},
    };
    static const luaL_Reg functions[] = {
        {"editor", new_editor},
        {"create_private", create_private},
        {NULL, NULL},
    };
    ms_register_type(L, EDITOR_TYPE, methods, release_editor);
    luaL_setfuncs(L, functions, 0);
}
