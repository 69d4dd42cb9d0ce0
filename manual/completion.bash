# bash completion for perfsym. It needs no other package.
# shellcheck shell=bash

# Whether the words from `at` on, before the cursor, name this verb. If so, moves `at` past them.
# If they only lead up to it, adds its next word to `verbs`.
_perfsym_is_verb() {
	local word next=$at
	for word in $1; do
		((next < COMP_CWORD)) || verbs+=" $word"
		((next < COMP_CWORD)) && [[ ${COMP_WORDS[next]} == "$word" ]] || return
		((next += 1))
	done
	at=$next
}

# Sets `arguments`, and `flags` from each flag to its value, to what _perfsym_offer takes. A switch
# has an empty value, and an optional value ends with a question mark.
_perfsym_find_verb() {
	# @VERBS@
	return 1
}

_perfsym_offer() {
	local word=${COMP_WORDS[COMP_CWORD]#=}
	case $1 in
	@nothing) ;;
	@files) compopt -o default ;;
	@folders) compopt -o dirnames ;;
	@commands) compopt -o filenames && mapfile -t COMPREPLY < <(compgen -c -- "$word") ;;
	*) mapfile -t COMPREPLY < <(compgen -W "$1" -- "$word") ;;
	esac
}

# Completes a verb that begins at the word numbered $1, or what follows it.
_perfsym_verb() {
	local at=$1 verbs='' arguments='' value='' word
	local -A flags

	if ! _perfsym_find_verb; then
		((at > 1 || COMP_CWORD > 1)) || verbs+=' help version --help --version --no-pager'
		_perfsym_offer "$verbs"
		return
	fi

	# bash splits words at = and :, as in --root=DIR and -e sched:sched_switch.
	for (( ; at < COMP_CWORD; at++)); do
		word=${COMP_WORDS[at]}
		if [[ $word == [=:] ]]; then
			value=${value%\?} value=${value:-@nothing}
		elif [[ $word == -?* && (-z $value || $value == *\?) ]]; then
			value=${flags[$word]-}
		elif [[ -n $value ]]; then
			value=
		elif [[ $arguments == @commands ]]; then
			_perfsym_offer @files
			return
		elif [[ $arguments != @* ]]; then
			_perfsym_verb "$at"
			return
		fi
	done

	if [[ ${COMP_WORDS[at]} == -* && (-z $value || $value == *\?) ]]; then
		_perfsym_offer "${!flags[*]}"
	elif [[ -n $value ]]; then
		_perfsym_offer "${value%\?}"
	else
		_perfsym_offer "$arguments"
	fi
}

_perfsym() {
	local first=1
	COMPREPLY=()
	while ((first < COMP_CWORD)) && [[ ${COMP_WORDS[first]} =~ ^(--no-pager|--help|help)$ ]]; do
		((first += 1))
	done
	_perfsym_verb "$first"
}

complete -F _perfsym perfsym
