// Included before each QuickJS source file, to adapt it without a fork.

#include <stdarg.h>
#include <stdio.h>

// Every operation takes a stack trace, to learn its line, and most of that time went to the C library's
// formatter. A trace needs only plain %s and %d.
static inline int plain_vsnprintf(char *out, size_t size, const char *format, va_list values) {
    for (const char *at = format; *at; at++) {
        if (at[0] == '%' && at[1] != 's' && at[1] != 'd') return vsnprintf(out, size, format, values);
    }
    size_t length = 0;
    for (const char *at = format; *at; at++) {
        char digits[12] = {0};
        char *start = digits + sizeof digits - 1;
        if (*at != '%') {
            *--start = *at;
        } else if (*++at == 's') {
            start = va_arg(values, char *);
        } else {
            int number = va_arg(values, int);
            unsigned rest = number < 0 ? -(unsigned)number : (unsigned)number;
            do *--start = '0' + rest % 10;
            while (rest /= 10);
            if (number < 0) *--start = '-';
        }
        for (const char *piece = start ? start : "(null)"; *piece; piece++, length++) {
            if (length < size) out[length] = *piece;
        }
    }
    if (size) out[length < size ? length : size - 1] = '\0';
    return length;
}
#define vsnprintf plain_vsnprintf
