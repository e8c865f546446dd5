#compdef kernpath

# _kernpath_offer files|folders|none WORD[:MEANING]...
_kernpath_offer() {
    local -a choices=("${@[2,-1]}")
    local before=$compstate[nmatches]
    (( $#choices )) && _describe value choices
    case $1 in
    files) _files ;;
    folders) _path_files -/ ;;
    esac
    (( compstate[nmatches] > before ))
}

local command=
local -a specs
if (( CURRENT > 2 )); then
    command=$words[2]
    shift words
    (( CURRENT-- ))
elif [[ $PREFIX == -* ]]; then
    _arguments '--help[describe the commands]' '--version[print the version]'
    return
else
    _kernpath_offer none 'help:describe a command'
fi

case $command in
# @TABLE@
esac
_arguments -s -S : $specs
