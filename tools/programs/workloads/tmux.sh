# shellcheck shell=sh
# Fills the history of four windows and captures it
records 8000 >input
echo 'set -g history-limit 20000' >settings
trap 'tmux -S socket kill-server' EXIT
under tmux -S socket -f settings new-session -d -x 80 -y 24 'exec sleep 600'
for window in 1 2 3 4; do
    tmux -S socket new-window -t ":$window" 'cat input; echo finished; exec sleep 600'
    until tmux -S socket capture-pane -p -t ":$window" | grep -q finished; do sleep 0.05; done
    tmux -S socket capture-pane -p -S - -t ":$window"
    tmux -S socket kill-window -t ":$window"
done
