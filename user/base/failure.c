#include "base/failure.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>

bool fail(struct failure *failure, enum refusal reason, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    failure->reason = reason;
    vsnprintf(failure->message, sizeof(failure->message), format, arguments);
    va_end(arguments);
    return false;
}

enum refusal refusal_for(int error)
{
    if (error == EPERM || error == EACCES)
        return REFUSED_PERMISSION;
    return error == EMFILE || error == ENFILE || error == ENOMEM ? REFUSED_LIMIT : REFUSED_ERROR;
}
