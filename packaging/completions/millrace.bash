# Completes millrace in bash, with the bash-completion package. The program says what to offer.
# shellcheck shell=bash

_millrace() {
    # shellcheck disable=SC2034 # _init_completion sets all four.
    local cur prev words cword offers offer
    _init_completion -n =: || return
    local program=${words[0]/#\~\//$HOME/}
    mapfile -t offers < <("$program" shell-complete "${words[@]:1:cword-1}" "$cur" 2>/dev/null)
    ((${#offers[@]})) || return

    [[ $cur != --*=* ]] || cur=${cur#*=}
    case ${offers[-1]} in
    files) _filedir ;;
    folders) _filedir -d ;;
    esac
    unset 'offers[-1]'
    for offer in "${offers[@]%%$'\t'*}"; do
        # Readline would replace only what follows a : or =, and so repeat the rest.
        [[ $offer != "$cur"* || $cur == *[:=] ]] || COMPREPLY+=("$offer")
    done
    [[ ${COMPREPLY[0]-} != *[:=] ]] || compopt -o nospace
}

complete -F _millrace millrace
