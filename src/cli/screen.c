/*
 * A signal that ends the process gives the terminal back in its handler. The others only leave a
 * note for screen_read_key(), so that none of them can cut a frame in two.
 */
#include "cli/screen.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <termios.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/buffer.h"
#include "base/clock.h"
#include "base/system.h"

/* The alternate screen, with no cursor and no wrapping; and back. CAN ends a cut sequence. */
#define TAKE "\033[?1049h\033[?25l\033[?7l"
#define GIVE_BACK "\030\033[0m\033[?7h\033[?25h\033[?1049l"
#define HOME "\033[H"
#define CLEAR_LINE "\033[2K"

enum {
    DEFAULT_WIDTH = 80,
    DEFAULT_HEIGHT = 24,
    /* How long the rest of a key's sequence may take. */
    SEQUENCE_MS = 50,
    LONGEST_SEQUENCE = 16,
};

static struct termios original;
static volatile sig_atomic_t is_taken, was_resized, was_continued, must_suspend;

static void put(const char *text)
{
    for (size_t left = strlen(text); left;) {
        ssize_t written = write(STDOUT_FILENO, text, left);
        if (written < 0 && errno == EAGAIN)
            poll(&(struct pollfd){.fd = STDOUT_FILENO, .events = POLLOUT}, 1, -1);
        else if (written < 0 && errno != EINTR)
            return;
        text += MAX_OF(written, 0);
        left -= (size_t)MAX_OF(written, 0);
    }
}

/* In the background, tcdrain() stops the process until it is in the foreground. */
static void take(void)
{
    TEMP_FAILURE_RETRY(tcdrain(STDIN_FILENO));
    if (!is_taken && tcgetattr(STDIN_FILENO, &original) != 0)
        return;
    struct termios raw = original;
    raw.c_lflag &= ~(tcflag_t)(ICANON | ECHO);
    raw.c_cc[VMIN] = 1;
    raw.c_cc[VTIME] = 0;
    is_taken = true;
    tcsetattr(STDIN_FILENO, TCSANOW, &raw);
    put(TAKE);
}

/* Safe in a signal's handler. */
void screen_close(void)
{
    if (!is_taken)
        return;
    put(GIVE_BACK);
    tcsetattr(STDIN_FILENO, TCSANOW, &original);
    is_taken = false;
}

static void end_by(int number)
{
    screen_close();
    signal(number, SIG_DFL);
    raise(number);
}

static void take_note(int number)
{
    if (number == SIGWINCH)
        was_resized = true;
    else if (number == SIGCONT)
        was_continued = true;
    else
        must_suspend = true;
}

/* What the parent ignores stays ignored, and what a sanitizer handles stays its own. */
static void handle(int number, void (*handler)(int))
{
    struct sigaction before;
    if (sigaction(number, NULL, &before) == 0 && before.sa_handler == SIG_DFL)
        sigaction(number, &(struct sigaction){.sa_handler = handler, .sa_flags = SA_RESTART}, NULL);
}

bool screen_open(void)
{
    static const int ending[] = {SIGHUP,  SIGINT,  SIGQUIT, SIGILL,  SIGTRAP,
                                 SIGABRT, SIGBUS,  SIGFPE,  SIGUSR1, SIGSEGV,
                                 SIGUSR2, SIGPIPE, SIGALRM, SIGTERM, SIGXCPU};
    if (!isatty(STDIN_FILENO) || !system_takes_escapes(STDOUT_FILENO) || !system_variable("TERM"))
        return false;
    for (size_t i = 0; i < ARRAY_LENGTH(ending); i++)
        handle(ending[i], end_by);
    handle(SIGWINCH, take_note);
    handle(SIGCONT, take_note);
    handle(SIGTSTP, take_note);
    on_out_of_memory(screen_close);
    take();
    return is_taken;
}

void screen_size(size_t *width, size_t *height)
{
    struct winsize size = {0};
    ioctl(STDOUT_FILENO, TIOCGWINSZ, &size);
    *width = size.ws_col ? size.ws_col : DEFAULT_WIDTH;
    *height = size.ws_row ? size.ws_row : DEFAULT_HEIGHT;
}

/* The last line has no break after it, which would scroll. */
void screen_draw(const char *lines)
{
    AUTO_BUFFER struct buffer frame = {0};
    buffer_append_text(&frame, HOME);
    while (*lines) {
        size_t length = strcspn(lines, "\n");
        buffer_append_text(&frame, CLEAR_LINE);
        buffer_append(&frame, lines, length);
        lines += length + (lines[length] != '\0');
        buffer_append_text(&frame, *lines ? "\r\n" : "");
    }
    put(buffer_text(&frame));
}

static void suspend(void)
{
    must_suspend = false;
    screen_close();
    signal(SIGTSTP, SIG_DFL);
    raise(SIGTSTP);
    handle(SIGTSTP, take_note);
    /* With no job control, nothing has stopped or continued it. */
    was_continued = true;
}

static bool act_on_signals(void)
{
    if (must_suspend)
        suspend();
    bool is_lost = was_continued || was_resized;
    was_resized = false;
    if (was_continued) {
        was_continued = false;
        take();
    }
    return is_lost;
}

static int read_byte(int timeout_ms)
{
    if (poll(&(struct pollfd){.fd = STDIN_FILENO, .events = POLLIN}, 1, timeout_ms) <= 0)
        return KEY_NONE;
    uint8_t byte;
    ssize_t size = read(STDIN_FILENO, &byte, 1);
    if (size < 0 && (errno == EINTR || errno == EAGAIN))
        return KEY_NONE;
    return size > 0 ? byte : KEY_HANG_UP;
}

/* After an escape: "[" or "O", parameters, and a last character from "@" on. */
static int read_sequence(void)
{
    static const struct {
        const char *text;
        enum key key;
    } keys[] = {
        {"A", KEY_UP},   {"B", KEY_DOWN},  {"5~", KEY_PAGE_UP}, {"6~", KEY_PAGE_DOWN},
        {"H", KEY_HOME}, {"1~", KEY_HOME}, {"F", KEY_END},      {"4~", KEY_END},
    };
    int next = read_byte(SEQUENCE_MS);
    if (next != '[' && next != 'O')
        return next;
    char text[LONGEST_SEQUENCE + 1] = "";
    for (size_t i = 0; i < LONGEST_SEQUENCE && (!i || next < '@'); i++) {
        next = read_byte(SEQUENCE_MS);
        text[i] = (char)next;
    }
    for (size_t i = 0; i < ARRAY_LENGTH(keys); i++)
        if (strcmp(text, keys[i].text) == 0)
            return (int)keys[i].key;
    return KEY_NONE;
}

int screen_read_key(uint64_t timeout_ns)
{
    if (act_on_signals())
        return KEY_REDRAW;
    int key = read_byte((int)(ROUND_UP(timeout_ns, NS_PER_MS) / NS_PER_MS));
    return key == '\033' ? read_sequence() : key;
}
