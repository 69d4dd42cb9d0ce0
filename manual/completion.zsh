#compdef perfsym

# Whether the words before the cursor begin with this verb. If so, sets `verb_length`.
# If they only lead up to it, adds its next word and its summary to `verbs`.
_perfsym_is_verb() {
	local -a name=(${=1})
	local -i typed=$((CURRENT - 1 < $#name ? CURRENT - 1 : $#name))

	[[ "${words[1,typed]}" == "${name[1,typed]}" ]] || return
	if ((typed + 1 < $#name)); then
		verbs+=("$name[typed + 1]")
	elif ((typed < $#name)); then
		verbs+=("$name[-1]:$2")
	else
		verb_length=$typed
		return 0
	fi
	return 1
}

# Sets `specifications` to what _arguments takes.
_perfsym_find_verb() {
	# @VERBS@
	return 1
}

# Completes the verb that the words begin with, or what follows it. Arguments limit the verbs.
_perfsym_verb() {
	local -aU verbs
	local -a specifications
	local -i verb_length

	if _perfsym_find_verb; then
		shift $((verb_length - 1)) words
		((CURRENT -= verb_length - 1))
		_arguments -s -S : $specifications
	else
		(($# == 0)) || verbs=(${(M)verbs:#(${(~j:|:)@}):*})
		_describe -t commands verb verbs
	fi
}

_perfsym() {
	while ((CURRENT > 2)) && [[ $words[2] == (--no-pager|--help|help) ]]; do
		shift words
		((CURRENT--))
	done
	shift words
	((CURRENT--))
	_perfsym_verb
}

_perfsym "$@"
