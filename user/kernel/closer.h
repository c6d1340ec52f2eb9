/* Detaching a probe waits out kernel grace periods, so it is done aside, several at once. */
#pragma once

void closer_add(void (*work)(void *), void *argument);
void closer_wait(void);
