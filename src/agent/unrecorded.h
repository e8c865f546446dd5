/* A process that cannot start its collector says so in the trace, or a report would not miss it. */
#pragma once

/* `code` is an errno. It works only where the trace's path is fixed and exists, as under `record`.
 */
void unrecorded_leave_note(int code);
