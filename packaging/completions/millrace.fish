# Completes millrace in fish. The program says what to offer.

function __millrace_complete
    set -l words (commandline --tokenize --cut-at-cursor --current-process)
    set -l last (commandline --cut-at-cursor --current-token)
    set -l program (string replace --regex '^~/' "$HOME/" -- $words[1])
    set -e words[1]
    set -l offers ($program shell-complete $words "$last" 2>/dev/null)
    or return

    set -l option (string match --regex -- '^--[^=]*=' "$last")
    set -l value (string replace --regex -- '^--[^=]*=' '' "$last")
    set -l paths $offers[-1]
    set -e offers[-1]
    switch $paths
        case files
            # For a command that it does not know, fish offers files.
            set -a offers (complete --do-complete "__millrace_unknown $value")
        case folders
            set -a offers (__fish_complete_directories "$value")
    end
    string join \n -- "$option"$offers
end

complete --command millrace --no-files --arguments '(__millrace_complete)'
