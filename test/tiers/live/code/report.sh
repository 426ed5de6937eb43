printf 'argument=[%s]\n' "$@"
