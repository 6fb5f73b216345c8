# shellcheck shell=sh
# Sorts the installed fonts for three patterns
for pattern in serif monospace:bold sans:lang=el; do
    under fc-match --all --verbose "$pattern"
done
