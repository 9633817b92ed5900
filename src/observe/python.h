/* Python looks for a module in a listing of each folder on its path, so libc never hears which
 * names it sought in vain. An audit hook learns them from Python itself. */
#pragma once

/* If this process is a Python, has it note from now on each place where a module was not. Only the
 * first call does anything. */
__attribute__((visibility("hidden"))) void mr_note_python_imports(void);
