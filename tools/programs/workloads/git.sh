# shellcheck shell=sh
# Commits, diffs, blame and a repack with threads
export GIT_AUTHOR_NAME=test GIT_AUTHOR_EMAIL=test@localhost GIT_AUTHOR_DATE='1000000000 +0000'
export GIT_COMMITTER_NAME=test GIT_COMMITTER_EMAIL=test@localhost GIT_COMMITTER_DATE="$GIT_AUTHOR_DATE"
git init -q -b main
for turn in 1 2 3 4 5; do
    records 12000 | sed "/${turn}7 /s/word/edit/" | split -l 1500
    under git add .
    under git commit -qm "turn $turn"
done
under git log -p --stat
under git blame xaa
under git repack -adfq --threads=3
under git fsck --strict
