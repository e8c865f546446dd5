# fish completion for kernpath.

# Prints the words before the cursor from the command's first operand on.
function __kernpath_operands
    set -l words (commandline -opc)
    set -l valued __kernpath_valued_(string escape --style=var -- $words[2])
    set -e words[1..2]
    while string match -q -- '-*' $words[1]
        contains -- $words[1] $$valued; and set -e words[2]
        set -e words[1]
    end
    string join \n -- $words
end

# Whether the line is this command's, at one of these places: its first operand or a later one.
function __kernpath_at --argument-names command
    set -l words (commandline -opc)
    test "$words[2]" = $command; or return
    set -l operands (__kernpath_operands)
    set -l place first
    set -q operands[1]; and set place later
    contains $place $argv[2..]
end

function __kernpath_complete_program
    set -l words (string escape -- (__kernpath_operands)) (commandline -ct)
    string match -q -- '-*' $words[1]; or complete --do-complete="$words"
end

complete -c kernpath -f
complete -c kernpath -n __fish_is_first_arg -a help -d 'describe a command'
complete -c kernpath -n __fish_is_first_arg -l help -d 'describe the commands'
complete -c kernpath -n __fish_is_first_arg -l version -d 'print the version'
# @TABLE@
