# bash completion for kernpath. It also works without the bash-completion package.

# Sets `offer` to the words for a place in a command line. Fails if there is no such place.
_kernpath_look_up() {
    case $* in
    # @TABLE@
    *) return 1 ;;
    esac
}

_kernpath_offer() {
    local word
    for word in $offer; do
        case $word in
        @folders) compopt -o plusdirs ;;
        @files) compopt -o default ;;
        "$current"*) COMPREPLY+=("$word") ;;
        esac
    done
}

# The words from $1 on are another program's.
_kernpath_program() {
    if declare -F _command_offset >/dev/null; then
        _command_offset "$1"
    elif (($1 == COMP_CWORD)); then
        compopt -o filenames
        mapfile -t COMPREPLY < <(compgen -c -- "$current")
    else
        compopt -o default
    fi
}

_kernpath() {
    local command=${COMP_WORDS[1]} current=$2 offer= place=first options_ended= valued= i
    COMPREPLY=()
    for ((i = 2; i < COMP_CWORD; i++)); do
        local word=${COMP_WORDS[i]}
        # bash splits --capture=region:step into five words.
        if [[ $word == [=:] ]]; then
            valued=${COMP_WORDS[i - 1]}
        elif [[ $valued ]]; then
            valued=
        elif [[ ! $options_ended && $word == -- ]]; then
            options_ended=yes
        elif [[ ! $options_ended && $word == -?* ]]; then
            _kernpath_look_up "$command" "$word" && valued=$word
        elif _kernpath_look_up "$command" wraps; then
            _kernpath_program $i
            return
        else
            place=later
        fi
    done
    [[ ${COMP_WORDS[COMP_CWORD]} == [=:] ]] && valued=${COMP_WORDS[COMP_CWORD - 1]}

    offer=
    if ((COMP_CWORD == 1)); then
        _kernpath_look_up commands
        offer+=' help'
        [[ $current == -* ]] && offer='--help --version'
    elif [[ $valued ]]; then
        _kernpath_look_up "$command" "$valued"
    elif [[ ! $options_ended && $current == -* ]]; then
        _kernpath_look_up "$command" options
    elif _kernpath_look_up "$command" wraps; then
        _kernpath_program "$COMP_CWORD"
    else
        _kernpath_look_up "$command" $place
    fi
    _kernpath_offer
}

complete -F _kernpath kernpath
